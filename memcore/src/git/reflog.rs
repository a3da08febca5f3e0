//! Finding a commit that was just made in the log that git keeps of `HEAD`.

use super::Folder;
use crate::base::files;

/// How much of the log's end is read, and how many of its entries count as just made.
const TAIL_BYTES: u64 = 8 << 10;
const MAX_ENTRIES: usize = 10;
const SHORT_HASH_DIGITS: usize = 7;

impl Folder {
    /// The short hash of the latest commit with this subject, if it is among the last few.
    pub(crate) fn recent_commit(&self, subject: &str) -> Option<String> {
        let log = files::read_tail(&self.git_directory()?.join("logs/HEAD"), TAIL_BYTES)?;
        let mut entries = log.lines().rev().take(MAX_ENTRIES);
        entries.find_map(|entry| hash_of(entry, subject).map(String::from))
    }
}

/// Reads an entry, `OLD NEW AUTHOR TIME<tab>commit (amend): SUBJECT`, if it has this subject.
fn hash_of<'a>(entry: &'a str, subject: &str) -> Option<&'a str> {
    let (fields, message) = entry.split_once('\t')?;
    let (action, logged_subject) = message.split_once(": ")?;
    if !action.starts_with("commit") || logged_subject != subject {
        return None;
    }
    fields.split(' ').nth(1)?.get(..SHORT_HASH_DIGITS)
}
