//! Applying the server's records to the local project.

use std::collections::HashMap;

use jiff::Timestamp;

use super::link::{ServerRecords, version};
use crate::base::Result;
use crate::db::Transaction;
use crate::model::{Id, Link, Pair, ProjectId, Record, Row, Scope, Status};
use crate::ops::forget;
use crate::policy::erasure::{Cascade, Selection};
use crate::policy::{check, revision};

/// The id of the local copy, for each id on the server.
type LocalIds = HashMap<Id, Id>;

/// What a sync learned from the server.
pub struct Pull {
    pub listed: ServerRecords,
    /// The local records that the server has a tombstone for.
    pub erased: Vec<Id>,
}

impl Pull {
    /// Makes the local copies what the server has, except those that changed here meanwhile.
    pub async fn apply(
        self,
        tx: &mut Transaction<'_>,
        link: &mut Link,
        project: ProjectId,
    ) -> Result<()> {
        let Self { listed, erased } = self;
        link.pairs.retain(|id, _| !erased.contains(id));
        forget::erase_selected(tx, Selection::new(erased, Cascade::Nothing)).await?;

        let mut local_ids = find_local_copies(tx, link, &listed);
        for theirs in listed.by_id.values() {
            if !local_ids.contains_key(&theirs.id)
                && let Some(local_id) = add_copy(tx, link, project, theirs)
            {
                local_ids.insert(theirs.id, local_id);
            }
        }
        // New copies are updated too, since only then can they name their successors.
        for (their_id, &local_id) in &local_ids {
            update_copy(tx, link, local_id, &listed.by_id[their_id], &local_ids);
        }
        Ok(())
    }
}

fn find_local_copies(tx: &Transaction, link: &Link, listed: &ServerRecords) -> LocalIds {
    let mut local_ids = LocalIds::new();
    for (&local_id, pair) in &link.pairs {
        let local = tx.get(local_id);
        if let Some(theirs) = listed.find(pair, local.as_ref().map(|row| &row.record)) {
            local_ids.insert(theirs.id, local_id);
        }
    }
    local_ids
}

/// `theirs` as it may be stored here, or `None` if it is past a limit.
fn admit(theirs: &Record, scope: &Scope) -> Option<Record> {
    let mut record = theirs.clone();
    check::admit(&mut record, scope).ok()?;
    Some(record)
}

/// Adds and pairs a local copy of `theirs`, and returns its id.
fn add_copy(
    tx: &mut Transaction,
    link: &mut Link,
    project: ProjectId,
    theirs: &Record,
) -> Option<Id> {
    // These fields have a meaning only in the server's store.
    let record = Record {
        id: 0,
        project: None,
        key: None,
        session: None,
        derived_from: Vec::new(),
        superseded_by: None,
        ..admit(theirs, tx.scope())?
    };
    let row = tx.add(Row {
        project,
        record,
        ..Row::default()
    });
    link.pairs
        .insert(row.record.id, Pair::new(theirs, &row.record));
    Some(row.record.id)
}

/// Makes a local copy what `theirs` is, unless the copy is the newer of the two.
fn update_copy(
    tx: &mut Transaction,
    link: &mut Link,
    local_id: Id,
    theirs: &Record,
    local_ids: &LocalIds,
) {
    let Some(row) = tx.get(local_id) else {
        return;
    };
    let pair = &link.pairs[&local_id];
    let our_version = version(&row.record);
    // A member who may not write keeps what the server has lost.
    let is_ours_newer = our_version != pair.version || pair.is_rolled_back(theirs);
    if is_ours_newer && our_version != version(theirs) {
        return;
    }
    let Some(admitted) = admit(theirs, tx.scope()) else {
        return;
    };
    let successor = admitted
        .superseded_by
        .and_then(|id| local_ids.get(&id).copied());
    let now = tx.now();
    let row = tx.edit(&row, |row| {
        overwrite(&mut row.record, admitted, successor, now)
    });
    link.pairs.insert(local_id, Pair::new(theirs, &row.record));
}

/// Gives `copy` the shared fields of `theirs`. `successor` is the local id of what replaced it.
fn overwrite(copy: &mut Record, theirs: Record, successor: Option<Id>, now: Timestamp) {
    if copy.text != theirs.text && copy.source != theirs.source {
        copy.source = theirs.source;
        copy.confirmed_at = None;
        copy.edited_at = None;
    }
    copy.confirmed_at = copy.confirmed_at.or(theirs.confirmed_at);
    revision::reword(copy, theirs.text, now);
    copy.kind = theirs.kind;
    copy.title = theirs.title;
    copy.tags = theirs.tags;
    copy.files = theirs.files;
    copy.expires_at = theirs.expires_at;
    copy.status = theirs.status;
    copy.pinned = theirs.pinned;
    copy.superseded_by = if theirs.status == Status::Superseded {
        successor.or(copy.superseded_by)
    } else {
        None
    };
    copy.team_id = Some(theirs.id);
    copy.owner = theirs.owner;
}
