//! Computing the vectors of records.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::Mutex as AsyncMutex;
use tokio::time::sleep;

use crate::base::{ErrorKind, Result, text, time};
use crate::db::{Db, Transaction};
use crate::embed::{self, Embedder, Scale};
use crate::model::{Id, Kind, ModelState, ProjectId, Row, Scope, Vectors};
use crate::store::Lease;

/// The most records that are embedded between two commits.
const MAX_BATCH: usize = 96;
/// An episode changes with every tool call, so its vector waits until it has been still this long.
const SETTLING_TIME: SignedDuration = SignedDuration::from_secs(20);
/// How often a flush looks again while it cannot embed anything itself.
const FLUSH_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// What to do with an episode that has changed within [`SETTLING_TIME`].
#[derive(Clone, Copy, PartialEq)]
pub enum Unsettled {
    Skip,
    Embed,
}

/// The embedder, and the state of the work on vectors.
#[derive(Default)]
pub struct Embedding {
    embedder: Option<Arc<dyn Embedder>>,
    /// Held while a batch is embedded, so that none is embedded twice.
    running: AsyncMutex<()>,
    /// The records that the embedder fails on while it works for others, each with a hash of its
    /// content.
    unembeddable: Mutex<BTreeMap<Id, u64>>,
    lease: AsyncMutex<Weak<Lease>>,
}

impl Embedding {
    pub fn new(embedder: Option<Arc<dyn Embedder>>) -> Self {
        Self {
            embedder,
            ..Self::default()
        }
    }

    pub fn embedder(&self) -> Option<&Arc<dyn Embedder>> {
        self.embedder.as_ref()
    }

    /// What the embedder's cosines mean, or the default without one.
    pub fn scale(&self) -> Scale {
        match &self.embedder {
            Some(embedder) => embedder.scale(),
            None => Scale::default(),
        }
    }

    pub fn model_state(&self) -> ModelState {
        match &self.embedder {
            Some(embedder) => embedder.state(),
            None => ModelState::Unavailable {
                reason: "no model is set".into(),
            },
        }
    }

    /// Loads the model, fetching it if need be. Its state says how that went.
    pub async fn load_model(&self) {
        if let Some(embedder) = &self.embedder {
            let _ = embedder.load().await;
        }
    }

    /// Whether vectors are being computed, or are about to be.
    pub async fn is_busy(&self, db: &Db, scope: &Scope) -> Result<bool> {
        let is_unavailable = matches!(self.model_state(), ModelState::Unavailable { .. });
        if is_unavailable || db.fault().is_some() {
            return Ok(false);
        }
        Ok(!self.projects_with_backlog(db, scope).await?.is_empty())
    }

    /// The projects that have records to embed: those that are indexed first, and then those that
    /// are loaded.
    pub async fn projects_with_backlog(&self, db: &Db, scope: &Scope) -> Result<Vec<ProjectId>> {
        db.catch_up().await?;
        let tallies = db.tallies(scope).await?;
        let unembeddable = self.unembeddable_rows(db);
        let unembeddable_counts = unembeddable.iter().counts_by(|row| row.project);
        let mut projects = Vec::new();
        for (project, tally) in tallies {
            let unembeddable_count = unembeddable_counts.get(&project).copied().unwrap_or(0);
            if tally.unembedded as usize > unembeddable_count {
                projects.push(project);
            }
        }
        let catalog = db.catalog();
        projects.sort_by_key(|&project| {
            let is_loaded = catalog.loaded_projects.contains_key(&project);
            Reverse((catalog.is_indexed(project), is_loaded))
        });
        Ok(projects)
    }

    /// The loaded rows that the embedder failed on. Those that have changed since are taken off the
    /// list, so that they are tried again.
    fn unembeddable_rows(&self, db: &Db) -> Vec<Arc<Row>> {
        let catalog = db.catalog();
        let mut unembeddable = self.unembeddable.lock();
        unembeddable.retain(|id, hash| {
            let row = catalog.rows.get(id);
            row.is_some_and(|row| row.vectors.is_empty() && content_hash(row) == *hash)
        });
        let rows = unembeddable.keys().filter_map(|id| catalog.rows.get(id));
        rows.cloned().collect()
    }

    /// The records of `scope` that the embedder fails on.
    pub async fn unembeddable_in(&self, db: &Db, scope: &Scope) -> Result<Vec<Id>> {
        let rows = self.unembeddable_rows(db);
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let view = db.view(scope).await?;
        let in_scope = rows.iter().filter(|row| view.sees(row));
        Ok(in_scope.map(|row| row.record.id).collect())
    }

    /// The most urgent rows of these loaded projects that wait for their vectors.
    fn next_batch(&self, db: &Db, projects: &[ProjectId], unsettled: Unsettled) -> Vec<Arc<Row>> {
        let unembeddable = self.unembeddable_rows(db);
        let unembeddable: HashSet<Id> = unembeddable.iter().map(|row| row.record.id).collect();
        let now = time::now();
        let catalog = db.catalog();
        catalog
            .loaded_projects(projects)
            .flat_map(|loaded| loaded.backlog.iter().rev())
            .filter_map(|entry| catalog.rows.get(&entry.id))
            .filter(|row| unsettled == Unsettled::Embed || is_settled(row, now))
            .filter(|row| !unembeddable.contains(&row.record.id))
            .take(MAX_BATCH)
            .cloned()
            .collect()
    }

