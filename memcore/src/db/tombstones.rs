//! Tombstones: hashes of what was erased, which keep it from coming back.
//!
//! | Of | Stops |
//! |---|---|
//! | A wording | An import |
//! | A record or a project | A restore |
//! | An event | Capture |
//! | A habit's subject | Learning |
//!
//! A wording's tombstone also tells a team's members that the record was erased, and not lost.

use jiff::Timestamp;

use super::Db;
use super::transaction::Transaction;
use crate::base::{Result, text};
use crate::model::{Project, ProjectId, Record, Row, keys};

/// A wording is recognised by its text with its record's time, or if that has none, its project.
pub fn of_wording(project: ProjectId, text: &str, created_at: Option<Timestamp>) -> String {
    let origin = match created_at {
        Some(created_at) => created_at.to_string(),
        None => project.to_string(),
    };
    text::digest(&[text, &origin])
}

/// A record is recognised by what stays the same when it changes. Its id alone could be another
/// store's.
pub fn of_record(record: &Record) -> String {
    let origin = match &record.key {
        Some(key) => key.clone(),
        None => record.created_at.to_string(),
    };
    text::digest(&["record", &record.id.to_string(), &origin])
}

pub fn of_habit(project: ProjectId, subject: &str) -> String {
    text::digest(&["habit", &project.to_string(), subject])
}

pub fn of_project(project: &Project) -> String {
    text::digest(&["project", &project.id.to_string(), &project.name])
}

/// The event that `row` was captured from, if any. An event is recognised by the row's key.
pub fn of_event(row: &Row) -> Option<&str> {
    let is_captured = row.trace.is_some();
    if is_captured {
        row.record.key.as_deref()
    } else {
        None
    }
}

/// The tombstones that tell a restore that `row` was erased: those of its dated wordings, and that
/// of its record.
pub fn of_row(row: &Row) -> Vec<String> {
    let record = &row.record;
    let wordings = record
        .wordings()
        .map(|text| of_wording(row.project, text, Some(record.created_at)));
    wordings.chain([of_record(record)]).collect()
}

/// The key of the engine's state under which a tombstone is stored.
pub fn key(name: &str) -> String {
    keys::of(keys::TOMBSTONE, name)
}

impl Db {
    pub async fn has_tombstone(&self, name: &str) -> Result<bool> {
        Ok(self.store.state(&key(name)).await?.is_some())
    }
}

impl Transaction<'_> {
    pub async fn has_tombstone(&self, name: &str) -> Result<bool> {
        Ok(self.state::<()>(&key(name)).await?.is_some())
    }

    /// Whether any wording has a tombstone. If none has, an import need not look each up.
    pub async fn has_tombstones(&self) -> Result<bool> {
        Ok(self.state(keys::TOMBSTONE).await?.unwrap_or_default())
    }

    pub fn add_tombstone(&mut self, name: &str) -> Result<()> {
        self.set(key(name), &())
    }

    /// Marks `row` as erased. If an erasure only reworded it, the wordings that the `remaining`
    /// record still has get no tombstones.
    pub fn add_tombstones(&mut self, row: &Row, remaining: Option<&Record>) -> Result<()> {
        for text in row.record.wordings() {
            if remaining.is_some_and(|record| record.wordings().any(|kept| kept == text)) {
                continue;
            }
            self.add_tombstone(&of_wording(row.project, text, Some(row.record.created_at)))?;
            self.add_tombstone(&of_wording(row.project, text, None))?;
        }
        self.add_tombstone(&of_record(&row.record))?;
        // The bare prefix is the flag that `has_tombstones` reads.
        self.set(keys::TOMBSTONE.into(), &true)
    }

    /// Stops the event that `row` was captured from, if any, from making it again.
    pub fn add_event_tombstone(&mut self, row: &Row) -> Result<()> {
        if let Some(event) = of_event(row) {
            self.add_tombstone(event)?;
        }
        Ok(())
    }

    pub fn remove_tombstone(&mut self, name: &str) {
        self.unset(key(name));
    }

    /// Takes back every tombstone of `row`.
    pub fn remove_tombstones(&mut self, row: &Row) {
        for name in of_row(row) {
            self.remove_tombstone(&name);
        }
        for text in row.record.wordings() {
            self.remove_tombstone(&of_wording(row.project, text, None));
        }
        if let Some(event) = of_event(row) {
            self.remove_tombstone(event);
        }
    }
}
