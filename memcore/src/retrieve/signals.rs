//! The second pass over an index, which computes the signals of each candidate.

use rayon::prelude::*;

use super::bm25::{Bm25, TermMatches, idf};
use super::document::Document;
use super::index::{Index, Neighbours, SessionNumber, Slot};
use super::query::{self, Keyword, ParsedQuery, Period, SECONDS_PER_DAY};
use super::similarity::{Similarity, VectorScorer};
use super::turns::{self, TurnMatch};
use super::weights::{RankSignals, RelevanceSignals, WEIGHTS};
use super::{Search, candidates};
use crate::model::Record;

/// The fewest candidates that a thread takes, in an index that is large enough for several.
const MIN_CANDIDATES_PER_THREAD: usize = 64;

// The constants below shape the signals. `weights.json` is fitted to these values.

/// The days over which `near_period` falls by a factor of e.
const PERIOD_DECAY_DAYS: f32 = 5.0;
/// Divides the logarithm of how rare a period's rows are.
const PERIOD_IDF_DIVISOR: f32 = 5.0;
/// The days over which `fresh` falls by a factor of e.
const FRESHNESS_DECAY_DAYS: f32 = 90.0;
/// The `personal` of a row that is not history.
const SAVED_PERSONAL: f32 = 0.5;
/// `length` is the logarithm of the number of terms, up to a maximum, over this divisor.
const MAX_LENGTH_TERMS: f32 = 400.0;
const LENGTH_DIVISOR: f32 = 3.0;
/// `rare_words` levels off at the weight of about this many of the rarest words.
const RARE_WORDS_SATURATION: f32 = 2.0;
/// `short_query` is zero from this length on, and rises to its maximum for shorter queries.
const SHORT_QUERY_BYTES: f32 = 64.0;
const MAX_SHORT_QUERY: f32 = 0.9;
/// `crowd` is zero at this many rows, and falls to its minimum for fewer.
const NEUTRAL_CROWD_ROWS: f32 = 60.0;
const MIN_CROWD: f32 = -2.0;

/// A row with its signals.
pub struct Candidate<'a> {
    pub document: &'a Document,
    pub slot: Slot,
    pub session: Option<SessionKey>,
    /// How much it counts in its session's scores.
    pub context_weight: f32,
    pub rank: RankSignals,
    /// If it stands for a captured turn: what ranks it in the place of `rank`.
    pub turn: Option<TurnMatch>,
    pub relevance: RelevanceSignals,
    /// Its standardised similarity to the query, if both have vectors.
    pub similarity: Option<f32>,
    /// Which of its embedded pieces is closest to the query.
    pub best_piece: Option<usize>,
    /// A bit for each of the query's keywords that it has.
    pub keyword_mask: u64,
    /// It has a strong keyword, or answers a question that has one.
    pub has_strong_keyword: bool,
    /// The weighted sum of `rank`, once that is complete.
    pub score: f32,
}

impl Candidate<'_> {
    /// The weighted sum of the signals of its relevance.
    pub fn evidence(&self) -> f32 {
        self.relevance.weighted_sum(&WEIGHTS.relevance)
    }
}

/// A session among those of all searched indexes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SessionKey {
    index_number: usize,
    session: SessionNumber,
}

/// A search, with the statistics of all the indexes that it covers.
pub struct Context<'a> {
    pub search: &'a Search,
    pub query: &'a ParsedQuery,
    /// The number of live rows, or 1 if there are none.
    pub rows: usize,
    history_rows: usize,
    average_length: f32,
    /// A weight for each of the query's periods, which is higher the fewer rows it has.
    period_weights: Vec<f32>,
}

impl<'a> Context<'a> {
    pub fn new(indexes: &[&Index], search: &'a Search, query: &'a ParsedQuery) -> Self {
        let live_rows: usize = indexes.iter().map(|index| index.live_rows).sum();
        let rows = live_rows.max(1);
        let total_length: f64 = indexes.iter().map(|index| index.total_length).sum();
        Self {
            search,
            query,
            rows,
            history_rows: indexes.iter().map(|index| index.history_rows).sum(),
            average_length: (total_length as f32 / rows as f32).max(1.0),
            period_weights: query
                .periods
                .iter()
                .map(|period| period_weight(period, indexes, rows))
                .collect(),
        }
    }

    /// The weight of a term that no row has.
    pub fn max_idf(&self) -> f32 {
        idf(0, self.rows)
    }

    fn is_in_period(&self, document: &Document) -> bool {
        let periods = &self.query.periods;
        periods
            .iter()
            .any(|period| period.contains(document.created))
    }

