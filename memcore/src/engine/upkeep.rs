//! What the program that holds an engine can do, beyond the operations of
//! [`Memory`](crate::Memory).

use std::path::Path;

use super::Engine;
use crate::base::Result;
use crate::distil::Distilling;
use crate::model::{Record, Recover, Retention};
use crate::ops::{backup, clones, retention, search, sweep};

impl Engine {
    /// Loads the model and indexes the scope's projects, so that the first search need not.
    pub async fn warm(&self) -> Result<()> {
        search::warm(self.db(), self.embedding(), &self.scope).await
    }

    /// Starts to embed a query that is about to come. The built-in embedder keeps the vector of its
    /// last query.
    pub fn prefetch_query(&self, query: &str) {
        search::prefetch_query(self.embedding(), query);
    }

    /// Loads the model, fetching it if need be. `status` says how that went.
    pub async fn load_model(&self) {
        self.embedding().load_model().await
    }

    /// Does the housekeeping that is due. If `thorough`, also erases what has waited long enough,
    /// and makes a checkpoint however little has changed.
    pub async fn tidy(&self, thorough: bool) -> Result<()> {
        if thorough {
            sweep::sweep(self.db()).await?;
        }
        self.db().store().maintain(thorough).await
    }

    /// Whether vectors are being computed, or are about to be.
    pub async fn is_busy(&self) -> Result<bool> {
        self.embedding().is_busy(self.db(), &self.scope).await
    }

    /// Settles the project of the scope's folder if that has a new remote. A write does this by
    /// itself.
    pub async fn follow_remote(&self) -> Result<()> {
        clones::follow_remote(self.db(), &self.scope).await
    }

    /// Erases the turns, episodes and summaries that are past the limits, the oldest first, and
    /// returns how many. Rules, decisions, notes, todos, and pinned or shared records stay,
    /// even those drawn from what goes.
    pub async fn retain(&self, limits: &Retention) -> Result<usize> {
        retention::retain(self.db(), limits).await
    }

    /// Writes the whole store, as it is at one moment, to a private file. Returns the number of
    /// records.
    pub async fn backup(&self, path: &Path) -> Result<usize> {
        backup::backup(self.db(), path).await
    }

    /// Makes the store what it was when the backup was taken, ids included, except that the records
    /// and projects which were forgotten since stay forgotten. Returns the number of records.
    pub async fn restore(&self, path: &Path) -> Result<usize> {
        backup::restore(self.db(), path).await
    }

    /// Takes back from a backup records that were forgotten since, and the text that their erasure
    /// cut from others. Nothing else changes. Returns the records.
    pub async fn recover(&self, request: Recover) -> Result<Vec<Record>> {
        backup::recover(self.db(), request).await
    }

    /// Starts or stops queueing what is captured for a model, and answering questions with it.
    pub async fn set_distiller(&self, distilling: Option<Distilling>) -> Result<()> {
        self.distillation().set(self.db(), distilling).await
    }

    /// Distils the batches that are due, until a call fails or the cap is reached; `status` tells
    /// of both.
    pub async fn distil_due(&self) -> Result<()> {
        self.distillation()
            .distil_due(self.db(), self.embedding())
            .await
    }
}
