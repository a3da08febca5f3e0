//! The work that nobody waits for: vectors, habits, checkpoints, and erasures that have come due.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Parts;
use crate::base::Result;
use crate::embed::Embedder;
use crate::model::{ModelState, ProjectId, Scope};
use crate::ops::embedding::Unsettled;
use crate::ops::sweep;

/// The wait before the first step.
const FIRST_WAIT: Duration = Duration::from_secs(2);
/// The wait after a step that left something undone.
const PENDING_WAIT: Duration = Duration::from_secs(10);
/// The wait after a step that failed.
const FAILURE_WAIT: Duration = Duration::from_secs(60);
/// The wait after a step that found nothing it could do.
const IDLE_WAIT: Duration = Duration::from_secs(600);
/// A pause after every wait. Writes come in bursts, and the caller's next step should not compete
/// with their vectors.
const DEBOUNCE: Duration = Duration::from_millis(100);
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);
/// The least time between two rounds of learning habits.
const LEARNING_INTERVAL: Duration = Duration::from_secs(20);
/// How long one step waits for the model. A download can take minutes, and checkpoints must go on
/// meanwhile.
const MODEL_TIMEOUT: Duration = Duration::from_secs(1);

/// Runs until the engine is dropped, which it does not delay by more than one batch. A commit cuts
/// a wait short, through `changed`.
pub(super) async fn run(parts: Weak<Parts>, changed: Arc<Notify>) {
    let mut wait = FIRST_WAIT;
    let mut last_sweep: Option<Instant> = None;
    let mut last_learning = Instant::now();
    loop {
        if !wait.is_zero() {
            let _ = timeout(wait, changed.notified()).await;
            sleep(DEBOUNCE).await;
        }
        let Some(parts) = parts.upgrade() else {
            return;
        };
        let is_sweep_due = last_sweep.is_none_or(|time| time.elapsed() >= SWEEP_INTERVAL);
        if is_sweep_due {
            last_sweep = Some(Instant::now());
        }
        let is_learning_due = last_learning.elapsed() >= LEARNING_INTERVAL;
        if is_learning_due {
            last_learning = Instant::now();
        }
        let result = parts.step(is_sweep_due, is_learning_due).await;
        wait = match result {
            Ok(next_wait) if parts.learning.due(&parts.db).is_empty() => next_wait,
            Ok(next_wait) => next_wait.min(PENDING_WAIT),
            Err(_) => FAILURE_WAIT,
        };
        parts.db.report(result.map(|_| ()));
    }
}

impl Parts {
    /// Does a little of what is due, and returns how long to wait before the next step.
    async fn step(&self, is_sweep_due: bool, is_learning_due: bool) -> Result<Duration> {
        let Self { db, embedding, .. } = self;
        db.store().maintain(false).await?;
        if is_sweep_due {
            sweep::sweep(db).await?;
        }
        if is_learning_due {
            self.learning.learn_due(db).await?;
        }
        let projects = embedding
            .projects_with_backlog(db, &Scope::default())
            .await?;
        match embedding.embedder() {
            Some(embedder) if !projects.is_empty() => {
                self.embed_one_batch(embedder.as_ref(), &projects).await
            }
            _ => Ok(IDLE_WAIT),
        }
    }

    /// Embeds a batch of the first of `projects` that has one due, and returns how long to wait
    /// before the next step.
    async fn embed_one_batch(
        &self,
        embedder: &dyn Embedder,
        projects: &[ProjectId],
    ) -> Result<Duration> {
        let Self { db, embedding, .. } = self;
        let Some(_lease) = embedding.take_lease(db).await? else {
            return Ok(PENDING_WAIT);
        };
        if embedder.state() != ModelState::Ready {
            match timeout(MODEL_TIMEOUT, embedder.load()).await {
                Ok(Ok(())) => {}
                Ok(Err(_unavailable)) => return Ok(IDLE_WAIT),
                Err(_still_loading) => return Ok(Duration::ZERO),
            }
        }
        for &project in projects {
            db.load(&[project]).await?;
            if embedding
                .embed_batch(db, &[project], Unsettled::Skip)
                .await?
            {
                return Ok(Duration::ZERO);
            }
        }
        Ok(PENDING_WAIT)
    }
}
