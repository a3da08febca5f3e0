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
    dimensions: Option<usize>,
}

impl Space {
    fn check(&self, embedder: Option<&str>, dimensions: Option<usize>) -> Result<()> {
        let reindex = |message| {
            ErrorKind::Incompatible
                .error(message)
                .hint("go back to it, or run `memcore reindex` to change over")
        };
        match (
            embedder,
            self.embedder.as_deref(),
            dimensions.zip(self.dimensions),
        ) {
            (Some(ours), Some(its), _) if ours != its => Err(reindex(format!(
                "the store's vectors are from {its}, not {ours}"
            ))),
            (Some(ours), None, _) if self.dimensions.is_some() => Err(reindex(format!(
                "the store's vectors are a caller's own, not from {ours}"
            ))),
            (_, _, Some((ours, its))) if ours != its => Err(ErrorKind::Invalid.error(format!(
                "the vector has {ours} dimensions, and the store's have {its}"
            ))),
            _ => Ok(()),
        }
    }
}

impl Db {
    /// The length of the store's vectors, once it has any.
    pub async fn dimensions(&self) -> Result<Option<usize>> {
        Ok(self
            .state::<Space>(keys::EMBEDDER)
            .await?
            .and_then(|space| space.dimensions))
    }

    pub async fn check_dimensions(&self, dimensions: usize) -> Result<()> {
        self.state::<Space>(keys::EMBEDDER)
            .await?
            .unwrap_or_default()
            .check(None, Some(dimensions))
    }

    /// Refuses a store of another embedder. With `reindex`, drops its vectors instead.
    pub async fn adopt_store(&self, reindex: bool) -> Result<()> {
        let space: Space = self.state(keys::EMBEDDER).await?.unwrap_or_default();
        if !reindex && (space.embedder.is_some() || self.embedder_name.is_none()) {
            return space.check(self.embedder_name.as_deref(), None);
        }
        let everything = Scope {
            all: true,
            ..Scope::default()
        };
        let mut write = Transaction::begin_unchecked(self, &everything).await?;
        if reindex {
            let projects: Vec<_> = self
                .tallies(&everything)
                .await?
                .into_iter()
                .map(|(project, _)| project)
                .collect();
            self.load(&projects).await?;
            for row in write
                .stored(&projects)
                .into_iter()
                .filter(|row| !row.vectors.is_empty())
            {
                write.put(Row {
                    vectors: Vectors::default(),
                    ..Row::clone(&row)
                });
            }
            write.unset(keys::EMBEDDER.into());
        }
        write.claim(None).await?;
        write.commit().await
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
        let (old, embedder) = (
            self.state::<Space>(keys::EMBEDDER)
                .await?
                .unwrap_or_default(),
            self.db.embedder_name.as_deref(),
        );
        old.check(embedder, dimensions)?;
        let new = Space {
            embedder: embedder.map(Into::into).or(old.embedder.clone()),
            dimensions: dimensions.or(old.dimensions),
        };
        if new == old {
            Ok(())
        } else {
            self.set(keys::EMBEDDER.into(), &new)
        }
    }
}
