//! The [`Memory`] that runs in this process.

mod authority;
mod background;
mod backlog;
mod builder;
mod catalog;
mod check;
mod clones;
mod duplicates;
mod follow;
mod forget;
mod import;
pub(crate) mod keys;
mod projects;
mod read;
pub(crate) mod tombstones;
mod transaction;
mod write;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::{Mutex, RwLock};
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex as AsyncMutex, Notify};

pub use self::builder::{Builder, runtime};
pub(crate) use self::catalog::Catalog;
pub(crate) use self::check::admit;
pub(crate) use self::duplicates::MARKDOWN_KEY;
pub(crate) use self::projects::View;
pub(crate) use self::transaction::Transaction;
use crate::capture::{self, Event, Observed};
use crate::context::{self, Block, ContextRequest};
use crate::distil::{self, Answer, Distil, Distilling, Estimate};
use crate::embed::{Embedder, ModelState};
use crate::reply::*;
use crate::request::*;
use crate::retrieve::Retriever;
use crate::store::{Lease, Store};
use crate::tend::{self, Activity, Concern, Pack, Topic, TopicChange};
use crate::{Draft, Id, Memory, Record, Result, Scope};

/// A [`Memory`] in this process. Its clones share one store, index and model.
#[derive(Clone)]
pub struct Engine {
    pub(crate) core: Arc<Core>,
    scope: Scope,
}

/// What the handles of one engine share.
pub(crate) struct Core {
    pub store: Arc<dyn Store>,
    pub embedder: Option<Arc<dyn Embedder>>,
    retriever: Arc<dyn Retriever>,
    /// Never held across an await.
    pub catalog: RwLock<Catalog>,
    /// Held while the catalog and the retriever are changed.
    following: AsyncMutex<()>,
    /// Held while a batch is embedded, so that none is embedded twice.
    embedding: AsyncMutex<()>,
    /// The records that the embedder fails on while it works for others, each with a hash of its content.
    unembeddable: Mutex<BTreeMap<Id, u64>>,
    lease: AsyncMutex<Weak<Lease>>,
    /// Wakes the background task.
    work: Arc<Notify>,
    fault: Mutex<Option<String>>,
    pub distilling: RwLock<Option<Distilling>>,
    /// Held while the distiller's queue is worked through, and while projects are synced.
    pub distilling_now: AsyncMutex<()>,
    pub syncing: AsyncMutex<()>,
}

impl Drop for Core {
    fn drop(&mut self) {
        self.work.notify_one();
    }
}

impl Core {
    pub async fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.store.state(key).await?.map(|value| serde_json::from_str(&value)).transpose()?)
    }

    /// The values under `prefix`, each with the rest of its key.
    pub async fn states<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        let states = self.store.states(prefix).await?.into_iter();
        states.map(|(key, value)| Ok((key[prefix.len()..].to_owned(), serde_json::from_str(&value)?))).collect()
    }

    fn model_state(&self) -> ModelState {
        let none = || ModelState::Unavailable { reason: "no model is set".into() };
        self.embedder.as_ref().map_or_else(none, |embedder| embedder.state())
    }
}

impl Engine {
    /// A handle on the same engine with another scope.
    pub fn with_scope(&self, scope: Scope) -> Self {
        Self { core: self.core.clone(), scope }
    }

    /// Loads the model and indexes the scope's projects, so that the first search need not.
    pub async fn warm(&self) -> Result<()> {
        let index = async { self.core.index(&self.core.view(&self.scope).await?.projects).await };
        let (indexed, ()) = tokio::join!(index, self.load_model());
        indexed
    }

    /// Starts on the vector of a query that is about to come. The built-in embedder keeps its last one.
    pub fn foresee(&self, query: &str) {
        if let Some(embedder) = self.core.embedder.clone().filter(|embedder| embedder.state() == ModelState::Ready) {
            let query = read::gist_of_query(query);
            tokio::spawn(async move { embedder.embed_query(query).await });
        }
    }

    /// Loads the model, fetching it if need be. `status` says how that went.
    pub async fn load_model(&self) {
        if let Some(embedder) = &self.core.embedder {
            let _ = embedder.load().await;
        }
    }

    /// Does the housekeeping that is due. If `thorough`, also erases what has waited long enough,
    /// and makes a checkpoint however little has changed.
    pub async fn tidy(&self, thorough: bool) -> Result<()> {
        if thorough {
            self.core.sweep().await?;
        }
        self.core.store.maintain(thorough).await
    }

    /// Whether vectors are being computed, or are about to be.
    pub async fn is_busy(&self) -> Result<bool> {
        let working =
            !matches!(self.core.model_state(), ModelState::Unavailable { .. }) && self.core.fault.lock().is_none();
        Ok(working && !self.core.behind(&self.scope).await?.is_empty())
    }

