//! The projects in use, held in memory and kept in step with the store, and transactions on them.

mod catalog;
mod follow;
mod projects;
mod space;
pub mod tombstones;
mod transaction;

use std::sync::Arc;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex as AsyncMutex, Notify};

pub use self::catalog::{Catalog, SessionRows, time_key};
pub use self::projects::View;
pub use self::transaction::Transaction;
use crate::base::Result;
use crate::model::{Registry, Scope};
use crate::retrieve::Retriever;
use crate::store::Store;

/// A store, with the rows of the projects in use and their index.
pub struct Db {
    store: Arc<dyn Store>,
    retriever: Arc<dyn Retriever>,
    /// The embedder whose vectors may be stored, if there is one.
    embedder_name: Option<String>,
    catalog: RwLock<Catalog>,
    /// Held while the catalog and the retriever are changed.
    following: AsyncMutex<()>,
    changed: Arc<Notify>,
    /// The last failure of background work.
    fault: Mutex<Option<String>>,
}

impl Drop for Db {
    fn drop(&mut self) {
        // This wakes the background task, so that it ends.
        self.changed.notify_one();
    }
}

impl Db {
    pub fn new(
        store: Arc<dyn Store>,
        retriever: Arc<dyn Retriever>,
        embedder_name: Option<String>,
    ) -> Self {
        Self {
            store,
            retriever,
            embedder_name,
            catalog: RwLock::default(),
            following: AsyncMutex::default(),
            changed: Arc::default(),
            fault: Mutex::default(),
        }
    }

    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    pub fn retriever(&self) -> &dyn Retriever {
        &*self.retriever
    }

    /// The loaded rows. The guard must not be held across an await.
    pub fn catalog(&self) -> RwLockReadGuard<'_, Catalog> {
        self.catalog.read()
    }

    /// The projects, as of the last catch-up.
    pub fn registry(&self) -> Arc<Registry> {
        self.catalog().projects.clone()
    }

    /// A signal that fires after each commit, and when this is dropped.
    pub fn changed(&self) -> Arc<Notify> {
        self.changed.clone()
    }

    /// One value of the engine's state.
    pub async fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        match self.store.state(key).await? {
            Some(json) => Ok(Some(serde_json::from_str(&json)?)),
            None => Ok(None),
        }
    }

    /// The values under `prefix`, each with the rest of its key.
    pub async fn states<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        let mut states = Vec::new();
        for (key, json) in self.store.states(prefix).await? {
            let name = key[prefix.len()..].to_owned();
            states.push((name, serde_json::from_str(&json)?));
        }
        Ok(states)
    }

    /// The values under `prefix`, in the order of their keys.
    pub async fn state_values<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        let states = self.states(prefix).await?;
        Ok(states.into_iter().map(|(_, value)| value).collect())
    }

    /// Runs `work` in a transaction for `scope`, and commits it if it succeeds.
    pub async fn write<T>(
        &self,
        scope: &Scope,
        work: impl AsyncFnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let mut tx = Transaction::begin(self, scope).await?;
        let reply = work(&mut tx).await?;
        tx.commit().await?;
        Ok(reply)
    }

    /// Notes how background work went, for `status`. A failure is logged unless it repeats the
    /// last one.
    pub fn report(&self, result: Result<()>) {
        let fault = result.err().map(|error| error.explained());
        if let Some(message) = &fault
            && fault != self.fault()
        {
            tracing::warn!("background work failed: {message}");
        }
        *self.fault.lock() = fault;
    }

    /// The last failure of background work, until that work succeeds.
    pub fn fault(&self) -> Option<String> {
        self.fault.lock().clone()
    }
}
