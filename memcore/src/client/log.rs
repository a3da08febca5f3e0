//! The log of what came of each event. It holds ids and reasons, and no text of the user's.

use std::fs;
use std::io::Write;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::{Result, files, text, time};
use crate::config::Home;
use crate::model::{Id, ProjectRef, Scope};

const CURRENT_FILE: &str = "events.log";
const PREVIOUS_FILE: &str = "events.log.1";
/// Past this size, the current file replaces the previous one.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// How much of a session's id is logged.
const SESSION_PREFIX_BYTES: usize = 8;

/// One line of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// When it happened.
    pub at: Timestamp,
    /// A hash of the project's folder or name.
    pub project: String,
    /// The start of the session's id.
    pub session: String,
    /// The kind of event, or the moment at which context was asked for.
    pub event: String,
    /// What came of it, and why.
    pub outcome: String,
    /// The records that it made, changed or showed.
    pub ids: Vec<Id>,
}

fn project_hash(scope: &Scope) -> String {
    match &scope.project {
        ProjectRef::Name(name) => text::digest(&[name]),
        ProjectRef::Folder(folder) => text::digest(&[&folder.anchor.to_string_lossy()]),
    }
}

impl Entry {
    /// An entry for something that happened just now.
    pub fn new(scope: &Scope, session: &str, event: &str, outcome: impl Into<String>) -> Self {
        Self {
            at: time::now(),
            project: project_hash(scope),
            session: text::head(session, SESSION_PREFIX_BYTES).into(),
            event: event.into(),
            outcome: outcome.into(),
            ids: Vec::new(),
        }
    }
}

/// Adds to the log. A failure is of no consequence to the caller, and is ignored.
pub fn append(home: &Home, entries: &[Entry]) {
    if !entries.is_empty() {
        let _ = try_append(home, entries);
    }
}

fn try_append(home: &Home, entries: &[Entry]) -> Result<()> {
    let mut lines = String::new();
    for entry in entries {
        lines += &serde_json::to_string(entry)?;
        lines.push('\n');
    }
    let path = home.prepare()?.join(CURRENT_FILE);
    let mut file = files::private_file_options().append(true).open(&path)?;
    file.write_all(lines.as_bytes())?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        fs::rename(path, home.join(PREVIOUS_FILE))?;
    }
    Ok(())
}

/// The last `limit` entries of a scope, oldest first.
pub fn read(home: &Home, scope: &Scope, limit: usize) -> Result<Vec<Entry>> {
    let mut entries = Vec::<Entry>::new();
    for name in [PREVIOUS_FILE, CURRENT_FILE] {
        let log = text::read_file(&home.join(name))?.unwrap_or_default();
        entries.extend(
            log.lines()
                .filter_map(|line| serde_json::from_str(line).ok()),
        );
    }
    let project = project_hash(scope);
    entries.retain(|entry| scope.all || entry.project == project);
    entries.sort_by_key(|entry| entry.at);
    Ok(entries.split_off(entries.len().saturating_sub(limit)))
}
