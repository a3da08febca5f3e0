//! Computing vectors, and keeping them all in one embedder's space.

use std::sync::Arc;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::{Core, Transaction, keys};
use crate::embed::{self, Vectors};
use crate::store::{ProjectId, Row};
use crate::{Error, ErrorKind, Kind, Result, Scope, time};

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

pub fn no_model() -> Error {
    ErrorKind::Model.error("there is no embedding model, so records are found by keywords alone")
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
        let mut projects: Vec<_> = self
            .tallies(scope)
            .await?
            .into_iter()
            .filter(|(_, tally)| tally.unembedded > 0)
            .map(|(project, _)| project)
            .collect();
        let catalog = self.catalog.read();
        projects.sort_by_key(|project| catalog.shelves.get(project).map(|shelf| !shelf.indexed).ok_or(()));
        Ok(projects)
    }

    /// Embeds the most urgent records of these loaded projects. False if none was due.
    pub async fn embed_some(&self, projects: &[ProjectId], unsettled_too: bool) -> Result<bool> {
        let embedder = self.embedder.as_ref().ok_or_else(no_model)?;
        let _embedding = self.embedding.lock().await;
        let rows: Vec<Arc<Row>> = {
            let (catalog, recently) = (self.catalog.read(), time::now() - SETTLED);
            let waiting = catalog.shelves(projects).flat_map(|shelf| shelf.backlog.iter().rev());
            let rows = waiting.filter_map(|(_, (_, id))| catalog.rows.get(id));
            let due = |row: &&Arc<Row>| {
                unsettled_too
                    || row.record.kind != Kind::Episode
                    || row.trace.is_none()
                    || row.record.updated_at < recently
            };
            rows.filter(due).take(BATCH).cloned().collect()
        };
        if rows.is_empty() {
            return Ok(false);
        }
        let pieces: Vec<_> = rows.iter().map(|row| embed::pieces(&row.record)).collect();
        let (counts, texts): (Vec<_>, _) = (pieces.iter().map(Vec::len).collect(), pieces.concat());
        let (expected, mut vectors) = (texts.len(), embedder.embed(texts).await?);
        if vectors.len() != expected || vectors.iter().any(|vector| vector.len() != vectors[0].len()) {
            return Err(ErrorKind::Model.error(format!("the embedder must give {expected} vectors of one length")));
        }
        let scope = Scope::default();
        let mut write = Transaction::bare(self, &scope).await?;
        write.claim_space(vectors[0].len()).await?;
        for (row, count) in rows.iter().zip(counts) {
            let vectors = Vectors::quantise(&vectors.drain(..count).collect::<Vec<_>>())?;
            let unchanged = |now: &Arc<Row>| now.vectors.is_empty() && now.record.content() == row.record.content();
            if let Some(now) = write.get(row.record.id).filter(unchanged) {
                write.put(Row { vectors, ..Row::clone(&now) });
            }
        }
        write.commit().await.map(|()| true)
    }

    /// Embeds until no record of `scope` waits. Another process that is at it is waited for.
    pub async fn flush(&self, scope: &Scope) -> Result<()> {
        while let Some(&project) = self.behind(scope).await?.first() {
            self.load(&[project]).await?;
            self.embedder.as_ref().ok_or_else(no_model)?.load().await?;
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