    fn near_period(&self, document: &Document) -> f32 {
        let mut best: f32 = 0.0;
        for (period, weight) in self.query.periods.iter().zip(&self.period_weights) {
            let days_away = period.days_away(document.created).ceil();
            best = best.max((-days_away / PERIOD_DECAY_DAYS).exp() * weight);
        }
        best
    }

    fn freshness(&self, document: &Document) -> f32 {
        let record = &document.row.record;
        if record.kind.is_standing() || record.pinned {
            return 1.0;
        }
        let age_seconds = (self.search.now.as_second() - document.created).max(0);
        let age_days = age_seconds as f32 / SECONDS_PER_DAY;
        (-age_days / FRESHNESS_DECAY_DAYS).exp()
    }

    /// History and saved records are counted apart.
    fn crowd(&self, record: &Record) -> f32 {
        let peers = if record.kind.is_history() {
            self.history_rows
        } else {
            self.rows - self.history_rows
        };
        (peers as f32 / NEUTRAL_CROWD_ROWS).ln().max(MIN_CROWD)
    }

    fn query_shortness(&self) -> f32 {
        let bytes = self.search.text.len() as f32;
        (SHORT_QUERY_BYTES / bytes).ln().clamp(0.0, MAX_SHORT_QUERY)
    }
}

fn period_weight(period: &Period, indexes: &[&Index], rows: usize) -> f32 {
    let rows_in_period = indexes
        .iter()
        .flat_map(|index| &index.documents)
        .filter(|document| period.contains(document.created))
        .count();
    let rarity = (rows + 1) as f32 / (rows_in_period + 1) as f32;
    rarity.ln().max(0.0) / PERIOD_IDF_DIVISOR
}

/// Gathers the candidates of one index and computes their signals. The signals that depend on the
/// other candidates are left to [`normalise`](super::normalise::normalise).
pub fn compute<'a>(
    context: &'a Context,
    index: &'a Index,
    index_number: usize,
    vectors: Option<VectorScorer<'a>>,
) -> Vec<Candidate<'a>> {
    let bm25 = Bm25 {
        index,
        query: context.query,
        average_length: context.average_length,
    };
    let first_pass = candidates::gather(bm25, vectors, context.search);
    let slots = first_pass.slots;
    let neighbours: Vec<_> = slots.iter().map(|&slot| index.neighbours(slot)).collect();
    let neighbour_slots = neighbours.iter().copied().flat_map(Neighbours::slots);
    let matches = bm25.look_up(slots.iter().copied().chain(neighbour_slots).collect());
    let session_scores = first_pass.session_scores;
    let best_session_score = session_scores
        .iter()
        .copied()
        .fold(f32::MIN_POSITIVE, f32::max);
    let scorer = Scorer {
        context,
        index,
        index_number,
        bm25,
        vectors,
        matches,
        session_scores,
        best_session_score,
    };
    // Threads pay only in a large index, where each candidate is a cache miss.
    let min_per_thread = if index.live_rows > candidates::PARALLEL_ROWS {
        MIN_CANDIDATES_PER_THREAD
    } else {
        usize::MAX
    };
    let candidates = slots
        .par_iter()
        .zip(&neighbours)
        .with_min_len(min_per_thread)
        .map(|(&slot, &neighbours)| scorer.candidate(slot, neighbours))
        .collect();
    turns::merge(candidates, bm25, vectors)
}

/// Computes the signals of one index's candidates.
struct Scorer<'a> {
    context: &'a Context<'a>,
    index: &'a Index,
    index_number: usize,
    bm25: Bm25<'a>,
    vectors: Option<VectorScorer<'a>>,
    /// Covers the candidates and their neighbours.
    matches: TermMatches,
    session_scores: Vec<f32>,
    best_session_score: f32,
}

