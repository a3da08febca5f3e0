//! The default retriever, which keeps one index for each project in use.

use std::sync::Arc;

use async_trait::async_trait;
use itertools::Itertools;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use tokio::task::spawn_blocking;

use super::index::Index;
use super::{Match, Retriever, Search, SessionMatch, Situation, gate, rank};
use crate::base::Result;
use crate::model::{Id, ProjectId, Row};

/// Indexing up to this many rows is quicker than handing them to another thread.
const MAX_INLINE_CHANGES: usize = 8;
/// The same for a search, in the units of [`Index::search_cost`].
const MAX_INLINE_SEARCH_COST: usize = 200_000;

type Indexes = FxHashMap<ProjectId, Index>;

/// The default [`Retriever`]: BM25 and int8 vectors in memory, fused by a linear ranker.
#[derive(Default)]
pub struct HybridRetriever {
    indexes: Arc<RwLock<Indexes>>,
}

#[async_trait]
impl Retriever for HybridRetriever {
    async fn apply(&self, gone: Vec<(ProjectId, Id)>, rows: Vec<Arc<Row>>) -> Result<()> {
        if rows.len() <= MAX_INLINE_CHANGES {
            apply_changes(&self.indexes, gone, rows);
            return Ok(());
        }
        let indexes = self.indexes.clone();
        Ok(spawn_blocking(move || apply_changes(&indexes, gone, rows)).await?)
    }

    async fn evict(&self, project: ProjectId) -> Result<()> {
        self.indexes.write().remove(&project);
        Ok(())
    }

    async fn search(&self, search: Search) -> Result<Vec<Match>> {
        if let Some(indexes) = self.indexes.try_read()
            && is_quick(&indexes, &search)
        {
            return Ok(run_search(&indexes, &search));
        }
        let indexes = self.indexes.clone();
        Ok(spawn_blocking(move || run_search(&indexes.read(), &search)).await?)
    }

    async fn related_sessions(
        &self,
        search: Search,
        situation: Situation,
    ) -> Result<Vec<SessionMatch>> {
        let indexes = self.indexes.clone();
        let judge = move || {
            searched_indexes(&indexes.read(), &search)
                .flat_map(|index| gate::related_sessions(index, &search, &situation))
                .collect()
        };
        Ok(spawn_blocking(judge).await?)
    }
}

fn apply_changes(indexes: &RwLock<Indexes>, gone: Vec<(ProjectId, Id)>, rows: Vec<Arc<Row>>) {
    for (project, id) in gone {
        if let Some(index) = indexes.write().get_mut(&project) {
            index.remove(id);
        }
    }
    for (project, rows) in rows.into_iter().into_group_map_by(|row| row.project) {
        if indexes.read().contains_key(&project) {
            indexes.write().entry(project).or_default().extend(rows);
        } else {
            // A new index is built outside the lock, so that searches of other projects go on.
            let mut index = Index::default();
            index.extend(rows);
            indexes.write().insert(project, index);
        }
    }
}

fn searched_indexes<'a>(indexes: &'a Indexes, search: &Search) -> impl Iterator<Item = &'a Index> {
    search
        .projects
        .iter()
        .filter_map(|project| indexes.get(project))
}

fn is_quick(indexes: &Indexes, search: &Search) -> bool {
    let cost: usize = searched_indexes(indexes, search)
        .map(|index| index.search_cost(search))
        .sum();
    cost <= MAX_INLINE_SEARCH_COST
}

fn run_search(indexes: &Indexes, search: &Search) -> Vec<Match> {
    let searched: Vec<_> = searched_indexes(indexes, search).collect();
    rank::search(&searched, search)
}
