//! Computing the vectors of records.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Weak};

use itertools::Itertools;
use jiff::SignedDuration;
use parking_lot::Mutex;
use tokio::sync::Mutex as AsyncMutex;

use crate::base::{ErrorKind, Result, text, time};
use crate::db::{Db, Transaction};
use crate::embed;
use crate::embed::Embedder;
use crate::model::{Id, Kind, ModelState, ProjectId, Row, Scope, Vectors};
use crate::store::Lease;

/// Records embedded between two commits.
const BATCH: usize = 96;
/// An episode changes with every tool call, so its vector waits until it has been still this long.
const SETTLED: SignedDuration = SignedDuration::from_secs(20);

fn content_hash(row: &Row) -> u64 {
    text::term(&row.record.content())
}

/// The vectors of each of `rows`, from one call, and their length.
async fn embed_rows(embedder: &dyn Embedder, rows: &[Arc<Row>]) -> Result<(Vec<Vectors>, usize)> {
    let pieces: Vec<_> = rows.iter().map(|row| embed::pieces(&row.record)).collect();
    let texts = pieces.concat();
    let expected = texts.len();
    let mut floats = embedder.embed(texts).await?;
    let dimensions = floats.first().map_or(0, Vec::len);
    if floats.len() != expected || floats.iter().any(|vector| vector.len() != dimensions) {
        return Err(ErrorKind::Model.error(format!(
            "the embedder must give {expected} vectors of one length"
        )));
    }
    let vectors = pieces
        .iter()
        .map(|own| Vectors::quantise(&floats.drain(..own.len()).collect::<Vec<_>>()));
    Ok((vectors.collect::<Result<_>>()?, dimensions))
}

/// Whether the embedder gives a vector for a plain text, so that a failure is the fault of other
/// texts.
async fn works(embedder: &dyn Embedder) -> bool {
    let floats = embedder.embed(vec!["a short note".into()]).await;
    floats.is_ok_and(|floats| floats.len() == 1 && Vectors::quantise(&floats).is_ok())
}

/// The embedder, and the state of the work on vectors.
#[derive(Default)]
pub struct Embedding {
    embedder: Option<Arc<dyn Embedder>>,
    /// Held while a batch is embedded, so that none is embedded twice.
    embedding: AsyncMutex<()>,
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

    pub fn model_state(&self) -> ModelState {
        let none = || ModelState::Unavailable {
            reason: "no model is set".into(),
        };
        self.embedder
            .as_ref()
            .map_or_else(none, |embedder| embedder.state())
    }

    /// Loads the model, fetching it if need be. Its state says how that went.
    pub async fn load_model(&self) {
        if let Some(embedder) = &self.embedder {
            let _ = embedder.load().await;
        }
    }

    /// Whether vectors are being computed, or are about to be.
    pub async fn is_busy(&self, db: &Db, scope: &Scope) -> Result<bool> {
        let works =
            !matches!(self.model_state(), ModelState::Unavailable { .. }) && db.fault().is_none();
        Ok(works && !self.behind(db, scope).await?.is_empty())
    }

    /// The projects that have records without vectors, those in use first.
    pub async fn behind(&self, db: &Db, scope: &Scope) -> Result<Vec<ProjectId>> {
        db.catch_up().await?;
        let tallies = db.tallies(scope).await?;
        let set_aside = self.set_aside(db).into_iter().counts_by(|row| row.project);
        let waiting = tallies.into_iter().filter(|(project, tally)| {
            tally.unembedded as usize > set_aside.get(project).copied().unwrap_or(0)
        });
        let mut projects: Vec<_> = waiting.map(|(project, _)| project).collect();
        let catalog = db.catalog();
        projects.sort_by_key(|project| {
            catalog
                .loaded_projects
                .get(project)
                .map(|loaded| !loaded.indexed)
                .ok_or(())
        });
        Ok(projects)
    }

    /// The loaded rows that the embedder failed on, and that have not changed since.
    fn set_aside(&self, db: &Db) -> Vec<Arc<Row>> {
        let catalog = db.catalog();
        let mut failed = self.unembeddable.lock();
        failed.retain(|id, hash| {
            catalog
                .rows
                .get(id)
                .is_some_and(|row| row.vectors.is_empty() && content_hash(row) == *hash)
        });
        failed
            .keys()
            .filter_map(|id| catalog.rows.get(id).cloned())
            .collect()
    }

