//! Letting old history go.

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
    let mut write = Transaction::begin(db, &everything).await?;
    let now = write.trusted_time().await?;
    let rows = write.stored(&write.view().await?.projects);
    let plan = erasure::plan(&rows, erasure::expired(&rows, limits, now));
    // Nobody asked to be rid of these, so a backup or an export may bring them back.
    for (&id, row) in &plan.erase {
        write.add_event_tombstone(row)?;
        write.erase(id);
    }
    write.commit().await.map(|()| plan.erase.len())
}
