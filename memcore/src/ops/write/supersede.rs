//! Marking one record as replaced by another.

use std::sync::Arc;

use crate::base::{ErrorKind, Result};
use crate::db::Transaction;
use crate::model::{Id, ProjectId, Record, Row, Status, Supersede};
use crate::ops::authority;
use crate::policy::supersession;

pub async fn supersede(tx: &mut Transaction<'_>, request: Supersede) -> Result<Record> {
    let Supersede { id, by, quote } = request;
    let view = tx.view().await?;
    let old = view.require(id, tx.get(id))?;
    let new = view.require(by, tx.get(by))?;

    check_may_replace(tx, &old, new.project, quote.as_deref()).await?;
    if id == by || new.record.status == Status::Superseded {
        let message = format!("#{by} cannot replace #{id}: it would not hold itself");
        let error = ErrorKind::Invalid.error(message);
        return Err(error.hint("name another record that is active"));
    }

    let row = retire(tx, &old, by);
    Ok(tx.record(&row))
}

/// Marks `old` as replaced by the record `by`, which takes over its pin, tags and files.
pub fn retire(tx: &mut Transaction<'_>, old: &Arc<Row>, by: Id) -> Arc<Row> {
    if let Some(successor) = tx.get(by) {
        // An agent's record must not change the user's by being replaced.
        let is_protected =
            tx.scope().agent && successor.record.is_users() && !old.record.is_users();
        if !is_protected {
            tx.edit(&successor, |successor| {
                supersession::inherit(successor, old)
            });
        }
    }
    tx.edit(old, |row| {
        row.record.status = Status::Superseded;
        row.record.superseded_by = Some(by);
    })
}

/// Refuses to let a record of `project` replace `old` if the caller may not change `old`, or if
/// `old` holds somewhere that the new record would not.
pub(super) async fn check_may_replace(
    tx: &Transaction<'_>,
    old: &Row,
    project: ProjectId,
    quote: Option<&str>,
) -> Result<()> {
    authority::check_may_change(tx, old, quote).await?;
    if old.project == project || tx.is_global(project) {
        return Ok(());
    }
    let id = old.record.id;
    if tx.is_global(old.project) {
        let message =
            format!("#{id} holds in every project, so one project's record cannot replace it");
        let error = ErrorKind::Invalid.error(message);
        return Err(error.hint("keep both, or make the new one global"));
    }
    let message = format!("#{id} is of another project, so this record cannot replace it");
    Err(ErrorKind::Invalid.error(message))
}
