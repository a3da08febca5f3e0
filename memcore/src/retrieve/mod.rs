//! Finding the records that bear on a query. `docs/recall.md` describes the signals.

mod arrange;
mod candidates;
mod dates;
mod dense;
mod index;
mod meaning;
mod question;
mod rank;
mod shortlist;
mod signs;
mod weights;
mod words;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use tokio::task::spawn_blocking;

pub(crate) use self::dense::Unit;
use self::index::Index;
use crate::base::Result;
use crate::embed::Scale;
use crate::model::{Filter, Id, ProjectId, Record, Row, Vectors};

/// A search, as a [`Retriever`] gets it.
#[derive(Clone, Debug)]
pub struct Search {
    /// The projects to search, as one.
    pub projects: Vec<ProjectId>,
    /// The query. If it is empty, the nearest vectors are wanted.
    pub text: String,
    /// Its embedding; empty without a model.
    pub vector: Vectors,
    /// The same before it was rounded to bytes.
    pub floats: Vec<f32>,
    /// What the model's cosines mean.
    pub scale: Scale,
    /// Whether the query is made of words that the model knows.
    pub familiar: bool,
    /// What a record must meet.
    pub filter: Filter,
    /// A session whose records are left out.
    pub except_session: Option<String>,
    /// The most hits.
    pub limit: usize,
    /// The moment that ages and dates in the query count from.
    pub now: Timestamp,
    /// The time zone of dates in the query.
    pub zone: TimeZone,
    /// Whether signals and near misses are wanted.
    pub explain: bool,
}

impl Search {
    /// Whether `record` may be a hit. `present` decides what has expired.
    pub fn admits(&self, record: &Record, present: Timestamp) -> bool {
        self.filter.matches(record, present)
            && (self.except_session.is_none() || record.session != self.except_session)
    }
}

/// A row that a [`Retriever`] found.
#[derive(Clone, Debug, Default)]
pub struct Match {
    /// The row.
    pub row: Arc<Row>,
    /// Higher is better, within this search.
    pub score: f32,
    /// How clearly it bears on the query, from 0 to 1, whatever else was found. From 0.5 it is
    /// injected.
    pub relevance: f32,
    /// The part of a long record that matched.
    pub passage: Option<String>,
    /// When asked to explain: what each signal added to the score.
    pub signals: BTreeMap<String, f32>,
    /// When asked to explain: why this near miss is not a hit.
    pub left_out: Option<String>,
}

/// Indexes the projects in use, and ranks their rows.
///
/// # Promises
///
/// - A search sees every change that was applied before it began.
/// - Applying a change twice is the same as applying it once.
/// - Only rows of the named projects that the search [admits](Search::admits) come back, the best
///   first. The filter is applied before the limit.
/// - A row without vectors is found by its words, and age alone hides nothing.
/// - A query that matches nothing finds nothing.
#[async_trait]
pub trait Retriever: Send + Sync {
    /// Removes the rows that are `gone` from their projects, then adds or replaces `rows`.
    async fn apply(&self, gone: Vec<(ProjectId, Id)>, rows: Vec<Arc<Row>>) -> Result<()>;

    /// Drops a whole project.
    async fn evict(&self, project: ProjectId) -> Result<()>;

    /// Ranks the rows for a search.
    async fn search(&self, search: Search) -> Result<Vec<Match>>;
}

/// The default [`Retriever`]: BM25 and int8 vectors in memory, fused by a linear ranker.
#[derive(Default)]
pub struct HybridRetriever {
    indexes: Arc<RwLock<FxHashMap<ProjectId, Index>>>,
}

/// Work on up to this many rows is quicker than handing it to another thread.
const INLINE_CHANGES: usize = 8;
const INLINE_SEARCH: usize = 200_000;

#[async_trait]
impl Retriever for HybridRetriever {
    async fn apply(&self, gone: Vec<(ProjectId, Id)>, rows: Vec<Arc<Row>>) -> Result<()> {
        let (indexes, few) = (self.indexes.clone(), rows.len() <= INLINE_CHANGES);
        let work = move || {
            for (project, id) in gone {
                indexes
                    .write()
                    .entry(project)
                    .and_modify(|index| index.remove(id));
            }
            for (project, rows) in rows.into_iter().into_group_map_by(|row| row.project) {
                // A first load is built aside, so that searches of other projects go on.
                if indexes.read().contains_key(&project) {
                    indexes.write().entry(project).or_default().extend(rows);
                } else {
                    let mut index = Index::default();
                    index.extend(rows);
                    indexes.write().insert(project, index);
                }
            }
        };
        if few {
            work()
        } else {
            spawn_blocking(work).await?
        }
        Ok(())
    }

    async fn evict(&self, project: ProjectId) -> Result<()> {
        self.indexes.write().remove(&project);
        Ok(())
    }

    async fn search(&self, search: Search) -> Result<Vec<Match>> {
        let run = |indexes: &FxHashMap<ProjectId, Index>, search: &Search| {
            rank::search(
                &search
                    .projects
                    .iter()
                    .filter_map(|project| indexes.get(project))
                    .collect::<Vec<_>>(),
                search,
            )
        };
        let is_quick = |indexes: &FxHashMap<ProjectId, Index>| {
            let searched = search
                .projects
                .iter()
                .filter_map(|project| indexes.get(project));
            searched.map(|index| index.effort(&search)).sum::<usize>() <= INLINE_SEARCH
        };
        if let Some(indexes) = self.indexes.try_read().filter(|indexes| is_quick(indexes)) {
            return Ok(run(&indexes, &search));
        }
        let indexes = self.indexes.clone();
        Ok(spawn_blocking(move || run(&indexes.read(), &search)).await?)
    }
}