    /// Embeds the most urgent records of these loaded projects. Returns false if none was due.
    /// A batch that fails is halved until the records at fault are found, and those are set aside.
    pub async fn embed_batch(
        &self,
        db: &Db,
        projects: &[ProjectId],
        unsettled: Unsettled,
    ) -> Result<bool> {
        let Some(embedder) = self.embedder.as_deref() else {
            return Ok(false);
        };
        let _running = self.running.lock().await;
        let batch = self.next_batch(db, projects, unsettled);
        if batch.is_empty() {
            return Ok(false);
        }
        let mut pending = vec![batch.as_slice()];
        while let Some(rows) = pending.pop() {
            let error = match embed_rows(embedder, rows).await {
                Ok(embedded) => {
                    store_vectors(db, rows, embedded).await?;
                    continue;
                }
                Err(error) => error,
            };
            if !is_working(embedder).await {
                return Err(error);
            }
            if let [row] = rows {
                let mut unembeddable = self.unembeddable.lock();
                unembeddable.insert(row.record.id, content_hash(row));
            } else {
                let halves = rows.chunks(rows.len().div_ceil(2));
                pending.extend(halves);
            }
        }
        Ok(true)
    }

    /// Embeds until no record of `scope` waits. If another process is embedding, waits for it.
    pub async fn flush(&self, db: &Db, scope: &Scope) -> Result<()> {
        let Some(embedder) = &self.embedder else {
            return Ok(());
        };
        self.unembeddable.lock().clear();
        while let Some(&project) = self.projects_with_backlog(db, scope).await?.first() {
            db.load(&[project]).await?;
            embedder.load().await?;
            let lease = self.take_lease(db).await?;
            if lease.is_some() && self.embed_batch(db, &[project], Unsettled::Embed).await? {
                db.store().maintain(false).await?;
            } else {
                sleep(FLUSH_POLL_INTERVAL).await;
            }
        }
        Ok(())
    }

    /// Takes the right to fill in vectors, unless another process has it. The tasks of one process
    /// share it.
    pub async fn take_lease(&self, db: &Db) -> Result<Option<Arc<Lease>>> {
        let mut held = self.lease.lock().await;
        if let Some(lease) = held.upgrade() {
            return Ok(Some(lease));
        }
        let Some(lease) = db.store().lease("embed").await? else {
            return Ok(None);
        };
        let lease = Arc::new(lease);
        *held = Arc::downgrade(&lease);
        Ok(Some(lease))
    }
}

fn content_hash(row: &Row) -> u64 {
    text::term(&row.record.content())
}

fn is_settled(row: &Row, now: Timestamp) -> bool {
    let may_grow = row.record.kind == Kind::Episode && row.trace.is_some();
    !may_grow || now.duration_since(row.record.updated_at).abs() > SETTLING_TIME
}

/// What one call to the embedder gave.
struct Embedded {
    /// The vectors of each row, in the order of the rows.
    vectors: Vec<Vectors>,
    dimensions: usize,
}

async fn embed_rows(embedder: &dyn Embedder, rows: &[Arc<Row>]) -> Result<Embedded> {
    let pieces_by_row: Vec<_> = rows.iter().map(|row| embed::pieces(&row.record)).collect();
    let texts = pieces_by_row.concat();
    let expected = texts.len();
    let floats = embedder.embed(texts).await?;
    let dimensions = floats.first().map_or(0, Vec::len);
    if floats.len() != expected || floats.iter().any(|vector| vector.len() != dimensions) {
        let message = format!("the embedder must give {expected} vectors of one length");
        return Err(ErrorKind::Model.error(message));
    }

    let mut vectors = Vec::with_capacity(rows.len());
    let mut start = 0;
    for pieces in &pieces_by_row {
        let end = start + pieces.len();
        vectors.push(Vectors::quantise(&floats[start..end])?);
        start = end;
    }
    Ok(Embedded {
        vectors,
        dimensions,
    })
}

/// Whether the embedder gives a vector for a plain text, so that a failure is the fault of other
/// texts.
async fn is_working(embedder: &dyn Embedder) -> bool {
    let floats = embedder.embed(vec!["a short note".into()]).await;
    floats.is_ok_and(|floats| floats.len() == 1 && Vectors::quantise(&floats).is_ok())
}

/// Commits the vectors of `rows`, except for rows that have changed or got vectors meanwhile.
async fn store_vectors(db: &Db, rows: &[Arc<Row>], embedded: Embedded) -> Result<()> {
    let scope = Scope::default();
    let mut tx = Transaction::begin_unchecked(db, &scope).await?;
    tx.claim_space(embedded.dimensions).await?;
    for (row, vectors) in rows.iter().zip(embedded.vectors) {
        if let Some(current) = tx.get(row.record.id)
            && current.vectors.is_empty()
            && current.record.content() == row.record.content()
        {
            tx.put(Row {
                vectors,
                ..Row::clone(&current)
            });
        }
    }
    tx.commit().await
}
