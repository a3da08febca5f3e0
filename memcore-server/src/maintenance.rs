//! What the service does by itself: following the settings, distilling, syncing and retention.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use memcore::internal::client::{LOCK_FILE, expire_private_words};
use memcore::internal::resident;
use memcore::{Error, ErrorKind, Memory, Result, config, distil};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use crate::service::{Service, record_fault};

/// How often the service checks whether work is due, it is idle, or its directory is gone.
const TICK: Duration = Duration::from_secs(2);
/// A short idle timeout shortens the tick, down to this.
const MIN_TICK: Duration = Duration::from_millis(200);
/// How often projects are synced when nothing asks for it.
const SYNC_INTERVAL: Duration = Duration::from_secs(30);
/// How long a team server is left alone after a sync failed.
const SYNC_BACKOFF: Duration = Duration::from_secs(10);
/// A read needs no sync of its own if the last one is younger than this.
const MAX_SYNC_AGE_FOR_READ: Duration = Duration::from_secs(1);
const RETENTION_INTERVAL: Duration = Duration::from_secs(3600);

/// What the scheduled work remembers from one run to the next.
#[derive(Default)]
pub struct Maintenance {
    distiller: Mutex<DistillerState>,
    /// It is locked during a sync.
    last_sync: Mutex<Option<LastSync>>,
    last_retention: Mutex<Option<LastRetention>>,
}

#[derive(Default)]
struct DistillerState {
    /// The setup that was last applied.
    applied: Option<DistillerSetup>,
    /// What was wrong with that setup.
    fault: Option<Error>,
}

#[derive(PartialEq)]
struct DistillerSetup {
    settings: config::Distiller,
    key: Result<Option<String>>,
}

struct LastSync {
    ended: Instant,
    succeeded: bool,
}

impl LastSync {
    fn is_recent(&self, max_age: Duration) -> bool {
        let limit = if self.succeeded {
            max_age
        } else {
            SYNC_BACKOFF
        };
        self.ended.elapsed() < limit
    }
}

struct LastRetention {
    started: Instant,
    limits: config::Retention,
}

/// Tells the service's lock file from one that was made in its place.
#[derive(PartialEq)]
struct LockIdentity {
    /// Some file systems do not keep this.
    created: Option<SystemTime>,
}

/// A background task of which at most one runs at a time.
#[derive(Default)]
struct TaskSlot(Option<JoinHandle<()>>);

impl TaskSlot {
    fn spawn_if_free(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        if self.0.as_ref().is_none_or(JoinHandle::is_finished) {
            self.0 = Some(tokio::spawn(task));
        }
    }
}

impl Service {
    /// Does the scheduled work. It returns when the service has been idle for `idle_timeout`, or
    /// its directory is gone.
    pub async fn maintain(self: &Arc<Self>, idle_timeout: Duration) {
        let original_lock = self.lock_identity();
        let mut last_release = Instant::now();
        let mut distilling = TaskSlot::default();
        let mut syncing = TaskSlot::default();
        loop {
            tokio::time::sleep(idle_timeout.clamp(MIN_TICK, TICK)).await;
            if self.lock_identity() != original_lock {
                return;
            }

            // A hook whose nudge was lost has left its event in the inbox.
            let capture_fault = self.capture().await.err();
            let retention_fault = self.apply_retention().await.err();
            let persistent_fault = self.persistent_fault().await;
            let fault = capture_fault.or(retention_fault).or(persistent_fault);
            record_fault(&self.home, fault.as_ref());

            let last_request = self.last_request();
            if last_request.elapsed() >= idle_timeout && !self.has_work().await {
                return;
            }
            distilling.spawn_if_free(self.clone().distil());
            syncing.spawn_if_free(self.clone().sync_on_schedule());

            // Freed memory goes back to the system until two ticks after the last request.
            if last_release < last_request + TICK * 2 {
                resident::release_memory();
                last_release = Instant::now();
            }
        }
    }

    /// `None` if the lock file is gone.
    fn lock_identity(&self) -> Option<LockIdentity> {
        let metadata = self.home.join(LOCK_FILE).metadata().ok()?;
        Some(LockIdentity {
            created: metadata.created().ok(),
        })
    }

