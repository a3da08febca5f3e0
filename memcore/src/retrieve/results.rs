//! Picking the hits among the candidates, without chance matches and without many near copies.

use std::collections::BTreeMap;

use super::passage::best_passage;
use super::signals::{Candidate, Context};
use super::weights::{WEIGHTS, probability};
use super::{Match, Search, recency};
use crate::model::Id;

/// The share of terms that two near copies have in common.
const COPY_SIMILARITY: f32 = 0.7;
/// Further near copies give way to other hits.
const MAX_COPIES: usize = 2;
/// How many near misses are explained, and how many of those may be near copies.
const MAX_NEAR_MISSES: usize = 5;
const MAX_EXPLAINED_COPIES: usize = 2;
/// The steepness of the logistic function that turns a weighted sum into a relevance.
const RELEVANCE_STEEPNESS: f32 = 3.0;

/// The closeness that chance alone reaches among [`CHANCE_BASE_ROWS`] rows, and how much it grows
/// with the natural logarithm of the number of rows.
const CHANCE_CLOSENESS: f32 = 0.47;
const CHANCE_GROWTH: f32 = 0.047;
const CHANCE_BASE_ROWS: f32 = 10.0;
/// How much closer a row must be when the model does not know the query's words.
const UNFAMILIAR_QUERY_PENALTY: f32 = 0.35;
/// How much less close a row may be when the query makes sense, and the most that is then asked.
const SENSIBLE_QUERY_ALLOWANCE: f32 = 0.1;
const MAX_SENSIBLE_CLOSENESS: f32 = 0.5;
/// The `words_around` from which a row is related through its neighbours.
const MIN_CONTEXT_SCORE: f32 = 0.5;

/// Scores the candidates and returns the hits, best first. If the search asks to explain, the near
/// misses follow them.
pub fn select(mut candidates: Vec<Candidate>, context: &Context) -> Vec<Match> {
    let search = context.search;
    for candidate in &mut candidates {
        candidate.score = match &candidate.turn {
            Some(turn) => turn.signals.weighted_sum(&WEIGHTS.turn),
            None => candidate.rank.weighted_sum(&WEIGHTS.rank),
        };
    }
    candidates.sort_unstable_by(|a, b| {
        let newest_first = || b.document.time_key().cmp(&a.document.time_key());
        b.score.total_cmp(&a.score).then_with(newest_first)
    });
    let chance_filter = ChanceFilter::new(&candidates, context);
    let mut selection = Selection::new(&candidates, &chance_filter, search);

    // Scores stay with their positions when hits are reordered, so that they still descend.
    let scores = descending_scores(&selection.hits);
    recency::promote_updates(&mut selection.hits, context);

    let mut matches = Vec::with_capacity(selection.hits.len());
    for (hit, score) in selection.hits.iter().zip(scores) {
        matches.push(to_match(hit, score, context));
    }
    if search.explain {
        for Miss { candidate, reason } in selection.near_misses() {
            matches.push(Match {
                left_out: Some(reason.describe(search)),
                ..to_match(candidate, candidate.score, context)
            });
        }
    }
    matches
}

/// Tells rows that are related to the query from rows that were gathered by chance.
struct ChanceFilter {
    /// The closeness that a row needs if nothing else relates it to the query.
    min_closeness: f32,
    /// The model knows the query's words, and some row clearly matches it.
    is_sensible_query: bool,
}

impl ChanceFilter {
    fn new(candidates: &[Candidate], context: &Context) -> Self {
        let is_familiar = context.search.familiar;
        let log_rows = (context.rows as f32 / CHANCE_BASE_ROWS).ln().max(-1.0);
        let chance = CHANCE_CLOSENESS + CHANCE_GROWTH * log_rows;
        let is_sensible_query = is_familiar
            && candidates
                .iter()
                .any(|candidate| candidate.has_strong_keyword || is_close(candidate, chance));
        let min_closeness = if is_sensible_query {
            (chance - SENSIBLE_QUERY_ALLOWANCE).min(MAX_SENSIBLE_CLOSENESS)
        } else if is_familiar {
            chance
        } else {
            chance + UNFAMILIAR_QUERY_PENALTY
        };
        Self {
            min_closeness,
            is_sensible_query,
        }
    }

    fn is_related(&self, candidate: &Candidate) -> bool {
        let has_matching_context = self.is_sensible_query
            && candidate.session.is_some()
            && candidate.rank.words_around >= MIN_CONTEXT_SCORE;
        candidate.has_strong_keyword
            || has_matching_context
            || candidate.rank.in_period > 0.0
            || is_close(candidate, self.min_closeness)
    }
}

