//! Environment variables and the user's home folder.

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
pub fn expand_home(path: &str) -> PathBuf {
    const SPELLINGS: [&str; 5] = ["~", "$HOME", "${HOME}", "%USERPROFILE%", "$env:USERPROFILE"];
    for home in SPELLINGS {
        if let Ok(below_home) = Path::new(path).strip_prefix(home) {
            return user_home().join(below_home);
        }
    }
    path.into()
}
