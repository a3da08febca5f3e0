//! The first pass over an index, which finds the few hundred rows that are worth ranking.

use super::Search;
use super::bm25::Bm25;
use super::index::{Index, Slot};
use super::similarity::VectorScorer;
use super::top_k::Scored;
use crate::base::time;
use crate::model::Filter;

/// An index with more rows than this is searched on several threads.
pub const PARALLEL_ROWS: usize = 200_000;
/// How many rows each top-k list has beyond the search's limit.
const EXTRA_CANDIDATES: usize = 150;
/// The neighbours of this many rows at the top of each list are ranked too, because an answer
/// follows its question.
const ROWS_WITH_NEIGHBOURS: usize = 20;
/// How many days outside a period of the query a row may be, and still be gathered for it.
const PERIOD_SLACK_DAYS: f32 = 2.0;
/// Vectors that are rescored exactly for each row of a top-k list.
const RESCORE_FACTOR: usize = 6;

/// What the first pass finds in one index.
pub struct FirstPass {
    /// Admitted rows, sorted and without repeats.
    pub slots: Vec<Slot>,
    /// The BM25 score of each of the index's sessions.
    pub session_scores: Vec<f32>,
}

/// The top rows by one method, BM25 or vectors.
#[derive(Default)]
struct TopLists {
    overall: Vec<Scored>,
    /// The top rows within the days that the query names. It is empty if the query names none.
    in_period: Vec<Scored>,
}

/// A predicate for the slots of `index` that the search admits.
pub fn slot_filter<'a>(
    index: &'a Index,
    search: &'a Search,
) -> impl Fn(Slot) -> bool + Copy + Sync + 'a {
    let present = time::now();
    let is_unfiltered = search.filter == Filter::default();
    let except = search.except_session.as_deref();
    let excepted = except.and_then(|name| index.session_number(name));
    move |slot| {
        let stats = index.stats(slot);
        // Reading the row itself is a cache miss, which this mostly avoids.
        let may_be_excepted = match stats.session {
            Some(session) => Some(session) == excepted,
            None => stats.names_session && except.is_some(),
        };
        if is_unfiltered && stats.is_always_current && !may_be_excepted {
            return true;
        }
        stats.is_live && search.admits(&index.document(slot).row.record, present)
    }
}

/// Gathers the top rows by BM25 and by vector, both overall and within the days that the query
/// names, with the neighbours of the very best.
pub fn gather(bm25: Bm25, vectors: Option<VectorScorer>, search: &Search) -> FirstPass {
    let gatherer = Gatherer {
        bm25,
        k: search.limit + EXTRA_CANDIDATES,
        admits: slot_filter(bm25.index, search),
    };
    let search_terms = || (gatherer.top_by_bm25(), bm25.session_scores());
    let search_vectors = || match vectors {
        Some(vectors) => gatherer.top_by_vector(vectors),
        None => TopLists::default(),
    };
    let ((by_bm25, session_scores), by_vector) = if bm25.index.live_rows > PARALLEL_ROWS {
        rayon::join(search_terms, search_vectors)
    } else {
        (search_terms(), search_vectors())
    };

    let mut slots = Vec::new();
    for lists in [by_bm25, by_vector] {
        gatherer.add_with_neighbours(&lists.overall, &mut slots);
        gatherer.add_with_neighbours(&lists.in_period, &mut slots);
    }
    slots.sort_unstable();
    slots.dedup();
    FirstPass {
        slots,
        session_scores,
    }
}

struct Gatherer<'a, F> {
    bm25: Bm25<'a>,
    /// The length of each top-k list.
    k: usize,
    admits: F,
}

impl<F: Fn(Slot) -> bool + Copy + Sync> Gatherer<'_, F> {
    fn top_by_bm25(&self) -> TopLists {
        let overall = self.bm25.top_k(self.k, 0.0, self.admits);
        let in_period = if self.has_periods() {
            // The minimum is below zero because a row within a period needs no keyword at all.
            self.bm25
                .top_k(self.k, -1.0, |slot| self.admits_in_period(slot))
        } else {
            Vec::new()
        };
        TopLists { overall, in_period }
    }

    fn top_by_vector(&self, vectors: VectorScorer) -> TopLists {
        // Without this cap, a query that is near nothing would have most vectors rescored, only to
        // fill the bottom of the list.
        let max_rescored = self.k * RESCORE_FACTOR + self.bm25.index.live_rows.isqrt();
        let overall = vectors.top_k(self.k, max_rescored, self.admits);
        let in_period = if self.has_periods() {
            vectors.top_k(self.k, max_rescored, |slot| self.admits_in_period(slot))
        } else {
            Vec::new()
        };
        TopLists { overall, in_period }
    }

    fn has_periods(&self) -> bool {
        !self.bm25.query.periods.is_empty()
    }

    fn admits_in_period(&self, slot: Slot) -> bool {
        let created = self.bm25.index.document(slot).created;
        let periods = &self.bm25.query.periods;
        let is_near = periods
            .iter()
            .any(|period| period.days_away(created) <= PERIOD_SLACK_DAYS);
        is_near && (self.admits)(slot)
    }

    fn add_with_neighbours(&self, list: &[Scored], slots: &mut Vec<Slot>) {
        let neighbours = list
            .iter()
            .take(ROWS_WITH_NEIGHBOURS)
            .flat_map(|row| self.bm25.index.neighbours(row.slot).slots())
            .filter(|&slot| (self.admits)(slot));
        slots.extend(neighbours);
        slots.extend(list.iter().map(|row| row.slot));
    }
}