    /// Runs `work` in a transaction, and commits it if it succeeds.
    pub(crate) async fn write<T>(&self, work: impl AsyncFnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let mut write = Transaction::begin(&self.core, &self.scope).await?;
        let reply = work(&mut write).await?;
        write.commit().await.map(|()| reply)
    }
}

#[async_trait]
impl Memory for Engine {
    fn scope(&self) -> &Scope {
        &self.scope
    }

    fn scoped(&self, scope: Scope) -> Arc<dyn Memory> {
        Arc::new(self.with_scope(scope))
    }

    async fn remember(&self, draft: Draft) -> Result<Written> {
        Ok(self.remember_many(vec![draft]).await?.remove(0))
    }

    async fn remember_many(&self, drafts: Vec<Draft>) -> Result<Vec<Written>> {
        self.write(async |write| write.remember_many(drafts).await).await
    }

    async fn recall(&self, query: Query) -> Result<Vec<Hit>> {
        self.core.recall(&self.scope, query).await
    }

    async fn get(&self, ids: Vec<Id>) -> Result<Vec<Record>> {
        self.core.get(&self.scope, &ids).await
    }

    async fn list(&self, listing: Listing) -> Result<Vec<Record>> {
        self.core.list(&self.scope, listing).await
    }

    async fn timeline(&self, timeline: Timeline) -> Result<Vec<Record>> {
        self.core.timeline(&self.scope, timeline).await
    }

    async fn update(&self, update: Update) -> Result<Written> {
        self.write(async |write| write.update(update).await).await
    }

    async fn supersede(&self, supersede: Supersede) -> Result<Record> {
        self.write(async |write| write.supersede(supersede).await).await
    }

    async fn forget(&self, forget: Forget) -> Result<Forgotten> {
        if forget.dry_run {
            return Transaction::begin(&self.core, &self.scope).await?.forget(forget).await;
        }
        self.write(async |write| write.forget(forget).await).await
    }

    async fn was_forgotten(&self, wordings: Vec<Wording>) -> Result<Vec<bool>> {
        self.core.was_forgotten(&self.scope, wordings).await
    }

    async fn import(&self, import: Import) -> Result<Imported> {
        self.write(async |write| write.import(import).await).await
    }

    async fn export(&self, export: Export) -> Result<Vec<Record>> {
        self.core.export(&self.scope, export).await
    }

    async fn flush(&self) -> Result<()> {
        self.core.flush(&self.scope).await
    }

    async fn observe(&self, events: Vec<Event>) -> Result<Vec<Observed>> {
        self.write(async |write| capture::observe(write, events).await).await
    }

    async fn context(&self, request: ContextRequest) -> Result<Block> {
        context::build(&self.core, &self.scope, request).await
    }

    async fn pack(&self, pack: Pack) -> Result<Block> {
        tend::pack(&self.core, &self.scope, pack).await
    }

    async fn ask(&self, question: Pack) -> Result<Answer> {
        distil::ask(&self.core, &self.scope, question).await
    }

    async fn topics(&self) -> Result<Vec<Topic>> {
        tend::topics(&self.core, &self.scope).await
    }

    async fn change_topic(&self, change: TopicChange) -> Result<()> {
        self.write(async |write| tend::change_topic(write, change).await).await
    }

    async fn review(&self) -> Result<Vec<Concern>> {
        tend::review(&self.core, &self.scope).await
    }

    async fn distil(&self, request: Distil) -> Result<Estimate> {
        self.write(async |write| distil::request(write, request).await).await
    }

    async fn activity(&self) -> Result<Activity> {
        tend::activity(&self.core, &self.scope).await
    }

    async fn status(&self) -> Result<Health> {
        let own = self.core.projects(&Scope { all: false, ..self.scope.clone() }).await;
        let project = own.or_else(|denied| if self.scope.all { Ok(Vec::new()) } else { Err(denied) })?.pop();
        let (tallies, is_local) = (self.core.tallies(&self.scope).await?, self.scope.member.is_none());
        Ok(Health {
            project,
            records: tallies.iter().map(|(_, tally)| tally.records as usize).sum(),
            unembedded: tallies.iter().map(|(_, tally)| tally.unembedded as usize).sum(),
            unembeddable: self.core.unembeddable_in(&self.scope).await?,
            model: self.core.embedder.as_ref().map(|embedder| embedder.name().into()),
            embedder: self.core.model_state(),
            distiller: self.core.distiller_health().await?.filter(|_| is_local),
            fault: self.core.fault.lock().clone().filter(|_| is_local),
        })
    }

    async fn projects(&self) -> Result<Vec<ProjectInfo>> {
        self.core.projects(&self.scope).await
    }

    async fn change_project(&self, change: ProjectChange) -> Result<()> {
        self.write(async |write| write.change_project(change).await).await
    }
}
