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

pub use self::catalog::{Catalog, time_key};
pub use self::projects::View;
pub use self::transaction::Transaction;
use crate::base::Result;
use crate::model::Scope;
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
    fault: Mutex<Option<String>>,
}

impl Drop for Db {
    fn drop(&mut self) {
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

    /// What is notified after each commit, and when this is dropped.
    pub fn changed(&self) -> Arc<Notify> {
        self.changed.clone()
    }

    /// One value of the engine's state.
    pub async fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self
            .store
            .state(key)
            .await?
            .map(|value| serde_json::from_str(&value))
            .transpose()?)
    }

    /// The values under `prefix`, each with the rest of its key.
    pub async fn states<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        let states = self.store.states(prefix).await?.into_iter();
        states
            .map(|(key, value)| {
                Ok((
                    key[prefix.len()..].to_owned(),
                    serde_json::from_str(&value)?,
                ))
            })
            .collect()
    }

    /// Runs `work` in a transaction for `scope`, and commits it if it succeeds.
    pub async fn write<T>(
        &self,
        scope: &Scope,
        work: impl AsyncFnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let mut write = Transaction::begin(self, scope).await?;
        let reply = work(&mut write).await?;
        write.commit().await.map(|()| reply)
    }

    /// Notes how work that has no caller went, for `status`.
    pub fn report(&self, result: Result<()>) {
        let fault = result.err().map(|error| error.explained());
        if let Some(fault) = fault
            .as_ref()
            .filter(|&fault| self.fault.lock().as_ref() != Some(fault))
        {
            tracing::warn!("background work failed: {fault}");
        }
        *self.fault.lock() = fault;
    }

    /// The last failure of work that has no caller, until that work succeeds.
    pub fn fault(&self) -> Option<String> {
        self.fault.lock().clone()
    }
}
