//! Where records are kept.
//!
//! A [`Store`] is a log of rows that several processes can write and follow. It answers no queries:
//! the engine keeps the projects in use in memory, and follows the log to keep them current.

#[cfg(any(feature = "lance", feature = "postgres"))]
mod encoding;
#[cfg(feature = "lance")]
mod lance;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

#[cfg(feature = "lance")]
pub use self::lance::{LanceStore, Salvage};
pub use self::memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
use crate::base::Result;
use crate::model::Id;
pub use crate::model::{GLOBAL, ProjectId, Row};

/// A store's position in its log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// Grows with every commit.
    pub sequence: u64,
    /// The highest id that any row has ever had.
    pub last_id: Id,
}

impl Head {
    /// The head after `batch`. Each row takes a sequence number, in the order of ids.
    pub fn after(self, batch: &Batch) -> Self {
        let highest_id = batch.rows.keys().next_back().copied().unwrap_or_default();
        Self {
            sequence: self.sequence + batch.rows.len().max(1) as u64,
            last_id: self.last_id.max(highest_id),
        }
    }
}

/// Changes that are committed together.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The new row for each id, or `None` to erase it.
    pub rows: BTreeMap<Id, Option<Arc<Row>>>,
    /// The new value for each key of the engine's own state, or `None` to erase it.
    pub state: BTreeMap<String, Option<String>>,
    /// Whether earlier versions of these rows and values must leave the disk too.
    pub scrub: bool,
}

/// What was committed after some sequence number.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Where the store is after them.
    pub head: Head,
    /// The newest version of each row that changed, or `None` for one that was erased.
    pub rows: BTreeMap<Id, Option<Arc<Row>>>,
}

/// The exclusive right to run a job. It ends when dropped, or with its process.
pub type Lease = Box<dyn std::any::Any + Send + Sync>;

/// Keeps rows and a little state, for any number of handles and processes at once.
///
/// # Promises
///
/// - A commit is atomic, and durable when it returns. Every handle sees it on its next call.
/// - There is one [`Writer`] at a time, so nothing changes between its reads and its commit.
/// - [`Head::last_id`] never falls, even when that row is erased.
/// - When [`maintain`](Self::maintain) returns, nothing is left of what a batch with
///   [`scrub`](Batch::scrub) replaced or erased.
/// - A store that is damaged, or of a newer format, is an error. It never reads as empty.
#[async_trait]
pub trait Store: Send + Sync {
    /// The store's current position. It is called before every operation, so it must be cheap.
    async fn head(&self) -> Result<Head>;

    /// Every row of a project, in any order.
    async fn load(&self, project: ProjectId) -> Result<Vec<Arc<Row>>>;

    /// What changed after `sequence`; `None` if that is too long ago, and the caller must reload.
    async fn changes(&self, sequence: u64) -> Result<Option<Changes>>;

    /// One value of the engine's state.
    async fn state(&self, key: &str) -> Result<Option<String>>;

    /// The keys that start with `prefix`, in order, with their values.
    async fn states(&self, prefix: &str) -> Result<Vec<(String, String)>>;

    /// Waits for the right to write.
    async fn writer(&self) -> Result<Box<dyn Writer>>;

    /// Takes the named background job, unless another handle has it.
    async fn lease(&self, job: &str) -> Result<Option<Lease>>;

    /// Finishes any scrubbing, and does the housekeeping that is due: all of it if `thorough`.
    async fn maintain(&self, thorough: bool) -> Result<()>;
}

/// The right to write to a [`Store`]. Dropping it writes nothing.
#[async_trait]
pub trait Writer: Send + Sync {
    /// Commits `batch`, and returns where the store is after it.
    async fn commit(self: Box<Self>, batch: Arc<Batch>) -> Result<Head>;
}