fn is_close(candidate: &Candidate, min_closeness: f32) -> bool {
    candidate.similarity.is_some() && candidate.relevance.closeness >= min_closeness
}

/// A candidate that is not a hit.
struct Miss<'a> {
    candidate: &'a Candidate<'a>,
    reason: MissReason,
}

enum MissReason {
    Unrelated,
    BelowLimit,
    CopyOf(Id),
}

impl MissReason {
    fn describe(&self, search: &Search) -> String {
        match self {
            Self::Unrelated => {
                "it shares no word with the query, and is no closer in meaning than chance".into()
            }
            Self::BelowLimit => format!("it ranks below the limit of {}", search.limit),
            Self::CopyOf(id) => format!("it is a near copy of #{id}"),
        }
    }
}

#[derive(Default)]
struct Selection<'a> {
    hits: Vec<&'a Candidate<'a>>,
    copies: Vec<Miss<'a>>,
    other_misses: Vec<Miss<'a>>,
}

impl<'a> Selection<'a> {
    /// Takes hits from `ranked`, best first, up to the search's limit.
    fn new(ranked: &'a [Candidate], chance_filter: &ChanceFilter, search: &Search) -> Self {
        let mut selection = Self::default();
        for candidate in ranked {
            let miss = |reason| Miss { candidate, reason };
            if !chance_filter.is_related(candidate) {
                selection.other_misses.push(miss(MissReason::Unrelated));
            } else if selection.hits.len() == search.limit {
                selection.other_misses.push(miss(MissReason::BelowLimit));
            } else if let Some(original) = selection.last_allowed_copy(candidate) {
                selection.copies.push(miss(MissReason::CopyOf(original)));
            } else {
                selection.hits.push(candidate);
            }
            let needs_misses = search.explain && selection.other_misses.len() < MAX_NEAR_MISSES;
            if selection.hits.len() == search.limit && !needs_misses {
                break;
            }
        }
        // Copies fill whatever room the other hits leave.
        let room = search.limit - selection.hits.len();
        let fillers = selection.copies.drain(..room.min(selection.copies.len()));
        selection.hits.extend(fillers.map(|copy| copy.candidate));
        selection
    }

    /// If [`MAX_COPIES`] hits are near copies of `candidate`, the id of the last of them.
    fn last_allowed_copy(&self, candidate: &Candidate) -> Option<Id> {
        let minhash = &candidate.document.minhash;
        self.hits
            .iter()
            .filter(|hit| hit.document.minhash.similarity(minhash) >= COPY_SIMILARITY)
            .nth(MAX_COPIES - 1)
            .map(|hit| hit.document.row.record.id)
    }

    fn near_misses(self) -> impl Iterator<Item = Miss<'a>> {
        self.copies
            .into_iter()
            .take(MAX_EXPLAINED_COPIES)
            .chain(self.other_misses)
            .take(MAX_NEAR_MISSES)
    }
}

/// The hits' scores, each lowered to the one before it if it is higher.
fn descending_scores(hits: &[&Candidate]) -> Vec<f32> {
    let mut scores: Vec<_> = hits.iter().map(|hit| hit.score).collect();
    for position in 1..scores.len() {
        scores[position] = scores[position].min(scores[position - 1]);
    }
    scores
}

fn to_match(candidate: &Candidate, score: f32, context: &Context) -> Match {
    let signals = if context.search.explain {
        explain(candidate)
    } else {
        BTreeMap::new()
    };
    Match {
        row: candidate.document.row.clone(),
        score,
        relevance: probability(RELEVANCE_STEEPNESS * candidate.evidence()),
        passage: best_passage(candidate, context.query),
        signals,
        left_out: None,
    }
}

/// What each signal added to the score or to the relevance.
fn explain(candidate: &Candidate) -> BTreeMap<String, f32> {
    let mut signals = match &candidate.turn {
        Some(turn) => turn.signals.contributions(&WEIGHTS.turn, ""),
        None => candidate.rank.contributions(&WEIGHTS.rank, ""),
    };
    if candidate.similarity.is_none()
        && let Some(assumed) = signals.remove("meaning")
    {
        signals.insert("meaning_assumed".into(), assumed);
    }
    signals.extend(
        candidate
            .relevance
            .contributions(&WEIGHTS.relevance, "bearing."),
    );
    signals
}
