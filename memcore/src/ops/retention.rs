//! Erasing history that is past the limits of retention.

use crate::base::Result;
use crate::db::{Db, Transaction};
use crate::model::{Retention, Scope};
use crate::policy::erasure;

/// Erases the turns, episodes and summaries that are past the limits, the oldest first, and returns
/// how many. Rules, decisions, notes, todos, and pinned or shared records stay, even those drawn
/// from what goes.
pub async fn retain(db: &Db, limits: &Retention) -> Result<usize> {
    if *limits == Retention::default() {
        return Ok(0);
    }
    let everything = Scope {
        all: true,
        ..Scope::default()
    };
    let mut tx = Transaction::begin(db, &everything).await?;
    let now = tx.trusted_time().await?;
    let view = tx.view().await?;
    let rows = tx.stored_rows(&view.projects);

    let expired = erasure::expired(&rows, limits, now);
    let plan = erasure::plan(&rows, expired);

    // Nobody asked to be rid of these, so only their events get tombstones. A backup or an export
    // may bring them back.
    for (&id, row) in &plan.erase {
        tx.add_event_tombstone(row)?;
        tx.erase(id);
    }
    tx.commit().await?;
    Ok(plan.erase.len())
}
