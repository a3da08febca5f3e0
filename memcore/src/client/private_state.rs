//! The files in `private/`, where each session's hooks keep what it has made private.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::{Result, files, text};
use crate::config::Home;
use crate::policy::capture::screen::PrivateTurns;

/// The extension of an empty marker file beside a session's file. It shows that a hook has seen a
/// private prompt, and has not yet saved the state that follows from it.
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
    /// Reads a session's file. A session without one has made nothing private.
    pub fn read(file: &Path) -> Result<Self> {
        match text::read_file(file)? {
            Some(json) => Ok(serde_json::from_str(&json)?),
            None => Ok(Self::default()),
        }
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        files::replace(file, &serde_json::to_vec(self)?)
    }
}

pub fn folder(main: &Home) -> PathBuf {
    main.join("private")
}

/// Every file in the folder that can be listed, markers and temporary files included.
pub fn list(main: &Home) -> impl Iterator<Item = DirEntry> {
    folder(main).read_dir().into_iter().flatten().flatten()
}

/// Drops the hashes of private words of the sessions that have been silent for a week.
pub fn expire_private_words(main: &Home) -> Result<()> {
    const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);
    for file in list(main) {
        let modified = file.metadata()?.modified()?;
        let is_old = modified.elapsed().is_ok_and(|age| age > WEEK);
        if is_old
            && let Ok(mut state) = PrivateState::read(&file.path())
            && state.private_turns.may_write_private_text()
        {
            let before = state.clone();
            state.private_turns.forget_words();
            state.guarded = None;
            if state != before {
                state.write(&file.path())?;
            }
        }
    }
    Ok(())
}
