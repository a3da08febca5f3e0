//! Computing vectors, and keeping them all in one embedder's space.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{Core, Transaction, keys};
use crate::embed::{self, Embedder, Vectors};
use crate::store::{ProjectId, Row};
use crate::{ErrorKind, Id, Kind, Result, Scope, text, time};

/// Records embedded between two commits.
const BATCH: usize = 96;
/// An episode changes with every tool call, so its vector waits until it has been still this long.
const SETTLED: SignedDuration = SignedDuration::from_secs(20);

/// Whose vectors a store holds.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Space {
    /// None while callers bring their own vectors.
    embedder: Option<String>,
    dimensions: Option<usize>,
}

impl Space {
    fn check(&self, embedder: Option<&str>, dimensions: Option<usize>) -> Result<()> {
        let reindex = |message| {
            ErrorKind::Incompatible.error(message).hint("go back to it, or run `memcore reindex` to change over")
        };
        match (embedder, self.embedder.as_deref(), dimensions.zip(self.dimensions)) {
            (Some(ours), Some(its), _) if ours != its => {
                Err(reindex(format!("the store's vectors are from {its}, not {ours}")))
            }
            (Some(ours), None, _) if self.dimensions.is_some() => {
                Err(reindex(format!("the store's vectors are a caller's own, not from {ours}")))
            }
            (_, _, Some((ours, its))) if ours != its => {
                Err(ErrorKind::Invalid.error(format!("the vector has {ours} dimensions, and the store's have {its}")))
            }
            _ => Ok(()),
        }
    }
}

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
        return Err(ErrorKind::Model.error(format!("the embedder must give {expected} vectors of one length")));
    }
    let vectors = pieces.iter().map(|own| Vectors::quantise(&floats.drain(..own.len()).collect::<Vec<_>>()));
    Ok((vectors.collect::<Result<_>>()?, dimensions))
}

/// Whether the embedder gives a vector for a plain text, so that a failure is the fault of other texts.
async fn works(embedder: &dyn Embedder) -> bool {
    let floats = embedder.embed(vec!["a short note".into()]).await;
    floats.is_ok_and(|floats| floats.len() == 1 && Vectors::quantise(&floats).is_ok())
}

impl Core {
    fn embedder_name(&self) -> Option<&str> {
        self.embedder.as_ref().map(|embedder| embedder.name())
    }

    /// The length of the store's vectors, once it has any.
    pub async fn dimensions(&self) -> Result<Option<usize>> {
        Ok(self.state::<Space>(keys::EMBEDDER).await?.and_then(|space| space.dimensions))
    }

    pub async fn check_dimensions(&self, dimensions: usize) -> Result<()> {
        self.state::<Space>(keys::EMBEDDER).await?.unwrap_or_default().check(None, Some(dimensions))
    }

    /// Refuses a store of another embedder. With `reindex`, drops its vectors instead.
    pub async fn adopt_store(&self, reindex: bool) -> Result<()> {
        let space: Space = self.state(keys::EMBEDDER).await?.unwrap_or_default();
        if !reindex && (space.embedder.is_some() || self.embedder.is_none()) {
            return space.check(self.embedder_name(), None);
        }
        let everything = Scope { all: true, ..Scope::default() };
        let mut write = Transaction::bare(self, &everything).await?;
        if reindex {
            let projects: Vec<_> = self.tallies(&everything).await?.into_iter().map(|(project, _)| project).collect();
            self.load(&projects).await?;
            for row in write.stored(&projects).into_iter().filter(|row| !row.vectors.is_empty()) {
                write.put(Row { vectors: Vectors::default(), ..Row::clone(&row) });
            }
            write.unset(keys::EMBEDDER.into());
        }
        write.claim(None).await?;
        write.commit().await
    }

    /// The projects that have records without vectors, those in use first.
    pub async fn behind(&self, scope: &Scope) -> Result<Vec<ProjectId>> {
        self.catch_up().await?;
        let tallies = self.tallies(scope).await?;
        let set_aside = self.set_aside().into_iter().counts_by(|row| row.project);
        let waiting = tallies
            .into_iter()
            .filter(|(project, tally)| tally.unembedded as usize > set_aside.get(project).copied().unwrap_or(0));
        let mut projects: Vec<_> = waiting.map(|(project, _)| project).collect();
        let catalog = self.catalog.read();
        projects.sort_by_key(|project| catalog.shelves.get(project).map(|shelf| !shelf.indexed).ok_or(()));
        Ok(projects)
    }

    /// The loaded rows that the embedder failed on, and that have not changed since.
    fn set_aside(&self) -> Vec<Arc<Row>> {
        let catalog = self.catalog.read();
        let mut failed = self.unembeddable.lock();
        failed.retain(|id, hash| {
            catalog.rows.get(id).is_some_and(|row| row.vectors.is_empty() && content_hash(row) == *hash)
        });
        failed.keys().filter_map(|id| catalog.rows.get(id).cloned()).collect()
    }

