//! Where on the disk an event happened.

use std::path::{Path, PathBuf};

use crate::base::env::expand_home;
use crate::model::{Event, What};

/// The file that `event` reads or edits, or the folder that its command starts by changing to.
/// Otherwise it is `cwd`, the agent's working folder when the event was reported.
pub fn working_path(event: &Event, cwd: &Path) -> PathBuf {
    match &event.what {
        What::Read { path } | What::Edit { path } => cwd.join(path),
        What::Command { command, .. } => match leading_cd(command) {
            // A relative path leads nowhere if `cwd` has followed it already.
            Some(folder) if folder.is_absolute() || cwd.join(&folder).is_dir() => cwd.join(folder),
            _ => cwd.into(),
        },
        _ => cwd.into(),
    }
}

fn leading_cd(command: &str) -> Option<PathBuf> {
    let rest = command.trim_start_matches(['(', ' ']).strip_prefix("cd ")?;
    let arguments = rest.split(['&', ';', '|', '\n']).next()?;
    Some(expand_home(shlex::split(arguments)?.first()?))
}
