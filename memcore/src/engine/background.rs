//! The work that nobody waits for: vectors, checkpoints, and erasures that have come due.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Deserialize;
use tokio::sync::Notify;

use super::{Core, Transaction, keys};
use crate::embed::ModelState;
use crate::policy::erasure::{Cascade, Selection};
use crate::{Result, Scope, time};

/// Writes come in bursts, and the caller's next step should not compete with their vectors.
const PAUSE: Duration = Duration::from_millis(100);
/// How soon to look again when something was left undone, and when nothing was.
const SOON: Duration = Duration::from_secs(10);
const LATER: Duration = Duration::from_secs(600);

/// Runs until the engine is dropped, which it does not delay by more than one batch.
pub async fn run(core: Weak<Core>, work: Arc<Notify>) {
    let (mut wait, mut swept) = (Duration::from_secs(2), None::<Instant>);
    loop {
        if !wait.is_zero() {
            let _ = tokio::time::timeout(wait, work.notified()).await;
            tokio::time::sleep(PAUSE).await;
        }
        let Some(core) = core.upgrade() else { return };
        let sweep = swept.is_none_or(|at| at.elapsed() >= LATER);
        if sweep {
            swept = Some(Instant::now());
        }
        let result = core.step(sweep).await;
        wait = *result.as_ref().unwrap_or(&(SOON * 6));
        core.report(result.map(drop));
    }
}

/// The part of a session's state that says how old it is.
#[derive(Deserialize)]
struct Dated {
    touched: Timestamp,
}

impl Core {
    /// Does a little of what is due, and says how long to wait before the next step.
    async fn step(&self, sweep: bool) -> Result<Duration> {
        self.store.maintain(false).await?;
        if sweep {
            self.sweep().await?;
        }
        let behind = self.behind(&Scope::default()).await?;
        let Some(embedder) = self.embedder.as_ref().filter(|_| !behind.is_empty()) else { return Ok(LATER) };
        let Some(_lease) = self.embedding_lease().await? else { return Ok(SOON) };
        if embedder.state() != ModelState::Ready {
            // A download can take minutes, and checkpoints must go on meanwhile.
            match tokio::time::timeout(Duration::from_secs(1), embedder.load()).await {
                Ok(Ok(())) => {}
                Ok(Err(_)) => return Ok(LATER),
                Err(_) => return Ok(Duration::ZERO),
            }
        }
        for project in behind {
            self.load(&[project]).await?;
            if self.embed_some(&[project], false).await? {
                return Ok(Duration::ZERO);
            }
        }
        Ok(SOON)
    }

    /// Erases what agents hid a week ago, and drops the state of sessions that are long over.
    pub async fn sweep(&self) -> Result<()> {
        self.evict_idle().await?;
        let scope = Scope::default();
        let hiding = self.tallies(&scope).await?.into_iter().filter(|(_, tally)| tally.hidden > 0);
        let projects: Vec<_> = hiding.map(|(project, _)| project).collect();
        self.catch_up().await?;
        self.load(&projects).await?;
        let mut write = Transaction::bare(self, &scope).await?;
        let now = write.trusted_time().await?;
        for prefix in [keys::SESSION, keys::TOLD] {
            for (name, state) in self.states::<Dated>(prefix).await? {
                if state.touched < now - time::days(60) {
                    write.unset(keys::of(prefix, name));
                }
            }
        }
        let rows = write.stored(&projects);
        let due = rows.iter().filter(|row| row.record.erase_at.is_some_and(|at| at <= now));
        let ids = due.map(|row| row.record.id).collect();
        write.erase_selected(Selection::new(ids, Cascade::NotUsersWords)).await?;
        write.commit().await
    }

    /// Takes a store's first reading of the clock, which later ones are judged by.
    pub async fn start_clock(&self) -> Result<()> {
        if self.store.state(keys::CLOCK).await?.is_some() {
            return Ok(());
        }
        let scope = Scope::default();
        let mut write = Transaction::bare(self, &scope).await?;
        write.trusted_time().await?;
        write.commit().await
    }

    /// Notes how work that has no caller went, for `status`.
    pub fn report(&self, result: Result<()>) {
        let fault = result.err().map(|error| error.explained());
        if let Some(fault) = fault.as_ref().filter(|&fault| self.fault.lock().as_ref() != Some(fault)) {
            tracing::warn!("background work failed: {fault}");
        }
        *self.fault.lock() = fault;
    }
}