    /// Whether a request, a scheduled task or the engine's background work is under way.
    async fn has_work(&self) -> bool {
        Arc::strong_count(&self.busy) > 1 || self.engine.is_busy().await.unwrap_or(false)
    }

    /// Starts, stops or replaces the distiller to match `config.toml`. A folder's own data
    /// directory has a distiller only if its own settings name one.
    pub async fn reload_distiller(&self) {
        let Ok(config) = self.home.config() else {
            return;
        };
        let mut state = self.maintenance.distiller.lock().await;
        let wanted = DistillerSetup {
            settings: config.distiller,
            key: self.home.key(distil::KEY_FILE),
        };
        if state.applied.as_ref() == Some(&wanted) {
            return;
        }
        let (distiller, setup_fault) = match distil::provider(&wanted.settings, &self.home) {
            Ok(distiller) => (distiller, None),
            Err(error) => (None, Some(error)),
        };
        let engine_fault = self.engine.set_distiller(distiller).await.err();
        *state = DistillerState {
            applied: Some(wanted),
            fault: setup_fault.or(engine_fault),
        };
    }

    /// Reloads the distiller's settings, and returns what is wrong with them.
    pub async fn check_distiller(&self) -> Option<Error> {
        self.reload_distiller().await;
        self.maintenance.distiller.lock().await.fault.clone()
    }

    /// Works through the distiller's queue.
    pub async fn distil(self: Arc<Self>) {
        let _busy = self.busy.clone();
        if let Err(error) = self.engine.distil_due().await {
            tracing::warn!("distilling failed: {error}");
        }
    }

    /// Syncs the linked projects. Given a `max_age`, it does nothing if the last sync is younger
    /// than that, or has just failed.
    pub async fn sync(self: Arc<Self>, max_age: Option<Duration>) -> Result<()> {
        let mut last_sync = self.maintenance.last_sync.lock().await;
        if let Some(max_age) = max_age
            && let Some(last) = &*last_sync
            && last.is_recent(max_age)
        {
            return Ok(());
        }
        let result = self.engine.sync(&self.home).await;
        *last_sync = Some(LastSync {
            ended: Instant::now(),
            succeeded: result.is_ok(),
        });
        result
    }

    async fn sync_on_schedule(self: Arc<Self>) {
        let _ = self.sync(Some(SYNC_INTERVAL)).await;
    }

    /// Fetches the team's changes, unless that was just done. It waits for at most `timeout`.
    pub async fn sync_before_read(self: &Arc<Self>, timeout: Duration) {
        self.sync_briefly(MAX_SYNC_AGE_FOR_READ, timeout).await;
    }

    /// Sends a write to the team, however recent the last sync. It waits for at most `timeout`.
    pub async fn sync_after_write(self: &Arc<Self>, timeout: Duration) {
        self.sync_briefly(Duration::ZERO, timeout).await;
    }

    /// Waits up to `timeout` for a sync, which then goes on by itself.
    async fn sync_briefly(self: &Arc<Self>, max_age: Duration, timeout: Duration) {
        if self.engine.has_remotes().await {
            let task = tokio::spawn(self.clone().sync(Some(max_age)));
            let _ = tokio::time::timeout(timeout, task).await;
        }
    }

    /// Erases what is past the retention limits, if that is due or the limits have changed.
    async fn apply_retention(&self) -> Result<()> {
        let limits = self.settings()?.retention;
        let mut last_retention = self.maintenance.last_retention.lock().await;
        if let Some(last) = &*last_retention
            && last.started.elapsed() <= RETENTION_INTERVAL
            && last.limits == limits
        {
            return Ok(());
        }
        let current = last_retention.insert(LastRetention {
            started: Instant::now(),
            limits,
        });
        self.engine.retain(&current.limits).await?;
        expire_private_words(&self.main_home)?;
        Ok(())
    }

    /// What keeps going wrong, for a hook to tell the user.
    async fn persistent_fault(&self) -> Option<Error> {
        let health = self.engine.status().await.ok()?;
        let model_fault = health.model_failed().then(|| {
            ErrorKind::Model
                .error("the embedding model is unavailable, so search uses keywords alone")
                .hint("`memcore status` says why")
        });
        let storage_fault = health.fault.map(|fault| ErrorKind::Storage.error(fault));
        let distiller_fault = self.check_distiller().await;
        storage_fault.or(distiller_fault).or(model_fault)
    }
}
