//! Tying the session that `/clear` starts to the one that it ended. Neither payload names the
//! other, but the one follows the other at once, in the same folder.

use std::time::Duration;

use memcore::{Result, Workspace};

use super::notes::Note;
use crate::hosts::{Clear, Hook};

/// The longest time between the end of the one session and the start of the other.
const MAX_GAP: Duration = Duration::from_secs(60);

fn note(workspace: &Workspace, hook: &Hook) -> Result<Note> {
    let folder = hook.folder.as_ref().unwrap_or(&workspace.folder.root);
    Note::about(&workspace.main, &["cleared", &folder.to_string_lossy()])
}

/// Leaves the session's id for its successor, if `/clear` ends it.
pub fn note_end(workspace: &Workspace, hook: &Hook) -> Result<()> {
    if hook.clear != Some(Clear::Ended) || workspace.excluded {
        return Ok(());
    }
    note(workspace, hook)?.update(|session: &mut String| session.clone_from(&hook.session))
}

/// The session that was cleared, if `/clear` starts this one.
pub fn predecessor(workspace: &Workspace, hook: &Hook) -> Option<String> {
    if hook.clear != Some(Clear::Started) {
        return None;
    }
    note(workspace, hook).ok()?.read(MAX_GAP)
}
