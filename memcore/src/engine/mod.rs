//! The [`Memory`] that runs in this process. It puts the parts together, and hands each call to
//! `ops`.

mod background;
mod builder;
mod team;
mod upkeep;

use std::sync::Arc;

use async_trait::async_trait;

pub use self::builder::{Builder, runtime};
use crate::api::Memory;
use crate::base::Result;
use crate::db::{Db, Transaction};
use crate::model::{
    Activity, Answer, Block, Concern, ContextRequest, Distil, Draft, Estimate, Event, Export,
    Forget, Forgotten, Health, Hit, Id, Import, Imported, Listing, Observed, Pack, ProjectChange,
    ProjectInfo, Query, Record, Scope, Session, SessionInfo, SessionListing, Supersede, Timeline,
    Topic, TopicChange, Update, Wording, Written,
};
use crate::ops::distil::Distillation;
use crate::ops::embedding::Embedding;
use crate::ops::habits::Learning;
use crate::ops::{
    activity, capture, context, distil, forget, import, pack, projects, read, recall, review,
    sessions, status, topics, write,
};
use crate::sync::Links;

/// A [`Memory`] in this process. Its clones share one store, index and model.
#[derive(Clone)]
pub struct Engine {
    parts: Arc<Parts>,
    scope: Scope,
}

/// What the handles of one engine share.
struct Parts {
    db: Db,
    embedding: Embedding,
    distillation: Distillation,
    learning: Learning,
    links: Links,
}

impl Engine {
    /// A handle on the same engine with another scope.
    pub fn with_scope(&self, scope: Scope) -> Self {
        Self {
            parts: self.parts.clone(),
            scope,
        }
    }

    fn db(&self) -> &Db {
        &self.parts.db
    }

    fn embedding(&self) -> &Embedding {
        &self.parts.embedding
    }

    fn distillation(&self) -> &Distillation {
        &self.parts.distillation
    }

    fn links(&self) -> &Links {
        &self.parts.links
    }

    /// Runs `work` in a transaction for this handle's scope, and commits it if it succeeds.
    async fn write<T>(&self, work: impl AsyncFnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        self.db().write(&self.scope, work).await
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
        let mut written = self.remember_many(vec![draft]).await?;
        Ok(written.remove(0))
    }

    async fn remember_many(&self, drafts: Vec<Draft>) -> Result<Vec<Written>> {
        self.write(async |tx| write::remember_many(tx, drafts).await)
            .await
    }

    async fn recall(&self, query: Query) -> Result<Vec<Hit>> {
        recall::recall(self.db(), self.embedding(), &self.scope, query).await
    }

    async fn get(&self, ids: Vec<Id>) -> Result<Vec<Record>> {
        read::get(self.db(), &self.scope, &ids).await
    }

    async fn list(&self, listing: Listing) -> Result<Vec<Record>> {
        read::list(self.db(), &self.scope, listing).await
    }

    async fn timeline(&self, timeline: Timeline) -> Result<Vec<Record>> {
        read::timeline(self.db(), &self.scope, timeline).await
    }

    async fn sessions(&self, listing: SessionListing) -> Result<Vec<SessionInfo>> {
        sessions::list(self.db(), &self.scope, listing).await
    }

    async fn session(&self, id: String) -> Result<Session> {
        sessions::read(self.db(), &self.scope, &id).await
    }

    async fn update(&self, update: Update) -> Result<Written> {
        self.write(async |tx| write::update(tx, update).await).await
    }

    async fn supersede(&self, supersede: Supersede) -> Result<Record> {
        self.write(async |tx| write::supersede(tx, supersede).await)
            .await
    }

    async fn forget(&self, request: Forget) -> Result<Forgotten> {
        forget::forget(self.db(), &self.scope, request).await
    }

    async fn was_forgotten(&self, wordings: Vec<Wording>) -> Result<Vec<bool>> {
        forget::was_forgotten(self.db(), &self.scope, wordings).await
    }

    async fn import(&self, import: Import) -> Result<Imported> {
        self.write(async |tx| import::import(tx, import).await)
            .await
    }

    async fn export(&self, export: Export) -> Result<Vec<Record>> {
        read::export(self.db(), &self.scope, export).await
    }

    async fn flush(&self) -> Result<()> {
        capture::reread_if_due(self.db(), &self.scope).await?;
        self.db().view(&self.scope).await?;
        self.parts.learning.learn_due(self.db()).await?;
        self.embedding().flush(self.db(), &self.scope).await
    }

    async fn observe(&self, events: Vec<Event>) -> Result<Vec<Observed>> {
        let has_distiller = self.distillation().model().is_some();
        self.write(async |tx| capture::observe(tx, events, has_distiller).await)
            .await
    }

    async fn context(&self, request: ContextRequest) -> Result<Block> {
        context::build(self.db(), self.embedding(), &self.scope, request).await
    }

    async fn pack(&self, pack: Pack) -> Result<Block> {
        pack::pack(self.db(), self.embedding(), &self.scope, pack).await
    }

    async fn ask(&self, question: Pack) -> Result<Answer> {
        let model = self.distillation().model();
        distil::ask(self.db(), self.embedding(), model, &self.scope, question).await
    }

    async fn topics(&self) -> Result<Vec<Topic>> {
        topics::topics(self.db(), &self.scope).await
    }

    async fn change_topic(&self, change: TopicChange) -> Result<()> {
        self.write(async |tx| topics::change_topic(tx, change).await)
            .await
    }

    async fn review(&self) -> Result<Vec<Concern>> {
        review::review(self.db(), self.embedding(), &self.scope).await
    }

    async fn distil(&self, request: Distil) -> Result<Estimate> {
        self.write(async |tx| distil::request(tx, self.distillation().model(), request).await)
            .await
    }

    async fn activity(&self) -> Result<Activity> {
        activity::activity(self.db(), &self.scope).await
    }

    async fn status(&self) -> Result<Health> {
        let distillation = self.distillation();
        status::status(self.db(), self.embedding(), distillation, &self.scope).await
    }

    async fn projects(&self) -> Result<Vec<ProjectInfo>> {
        self.db().projects(&self.scope).await
    }

    async fn change_project(&self, change: ProjectChange) -> Result<()> {
        self.write(async |tx| projects::change_project(tx, change).await)
            .await
    }
}
