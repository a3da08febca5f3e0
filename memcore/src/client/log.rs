//! What came of each event, and why. It holds ids and reasons, and no text of the user's.

use std::io::Write;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::{Result, files, text};
use crate::config::Home;
use crate::model::{Id, ProjectRef, Scope};

const FILES: [&str; 2] = ["events.log.1", "events.log"];
/// The size at which the log replaces the one before it.
const MOST_BYTES: u64 = 1 << 20;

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

fn project(scope: &Scope) -> String {
    match &scope.project {
        ProjectRef::Name(name) => text::digest(&[name]),
        ProjectRef::Folder(folder) => text::digest(&[&folder.anchor.to_string_lossy()]),
    }
}

impl Entry {
    /// An entry for something that happened just now.
    pub fn new(scope: &Scope, session: &str, event: &str, outcome: impl Into<String>) -> Self {
        let (project, session) = (project(scope), text::head(session, 8).into());
        Self {
            at: crate::base::time::now(),
            project,
            session,
            event: event.into(),
            outcome: outcome.into(),
            ids: Vec::new(),
        }
    }
}

/// Adds to the log. A failure is of no consequence to the caller, and is ignored.
pub fn append(home: &Home, entries: &[Entry]) {
    let write = || -> Result<()> {
        let [older, path] = FILES.map(|name| home.join(name));
        let lines = entries
            .iter()
            .map(|entry| Ok(serde_json::to_string(entry)? + "\n"))
            .collect::<Result<String>>()?;
        home.prepare()?;
        let mut file = files::private_file().append(true).open(&path)?;
        file.write_all(lines.as_bytes())?;
        if file.metadata()?.len() > MOST_BYTES {
            std::fs::rename(path, older)?;
        }
        Ok(())
    };
    if !entries.is_empty() {
        let _ = write();
    }
}

/// The last `limit` entries of a scope, oldest first.
pub fn read(home: &Home, scope: &Scope, limit: usize) -> Result<Vec<Entry>> {
    let (own, mut entries) = (project(scope), Vec::<Entry>::new());
    for name in FILES {
        let lines = text::read_file(&home.join(name))?.unwrap_or_default();
        entries.extend(
            lines
                .lines()
                .filter_map(|line| serde_json::from_str(line).ok()),
        );
    }
    entries.retain(|entry| scope.all || entry.project == own);
    entries.sort_by_key(|entry| entry.at);
    Ok(entries.split_off(entries.len().saturating_sub(limit)))
}
