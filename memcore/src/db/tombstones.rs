//! Tombstones: hashes of what was erased, which keep it from coming back.
//!
//! | Of | Stops |
//! |---|---|
//! | A wording | An import. It also tells a team's members that the record was erased, and not lost. |
//! | A record or a project | A restore |
//! | An event | Capture |

use jiff::Timestamp;

use super::Db;
use super::transaction::Transaction;
use crate::base::{Result, text};
use crate::model::{Project, ProjectId, Record, Row, keys};

/// A wording is recognised by its text with its record's time, or if that has none, its project.
pub fn of_wording(project: ProjectId, text: &str, created_at: Option<Timestamp>) -> String {
    text::digest(&[
        text,
        &created_at.map_or(project.to_string(), |at| at.to_string()),
    ])
}

/// A record is recognised by what stays the same when it changes. Its id alone could be another
/// store's.
pub fn of_record(record: &Record) -> String {
    let origin = record
        .key
        .clone()
        .unwrap_or_else(|| record.created_at.to_string());
    text::digest(&["record", &record.id.to_string(), &origin])
}

pub fn of_project(project: &Project) -> String {
    text::digest(&["project", &project.id.to_string(), &project.name])
}

/// The event that `row` was captured from, if any.
pub fn of_event(row: &Row) -> Option<&str> {
    row.record.key.as_deref().filter(|_| row.trace.is_some())
}

/// Those of `row` that tell a restore of its erasure: its own, and its dated wordings'.
pub fn of_row(row: &Row) -> Vec<String> {
    let record = &row.record;
    let wordings = record
        .wordings()
        .map(|text| of_wording(row.project, text, Some(record.created_at)));
    wordings.chain([of_record(record)]).collect()
}

impl Db {
    pub async fn has_tombstone(&self, name: &str) -> Result<bool> {
        Ok(self
            .store
            .state(&keys::of(keys::TOMBSTONE, name))
            .await?
            .is_some())
    }
}

impl Transaction<'_> {
    pub fn add_tombstone(&mut self, name: &str) -> Result<()> {
        self.set(keys::of(keys::TOMBSTONE, name), &())
    }

    pub fn remove_tombstone(&mut self, name: &str) {
        self.unset(keys::of(keys::TOMBSTONE, name));
    }

    /// Marks `row` as erased, or as reworded to what is `left` of it.
    pub fn add_tombstones(&mut self, row: &Row, left: Option<&Record>) -> Result<()> {
        let stays = |text: &str| left.is_some_and(|left| left.wordings().any(|own| own == text));
        for text in row.record.wordings().filter(|text| !stays(text)) {
            self.add_tombstone(&of_wording(row.project, text, Some(row.record.created_at)))?;
            self.add_tombstone(&of_wording(row.project, text, None))?;
        }
        self.add_tombstone(&of_record(&row.record))?;
        self.set(keys::TOMBSTONE.into(), &true)
    }

    /// Stops the event that `row` was captured from, if any, from making it again.
    pub fn add_event_tombstone(&mut self, row: &Row) -> Result<()> {
        of_event(row).map_or(Ok(()), |event| self.add_tombstone(event))
    }

    /// Takes back every tombstone of `row`.
    pub fn remove_tombstones(&mut self, row: &Row) {
        let undated = row
            .record
            .wordings()
            .map(|text| of_wording(row.project, text, None));
        for name in of_row(row)
            .into_iter()
            .chain(undated)
            .chain(of_event(row).map(String::from))
        {
            self.remove_tombstone(&name);
        }
    }

    /// Whether any wording has a tombstone. If none has, an import need not look each up.
    pub async fn has_tombstones(&self) -> Result<bool> {
        Ok(self.state(keys::TOMBSTONE).await?.unwrap_or_default())
    }

    pub async fn has_tombstone(&self, name: &str) -> Result<bool> {
        Ok(self
            .state::<()>(&keys::of(keys::TOMBSTONE, name))
            .await?
            .is_some())
    }
}
