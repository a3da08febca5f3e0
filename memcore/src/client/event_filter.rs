//! What every event passes before it is written anywhere, whether a hook or a transcript brings it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;

use super::private_state::{self, PENDING, PrivateState};
use super::working_path::working_path;
use crate::base::{Result, files, text, time};
use crate::config::Workspace;
use crate::git::Folder;
use crate::model::{Event, What};
use crate::policy::capture::screen::PrivateTurns;
use crate::privacy;

const EXCLUDED_FILE: &str = "dropped: the file is excluded";

/// Screens the events of one session. What the session has made private is kept in a file, as times
/// and ids, so that later hooks and a later import of its transcript leave out the same turns.
pub struct EventFilter<'a> {
    workspace: &'a Workspace,
    file: PathBuf,
    /// The state as it was read from `file`.
    stored: PrivateState,
    private_turns: PrivateTurns,
    /// The events come from a hook, and not from a transcript.
    is_live: bool,
    /// The session's [`PENDING`] marker exists.
    is_pending: bool,
    has_ended: bool,
}

impl<'a> EventFilter<'a> {
    /// Loads the session's state.
    pub fn open(workspace: &'a Workspace, session: &str) -> Result<Self> {
        let file = private_state::folder(&workspace.main).join(text::digest(&[session]));
        let stored = PrivateState::read(&file)?;
        let mut private_turns = stored.private_turns.clone();
        // A marker that is left means that the hook of a private prompt ran out of time, so all of
        // that turn counts as private.
        let marked_at = file
            .with_extension(PENDING)
            .metadata()
            .and_then(|marker| marker.modified())
            .ok();
        if let Some(marked_at) = marked_at
            && let Ok(since) = Timestamp::try_from(marked_at)
        {
            private_turns.hide(since, None);
        }
        Ok(Self {
            workspace,
            file,
            stored,
            private_turns,
            is_live: false,
            is_pending: marked_at.is_some(),
            has_ended: false,
        })
    }

    /// Creates the [`PENDING`] marker. Unlike saving the state, this does not wait for the disk.
    fn create_marker(&self) -> Result<()> {
        let main = self.workspace.main.prepare()?;
        fs::create_dir_all(private_state::folder(main))?;
        let marker = self.file.with_extension(PENDING);
        files::private_file_options().write(true).open(marker)?;
        Ok(())
    }

    /// What may be kept of `event`: one event, or several of a command line that did several
    /// things. An error says why nothing may. `cwd` is the agent's working folder.
    pub fn screen(&mut self, mut event: Event, cwd: &Path) -> Result<Vec<Event>, &'static str> {
        self.is_live |= !event.imported;
        self.has_ended = matches!(event.what, What::End { .. });
        let is_paused = !event.imported && self.workspace.main.is_paused();
        if let What::Prompt { text } = &event.what
            && !event.imported
            && (is_paused || privacy::may_be_private(text))
        {
            self.is_pending |= self.create_marker().is_ok();
        }
        if is_paused {
            self.track_paused_turn(&mut event);
            return Err("dropped: memcore is paused");
        }
        if let Some(path) = file_path(&event)
            && self.workspace.excludes_file(Path::new(path))
        {
            return Err(EXCLUDED_FILE);
        }
        let tree = &self.workspace.folder.tree_of(&working_path(&event, cwd));
        if !event.imported {
            event.branch = tree.branch();
        }
        let further_steps = self
            .private_turns
            .screen(&mut event, Some(tree), time::now())?;
        // Screening may have rewritten the path.
        if let Some(path) = file_path(&event) {
            if self.workspace.config.capture.ignores(path) {
                return Err("dropped: the file is ignored");
            }
            // What is excluded in the main working tree is excluded in its worktrees.
            let main_tree = tree.main_tree();
            if tree.root != main_tree && self.workspace.excludes_file(&main_tree.join(path)) {
                return Err(EXCLUDED_FILE);
            }
        }
        let mut events = vec![event];
        events.extend(further_steps);
        for event in &mut events {
            add_commit_hash(event, tree);
        }
        Ok(events)
    }

    /// Notes where a turn in a pause starts and ends, so that it stays out of a later import.
    fn track_paused_turn(&mut self, event: &mut Event) {
        match event.what {
            What::Prompt { .. } => {
                let start = event.at.unwrap_or_else(time::now);
                self.private_turns.hide_paused(start, event.turn.as_ref());
            }
            // These end a turn that began in the pause.
            What::Answer { .. } | What::End { .. } => {
                let _ = self.private_turns.screen(event, None, time::now());
            }
            _ => {}
        }
    }

    /// Saves the session's state.
    pub fn save(self) -> Result<()> {
        // Importing the transcript of a running session must not overwrite the state of its hooks.
        if !self.is_live && (self.stored.guarded.is_some() || self.is_pending) {
            return Ok(());
        }
        let is_guarded =
            self.is_live && !self.has_ended && self.private_turns.may_write_private_text();
        let guarded = is_guarded.then(|| self.workspace.folder.anchor.clone());
        let state = PrivateState {
            private_turns: self.private_turns,
            guarded,
        };
        if state != self.stored {
            self.workspace.main.prepare()?;
            state.write(&self.file)?;
        } else if state.guarded.is_some() {
            // The file's modification time shows that the session is alive.
            let file = File::options().write(true).open(&self.file)?;
            file.set_modified(SystemTime::now())?;
        }
        if self.is_pending {
            files::remove(&self.file.with_extension(PENDING))?;
        }
        Ok(())
    }
}

/// Gives a commit that was just made in silence its hash.
fn add_commit_hash(event: &mut Event, tree: &Folder) {
    if let What::Commit { subject, hash } = &mut event.what
        && hash.is_none()
        && !event.imported
    {
        *hash = tree.recent_commit(subject);
    }
}

/// The path of the file that `event` reads or edits.
fn file_path(event: &Event) -> Option<&str> {
    match &event.what {
        What::Read { path } | What::Edit { path } => Some(path),
        _ => None,
    }
}
