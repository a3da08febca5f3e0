//! Writing a draft: as a new record, over the one with its key, or as a repeat of a statement.

use std::slice;
use std::sync::Arc;

use super::Stored;
use super::supersede::{check_may_replace, retire};
use crate::base::Result;
use crate::db::{Transaction, tombstones};
use crate::model::{Draft, Floats, Kind, Outcome, ProjectId, Row, Vectors, Written};
use crate::ops::{authority, projects};
use crate::policy::{check, revision, supersession};

pub async fn remember_many(tx: &mut Transaction<'_>, drafts: Vec<Draft>) -> Result<Vec<Written>> {
    let is_batch = drafts.len() > 1;
    // It is resolved on first use, so that global drafts alone make no project.
    let mut own_project = None;
    let mut replies = Vec::with_capacity(drafts.len());
    for (number, draft) in (1..).zip(drafts) {
        let project = if draft.global {
            tx.globals().await?
        } else if let Some(project) = own_project {
            project
        } else {
            let project = projects::resolve_own(tx).await?;
            own_project = Some(project);
            project
        };
        match remember(tx, project, draft).await {
            Ok(written) => replies.push(written),
            Err(error) if is_batch => return Err(error.at(format!("record {number}"))),
            Err(error) => return Err(error),
        }
    }
    Ok(replies)
}

async fn remember(
    tx: &mut Transaction<'_>,
    project: ProjectId,
    mut draft: Draft,
) -> Result<Written> {
    let quote = draft.quote.clone();
    let is_dated = draft.created_at.is_some();
    let vectors = take_vectors(tx, &mut draft).await?;
    let replaced = find_replaced(tx, project, &draft).await?;
    if let Some(old) = &replaced
        && !old.record.kind.is_history()
    {
        draft.kind = draft.kind.or(Some(old.record.kind));
    }
    for &source in &draft.derived_from {
        tx.require(source).await?;
    }
    authority::attribute(tx, &mut draft).await?;
    let mut record = draft.into_record(tx.now());
    let removed = check::admit(&mut record, tx.scope())?;

    if is_dated && !tx.scope().agent && tx.has_tombstones().await? {
        // It is written on purpose, so a team's members must not take it for erased.
        let tombstone = tombstones::of_wording(project, &record.text, Some(record.created_at));
        tx.remove_tombstone(&tombstone);
    }
    let row = Row {
        project,
        record,
        vectors,
        trace: None,
    };
    let mut stored = store(tx, row, quote.as_deref(), is_dated).await?;
    if let Some(old) = replaced
        && old.record.id != stored.row.record.id
        && !stored.superseded.contains(&old.record.id)
    {
        retire(tx, &old, stored.row.record.id);
        stored.superseded.push(old.record.id);
    }
    Ok(stored.into_reply(tx, removed))
}

/// Takes the caller's own vector out of `draft`, and checks it against the store's. The result is
/// empty if the draft has none.
pub async fn take_vectors(tx: &mut Transaction<'_>, draft: &mut Draft) -> Result<Vectors> {
    let Some(Floats(vector)) = draft.vector.take() else {
        return Ok(Vectors::default());
    };
    let vectors = Vectors::quantise(slice::from_ref(&vector))?;
    tx.claim_space(vector.len()).await?;
    Ok(vectors)
}

/// The row that `draft` says it replaces, after checking that it may.
async fn find_replaced(
    tx: &Transaction<'_>,
    project: ProjectId,
    draft: &Draft,
) -> Result<Option<Arc<Row>>> {
    let Some(id) = draft.replaces else {
        return Ok(None);
    };
    let old = tx.require(id).await?;
    check_may_replace(tx, &old, project, draft.quote.as_deref()).await?;
    Ok(Some(old))
}

/// Writes `row` in the way that its key and its kind call for.
async fn store(
    tx: &mut Transaction<'_>,
    row: Row,
    quote: Option<&str>,
    is_dated: bool,
) -> Result<Stored> {
    if let Some(key) = &row.record.key
        && let Some(old) = tx.by_key(row.project, key)
    {
        authority::check_may_change(tx, &old, quote).await?;
        return Ok(rewrite(tx, &old, row, is_dated));
    }
    let is_statement = row.record.kind.is_standing() || row.record.kind == Kind::Todo;
    if is_statement && row.record.key.is_none() {
        return Ok(declare(tx, row));
    }
    Ok(Stored::new(tx.add(row), Outcome::Created))
}

/// Writes `new` over the row that has its key. That keeps its id and its past, and its age too
/// unless the caller gave `new` a time (`is_dated`).
pub fn rewrite(tx: &mut Transaction<'_>, old: &Arc<Row>, new: Row, is_dated: bool) -> Stored {
    let by_agent = tx.scope().agent;
    let record = revision::rewritten(&old.record, new.record, is_dated, by_agent, tx.now());
    let row = tx.edit(old, |row| {
        row.record = record;
        if !new.vectors.is_empty() {
            row.vectors = new.vectors;
        }
    });
    Stored::edited(old, row)
}

/// Adds a rule, decision or todo. One that was said before is strengthened instead, and one that
/// says what it replaces supersedes that.
pub fn declare(tx: &mut Transaction<'_>, row: Row) -> Stored {
    let now = tx.now();
    let new = &row.record;
    let mut stored = match tx.find_same_statement(&row) {
        Some(old) if supersession::adds_weight(new, &old.record) => {
            let strengthened = tx.edit(&old, |old| {
                supersession::strengthen(&mut old.record, new, now)
            });
            Stored::new(strengthened, Outcome::Strengthened)
        }
        Some(old) => Stored::new(old, Outcome::Unchanged),
        None => Stored::new(tx.add(row.clone()), Outcome::Created),
    };
    let id = stored.row.record.id;
    let other_statements = || {
        let mut others = tx.current_statements(&[row.project]);
        others.retain(|other| other.record.id != id);
        others
    };
    if let Some(old) = supersession::replaced_by(new, other_statements, now) {
        retire(tx, &old, id);
        stored.superseded.push(old.record.id);
    }
    stored
}
