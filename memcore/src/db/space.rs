//! Keeping a store's vectors in one embedder's space.

use serde::{Deserialize, Serialize};

use super::Db;
use super::transaction::Transaction;
use crate::base::{ErrorKind, Result};
use crate::model::{Row, Scope, Vectors, keys};

/// Whose vectors a store holds.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Space {
    /// None while callers bring their own vectors.
    embedder: Option<String>,
    /// None until the store has a vector.
    dimensions: Option<usize>,
}

impl Space {
    /// Refuses an embedder other than the one that made the store's vectors.
    fn check_embedder(&self, embedder: Option<&str>) -> Result<()> {
        let Some(embedder) = embedder else {
            return Ok(());
        };
        let message = match &self.embedder {
            Some(stored) if stored != embedder => {
                format!("the store's vectors are from {stored}, not {embedder}")
            }
            None if self.dimensions.is_some() => {
                format!("the store's vectors are a caller's own, not from {embedder}")
            }
            _ => return Ok(()),
        };
        let error = ErrorKind::Incompatible.error(message);
        Err(error.hint("go back to it, or run `memcore reindex` to change over"))
    }

    /// Refuses a vector whose length differs from that of the store's.
    fn check_dimensions(&self, dimensions: usize) -> Result<()> {
        if let Some(stored) = self.dimensions
            && stored != dimensions
        {
            return Err(ErrorKind::Invalid.error(format!(
                "the vector has {dimensions} dimensions, and the store's have {stored}"
            )));
        }
        Ok(())
    }
}

impl Db {
    async fn space(&self) -> Result<Space> {
        Ok(self.state(keys::EMBEDDER).await?.unwrap_or_default())
    }

    /// The length of the store's vectors, once it has any.
    pub async fn dimensions(&self) -> Result<Option<usize>> {
        Ok(self.space().await?.dimensions)
    }

    /// Refuses a vector whose length differs from that of the store's.
    pub async fn check_dimensions(&self, dimensions: usize) -> Result<()> {
        self.space().await?.check_dimensions(dimensions)
    }

    /// Records this engine's embedder in a store that names none, and refuses a store of another
    /// embedder. With `reindex`, drops the store's vectors instead of refusing.
    pub async fn adopt_store(&self, reindex: bool) -> Result<()> {
        let space = self.space().await?;
        let is_unclaimed = space.embedder.is_none() && self.embedder_name.is_some();
        if !reindex && !is_unclaimed {
            return space.check_embedder(self.embedder_name.as_deref());
        }
        let scope = Scope::default();
        let mut tx = Transaction::begin_unchecked(self, &scope).await?;
        if reindex {
            tx.drop_all_vectors().await?;
        }
        tx.record_space(None).await?;
        tx.commit().await
    }
}

impl Transaction<'_> {
    /// Records that the store's vectors have this length and this engine's embedder, or refuses.
    pub async fn claim_space(&mut self, dimensions: usize) -> Result<()> {
        if self.checked_dimensions == Some(dimensions) {
            return Ok(());
        }
        self.checked_dimensions = Some(dimensions);
        self.record_space(Some(dimensions)).await
    }

    /// Checks this engine's embedder and `dimensions` against the stored space, and fills in
    /// whichever of them the store lacks.
    async fn record_space(&mut self, dimensions: Option<usize>) -> Result<()> {
        let old: Space = self.state(keys::EMBEDDER).await?.unwrap_or_default();
        let embedder = self.db().embedder_name.as_deref();
        old.check_embedder(embedder)?;
        if let Some(dimensions) = dimensions {
            old.check_dimensions(dimensions)?;
        }
        let new = Space {
            embedder: embedder.or(old.embedder.as_deref()).map(String::from),
            dimensions: dimensions.or(old.dimensions),
        };
        if new != old {
            self.set(keys::EMBEDDER.into(), &new)?;
        }
        Ok(())
    }

    async fn drop_all_vectors(&mut self) -> Result<()> {
        let projects = self.db().load_everything().await?;
        for row in self.stored_rows(&projects) {
            if !row.vectors.is_empty() {
                self.put(Row {
                    vectors: Vectors::default(),
                    ..Row::clone(&row)
                });
            }
        }
        self.unset(keys::EMBEDDER.into());
        Ok(())
    }
}