impl<'a> Scorer<'a> {
    fn candidate(&self, slot: Slot, neighbours: Neighbours) -> Candidate<'a> {
        let stats = self.index.stats(slot);
        let similarity = self.similarity(slot);
        let question = neighbours
            .previous
            .filter(|&previous| self.index.document(previous).asks_question);
        let mut keyword_mask = 0;
        for (position, _) in self.matched_keywords(slot) {
            keyword_mask |= 1 << position;
        }
        Candidate {
            document: self.index.document(slot),
            slot,
            turn: None,
            session: stats.session.map(|session| SessionKey {
                index_number: self.index_number,
                session,
            }),
            context_weight: stats.context_weight(),
            rank: self.rank_signals(slot, neighbours, question),
            relevance: self.relevance_signals(slot, similarity),
            similarity: self.standardise(similarity),
            best_piece: similarity.map(|similarity| similarity.piece),
            keyword_mask,
            has_strong_keyword: self.has_strong_keyword(slot)
                || question.is_some_and(|question| self.has_strong_keyword(question)),
            score: 0.0,
        }
    }

    /// `question` is the row before this one, if that asks a question.
    fn rank_signals(
        &self,
        slot: Slot,
        neighbours: Neighbours,
        question: Option<Slot>,
    ) -> RankSignals {
        let context = self.context;
        let query = context.query;
        let document = self.index.document(slot);
        let stats = self.index.stats(slot);
        let record = &document.row.record;
        let reply = neighbours.next;
        let is_history = record.kind.is_history();
        let speaker = record.speaker.as_deref();
        RankSignals {
            words: self.matches.score(slot),
            words_around: self.bm25.window_score(&self.matches, slot, neighbours),
            words_of_session: stats.session.map_or(0.0, |session| {
                self.session_scores[session.position()] / self.best_session_score
            }),
            words_of_question: self.neighbour_bm25(question),
            meaning_of_question: self.neighbour_similarity(question),
            words_of_reply: self.neighbour_bm25(reply),
            meaning_of_reply: self.neighbour_similarity(reply),
            speaker: indicator(speaker.is_some_and(|speaker| query.names_speaker(speaker))),
            in_period: indicator(context.is_in_period(document)),
            near_period: context.near_period(document),
            tells_when: indicator(query.asks_when && document.mentions_time),
            personal: if is_history {
                document.first_person
            } else {
                SAVED_PERSONAL
            },
            length: stats.length.min(MAX_LENGTH_TERMS).ln_1p() / LENGTH_DIVISOR,
            ends_in_question: indicator(document.ends_in_question),
            answer: indicator(stats.is_answer),
            saved: indicator(!is_history || record.pinned),
            fresh: context.freshness(document),
            ..RankSignals::default()
        }
    }

    fn relevance_signals(&self, slot: Slot, similarity: Option<Similarity>) -> RelevanceSignals {
        let context = self.context;
        let query = context.query;
        let record = &self.index.document(slot).row.record;
        let shared_weight: f32 = self
            .matched_keywords(slot)
            .map(|(_, keyword)| keyword.word_weight())
            .sum();
        let mut signals = RelevanceSignals {
            rare_words: (shared_weight / context.max_idf() / RARE_WORDS_SATURATION).tanh(),
            identifier: indicator(shared_weight > 0.0 && query.shares_identifier(&record.text)),
            other_script: indicator(query::is_unspaced(&record.text) != query.is_unspaced),
            crowd: context.crowd(record),
            base: 1.0,
            ..RelevanceSignals::default()
        };
        if let Some(vectors) = self.vectors
            && let Some(similarity) = similarity
        {
            let scale = context.search.scale;
            signals.closeness = scale.closeness(similarity.raw);
            signals.generality = vectors.generality(similarity) / (scale.related - scale.unrelated);
            signals.short_query = context.query_shortness();
        } else {
            // Without a vector, the share of the query's words that it has stands in for closeness.
            signals.closeness = shared_weight / query.total_weight.max(f32::MIN_POSITIVE);
        }
        signals
    }

    /// The keywords that a row has, each with its position among the query's.
    fn matched_keywords(&self, slot: Slot) -> impl Iterator<Item = (usize, &Keyword)> {
        let keywords = self.context.query.keywords.iter().enumerate();
        keywords
            .zip(self.matches.frequencies(slot))
            .filter(|(_, frequency)| **frequency > 0)
            .map(|(numbered_keyword, _)| numbered_keyword)
    }

    fn has_strong_keyword(&self, slot: Slot) -> bool {
        self.matched_keywords(slot)
            .any(|(_, keyword)| keyword.is_strong)
    }

    fn similarity(&self, slot: Slot) -> Option<Similarity> {
        self.vectors?.similarity(slot)
    }

    fn standardise(&self, similarity: Option<Similarity>) -> Option<f32> {
        Some(self.vectors?.standardise(similarity?))
    }

    fn neighbour_bm25(&self, neighbour: Option<Slot>) -> f32 {
        neighbour.map_or(0.0, |slot| self.matches.score(slot))
    }

    /// It is zero for a neighbour that is missing, has no vector, or is less similar than average.
    fn neighbour_similarity(&self, neighbour: Option<Slot>) -> f32 {
        let similarity = neighbour.and_then(|slot| self.similarity(slot));
        self.standardise(similarity).unwrap_or(0.0).max(0.0)
    }
}

fn indicator(condition: bool) -> f32 {
    if condition { 1.0 } else { 0.0 }
}
