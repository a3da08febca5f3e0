//! Erasing records: reading what a plan needs, and applying the plan.

use std::sync::Arc;

use super::authority;
use crate::base::{ErrorKind, Result, time};
use crate::db::{Db, Transaction, tombstones};
use crate::model::{Forget, Forgotten, Id, ProjectId, Row, Scope, Status, Wording};
use crate::policy::erasure;
use crate::policy::erasure::{Cascade, Plan, Selection};

async fn forget(write: &mut Transaction<'_>, request: Forget) -> Result<Forgotten> {
    let view = write.view().await?;
    let selection = match (&request.query, request.filter) {
        (None, None) => {
            for &id in &request.ids {
                view.find(id, write.get(id))?;
            }
            Selection::new(request.ids, Cascade::Derived)
        }
        _ if !request.ids.is_empty() => {
            return Err(ErrorKind::Invalid.error("give either ids, or a query and a filter"));
        }
        (query, filter) => {
            let mut rows = write.stored(&view.projects);
            rows.retain(|row| view.sees(row));
            erasure::select(
                &rows,
                filter.unwrap_or_default(),
                query.as_deref(),
                write.now(),
            )?
        }
    };
    let report = if write.scope().agent {
        hide(write, selection.ids, request.quote.as_deref()).await?
    } else {
        let rows = within_reach(write, &selection.ids).await?;
        let plan = erasure::plan(&rows, selection);
        let report = Forgotten {
            erased: plan.erase.keys().copied().collect(),
            scrubbed: plan.reword.keys().copied().collect(),
            hidden: Vec::new(),
            mentions: plan.mentions(rows.iter().filter(|row| view.sees(row))),
        };
        apply_erasure(write, plan)?;
        report
    };
    if request
        .expected
        .is_some_and(|expected| !expected.changes_the_same(&report))
    {
        let error = ErrorKind::Invalid
            .error("the memory has changed since this was shown, so nothing was erased");
        return Err(error.hint("try again"));
    }
    Ok(report)
}

/// An agent's forgetting, which the user has a week to undo.
async fn hide(write: &mut Transaction<'_>, ids: Vec<Id>, quote: Option<&str>) -> Result<Forgotten> {
    let erase_at = write.now() + time::days(7);
    for row in ids
        .iter()
        .filter_map(|&id| write.get(id))
        .collect::<Vec<_>>()
    {
        authority::may_change(write, &row, quote).await?;
        write.edit(&row, |row| {
            row.record.status = Status::Archived;
            row.record.erase_at = Some(erase_at);
        });
    }
    Ok(Forgotten {
        hidden: ids,
        ..Forgotten::default()
    })
}

/// Plans an erasure that nobody is there to look at, and applies it.
pub async fn erase_selected(write: &mut Transaction<'_>, selection: Selection) -> Result<()> {
    if selection.ids.is_empty() {
        return Ok(());
    }
    let rows = within_reach(write, &selection.ids).await?;
    apply_erasure(write, erasure::plan(&rows, selection))
}

fn apply_erasure(write: &mut Transaction<'_>, plan: Plan) -> Result<()> {
    for (id, row) in plan.reword {
        if let Some(before) = write.get(id) {
            write.add_tombstones(&before, Some(&row.record))?;
        }
        write.put(row);
        write.scrub();
    }
    for (id, row) in plan.erase {
        write.add_tombstones(&row, None)?;
        write.add_event_tombstone(&row)?;
        write.erase(id);
    }
    Ok(())
}

/// The rows that can be sources or copies of these. A global record's sources can be in any
/// project.
async fn within_reach(write: &Transaction<'_>, ids: &[Id]) -> Result<Vec<Arc<Row>>> {
    let mut projects: Vec<ProjectId> = ids
        .iter()
        .filter_map(|&id| write.get(id))
        .map(|row| row.project)
        .collect();
    if projects
        .iter()
        .any(|&project| write.projects().get(project).is_none())
    {
        let tallies = write.db().tallies(write.scope()).await?;
        projects.extend(tallies.into_iter().map(|(project, _)| project));
    }
    projects.extend(write.projects().globals(write.scope().owner()));
    projects.sort_unstable();
    projects.dedup();
    write.db().load(&projects).await?;
    Ok(write.current(&projects))
}

/// Erases what `request` names, or in a dry run only says what that would do.
pub async fn run(db: &Db, scope: &Scope, request: Forget) -> Result<Forgotten> {
    let mut write = Transaction::begin(db, scope).await?;
    let is_dry_run = request.dry_run;
    let report = forget(&mut write, request).await?;
    if !is_dry_run {
        write.commit().await?;
    }
    Ok(report)
}

/// For each wording, whether it has a tombstone.
pub async fn was_forgotten(db: &Db, scope: &Scope, wordings: Vec<Wording>) -> Result<Vec<bool>> {
    let project = db.own_project(scope).await?.unwrap_or(ProjectId::MAX);
    let mut answers = Vec::new();
    for Wording { text, created_at } in wordings {
        answers.push(
            db.has_tombstone(&tombstones::of_wording(project, &text, created_at))
                .await?,
        );
    }
    Ok(answers)
}
