//! Planning the change to each settings file, and making it with a backup.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use memcore::Result;
use memcore::internal::{files, limits};

use super::edit::{Action, Edit};
use super::settings::{edited, left_alone};

/// A file as it is, and as it should be.
#[derive(Clone, Debug)]
pub struct Change {
    pub file: PathBuf,
    /// What it holds, or `None` if it does not exist.
    pub before: Option<String>,
    /// What it will hold, or `None` if it is to be removed.
    pub after: Option<String>,
    /// Whether it holds nothing of memcore's yet, which is the state that a backup keeps.
    is_pristine: bool,
}

/// What must change to add these entries, or to take them out. It fails if any file does not parse.
pub fn plan(edits: &[Edit], action: Action) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for file in edits.iter().map(|edit| &edit.file).unique() {
        let file_edits: Vec<_> = edits.iter().filter(|edit| edit.file == *file).collect();
        let change = plan_file(file, &file_edits, action)?;
        if change.after != change.before {
            changes.push(change);
        }
    }
    Ok(changes)
}

fn plan_file(file: &Path, edits: &[&Edit], action: Action) -> Result<Change> {
    let before = read(file)?;
    let text = before.as_deref().unwrap_or_default();
    let without_entries = edited(text, edits, Action::Remove)?;
    let is_pristine = without_entries == text;
    let after = match action {
        Action::Add => Some(edited(text, edits, Action::Add)?),
        Action::Remove if is_pristine => before.clone(),
        Action::Remove => {
            // If nothing else has changed since the install, the file comes back byte for byte, or
            // is removed if there was none.
            let original = read(&backup_path(file))?;
            let original_text = original.as_deref().unwrap_or_default();
            if users_part(original_text, edits) == users_part(text, edits) {
                original
            } else {
                Some(without_entries)
            }
        }
    };
    Ok(Change {
        file: file.into(),
        before,
        after,
        is_pristine,
    })
}

/// What is left of `text` after an install and an uninstall, without white space. It is the same
/// for two texts that differ only in what those do.
fn users_part(text: &str, edits: &[&Edit]) -> Option<String> {
    let installed = edited(text, edits, Action::Add).ok()?;
    let uninstalled = edited(&installed, edits, Action::Remove).ok()?;
    Some(uninstalled.replace(char::is_whitespace, ""))
}

impl Change {
    /// Makes the change in one step, after keeping a backup of a file that was not yet touched.
    pub fn apply(&self) -> Result<()> {
        let backup = backup_path(&self.file);
        if self.is_pristine {
            write_or_remove(&backup, self.before.as_deref())?;
        }
        write_or_remove(&self.file, self.after.as_deref())?;
        let is_restored = self.after.is_some() && read(&backup)? == self.after;
        if is_restored {
            files::remove(&backup)?;
        }
        Ok(())
    }
}

/// Where a file is kept as it was before memcore first changed it.
fn backup_path(file: &Path) -> PathBuf {
    file.with_added_extension("memcore-backup")
}

fn read(file: &Path) -> Result<Option<String>> {
    files::read(file, limits::MAX_FILE_BYTES).map_err(|error| left_alone(file, error))
}

fn write_or_remove(file: &Path, contents: Option<&str>) -> Result<()> {
    match contents {
        Some(contents) => files::replace(file, contents.as_bytes()),
        None => files::remove(file),
    }
}
