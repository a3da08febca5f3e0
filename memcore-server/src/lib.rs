//! Serves an [`Engine`](memcore::Engine): the private socket that local clients call, the scheduled
//! work, the viewer, and a team's HTTP API.
//!
//! The program that calls [`serve`] opens the engine, so this crate needs no store and no model.

mod admin;
mod api;
mod listener;
mod maintenance;
mod service;
pub mod team;
mod viewer;

pub use self::service::{serve, settings};

/// Returns when the process is asked to end.
pub async fn signal() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        if let Ok(mut terminate) = signal(SignalKind::terminate()) {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = tokio::signal::ctrl_c() => {}
            }
            return;
        }
    }
    let _ = tokio::signal::ctrl_c().await;
}
