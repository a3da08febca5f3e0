//! Erasing what has waited long enough.

use jiff::Timestamp;
use serde::Deserialize;

use super::forget;
use crate::base::{Result, time};
use crate::db::{Db, Transaction};
use crate::model::{Scope, keys};
use crate::policy::erasure::{Cascade, Selection};

/// The part of a session's state that says how old it is.
#[derive(Deserialize)]
struct Dated {
    touched: Timestamp,
}

/// Erases what agents hid a week ago, and drops the state of sessions that are long over.
pub async fn sweep(db: &Db) -> Result<()> {
    db.evict_idle().await?;
    let scope = Scope::default();
    let hiding = db
        .tallies(&scope)
        .await?
        .into_iter()
        .filter(|(_, tally)| tally.hidden > 0);
    let projects: Vec<_> = hiding.map(|(project, _)| project).collect();
    db.catch_up().await?;
    db.load(&projects).await?;
    let mut write = Transaction::begin_unchecked(db, &scope).await?;
    let now = write.trusted_time().await?;
    for prefix in [keys::SESSION, keys::DELIVERED] {
        for (name, state) in db.states::<Dated>(prefix).await? {
            if state.touched < now - time::days(60) {
                write.unset(keys::of(prefix, name));
            }
        }
    }
    let rows = write.stored(&projects);
    let due = rows
        .iter()
        .filter(|row| row.record.erase_at.is_some_and(|at| at <= now));
    let ids = due.map(|row| row.record.id).collect();
    forget::erase_selected(&mut write, Selection::new(ids, Cascade::NotUsersWords)).await?;
    write.commit().await
}

/// Takes a store's first reading of the clock, which later ones are judged by.
pub async fn start_clock(db: &Db) -> Result<()> {
    if db.store().state(keys::CLOCK).await?.is_some() {
        return Ok(());
    }
    let scope = Scope::default();
    let mut write = Transaction::begin_unchecked(db, &scope).await?;
    write.trusted_time().await?;
    write.commit().await
}
