//! Long-term memory for coding agents.
//!
//! Callers use the [`Memory`] trait. [`Engine`] implements it in this process, and [`Client`] over
//! the local service or a team server. An engine is put together from a [`Store`], a [`Retriever`]
//! and an [`Embedder`], each of which can be replaced.
//!
//! ```no_run
//! # #[cfg(all(feature = "lance", feature = "onnx"))]
//! # async fn example() -> memcore::Result<()> {
//! use memcore::{Engine, Memory};
//!
//! let memory = Engine::open("./memory").await?;
//! memory.remember("The staging database is read-only.".into()).await?;
//! let hits = memory.recall("can I write to staging?".into()).await?;
//! # Ok(())
//! # }
//! ```

pub mod capture;
pub mod config;
pub mod context;
pub mod distil;
pub mod embed;
mod engine;
mod error;
pub mod files;
mod filter;
pub mod headroom;
pub mod home;
pub mod hosts;
pub mod install;
pub mod limits;
mod memory;
mod pattern;
mod policy;
pub mod privacy;
pub mod project;
mod record;
mod reply;
mod request;
pub mod resident;
pub mod retrieve;
mod scope;
pub mod service;
pub mod sources;
pub mod store;
pub mod team;
pub mod tend;
pub mod text;
pub mod time;
pub mod transfer;

pub use self::config::Config;
pub use self::distil::Distiller;
pub use self::embed::Embedder;
pub use self::engine::{Builder, Engine, runtime};
pub use self::error::{Error, ErrorKind, Result};
pub use self::filter::Filter;
pub use self::home::{Home, Place};
pub use self::memory::{Call, Memory, OPERATIONS, Operation, Reply};
pub use self::record::{Draft, Id, Kind, Metadata, Record, Revision, Source, Status};
pub use self::reply::*;
pub use self::request::*;
pub use self::retrieve::Retriever;
pub use self::scope::{Member, ProjectRef, Scope};
pub use self::service::Client;
pub use self::store::Store;

/// This release.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
