//! What the environment says: its variables, and the home folder.

use std::path::{Path, PathBuf};

/// The value of an environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// The user's home folder.
pub fn user_home() -> PathBuf {
    std::env::home_dir().unwrap_or_default()
}

/// `path` with a leading `~` or `$HOME` as the user's home folder.
pub fn expanded(path: &str) -> PathBuf {
    const SPELLINGS: [&str; 5] = ["~", "$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"];
    let below_home = SPELLINGS
        .iter()
        .find_map(|home| Path::new(path).strip_prefix(home).ok());
    below_home.map_or_else(|| path.into(), |rest| user_home().join(rest))
}
