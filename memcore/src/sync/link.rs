//! What a local project and a team server's last agreed on, and bringing them to agree again.
//!
//! Everything reads and writes the local store, so nothing waits for the server. A sync compares
//! both sides with what they last agreed on: local changes are pushed, and then the server's are
//! pulled. Only a tombstone erases. A record that one side merely lacks is sent to it again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::base::text;
use crate::model::{Id, Link, Pair, Record, Row, Status};

pub const TOKEN_FILE: &str = "remote-";

/// A project's rows, by id.
pub type Rows = BTreeMap<Id, Arc<Row>>;

impl Pair {
    /// The pair of a record on the server and its `local` copy, which agree.
    pub fn new(theirs: &Record, local: &Record) -> Self {
        Self {
            id: theirs.id,
            version: version(local),
            key: Some(shared_key(
                theirs.key.as_deref(),
                theirs.id,
                theirs.created_at,
            )),
            updated_at: theirs.updated_at,
            revisions: local.history.len(),
            is_users: theirs.is_users(),
        }
    }

    /// The key under which every member would send `local` again.
    pub fn key_for(&self, local: &Record) -> String {
        shared_key(self.key.as_deref(), self.id, local.created_at)
    }

    pub fn has_changed(&self, local: &Record) -> bool {
        version(local) != self.version || local.history.len() < self.revisions
    }
}

/// A hash of the fields that are shared.
pub fn version(record: &Record) -> String {
    let Record {
        kind,
        text,
        title,
        tags,
        files,
        expires_at,
        status,
        pinned,
        ..
    } = record;
    text::digest(&[&serde_json::json!([
        kind, text, title, tags, files, expires_at, status, pinned
    ])
    .to_string()])
}

/// What a record on the server is known by to every member, even after the server has lost it.
fn shared_key(key: Option<&str>, id: Id, created_at: Timestamp) -> String {
    key.map_or_else(
        || format!("shared:{id}:{}", created_at.as_millisecond()),
        Into::into,
    )
}

/// The records that the server has.
pub struct Listed {
    pub by_id: BTreeMap<Id, Record>,
    by_key: HashMap<String, Id>,
}

impl Listed {
    pub fn new(records: Vec<Record>) -> Self {
        let key = |record: &Record| shared_key(record.key.as_deref(), record.id, record.created_at);
        let by_key = records
            .iter()
            .map(|record| (key(record), record.id))
            .collect();
        Self {
            by_id: records
                .into_iter()
                .map(|record| (record.id, record))
                .collect(),
            by_key,
        }
    }

    /// The server's record of `pair`, under its old id or, if someone sent it again, a new one.
    pub fn find(&self, pair: &Pair, local: Option<&Record>) -> Option<&Record> {
        if let Some(key) = &pair.key {
            return self.by_id.get(self.by_key.get(key)?);
        }
        let is_same =
            |theirs: &&Record| local.is_none_or(|local| local.created_at == theirs.created_at);
        let sent_again = || self.by_id.get(self.by_key.get(&pair.key_for(local?))?);
        self.by_id.get(&pair.id).filter(is_same).or_else(sent_again)
    }
}

impl Link {
    pub fn key_file(&self) -> String {
        format!("{TOKEN_FILE}{}", self.device)
    }

    /// Whether `record` is to be shared, and is not yet.
    pub fn is_to_share(&self, record: &Record) -> bool {
        let marks = ["host", crate::model::DISTILLED, "imported_from"];
        let automatic = marks.iter().any(|mark| record.metadata.contains_key(*mark));
        let on_purpose = !record.kind.is_history() && (!automatic || record.confirmed_at.is_some());
        let is_new = record.team_id.is_none()
            && record
                .created_at
                .max(record.confirmed_at.unwrap_or_default())
                >= self.since;
        record.status == Status::Active
            && !self.pairs.contains_key(&record.id)
            && (is_new || self.remote.existing)
            && (on_purpose || self.remote.everything)
    }

    /// Whether anything here has changed that the server should know.
    pub fn has_news(&self, rows: &Rows) -> bool {
        let has_changed = |(id, pair): (&Id, &Pair)| {
            rows.get(id).is_none_or(|row| {
                pair.has_changed(&row.record) || row.record.is_users() && !pair.is_users
            })
        };
        self.pairs.iter().any(has_changed) || rows.values().any(|row| self.is_to_share(&row.record))
    }

    /// Pairs the copies that stayed when an earlier link was removed.
    pub fn adopt_copies(&mut self, rows: &Rows, listed: &Listed) {
        let is_copy =
            |record: &&Record| record.team_id.is_some() && !self.pairs.contains_key(&record.id);
        let copies: Vec<_> = rows
            .values()
            .map(|row| &row.record)
            .filter(is_copy)
            .collect();
        if copies.is_empty() {
            return;
        }
        let mut taken: HashSet<_> = self
            .pairs
            .values()
            .filter_map(|pair| listed.find(pair, None))
            .map(|theirs| theirs.id)
            .collect();
        let by_content: HashMap<_, _> = listed
            .by_id
            .values()
            .map(|theirs| ((theirs.created_at, &theirs.text), theirs))
            .collect();
        for copy in copies {
            let by_id = copy
                .team_id
                .and_then(|id| listed.by_id.get(&id))
                .filter(|theirs| theirs.created_at == copy.created_at);
            let theirs = by_content
                .get(&(copy.created_at, &copy.text))
                .copied()
                .or(by_id);
            if let Some(theirs) = theirs.filter(|theirs| taken.insert(theirs.id)) {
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
        assert_eq!(
            (pair.id, pair.version.as_str(), &pair.key),
            (12, "abc", &None)
        );
    }
}
