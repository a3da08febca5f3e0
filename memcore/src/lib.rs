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

// A few helpers in the lower layers serve the client alone.
#![cfg_attr(not(feature = "http"), allow(dead_code, unused_imports))]

// The layers, lowest first. Each uses only those above it: see `docs/architecture.md`.
mod base;

mod git;

mod model;
mod privacy;

mod api;
pub mod config;
mod policy;

#[cfg(feature = "http")]
mod client;
pub mod embed;
pub mod store;

pub mod distil;
pub mod retrieve;

mod db;

mod ops;

mod sync;

mod engine;

pub use self::api::{Call, Flag, Memory, OPERATIONS, Operation, Reply, transfer};
pub use self::base::{Error, ErrorKind, Result, VERSION};
#[cfg(feature = "http")]
pub use self::client::Client;
pub use self::config::{Config, Home, Workspace};
pub use self::distil::Distiller;
pub use self::embed::Embedder;
pub use self::engine::{Builder, Engine, runtime};
pub use self::git::Folder;
pub use self::model::{
    Activity, Answer, Concern, Day, Distil, DistillerHealth, Draft, Estimate, ExchangeInfo, Export,
    Filter, Forget, Forgotten, Health, Hit, Id, Import, Imported, Kind, Listing, Member, Metadata,
    Outcome, Pack, ProjectChange, ProjectInfo, ProjectRef, Query, Reason, Record, Recover, Remote,
    RemoteInfo, Revision, Scope, Session, SessionInfo, SessionListing, SessionTold, Source, Spent,
    Status, Supersede, Timeline, Token, Topic, TopicChange, Update, Wording, Written,
};
pub use self::retrieve::Retriever;
pub use self::store::Store;

/// What happens in a session, as [`Memory::observe`] takes it.
pub mod capture {
    pub use crate::model::{Author, Event, Observed, What};
}

/// What an agent is told, as [`Memory::context`] gives it.
pub mod context {
    pub use crate::model::{Block, Considered, ContextRequest, Delivery, Moment};
}

/// For memcore's own programs. Nothing here is promised to stay.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::{Envelope, READ_TOOLS, admin};
    pub use crate::base::{env, files, headroom, limits, random, resident, text, time};
    pub use crate::git::MARKER;
    pub use crate::model::{DISTILLED, MARKDOWN_KEY, format_ids};
    pub use crate::policy::context::block::{escape, strip_wrapper, tokens};

    /// The local service, as its clients see it.
    #[cfg(feature = "http")]
    pub mod client {
        pub use crate::client::*;
    }

    /// Reading what people wrote.
    pub mod policy {
        pub use crate::policy::capture::message::is_machine_written;
        pub use crate::policy::capture::replacement::negates;
        pub use crate::policy::capture::typed::{changes_its_list, introduces_a_list};
        pub use crate::policy::capture::wording::features as wording_features;
    }

    /// Removing secrets and private spans.
    pub mod privacy {
        pub use crate::privacy::*;
    }
}
