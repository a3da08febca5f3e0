//! Erasing records: reading what a plan needs, and applying the plan.

use std::sync::Arc;

use super::authority;
use crate::base::{ErrorKind, Result, time};
use crate::db::{Db, Transaction, View, tombstones};
use crate::model::{Filter, Forget, Forgotten, Id, ProjectId, Row, Scope, Status, Wording};
use crate::policy::erasure::{self, Cascade, Plan, Selection};
use crate::policy::habit::Subject;

/// How long the user has to undo an agent's forgetting.
const UNDO_DAYS: i64 = 7;

/// Erases what `request` names, or in a dry run only says what that would do.
pub async fn forget(db: &Db, scope: &Scope, request: Forget) -> Result<Forgotten> {
    let mut tx = Transaction::begin(db, scope).await?;
    let view = tx.view().await?;
    let query = request.query.as_deref();
    let selection = select(&tx, &view, request.ids, query, request.filter)?;
    let report = if scope.agent {
        hide(&mut tx, selection.ids, request.quote.as_deref()).await?
    } else {
        erase_and_report(&mut tx, &view, selection).await?
    };
    if let Some(expected) = request.expected
        && !expected.changes_the_same(&report)
    {
        let message = "the memory has changed since this was shown, so nothing was erased";
        return Err(ErrorKind::Invalid.error(message).hint("try again"));
    }
    if !request.dry_run {
        tx.commit().await?;
    }
    Ok(report)
}

/// What a request names, either by `ids` or by a `query` and a `filter`.
fn select(
    tx: &Transaction,
    view: &View,
    ids: Vec<Id>,
    query: Option<&str>,
    filter: Option<Filter>,
) -> Result<Selection> {
    if query.is_none() && filter.is_none() {
        for &id in &ids {
            view.require(id, tx.get(id))?;
        }
        return Ok(Selection::new(ids, Cascade::Derived));
    }
    if !ids.is_empty() {
        return Err(ErrorKind::Invalid.error("give either ids, or a query and a filter"));
    }
    let mut rows = tx.stored_rows(&view.projects);
    rows.retain(|row| view.sees(row));
    erasure::select(&rows, filter.unwrap_or_default(), query, tx.now())
}

/// An agent's forgetting: the records are archived, and a sweep erases them after [`UNDO_DAYS`].
async fn hide(tx: &mut Transaction<'_>, ids: Vec<Id>, quote: Option<&str>) -> Result<Forgotten> {
    let erase_at = tx.now() + time::days(UNDO_DAYS);
    let rows: Vec<_> = ids.iter().filter_map(|&id| tx.get(id)).collect();
    for row in rows {
        authority::check_may_change(tx, &row, quote).await?;
        tx.edit(&row, |row| {
            row.record.status = Status::Archived;
            row.record.erase_at = Some(erase_at);
        });
    }
    Ok(Forgotten {
        hidden: ids,
        ..Forgotten::default()
    })
}

/// A person's forgetting: erases `selection` at once, and says what that changed.
async fn erase_and_report(
    tx: &mut Transaction<'_>,
    view: &View,
    selection: Selection,
) -> Result<Forgotten> {
    let rows = rows_within_reach(tx, &selection.ids).await?;
    let plan = erasure::plan(&rows, selection);
    let report = Forgotten {
        erased: plan.erase.keys().copied().collect(),
        scrubbed: plan.reword.keys().copied().collect(),
        hidden: Vec::new(),
        mentions: plan.mentions(rows.iter().filter(|row| view.sees(row))),
    };
    apply_plan(tx, plan)?;
    Ok(report)
}

/// Erases `selection` without a report, for work that has no caller to read one.
pub async fn erase_selected(tx: &mut Transaction<'_>, selection: Selection) -> Result<()> {
    if selection.ids.is_empty() {
        return Ok(());
    }
    let rows = rows_within_reach(tx, &selection.ids).await?;
    let plan = erasure::plan(&rows, selection);
    apply_plan(tx, plan)
}

/// The rows that can be sources or copies of the records with these ids.
async fn rows_within_reach(tx: &Transaction<'_>, ids: &[Id]) -> Result<Vec<Arc<Row>>> {
    let named_rows = ids.iter().filter_map(|&id| tx.get(id));
    let mut projects: Vec<ProjectId> = named_rows.map(|row| row.project).collect();
    // A global record's sources can be in any project.
    if projects.iter().any(|&project| tx.is_global(project)) {
        let tallies = tx.db().tallies(tx.scope()).await?;
        projects.extend(tallies.into_iter().map(|(project, _)| project));
    }
    projects.extend(tx.projects().globals(tx.scope().owner()));
    projects.sort_unstable();
    projects.dedup();
    tx.db().load(&projects).await?;
    Ok(tx.current_rows(&projects))
}

fn apply_plan(tx: &mut Transaction<'_>, plan: Plan) -> Result<()> {
    for habit in plan.dismissed_habits() {
        for subject in habit.record.wordings().map(Subject::of_habit) {
            tx.add_tombstone(&tombstones::of_habit(habit.project, subject.name()))?;
        }
    }
    for (id, reworded) in plan.reword {
        if let Some(before) = tx.get(id) {
            tx.add_tombstones(&before, Some(&reworded.record))?;
        }
        tx.put(reworded);
        tx.scrub();
    }
    for (id, row) in plan.erase {
        tx.add_tombstones(&row, None)?;
        tx.add_event_tombstone(&row)?;
        tx.erase(id);
    }
    Ok(())
}

/// For each wording, whether it has a tombstone.
pub async fn was_forgotten(db: &Db, scope: &Scope, wordings: Vec<Wording>) -> Result<Vec<bool>> {
    // A dated wording's tombstone names no project, so it is found even if the scope has none.
    let project = db.own_project(scope).await?.unwrap_or(ProjectId::MAX);
    let mut answers = Vec::new();
    for wording in wordings {
        let tombstone = tombstones::of_wording(project, &wording.text, wording.created_at);
        answers.push(db.has_tombstone(&tombstone).await?);
    }
    Ok(answers)
}
