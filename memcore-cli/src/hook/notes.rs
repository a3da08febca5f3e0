//! The small files in `sessions/`, in which one hook leaves a note for a later one. They hold ids
//! and folders, and no text of the user's.

use std::fs;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use memcore::internal::{files, text};
use memcore::{Home, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

const FOLDER: &str = "sessions";
/// A note that no hook has written for this long is removed.
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

/// A note, by what it is about.
pub struct Note(PathBuf);

impl Note {
    pub fn about(main: &Home, subject: &[&str]) -> Result<Self> {
        Ok(Self(
            main.prepare()?.join(FOLDER).join(text::digest(subject)),
        ))
    }

    /// What it says, if it was written within `max_age`.
    pub fn read<T: DeserializeOwned>(&self, max_age: Duration) -> Option<T> {
        if is_older(&self.0, max_age) {
            return None;
        }
        serde_json::from_slice(&fs::read(&self.0).ok()?).ok()
    }

    /// Changes it under a lock, since the hooks of parallel tool calls run at once.
    pub fn update<T, R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        fs::create_dir_all(self.0.with_file_name(""))?;
        let mut options = files::private_file_options();
        let mut file = options.read(true).write(true).open(&self.0)?;
        file.lock()?;
        let mut value = serde_json::from_str(&io::read_to_string(&file)?).unwrap_or_default();
        let result = change(&mut value);
        let json = serde_json::to_vec(&value)?;
        file.rewind()?;
        file.write_all(&json)?;
        file.set_len(json.len() as u64)?;
        Ok(result)
    }
}

pub fn remove_old(main: &Home) {
    for file in main.join(FOLDER).read_dir().into_iter().flatten().flatten() {
        if is_older(&file.path(), MAX_AGE) {
            let _ = files::remove(&file.path());
        }
    }
}

fn is_older(file: &Path, max_age: Duration) -> bool {
    let modified = file.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > max_age))
}
