//! The work that nobody waits for: vectors, checkpoints, and erasures that have come due.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::sync::Notify;

use super::Parts;
use crate::base::Result;
use crate::model::{ModelState, Scope};
use crate::ops::sweep;

/// Writes come in bursts, and the caller's next step should not compete with their vectors.
const PAUSE: Duration = Duration::from_millis(100);
/// How soon to look again when something was left undone, and when nothing was.
const SOON: Duration = Duration::from_secs(10);
const LATER: Duration = Duration::from_secs(600);

/// Runs until the engine is dropped, which it does not delay by more than one batch.
pub(super) async fn run(parts: Weak<Parts>, work: Arc<Notify>) {
    let (mut wait, mut swept) = (Duration::from_secs(2), None::<Instant>);
    loop {
        if !wait.is_zero() {
            let _ = tokio::time::timeout(wait, work.notified()).await;
            tokio::time::sleep(PAUSE).await;
        }
        let Some(parts) = parts.upgrade() else { return };
        let sweep = swept.is_none_or(|at| at.elapsed() >= LATER);
        if sweep {
            swept = Some(Instant::now());
        }
        let result = parts.step(sweep).await;
        wait = *result.as_ref().unwrap_or(&(SOON * 6));
        parts.db.report(result.map(drop));
    }
}

impl Parts {
    /// Does a little of what is due, and says how long to wait before the next step.
    async fn step(&self, sweeps: bool) -> Result<Duration> {
        let Self { db, embedding, .. } = self;
        db.store().maintain(false).await?;
        if sweeps {
            sweep::sweep(db).await?;
        }
        let behind = embedding.behind(db, &Scope::default()).await?;
        let Some(embedder) = embedding.embedder().filter(|_| !behind.is_empty()) else {
            return Ok(LATER);
        };
        let Some(_lease) = embedding.embedding_lease(db).await? else {
            return Ok(SOON);
        };
        if embedder.state() != ModelState::Ready {
            // A download can take minutes, and checkpoints must go on meanwhile.
            match tokio::time::timeout(Duration::from_secs(1), embedder.load()).await {
                Ok(Ok(())) => {}
                Ok(Err(_)) => return Ok(LATER),
                Err(_) => return Ok(Duration::ZERO),
            }
        }
        for project in behind {
            db.load(&[project]).await?;
            if embedding.embed_some(db, &[project], false).await? {
                return Ok(Duration::ZERO);
            }
        }
        Ok(SOON)
    }
}
