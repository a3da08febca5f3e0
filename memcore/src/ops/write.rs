//! Deliberate writes: remember, update and supersede.

use std::sync::Arc;

use super::{authority, projects};
use crate::base::{ErrorKind, Result};
use crate::db::{Transaction, tombstones};
use crate::model::{
    Draft, Floats, Id, Kind, Outcome, ProjectId, Record, Row, Status, Supersede, Update, Vectors,
    Written,
};
use crate::policy::{check, revision, supersession};
use crate::privacy::Removed;

/// A row as a write left it.
pub struct Stored {
    pub row: Arc<Row>,
    pub outcome: Outcome,
    pub superseded: Vec<Id>,
}

impl Stored {
    pub fn new(row: Arc<Row>) -> Self {
        Self {
            row,
            outcome: Outcome::Created,
            superseded: Vec::new(),
        }
    }

    fn edited(old: &Arc<Row>, row: Arc<Row>) -> Self {
        Self {
            outcome: if Arc::ptr_eq(old, &row) {
                Outcome::Unchanged
            } else {
                Outcome::Updated
            },
            ..Self::new(row)
        }
    }
}

pub async fn remember_many(
    write: &mut Transaction<'_>,
    drafts: Vec<Draft>,
) -> Result<Vec<Written>> {
    let (several, mut own, mut written) =
        (drafts.len() > 1, None, Vec::with_capacity(drafts.len()));
    for (number, draft) in (1..).zip(drafts) {
        let project = match own {
            _ if draft.global => write.globals().await?,
            Some(own) => own,
            None => *own.insert(projects::resolve(write, &write.scope().project).await?),
        };
        let result = remember(write, project, draft).await;
        written.push(result.map_err(|error| {
            if several {
                error.at(format!("record {number}"))
            } else {
                error
            }
        })?);
    }
    Ok(written)
}

async fn remember(
    write: &mut Transaction<'_>,
    project: ProjectId,
    mut draft: Draft,
) -> Result<Written> {
    let (replaces, quote, dated) = (
        draft.replaces,
        draft.quote.clone(),
        draft.created_at.is_some(),
    );
    let vectors = own_vectors(write, draft.vector.take()).await?;
    let mut replaced = None;
    if let Some(id) = replaces {
        let old = write.view().await?.find(id, write.get(id))?;
        authority::may_change(write, &old, quote.as_deref()).await?;
        check_reach(write, &old, project)?;
        draft.kind = draft
            .kind
            .or(Some(old.record.kind).filter(|kind| !kind.is_history()));
        replaced = Some(old);
    }
    for &id in &draft.derived_from {
        write.view().await?.find(id, write.get(id))?;
    }
    authority::attribute(write, &mut draft).await?;
    let mut record = draft.into_record(write.now());
    let removed = check::admit(&mut record, write.scope())?;
    if dated && !write.scope().agent && write.has_tombstones().await? {
        // It is written on purpose, so a team's members must not take it for erased.
        write.remove_tombstone(&tombstones::of_wording(
            project,
            &record.text,
            Some(record.created_at),
        ));
    }
    let row = Row {
        project,
        record,
        vectors,
        trace: None,
    };
    let mut stored = match row
        .record
        .key
        .as_deref()
        .and_then(|key| write.by_key(project, key))
    {
        Some(old) => {
            authority::may_change(write, &old, quote.as_deref()).await?;
            rewrite(write, &old, row, dated)
        }
        None if row.record.key.is_none()
            && (row.record.kind.is_standing() || row.record.kind == Kind::Todo) =>
        {
            declare(write, row)
        }
        None => Stored::new(write.add(row)),
    };
    if let Some(old) = replaced.filter(|old| {
        old.record.id != stored.row.record.id && !stored.superseded.contains(&old.record.id)
    }) {
        retire(write, &old, stored.row.record.id);
        stored.superseded.push(old.record.id);
    }
    Ok(written(write, stored, removed))
}

fn written(
    write: &Transaction<'_>,
    Stored {
        row,
        outcome,
        superseded,
    }: Stored,
    removed: Removed,
) -> Written {
    // It may have taken over a pin, tags and files since.
    let row = write.get(row.record.id).unwrap_or(row);
    Written {
        record: write.record(&row),
        outcome,
        superseded,
        redacted: removed.into_iter().map(Into::into).collect(),
    }
}

/// Writes `new` over the row that has its key. It keeps its id, its past and, unless `dated`, its
/// age.
pub fn rewrite(write: &mut Transaction<'_>, old: &Arc<Row>, new: Row, dated: bool) -> Stored {
    let record = revision::rewritten(
        &old.record,
        new.record,
        dated,
        write.scope().agent,
        write.now(),
    );
    let row = write.edit(old, |row| {
        row.record = record;
        if !new.vectors.is_empty() {
            row.vectors = new.vectors;
        }
    });
    Stored::edited(old, row)
}

