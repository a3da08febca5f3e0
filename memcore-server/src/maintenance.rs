//! What the service does by itself: following the settings, distilling, syncing and retention.

use std::sync::Arc;
use std::time::{Duration, Instant};

use memcore::internal::resident;
use memcore::{Error, ErrorKind, Memory, Result, config, distil};
use tokio::sync::Mutex;

use crate::service::{Service, note_fault};

/// How often it looks whether something is due, it is idle, or its directory is gone.
const TICK: Duration = Duration::from_secs(2);
/// How often projects are synced unasked, how long a team server that failed is left alone, and how
/// fresh a sync is for a read.
const SYNC_EVERY: Duration = Duration::from_secs(30);
const SYNC_REST: Duration = Duration::from_secs(10);
const SYNC_FRESH: Duration = Duration::from_secs(1);
const RETAIN_EVERY: Duration = Duration::from_secs(3600);

/// The distiller's settings, and its key.
type Applied = (config::Distiller, Result<Option<String>>);

#[derive(Default)]
pub struct Maintenance {
    /// What was last applied, and what was wrong with it.
    distiller: Mutex<(Option<Applied>, Option<Error>)>,
    /// When the last sync ended, and whether it succeeded. Locked during a sync.
    synced: Mutex<Option<(Instant, bool)>>,
    retained: Mutex<Option<(Instant, config::Retention)>>,
}

impl Service {
    /// Turns the distiller on, off or over as `config.toml` now says. A folder's own data directory
    /// has one only if its own settings name it.
    pub async fn follow_settings(&self) {
        let Ok(config) = self.home.config() else {
            return;
        };
        let (mut applied, wanted) = (
            self.maintenance.distiller.lock().await,
            Some((config.distiller.clone(), self.home.key(distil::KEY_FILE))),
        );
        if applied.0 != wanted {
            let made = distil::provider(&config.distiller, &self.home);
            let result = self.engine.set_distiller(made.clone().ok().flatten()).await;
            *applied = (wanted, made.and(result).err());
        }
    }

    /// Works through the distiller's queue.
    pub async fn distil(self: Arc<Self>) {
        let _busy = self.busy.clone();
        if let Err(error) = self.engine.distil_due().await {
            tracing::warn!("distilling failed: {error}");
        }
    }

    /// Syncs the linked projects, unless that was done within `fresh`, or just failed.
    pub async fn sync(self: Arc<Self>, fresh: Option<Duration>) -> Result<()> {
        let mut synced = self.maintenance.synced.lock().await;
        if fresh.zip(*synced).is_some_and(|(fresh, (at, succeeded))| {
            at.elapsed() < if succeeded { fresh } else { SYNC_REST }
        }) {
            return Ok(());
        }
        let result = self.engine.sync(&self.home).await;
        *synced = Some((Instant::now(), result.is_ok()));
        result
    }

    /// Waits up to `timeout` for a sync, which then goes on by itself. After a write, none is
    /// fresh.
    pub async fn sync_briefly(self: &Arc<Self>, wrote: bool, timeout: Duration) {
        if self.engine.has_remotes().await {
            let _ = tokio::time::timeout(
                timeout,
                tokio::spawn(self.clone().sync(Some(if wrote {
                    Duration::ZERO
                } else {
                    SYNC_FRESH
                }))),
            )
            .await;
        }
    }

    async fn retain(&self) -> Result<()> {
        let (limits, mut retained) = (
            self.settings()?.retention,
            self.maintenance.retained.lock().await,
        );
        if retained
            .as_ref()
            .is_none_or(|(at, applied)| at.elapsed() > RETAIN_EVERY || *applied != limits)
        {
            self.engine
                .retain(&retained.insert((Instant::now(), limits)).1)
                .await?;
            memcore::internal::client::expire_private_words(&self.main)?;
        }
        Ok(())
    }

    /// Whether no request or chore is under way.
    fn is_quiet(&self) -> bool {
        Arc::strong_count(&self.busy) == 1
    }

    /// Does the chores, and returns when the service has been idle for `timeout` or its directory
    /// is gone.
    pub async fn watch(self: &Arc<Self>, timeout: Duration) {
        let identity = || {
            self.home
                .join(memcore::internal::client::LOCK)
                .metadata()
                .ok()
                .map(|lock| lock.created().ok())
        };
        let (own, mut trimmed, mut tasks) = (identity(), Instant::now(), [None, None]);
        loop {
            tokio::time::sleep(TICK.min(timeout).max(TICK / 10)).await;
            if identity() != own {
                return;
            }
            // A hook whose nudge was lost has left its event.
            let done = self.capture().await.and(self.retain().await);
            note_fault(&self.home, done.err().or(self.fault().await).as_ref());
            let last = self.last_request();
            if last.elapsed() >= timeout
                && self.is_quiet()
                && !self.engine.is_busy().await.unwrap_or(false)
            {
                return;
            }
            let is_over = |task: &Option<tokio::task::JoinHandle<()>>| {
                task.as_ref()
                    .is_none_or(tokio::task::JoinHandle::is_finished)
            };
            if is_over(&tasks[0]) {
                tasks[0] = Some(tokio::spawn(self.clone().distil()));
            }
            if is_over(&tasks[1]) {
                let service = self.clone();
                tasks[1] = Some(tokio::spawn(async move {
                    drop(service.sync(Some(SYNC_EVERY)).await)
                }));
            }
            if trimmed < last + TICK * 2 {
                resident::release_memory();
                trimmed = Instant::now();
            }
        }
    }

    /// What is wrong with the distiller's settings.
    pub async fn settings_fault(&self) -> Option<Error> {
        self.follow_settings().await;
        self.maintenance.distiller.lock().await.1.clone()
    }

    /// What keeps going wrong, for a hook to tell the user.
    async fn fault(&self) -> Option<Error> {
        let health = self.engine.status().await.ok()?;
        let no_model = health.model_failed().then(|| {
            ErrorKind::Model
                .error("the embedding model is unavailable, so search uses keywords alone")
                .hint("`memcore status` says why")
        });
        health
            .fault
            .map(|fault| ErrorKind::Storage.error(fault))
            .or(self.settings_fault().await)
            .or(no_model)
    }
}
