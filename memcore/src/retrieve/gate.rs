//! The gate: how likely each earlier session is to bear on a prompt. See `docs/context.md`.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::bm25::Bm25;
use super::index::{Index, Session, Slot};
use super::likeness::{Bag, Likeness};
use super::query::ParsedQuery;
use super::similarity::{CentredQuery, VectorScorer};
use super::vector::UnitVector;
use super::weights::{GateSignals, WEIGHTS, probability};
use super::{Search, SessionMatch, Situation, rank};
use crate::base::text;
use crate::model::{Role, Row};

/// How many sessions are chosen by their words, to have their meaning measured too.
const MAX_SHORTLISTED: usize = 16;
/// How many of those that pass have their rows ranked. A few may turn out to conclude nothing.
const MAX_PASSING: usize = 5;
/// The meaning of a session is taken from about this many of its rows.
const MAX_SAMPLED_ROWS: usize = 96;
/// Its mean is taken with this many zeros, so that one lucky row does not make a session.
const MEANING_SMOOTHING: f32 = 2.0;
/// At this many terms, a session is judged half as a whole and half by its best row.
/// Without vectors, a row's relevance says less, so that point is lower.
const SHORT_SESSION_TERMS: f32 = 80.0;
const SHORT_SESSION_TERMS_BY_WORDS: f32 = 45.0;
/// A conversation has lines on many subjects, so its best row must be a little more relevant than a
/// saved record. This is taken from the logarithm of its odds.
const HISTORY_MARGIN: f32 = 0.4;
/// The relevance of a session's best row is kept this far from 0 and 1.
const MIN_RELEVANCE: f32 = 0.02;
/// How many of a session's latest rows are ranked, and how many of the best are returned.
const MAX_RANKED_ROWS: usize = 400;
const MAX_RETURNED_ROWS: usize = 12;

/// The sessions of `index` that may bear on the prompt, in no order.
pub fn related_sessions(
    index: &Index,
    search: &Search,
    situation: &Situation,
) -> Vec<SessionMatch> {
    let signals = signals_by_words(index, search, situation);
    if signals.is_empty() {
        return Vec::new();
    }
    let indexes = [index];
    let vector = UnitVector::new(search.vector.values());
    let readers = rank::vector_readers(&indexes, vector.dimensions());
    let centred = CentredQuery::new(&indexes, &readers, vector);
    let vectors = centred.as_ref().map(|query| VectorScorer {
        query,
        reader: &readers[0],
    });
    let query = ParsedQuery::parse(search, &indexes);
    let judge = Judge {
        bm25: Bm25 {
            index,
            query: &query,
            average_length: (index.total_length as f32 / index.live_rows as f32).max(1.0),
        },
        vectors,
        situation,
    };
    let mut judged: Vec<_> = shortlist(index, &signals, situation)
        .into_iter()
        .map(|position| {
            let session = &index.sessions()[position];
            (session, judge.judge(session, signals[&position]))
        })
        .collect();
    judged.sort_by(|(_, a), (_, b)| b.probability.total_cmp(&a.probability));
    let mut room = MAX_PASSING;
    for (session, matched) in &mut judged {
        let is_new = !situation.brought_up.contains(&session.name);
        if search.explain || (room > 0 && is_new && matched.probability >= situation.threshold) {
            matched.rows = judge.best_rows(session);
            room = room.saturating_sub(1);
        }
    }
    judged.into_iter().map(|(_, matched)| matched).collect()
}

/// The signals that need no vector, for each other session by its position in the index.
fn signals_by_words(
    index: &Index,
    search: &Search,
    situation: &Situation,
) -> FxHashMap<usize, GateSignals> {
    let sessions = index.sessions();
    let is_other: Vec<bool> = sessions
        .iter()
        .map(|session| {
            session.ended_at().is_some() && Some(&session.name) != search.except_session.as_ref()
        })
        .collect();
    let latest_first: Vec<usize> = is_other
        .iter()
        .positions(|&is_other| is_other)
        .sorted_by_cached_key(|&position| Reverse((sessions[position].ended_at(), position)))
        .collect();
    if latest_first.is_empty() {
        return FxHashMap::default();
    }

    let prompt = if situation.is_generic {
        ""
    } else {
        &search.text
    };
    let mut likeness = Likeness::new(index, &is_other);
    let [alone, in_conversation] =
        Bag::of_prompt_and_conversation(prompt, &situation.turns).map(|bag| likeness.of(&bag));
    let usual = lower_median(
        latest_first
            .iter()
            .map(|&position| in_conversation[position]),
    );

    let branch = situation.branch.as_deref().map(text::term);
    let was_on_branch =
        |session: &Session| branch.is_some_and(|branch| session.branches.contains(&branch));
    let on_branch = latest_first
        .iter()
        .filter(|&&position| was_on_branch(&sessions[position]));
    let branch_rarity = 1.0 / (on_branch.count().max(1) as f32).sqrt();

    let mut signals = FxHashMap::default();
    for (&position, ago) in latest_first.iter().zip(1_u32..) {
        let session = &sessions[position];
        let ago = ago as f32;
        let session_signals = GateSignals {
            words_of_prompt: alone[position],
            lead_in_conversation: in_conversation[position] - usual,
            sessions_ago: ago.ln(),
            just_before: f32::from(situation.turns.is_empty()) / ago,
            same_branch: f32::from(was_on_branch(session)) * branch_rarity,
            follow_up: f32::from(situation.is_follow_up),
            length: session.terms.ln_1p(),
            base: 1.0,
            ..GateSignals::default()
        };
        signals.insert(position, session_signals);
    }
    signals
}