    pub async fn unembeddable_in(&self, scope: &Scope) -> Result<Vec<Id>> {
        let rows = self.set_aside();
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let view = self.view(scope).await?;
        Ok(rows.iter().filter(|row| view.sees(row)).map(|row| row.record.id).collect())
    }

    /// The most urgent rows of these loaded projects that wait for their vectors.
    fn next_batch(&self, projects: &[ProjectId], unsettled_too: bool) -> Vec<Arc<Row>> {
        let set_aside: HashSet<Id> = self.set_aside().iter().map(|row| row.record.id).collect();
        let now = time::now();
        let is_due = |row: &&Arc<Row>| {
            let is_growing = row.record.kind == Kind::Episode && row.trace.is_some();
            let is_settled = !is_growing || now.duration_since(row.record.updated_at).abs() > SETTLED;
            (unsettled_too || is_settled) && !set_aside.contains(&row.record.id)
        };
        let catalog = self.catalog.read();
        let waiting = catalog.shelves(projects).flat_map(|shelf| shelf.backlog.iter().rev());
        waiting.filter_map(|(_, (_, id))| catalog.rows.get(id)).filter(is_due).take(BATCH).cloned().collect()
    }

    /// Embeds the most urgent records of these loaded projects. False if none was due.
    /// A batch that fails is halved until the records at fault are found, and those are set aside.
    pub async fn embed_some(&self, projects: &[ProjectId], unsettled_too: bool) -> Result<bool> {
        let Some(embedder) = self.embedder.as_deref() else { return Ok(false) };
        let _embedding = self.embedding.lock().await;
        let batch = self.next_batch(projects, unsettled_too);
        if batch.is_empty() {
            return Ok(false);
        }
        let mut parts = vec![&batch[..]];
        while let Some(rows) = parts.pop() {
            match (embed_rows(embedder, rows).await, rows) {
                (Ok((vectors, dimensions)), _) => self.store_vectors(rows, vectors, dimensions).await?,
                (Err(error), _) if !works(embedder).await => return Err(error),
                (Err(_), [row]) => drop(self.unembeddable.lock().insert(row.record.id, content_hash(row))),
                (Err(_), _) => parts.extend(rows.chunks(rows.len().div_ceil(2))),
            }
        }
        Ok(true)
    }

    async fn store_vectors(&self, rows: &[Arc<Row>], vectors: Vec<Vectors>, dimensions: usize) -> Result<()> {
        let scope = Scope::default();
        let mut write = Transaction::bare(self, &scope).await?;
        write.claim_space(dimensions).await?;
        for (row, vectors) in rows.iter().zip(vectors) {
            let unchanged = |now: &Arc<Row>| now.vectors.is_empty() && now.record.content() == row.record.content();
            if let Some(now) = write.get(row.record.id).filter(unchanged) {
                write.put(Row { vectors, ..Row::clone(&now) });
            }
        }
        write.commit().await
    }

    /// Embeds until no record of `scope` waits. Another process that is at it is waited for.
    pub async fn flush(&self, scope: &Scope) -> Result<()> {
        let Some(embedder) = &self.embedder else { return Ok(()) };
        self.unembeddable.lock().clear();
        while let Some(&project) = self.behind(scope).await?.first() {
            self.load(&[project]).await?;
            embedder.load().await?;
            match self.embedding_lease().await? {
                Some(_lease) if self.embed_some(&[project], true).await? => self.store.maintain(false).await?,
                _ => tokio::time::sleep(std::time::Duration::from_millis(20)).await,
            }
        }
        Ok(())
    }

    /// The right to fill in vectors, which the tasks of one process share.
    pub async fn embedding_lease(&self) -> Result<Option<Arc<crate::store::Lease>>> {
        let mut held = self.lease.lock().await;
        if let Some(lease) = held.upgrade() {
            return Ok(Some(lease));
        }
        Ok(self.store.lease("embed").await?.map(Arc::new).inspect(|lease| *held = Arc::downgrade(lease)))
    }
}

impl Transaction<'_> {
    /// Records that the store's vectors have this length and this engine's embedder, or refuses.
    pub async fn claim_space(&mut self, dimensions: usize) -> Result<()> {
        if self.dimensions.replace(dimensions) == Some(dimensions) {
            Ok(())
        } else {
            self.claim(Some(dimensions)).await
        }
    }

    async fn claim(&mut self, dimensions: Option<usize>) -> Result<()> {
        let (old, embedder) =
            (self.state::<Space>(keys::EMBEDDER).await?.unwrap_or_default(), self.core.embedder_name());
        old.check(embedder, dimensions)?;
        let new = Space {
            embedder: embedder.map(Into::into).or(old.embedder.clone()),
            dimensions: dimensions.or(old.dimensions),
        };
        if new == old { Ok(()) } else { self.set(keys::EMBEDDER.into(), &new) }
    }
}