/// Adds a rule, decision or todo. One that was said before is strengthened instead, and one that
/// says what it replaces supersedes that.
pub fn declare(write: &mut Transaction<'_>, row: Row) -> Stored {
    let now = write.now();
    let new = &row.record;
    let mut stored = match write.said_before(&row) {
        Some(old) if supersession::adds_weight(new, &old.record) => {
            let row = write.edit(&old, |row| {
                supersession::strengthen(&mut row.record, new, now)
            });
            Stored {
                outcome: Outcome::Strengthened,
                ..Stored::new(row)
            }
        }
        Some(old) => Stored::edited(&old, old.clone()),
        None => Stored::new(write.add(row.clone())),
    };
    let id = stored.row.record.id;
    let others = || {
        let mut others = write.lasting(&[row.project]);
        others.retain(|old| old.record.id != id);
        others
    };
    if let Some(old) = supersession::replaced_by(new, others, now) {
        retire(write, &old, id);
        stored.superseded.push(old.record.id);
    }
    stored
}

/// Marks `old` as replaced by the record `by`, which takes over its pin, tags and files.
pub fn retire(write: &mut Transaction<'_>, old: &Arc<Row>, by: Id) -> Arc<Row> {
    // An agent's record must not change the user's by being replaced.
    let may_inherit =
        |new: &Arc<Row>| !write.scope().agent || old.record.is_users() || !new.record.is_users();
    if let Some(new) = write.get(by).filter(may_inherit) {
        write.edit(&new, |new| supersession::inherit(new, old));
    }
    write.edit(old, |row| {
        row.record.status = Status::Superseded;
        row.record.superseded_by = Some(by);
    })
}

/// Refuses to let a record of `project` replace `old` where that holds and the new one would not.
fn check_reach(write: &Transaction<'_>, old: &Row, project: ProjectId) -> Result<()> {
    let is_global = |project| write.projects().get(project).is_none();
    if old.project == project || is_global(project) {
        return Ok(());
    }
    let id = old.record.id;
    Err(if is_global(old.project) {
        ErrorKind::Invalid
            .error(format!(
                "#{id} holds in every project, so one project's record cannot replace it"
            ))
            .hint("keep both, or make the new one global")
    } else {
        ErrorKind::Invalid.error(format!(
            "#{id} is of another project, so this record cannot replace it"
        ))
    })
}

pub async fn supersede(
    write: &mut Transaction<'_>,
    Supersede { id, by, quote }: Supersede,
) -> Result<Record> {
    let view = write.view().await?;
    let (old, new) = (view.find(id, write.get(id))?, view.find(by, write.get(by))?);
    authority::may_change(write, &old, quote.as_deref()).await?;
    check_reach(write, &old, new.project)?;
    if id == by || new.record.status == Status::Superseded {
        let error = ErrorKind::Invalid.error(format!(
            "#{by} cannot replace #{id}: it would not hold itself"
        ));
        return Err(error.hint("name another record that is active"));
    }
    let row = retire(write, &old, by);
    Ok(write.record(&row))
}

pub async fn update(write: &mut Transaction<'_>, update: Update) -> Result<Written> {
    let old = write.view().await?.find(update.id, write.get(update.id))?;
    let only_status = Update {
        id: update.id,
        status: update.status,
        quote: update.quote.clone(),
        ..Update::default()
    };
    let ticks_off = old.record.kind == Kind::Todo
        && update == only_status
        && update.status == Some(Status::Done);
    if !ticks_off {
        authority::may_change(write, &old, update.quote.as_deref()).await?;
    }
    if write.scope().agent && (update.confirm || update.source.is_some()) {
        return Err(
            ErrorKind::Denied.error("only the user can confirm a record, or say whose word it is")
        );
    }
    let mut record = old.record.clone();
    if let Some(source) = update.source.filter(|&source| source != record.source) {
        record.source = source;
        record.confirmed_at = None;
    }
    if let Some(text) = update.text.clone() {
        let text =
            authority::attribute_wording(write, &mut record, text, update.quote.as_deref()).await?;
        revision::reword(&mut record, text, write.now());
    }
    if write.scope().agent && update.title.as_ref().is_some_and(|title| !title.is_empty()) {
        authority::disown(write, &mut record)?;
    }
    revision::apply_fields(&mut record, &update);
    // A member's sync also brings what that member's agent has changed.
    if !write.scope().agent && write.scope().member.is_none() && record != old.record {
        record.edited_at = Some(write.now());
    }
    revision::apply_standing(&mut record, &update, write.now());
    let removed = check::admit(&mut record, write.scope())?;
    let row = write.edit(&old, |row| {
        if let Some(trace) = row.trace.as_mut().filter(|_| {
            record.content() != old.record.content()
                || record.tags != old.record.tags
                || record.files != old.record.files
        }) {
            trace.seal();
        }
        row.record = record;
    });
    Ok(written(write, Stored::edited(&old, row), removed))
}

/// A caller's own vector, checked against the store's.
pub async fn own_vectors(write: &mut Transaction<'_>, vector: Option<Floats>) -> Result<Vectors> {
    let Some(Floats(vector)) = vector else {
        return Ok(Vectors::default());
    };
    let vectors = Vectors::quantise(std::slice::from_ref(&vector))?;
    write.claim_space(vector.len()).await?;
    Ok(vectors)
}