/// `values` must not be empty.
fn lower_median(values: impl Iterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.collect();
    let middle = (values.len() - 1) / 2;
    *values.select_nth_unstable_by(middle, f32::total_cmp).1
}

/// The positions of the best sessions by their words, and of those that the search found rows in.
fn shortlist(
    index: &Index,
    signals: &FxHashMap<usize, GateSignals>,
    situation: &Situation,
) -> Vec<usize> {
    let by_words = signals
        .iter()
        .map(|(&position, signals)| (position, signals.weighted_sum(&WEIGHTS.gate_by_words)))
        .k_largest_by(MAX_SHORTLISTED, |a, b| a.1.total_cmp(&b.1))
        .map(|(position, _)| position);
    let with_hits = situation
        .hits
        .iter()
        .filter_map(|hit| index.session_number(hit.row.record.session.as_ref()?))
        .map(|number| number.position())
        .filter(|position| signals.contains_key(position));
    by_words.chain(with_hits).unique().collect()
}

/// Completes the signals of a shortlisted session.
struct Judge<'a> {
    bm25: Bm25<'a>,
    vectors: Option<VectorScorer<'a>>,
    situation: &'a Situation,
}

impl Judge<'_> {
    fn judge(&self, session: &Session, mut signals: GateSignals) -> SessionMatch {
        let meaning = self.mean_meaning(session);
        let (weights, short_terms) = match meaning {
            Some(_) => (&WEIGHTS.gate, SHORT_SESSION_TERMS),
            None => (&WEIGHTS.gate_by_words, SHORT_SESSION_TERMS_BY_WORDS),
        };
        if !self.situation.is_generic {
            signals.meaning = meaning.unwrap_or(0.0);
        }
        let shortness = 1.0 / (1.0 + (session.terms / short_terms).powi(4));
        signals = signals.scaled(1.0 - shortness);
        signals.best_row = shortness * (self.log_odds_of_best_row(session) - HISTORY_MARGIN);

        SessionMatch {
            session: session.name.clone(),
            probability: probability(signals.weighted_sum(weights)),
            rows: Vec::new(),
            signals: signals.contributions(weights, ""),
        }
    }

    fn meaning(&self, slot: Slot) -> Option<f32> {
        let vectors = self.vectors?;
        Some(vectors.standardise(vectors.similarity(slot)?))
    }

    /// `None` if the prompt or the session has no vectors.
    fn mean_meaning(&self, session: &Session) -> Option<f32> {
        // An odd step samples both sides of a conversation whose turns alternate.
        let step = (session.slots().len() / MAX_SAMPLED_ROWS) | 1;
        let sample = session.slots().step_by(step);
        let meanings: Vec<f32> = sample.filter_map(|slot| self.meaning(slot)).collect();
        if meanings.is_empty() {
            return None;
        }
        Some(meanings.iter().sum::<f32>() / (meanings.len() as f32 + MEANING_SMOOTHING))
    }

    fn log_odds_of_best_row(&self, session: &Session) -> f32 {
        let hits = self.situation.hits.iter();
        let relevance = hits
            .filter(|hit| hit.row.record.session.as_ref() == Some(&session.name))
            .map(|hit| hit.relevance)
            .fold(MIN_RELEVANCE, f32::max)
            .min(1.0 - MIN_RELEVANCE);
        (relevance / (1.0 - relevance)).ln()
    }

    /// The rows of the session that match the prompt best. Among equals, the latest is first.
    fn best_rows(&self, session: &Session) -> Vec<Arc<Row>> {
        let index = self.bm25.index;
        let slots: Vec<Slot> = session.slots().rev().take(MAX_RANKED_ROWS).collect();
        let matches = self.bm25.look_up(slots.clone());
        let best_bm25 = slots
            .iter()
            .map(|&slot| matches.score(slot))
            .fold(1.0, f32::max);
        let score = |slot: Slot| {
            let document = index.document(slot);
            let weights = &WEIGHTS.turn;
            let mut score = weights.changed_files * f32::from(document.changed_files);
            if !self.situation.is_generic && document.row.role() != Some(Role::Report) {
                score += weights.words_of_turn * matches.score(slot) / best_bm25;
                score += weights.meaning_of_turn * self.meaning(slot).unwrap_or(0.0);
            }
            score
        };
        slots
            .iter()
            .map(|&slot| (slot, score(slot)))
            .sorted_by(|a, b| b.1.total_cmp(&a.1))
            .take(MAX_RETURNED_ROWS)
            .map(|(slot, _)| index.document(slot).row.clone())
            .collect()
    }
}
