//! Finding the records that are relevant to a query. `docs/recall.md` describes the signals.
//!
//! A search parses the query (`query`), gathers a few hundred candidates from each project's index
//! (`candidates`) by BM25 (`bm25`) and by vector (`vector`), computes their signals (`signals`),
//! and picks and orders the hits (`results`). `rank` runs these steps. What was captured is ranked
//! by whole turns (`turns`). `gate` chooses the earlier sessions that bear on a prompt.

mod bm25;
mod candidates;
mod dates;
mod document;
mod gate;
mod hybrid;
mod index;
mod likeness;
mod minhash;
mod normalise;
mod passage;
mod query;
mod rank;
mod recency;
mod results;
mod signals;
mod similarity;
mod top_k;
mod turns;
mod vector;
mod weights;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use self::hybrid::HybridRetriever;
pub(crate) use self::vector::UnitVector;
use crate::base::Result;
use crate::embed::Scale;
use crate::model::{Filter, Id, ProjectId, Record, Row, Status, Vectors};

/// A search, as a [`Retriever`] gets it.
#[derive(Clone, Debug)]
pub struct Search {
    /// The projects to search, as one.
    pub projects: Vec<ProjectId>,
    /// The query. If it is empty, the nearest vectors are wanted.
    pub text: String,
    /// Its embedding; empty without a model.
    pub vector: Vectors,
    /// The embedding before it was quantised to bytes.
    pub floats: Vec<f32>,
    /// What the model's cosines mean.
    pub scale: Scale,
    /// Whether the query is made of words that the model knows.
    pub familiar: bool,
    /// The conditions that a record must meet.
    pub filter: Filter,
    /// A session whose records are left out.
    pub except_session: Option<String>,
    /// The maximum number of hits.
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
        let is_excepted = self.except_session.is_some() && record.session == self.except_session;
        !is_excepted && (self.filter.matches(record, present) || self.forwards(record))
    }

    /// Whether `record` is admitted only to stand for its successor, which may not name the subject
    /// itself: "We moved from Solr to Typesense."
    pub fn forwards(&self, record: &Record) -> bool {
        record.status == Status::Superseded
            && record.superseded_by.is_some()
            && self.filter == Filter::default()
            && !self.text.trim().is_empty()
    }
}

/// A row that a [`Retriever`] found.
#[derive(Clone, Debug, Default)]
pub struct Match {
    /// The row.
    pub row: Arc<Row>,
    /// Higher is better, within this search.
    pub score: f32,
    /// How relevant it is to the query, from 0 to 1, whatever else was found. From 0.5 it is
    /// injected.
    pub relevance: f32,
    /// The part of a long record that matched.
    pub passage: Option<String>,
    /// When asked to explain: what each signal added to the score.
    pub signals: BTreeMap<String, f32>,
    /// When asked to explain: why this near miss is not a hit.
    pub left_out: Option<String>,
}

/// Where a session stands when its user sends a prompt.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    /// The text of its last few turns, the latest first.
    pub turns: Vec<String>,
    /// The git branch that is checked out.
    pub branch: Option<String>,
    /// Whether the prompt names no subject, so that texts like it are not about the same thing.
    pub is_generic: bool,
    /// Whether the prompt only goes on with the turn before it.
    pub is_follow_up: bool,
    /// The history that a search for the prompt found.
    pub hits: Vec<Match>,
    /// The sessions that it was told of already, whose rows are not wanted.
    pub brought_up: Vec<String>,
    /// The probability from which a session's rows are wanted.
    pub threshold: f32,
}

/// An earlier session that may bear on a prompt.
#[derive(Clone, Debug, Default)]
pub struct SessionMatch {
    /// Its id.
    pub session: String,
    /// How likely it is to bear on the prompt, from 0 to 1.
    pub probability: f32,
    /// Its rows that match the prompt best, the best first.
    pub rows: Vec<Arc<Row>>,
    /// What each signal added to the logarithm of the odds.
    pub signals: BTreeMap<String, f32>,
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

    /// The earlier sessions that may bear on the prompt of a search, in no order. Unless this is
    /// replaced, each hit stands for its session.
    async fn related_sessions(
        &self,
        _search: Search,
        situation: Situation,
    ) -> Result<Vec<SessionMatch>> {
        let sessions = situation.hits.into_iter().filter_map(|hit| {
            Some(SessionMatch {
                session: hit.row.record.session.clone()?,
                probability: hit.relevance,
                rows: vec![hit.row],
                signals: hit.signals,
            })
        });
        Ok(sessions.collect())
    }
}
