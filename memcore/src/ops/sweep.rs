//! Erasing what has waited long enough.

use jiff::Timestamp;
use serde::Deserialize;

use super::forget;
use crate::base::{Result, time};
use crate::db::{Db, Transaction};
use crate::model::{ProjectId, Scope, keys};
use crate::policy::erasure::{Cascade, Selection};

/// How long a session's state is kept after it was last touched.
const SESSION_STATE_DAYS: i64 = 60;

/// The part of a session's state that says how old it is.
#[derive(Deserialize)]
struct SessionAge {
    touched: Timestamp,
}

/// Unloads idle projects, drops the state of sessions that are long over, and erases what agents
/// hid once the time to undo that has passed.
pub async fn sweep(db: &Db) -> Result<()> {
    db.evict_idle().await?;
    let scope = Scope::default();
    let tallies = db.tallies(&scope).await?;
    let projects_with_hidden: Vec<_> = tallies
        .into_iter()
        .filter(|(_, tally)| tally.hidden > 0)
        .map(|(project, _)| project)
        .collect();
    db.catch_up().await?;
    db.load(&projects_with_hidden).await?;

    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    let now = tx.trusted_time().await?;
    drop_old_sessions(&mut tx, now).await?;
    erase_hidden(&mut tx, &projects_with_hidden, now).await?;
    tx.commit().await
}

async fn drop_old_sessions(tx: &mut Transaction<'_>, now: Timestamp) -> Result<()> {
    for prefix in [keys::SESSION, keys::DELIVERED] {
        for (name, session) in tx.db().states::<SessionAge>(prefix).await? {
            if session.touched < now - time::days(SESSION_STATE_DAYS) {
                tx.unset(keys::of(prefix, name));
            }
        }
    }
    Ok(())
}

/// Erases the hidden records of these projects that are due.
async fn erase_hidden(
    tx: &mut Transaction<'_>,
    projects: &[ProjectId],
    now: Timestamp,
) -> Result<()> {
    let due = tx
        .stored_rows(projects)
        .iter()
        .filter(|row| row.record.erase_at.is_some_and(|erase_at| erase_at <= now))
        .map(|row| row.record.id)
        .collect();
    forget::erase_selected(tx, Selection::new(due, Cascade::NotUsersWords)).await
}

/// Takes a store's first reading of the clock, which later ones are judged by.
pub async fn start_clock(db: &Db) -> Result<()> {
    if db.store().state(keys::CLOCK).await?.is_some() {
        return Ok(());
    }
    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    tx.trusted_time().await?;
    tx.commit().await
}
