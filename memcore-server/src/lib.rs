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

pub use self::service::{serve, settings, shutdown_signal};
