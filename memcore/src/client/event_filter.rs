//! What every event passes before it is written anywhere, whether a hook or a transcript brings it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::{Result, files, text, time};
use crate::config::{Home, Workspace};
use crate::model::{Event, What};
use crate::policy::capture::screen::PrivateTurns;
use crate::privacy;

/// The extension of the empty file that says that a hook has met a private prompt, and not yet
/// noted it.
pub const PENDING: &str = "pending";

/// A session's file in `private/`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PrivateState {
    #[serde(flatten)]
    #[serde(rename = "secrecy")]
    pub private_turns: PrivateTurns,
    /// The repository that the session works in, while what its agent writes may be private.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guarded: Option<PathBuf>,
}

impl PrivateState {
    pub fn read(file: &Path) -> Result<Self> {
        Ok(text::read_file(file)?
            .map(|json| serde_json::from_str(&json))
            .transpose()?
            .unwrap_or_default())
    }
}

pub fn folder(main: &Home) -> PathBuf {
    main.join("private")
}

/// Drops the hashes of private words of the sessions that have been silent for a week.
pub fn expire_private_words(main: &Home) -> Result<()> {
    const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);
    for file in folder(main).read_dir().into_iter().flatten().flatten() {
        let is_old = file
            .metadata()?
            .modified()?
            .elapsed()
            .is_ok_and(|age| age > WEEK);
        if is_old
            && let Ok(mut state) = PrivateState::read(&file.path())
            && state.private_turns.is_on_guard()
        {
            let before = state.clone();
            state.private_turns.forget_words();
            state.guarded = None;
            if state != before {
                files::replace(&file.path(), &serde_json::to_vec(&state)?)?;
            }
        }
    }
    Ok(())
}

/// Screens the events of one session. What the session has made private is kept in a file, as times
/// and ids, so that later hooks and a later import of its transcript leave out the same turns.
pub struct EventFilter<'a> {
    workspace: &'a Workspace,
    file: PathBuf,
    stored: PrivateState,
    private_turns: PrivateTurns,
    /// The events come from a hook, and not from a transcript.
    is_live: bool,
    is_pending: bool,
    has_ended: bool,
}

impl<'a> EventFilter<'a> {
    /// Loads the session's state.
    pub fn open(workspace: &'a Workspace, session: &str) -> Result<Self> {
        let file = folder(&workspace.main).join(text::digest(&[session]));
        let stored = PrivateState::read(&file)?;
        let mut private_turns = stored.private_turns.clone();
        // The hook of a private prompt ran out of time, so all of its turn is taken for private.
        let pending = file
            .with_extension(PENDING)
            .metadata()
            .and_then(|marker| marker.modified())
            .ok();
        if let Some(since) = pending.and_then(|since| Timestamp::try_from(since).ok()) {
            private_turns.hide(since, None);
        }
        Ok(Self {
            workspace,
            file,
            stored,
            private_turns,
            is_live: false,
            is_pending: pending.is_some(),
            has_ended: false,
        })
    }

    /// Leaves the marker. Making an empty file waits for no disk, as noting the prompt in full
    /// does.
    fn mark_pending(&mut self) {
        let made_folder = self.workspace.main.prepare().is_ok()
            && std::fs::create_dir_all(folder(&self.workspace.main)).is_ok();
        let marker = self.file.with_extension(PENDING);
        self.is_pending |= made_folder && files::private_file().write(true).open(marker).is_ok();
    }

    /// Reduces `event` to what may be kept. An error says why nothing may.
    pub fn pass(&mut self, event: &mut Event) -> Result<(), &'static str> {
        self.is_live |= !event.imported;
        self.has_ended = matches!(event.what, What::End { .. });
        let is_paused = !event.imported && self.workspace.main.is_paused();
        if let What::Prompt { text } = &event.what
            && !event.imported
            && (is_paused || privacy::may_be_private(text))
        {
            self.mark_pending();
        }
        if is_paused {
            match event.what {
                What::Prompt { .. } => self
                    .private_turns
                    .hide_paused(event.at.unwrap_or_else(time::now), event.turn.as_ref()),
                // These end a turn that began in the pause.
                What::Answer { .. } | What::End { .. } => {
                    let _ = self.private_turns.screen(event, None, time::now());
                }
                _ => {}
            }
            return Err("dropped: memcore is paused");
        }
        if let What::Read { path } | What::Edit { path } = &event.what
            && self.workspace.excludes_file(Path::new(path))
        {
            return Err("dropped: the file is excluded");
        }
        self.private_turns
            .screen(event, Some(&self.workspace.folder), time::now())?;
        match &event.what {
            What::Read { path } | What::Edit { path }
                if self.workspace.config.capture.ignores(path) =>
            {
                Err("dropped: the file is ignored")
            }
            _ => Ok(()),
        }
    }

    /// Saves the session's state.
    pub fn close(self) -> Result<()> {
        // The transcript of a session that goes on must not end what its hooks began.
        if !self.is_live && (self.stored.guarded.is_some() || self.is_pending) {
            return Ok(());
        }
        let guarded = (self.is_live && !self.has_ended && self.private_turns.is_on_guard())
            .then(|| self.workspace.folder.anchor.clone());
        let state = PrivateState {
            private_turns: self.private_turns,
            guarded,
        };
        if state != self.stored {
            self.workspace.main.prepare()?;
            files::replace(&self.file, &serde_json::to_vec(&state)?)?;
        } else if state.guarded.is_some() {
            // Its time shows that the session is alive.
            std::fs::File::options()
                .write(true)
                .open(&self.file)?
                .set_modified(SystemTime::now())?;
        }
        if self.is_pending {
            files::remove(&self.file.with_extension(PENDING))?;
        }
        Ok(())
    }
}
