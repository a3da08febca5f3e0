//! Moving from claude-mem. Its files are only read.

mod import;
mod matcher;
mod records;
mod tables;

use std::path::{Path, PathBuf};

use memcore::internal::env::{expand_home, variable};

pub use self::import::{Report, import};
use crate::hosts;

/// Where claude-mem keeps its data.
pub fn default_folder() -> PathBuf {
    let folder = variable("CLAUDE_MEM_DATA_DIR");
    expand_home(folder.as_deref().unwrap_or("~/.claude-mem"))
}

/// The database in the folder `path`, or else `path` itself.
fn data_file(path: &Path) -> PathBuf {
    let is_missing_folder = !path.exists() && path.extension().is_none();
    if path.is_dir() || is_missing_folder {
        path.join("claude-mem.db")
    } else {
        path.into()
    }
}

/// Whether `path` is claude-mem's folder, database or export file.
pub fn recognises(path: &Path) -> bool {
    tables::recognises(&data_file(path))
}

/// A warning, if claude-mem's hooks still run.
pub fn active_hooks_warning() -> Option<String> {
    let remedy = hosts::how_to_stop_plugin("claude-mem")?;
    Some(format!(
        "claude-mem's hooks are still active, so both will record and inject. \
         To stop them: {remedy}"
    ))
}
