//! The one service of a data directory: the state that its requests and scheduled work share.

mod calls;
mod lifecycle;
mod routes;

use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use memcore::internal::client::{FAULT_FILE, inbox};
use memcore::internal::files;
use memcore::{Config, Engine, Error, Home, Result};
use tokio::sync::{Mutex, OnceCell, watch};

pub use self::lifecycle::{serve, shutdown_signal};
use crate::maintenance::Maintenance;

pub struct Service {
    pub engine: Engine,
    pub home: Home,
    /// The data directory that has the user's settings.
    pub main_home: Home,
    pub maintenance: Maintenance,
    /// The viewer's address, once it was asked for.
    pub viewer: OnceCell<String>,
    /// Each request or scheduled task holds a clone of this while it runs.
    pub busy: Arc<()>,
    serves_team: bool,
    /// It is locked while the inbox is drained.
    draining: Mutex<()>,
    last_request: parking_lot::Mutex<Instant>,
    stopping: watch::Sender<bool>,
}

impl Service {
    pub fn settings(&self) -> Result<Config> {
        settings(&self.home)
    }

    fn begin_stopping(&self) {
        self.stopping.send_replace(true);
    }

    /// Returns when the service begins to stop.
    pub async fn stopped(self: Arc<Self>) {
        let mut stopping = self.stopping.subscribe();
        let _ = stopping.wait_for(|&is_stopping| is_stopping).await;
    }

    /// Keeps the service from going idle while the result is held, and for a while after.
    pub fn keep_awake(&self) -> Arc<()> {
        *self.last_request.lock() = Instant::now();
        self.busy.clone()
    }

    pub fn last_request(&self) -> Instant {
        *self.last_request.lock()
    }

    fn capture_in_background(self: &Arc<Self>) {
        let service = self.clone();
        tokio::spawn(async move { service.capture().await });
    }

    /// Captures the events that wait in the inbox. That goes on even if the caller gives up.
    pub async fn capture(self: &Arc<Self>) -> Result<()> {
        if inbox::is_empty(&self.home) {
            return Ok(());
        }
        tokio::spawn(self.clone().drain_inbox()).await?
    }

    async fn drain_inbox(self: Arc<Self>) -> Result<()> {
        let _draining = self.draining.lock().await;
        self.reload_distiller().await;
        let result = inbox::drain(&self.home, &self.main_home, &self.engine).await;
        if let Err(error) = &result {
            record_fault(&self.home, Some(error));
        }
        result
    }
}

/// The user's data directory. It differs from `home` when that is a folder's own.
fn main_home(home: &Home) -> Result<Home> {
    match env::var_os("MEMCORE_MAIN_HOME") {
        Some(path) => Home::at(path.as_ref()),
        None => Ok(home.clone()),
    }
}

/// The settings of the service of `home`. A data directory without a `config.toml` takes those of
/// the user's main one.
pub fn settings(home: &Home) -> Result<Config> {
    if home.join("config.toml").exists() {
        home.config()
    } else {
        main_home(home)?.config()
    }
}

/// Writes `fault` to the file where clients look for it. `None` removes the file.
pub fn record_fault(home: &Home, fault: Option<&Error>) {
    let path = home.join(FAULT_FILE);
    let json = fault.and_then(|fault| serde_json::to_vec(fault).ok());
    if !home.path().exists() || fs::read(&path).ok() == json {
        return;
    }
    let _ = match json {
        Some(json) => files::replace(&path, &json),
        None => files::remove(&path),
    };
}