    pub async fn unembeddable_in(&self, db: &Db, scope: &Scope) -> Result<Vec<Id>> {
        let rows = self.set_aside(db);
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let view = db.view(scope).await?;
        Ok(rows
            .iter()
            .filter(|row| view.sees(row))
            .map(|row| row.record.id)
            .collect())
    }

    /// The most urgent rows of these loaded projects that wait for their vectors.
    fn next_batch(&self, db: &Db, projects: &[ProjectId], unsettled_too: bool) -> Vec<Arc<Row>> {
        let set_aside: HashSet<Id> = self.set_aside(db).iter().map(|row| row.record.id).collect();
        let now = time::now();
        let is_due = |row: &&Arc<Row>| {
            let is_growing = row.record.kind == Kind::Episode && row.trace.is_some();
            let is_settled =
                !is_growing || now.duration_since(row.record.updated_at).abs() > SETTLED;
            (unsettled_too || is_settled) && !set_aside.contains(&row.record.id)
        };
        let catalog = db.catalog();
        let waiting = catalog
            .loaded_projects(projects)
            .flat_map(|loaded| loaded.backlog.iter().rev());
        waiting
            .filter_map(|(_, (_, id))| catalog.rows.get(id))
            .filter(is_due)
            .take(BATCH)
            .cloned()
            .collect()
    }

    /// Embeds the most urgent records of these loaded projects. False if none was due.
    /// A batch that fails is halved until the records at fault are found, and those are set aside.
    pub async fn embed_some(
        &self,
        db: &Db,
        projects: &[ProjectId],
        unsettled_too: bool,
    ) -> Result<bool> {
        let Some(embedder) = self.embedder.as_deref() else {
            return Ok(false);
        };
        let _embedding = self.embedding.lock().await;
        let batch = self.next_batch(db, projects, unsettled_too);
        if batch.is_empty() {
            return Ok(false);
        }
        let mut parts = vec![&batch[..]];
        while let Some(rows) = parts.pop() {
            match (embed_rows(embedder, rows).await, rows) {
                (Ok((vectors, dimensions)), _) => {
                    self.store_vectors(db, rows, vectors, dimensions).await?
                }
                (Err(error), _) if !works(embedder).await => return Err(error),
                (Err(_), [row]) => drop(
                    self.unembeddable
                        .lock()
                        .insert(row.record.id, content_hash(row)),
                ),
                (Err(_), _) => parts.extend(rows.chunks(rows.len().div_ceil(2))),
            }
        }
        Ok(true)
    }

    async fn store_vectors(
        &self,
        db: &Db,
        rows: &[Arc<Row>],
        vectors: Vec<Vectors>,
        dimensions: usize,
    ) -> Result<()> {
        let scope = Scope::default();
        let mut write = Transaction::begin_unchecked(db, &scope).await?;
        write.claim_space(dimensions).await?;
        for (row, vectors) in rows.iter().zip(vectors) {
            let unchanged = |now: &Arc<Row>| {
                now.vectors.is_empty() && now.record.content() == row.record.content()
            };
            if let Some(now) = write.get(row.record.id).filter(unchanged) {
                write.put(Row {
                    vectors,
                    ..Row::clone(&now)
                });
            }
        }
        write.commit().await
    }

    /// Embeds until no record of `scope` waits. Another process that is at it is waited for.
    pub async fn flush(&self, db: &Db, scope: &Scope) -> Result<()> {
        let Some(embedder) = &self.embedder else {
            return Ok(());
        };
        self.unembeddable.lock().clear();
        while let Some(&project) = self.behind(db, scope).await?.first() {
            db.load(&[project]).await?;
            embedder.load().await?;
            match self.embedding_lease(db).await? {
                Some(_lease) if self.embed_some(db, &[project], true).await? => {
                    db.store().maintain(false).await?
                }
                _ => tokio::time::sleep(std::time::Duration::from_millis(20)).await,
            }
        }
        Ok(())
    }

    /// The right to fill in vectors, which the tasks of one process share.
    pub async fn embedding_lease(&self, db: &Db) -> Result<Option<Arc<crate::store::Lease>>> {
        let mut held = self.lease.lock().await;
        if let Some(lease) = held.upgrade() {
            return Ok(Some(lease));
        }
        Ok(db
            .store()
            .lease("embed")
            .await?
            .map(Arc::new)
            .inspect(|lease| *held = Arc::downgrade(lease)))
    }
}
