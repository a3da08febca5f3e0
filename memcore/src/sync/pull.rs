//! Taking in what the server has.

use std::collections::HashMap;

use super::link::{Listed, version};
use crate::base::Result;
use crate::db::Transaction;
use crate::model::{Id, Link, Pair, ProjectId, Record, Row, Status};
use crate::ops::forget;
use crate::policy::check::admit;
use crate::policy::erasure::{Cascade, Selection};
use crate::policy::revision;

/// What a sync learned from the server.
pub struct Pull {
    pub listed: Listed,
    /// The local records that the server has a tombstone for.
    pub erased: Vec<Id>,
}

/// `theirs` as it may be stored here, unless it is past a limit.
fn admitted(theirs: &Record, write: &Transaction) -> Option<Record> {
    let mut record = theirs.clone();
    admit(&mut record, write.scope()).ok().map(|_| record)
}

fn new_copy(theirs: Record) -> Record {
    Record {
        id: 0,
        project: None,
        key: None,
        session: None,
        derived_from: Vec::new(),
        superseded_by: None,
        ..theirs
    }
}

impl Pull {
    /// Makes the local copies what the server has, except those that changed here meanwhile.
    pub async fn apply(
        self,
        link: &mut Link,
        write: &mut Transaction<'_>,
        project: ProjectId,
    ) -> Result<()> {
        link.pairs.retain(|id, _| !self.erased.contains(id));
        forget::erase_selected(write, Selection::new(self.erased, Cascade::Nothing)).await?;

        let mut local_ids = HashMap::new();
        for (&id, pair) in &link.pairs {
            let local = write.get(id);
            let theirs = self
                .listed
                .find(pair, local.as_ref().map(|row| &row.record));
            local_ids.extend(theirs.map(|theirs| (theirs.id, id)));
        }
        for theirs in self.listed.by_id.values() {
            if !local_ids.contains_key(&theirs.id)
                && let Some(record) = admitted(theirs, write)
            {
                let row = write.add(Row {
                    project,
                    record: new_copy(record),
                    ..Row::default()
                });
                link.pairs
                    .insert(row.record.id, Pair::new(theirs, &row.record));
                local_ids.insert(theirs.id, row.record.id);
            }
        }

        let now = write.now();
        for (their_id, id) in &local_ids {
            let theirs = &self.listed.by_id[their_id];
            let pair = &link.pairs[id];
            let Some(row) = write.get(*id) else { continue };
            let agrees = version(&row.record) == version(theirs);
            // A member who may not write keeps what the server has lost.
            let has_gone_back = theirs.updated_at < pair.updated_at;
            if !agrees && (version(&row.record) != pair.version || has_gone_back) {
                continue;
            }
            let Some(record) = admitted(theirs, write) else {
                continue;
            };
            let successor = record
                .superseded_by
                .and_then(|by| local_ids.get(&by).copied());
            let row = write.edit(&row, |Row { record: copy, .. }| {
                if copy.text != record.text && copy.source != record.source {
                    copy.source = record.source;
                    copy.confirmed_at = None;
                    copy.edited_at = None;
                }
                copy.confirmed_at = copy.confirmed_at.or(record.confirmed_at);
                revision::reword(copy, record.text, now);
                copy.kind = record.kind;
                copy.title = record.title;
                copy.tags = record.tags;
                copy.files = record.files;
                copy.expires_at = record.expires_at;
                copy.status = record.status;
                copy.pinned = record.pinned;
                copy.superseded_by = successor
                    .or(copy.superseded_by)
                    .filter(|_| record.status == Status::Superseded);
                copy.team_id = Some(record.id);
                copy.owner = record.owner;
            });
            link.pairs.insert(*id, Pair::new(theirs, &row.record));
        }
        Ok(())
    }
}
