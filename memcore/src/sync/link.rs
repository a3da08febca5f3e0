//! Comparing local records and a team server's with what the two last agreed on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use crate::base::text;
use crate::model::{DISTILLED, Id, Kind, Link, Pair, Record, Row, Status};

/// Starts the name of the file that holds a link's token.
pub const TOKEN_FILE_PREFIX: &str = "remote-";

/// The fields of metadata that mark a record as captured, distilled or imported.
const AUTOMATIC_MARKS: [&str; 3] = ["host", DISTILLED, "imported_from"];

/// A project's rows, by id.
pub type Rows = BTreeMap<Id, Arc<Row>>;

/// A hash of the fields that are shared.
pub fn version(record: &Record) -> String {
    let shared_fields = json!([
        record.kind,
        record.text,
        record.title,
        record.tags,
        record.files,
        record.expires_at,
        record.status,
        record.pinned,
    ]);
    text::digest(&[&shared_fields.to_string()])
}

/// What a record on the server is known by to every member, even after the server has lost it.
fn shared_key(key: Option<&str>, id: Id, created_at: Timestamp) -> String {
    match key {
        Some(key) => key.into(),
        None => format!("shared:{id}:{}", created_at.as_millisecond()),
    }
}

fn shared_key_of(theirs: &Record) -> String {
    shared_key(theirs.key.as_deref(), theirs.id, theirs.created_at)
}

impl Pair {
    /// The pair of a record on the server and its `local` copy, which agree.
    pub fn new(theirs: &Record, local: &Record) -> Self {
        Self {
            id: theirs.id,
            version: version(local),
            key: Some(shared_key_of(theirs)),
            updated_at: theirs.updated_at,
            revisions: local.history.len(),
            is_users: theirs.is_users(),
        }
    }

    /// The key under which every member would send `local` again.
    pub fn key_for(&self, local: &Record) -> String {
        shared_key(self.key.as_deref(), self.id, local.created_at)
    }

    /// Whether `local` was edited, or lost an earlier wording, since the two sides agreed.
    pub fn has_changed(&self, local: &Record) -> bool {
        version(local) != self.version || local.history.len() < self.revisions
    }

    /// Whether the server has an older version than the one that both sides agreed on, as it does
    /// after a restore.
    pub fn is_rolled_back(&self, theirs: &Record) -> bool {
        theirs.updated_at < self.updated_at
    }
}

/// The records that the server has.
pub struct ServerRecords {
    pub by_id: BTreeMap<Id, Record>,
    ids_by_key: HashMap<String, Id>,
}

impl ServerRecords {
    pub fn new(records: Vec<Record>) -> Self {
        let ids_by_key = records
            .iter()
            .map(|record| (shared_key_of(record), record.id))
            .collect();
        let by_id = records
            .into_iter()
            .map(|record| (record.id, record))
            .collect();
        Self { by_id, ids_by_key }
    }

    /// The server's record of `pair`, under its old id or, if someone sent it again, a new one.
    pub fn find(&self, pair: &Pair, local: Option<&Record>) -> Option<&Record> {
        if let Some(key) = &pair.key {
            return self.by_key(key);
        }
        // The server may have given the id to another record, which its time gives away.
        if let Some(theirs) = self.by_id.get(&pair.id)
            && local.is_none_or(|local| local.created_at == theirs.created_at)
        {
            return Some(theirs);
        }
        self.by_key(&pair.key_for(local?))
    }

    fn by_key(&self, key: &str) -> Option<&Record> {
        let id = self.ids_by_key.get(key)?;
        self.by_id.get(id)
    }

    /// The record that has the team id and the time of `copy`.
    fn by_team_id(&self, copy: &Record) -> Option<&Record> {
        let theirs = self.by_id.get(&copy.team_id?)?;
        (theirs.created_at == copy.created_at).then_some(theirs)
    }
}

/// Whether a person or an agent chose to save `record`, or a person confirmed it.
fn is_deliberate(record: &Record) -> bool {
    let is_automatic = AUTOMATIC_MARKS
        .iter()
        .any(|mark| record.metadata.contains_key(*mark));
    !record.kind.is_history() && (!is_automatic || record.confirmed_at.is_some())
}

impl Link {
    /// The name of the file that holds its token.
    pub fn token_file(&self) -> String {
        format!("{TOKEN_FILE_PREFIX}{}", self.device)
    }

    /// Whether a sync lists the server's records of this kind.
    pub fn lists_kind(&self, kind: Kind) -> bool {
        self.remote.everything || !kind.is_history()
    }

    /// Whether `record` is to be shared, and is not yet.
    pub fn should_share(&self, record: &Record) -> bool {
        if record.status != Status::Active || self.pairs.contains_key(&record.id) {
            return false;
        }
        // The server would take either for the user's word.
        if record.candidate || record.is_habit() {
            return false;
        }
        let stated_at = record
            .created_at
            .max(record.confirmed_at.unwrap_or_default());
        let is_new = record.team_id.is_none() && stated_at >= self.since;
        (is_new || self.remote.existing) && (is_deliberate(record) || self.remote.everything)
    }

    /// Whether anything here has changed that the server should know.
    pub fn has_changes_to_push(&self, rows: &Rows) -> bool {
        for (id, pair) in &self.pairs {
            let Some(row) = rows.get(id) else {
                return true;
            };
            let is_newly_confirmed = row.record.is_users() && !pair.is_users;
            if pair.has_changed(&row.record) || is_newly_confirmed {
                return true;
            }
        }
        rows.values().any(|row| self.should_share(&row.record))
    }

    /// Pairs the copies that stayed when an earlier link was removed.
    pub fn adopt_copies(&mut self, rows: &Rows, listed: &ServerRecords) {
        let unpaired_copies: Vec<_> = rows
            .values()
            .map(|row| &row.record)
            .filter(|record| record.team_id.is_some() && !self.pairs.contains_key(&record.id))
            .collect();
        if unpaired_copies.is_empty() {
            return;
        }
        let mut paired_there: HashSet<Id> = self
            .pairs
            .values()
            .filter_map(|pair| listed.find(pair, None))
            .map(|theirs| theirs.id)
            .collect();
        let by_time_and_text: HashMap<_, _> = listed
            .by_id
            .values()
            .map(|theirs| ((theirs.created_at, &theirs.text), theirs))
            .collect();
        for copy in unpaired_copies {
            let same_text = by_time_and_text
                .get(&(copy.created_at, &copy.text))
                .copied();
            let Some(theirs) = same_text.or_else(|| listed.by_team_id(copy)) else {
                continue;
            };
            if paired_there.insert(theirs.id) {
                self.pairs.insert(copy.id, Pair::new(theirs, copy));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_that_is_stored_as_a_list_is_read() {
        let link: Link = serde_json::from_str(r#"{"pairs": {"3": [12, "abc"]}}"#).unwrap();
        let pair = &link.pairs[&3];
        assert_eq!(pair.id, 12);
        assert_eq!(pair.version, "abc");
        assert_eq!(pair.key, None);
    }
}
