//! Completing the signals that depend on the other candidates.

use rustc_hash::FxHashMap;

use super::signals::{Candidate, Context, SessionKey};
use super::similarity::CentredQuery;

/// BM25 scores count in full once the best one reaches this share of the query's weight. That
/// weight is capped at the weight of a few of the rarest words.
const CONFIDENT_WEIGHT_SHARE: f32 = 0.5;
const CONFIDENT_RARE_WORDS: f32 = 5.0;
/// The range of the similarity that is assumed for the best BM25 match if it has no vector yet.
const MIN_ASSUMED_SIMILARITY: f32 = 0.5;
const MAX_ASSUMED_SIMILARITY: f32 = 1.0;

/// Turns BM25 scores into fractions of the best one, and fills in `meaning` and the best scores of
/// each session. `vector` is the query's, if it has one and so does some row.
pub fn normalise(candidates: &mut [Candidate], context: &Context, vector: Option<&CentredQuery>) {
    let best_bm25 = highest(candidates, |candidate| candidate.rank.words);
    let best_window = highest(candidates, |candidate| candidate.rank.words_around);
    let best_similarity = highest(candidates, |candidate| candidate.similarity.unwrap_or(0.0));
    let damping = match vector {
        Some(_) => bm25_damping(best_bm25, context),
        None => 1.0,
    };
    let bm25_divisor = best_bm25 * damping;
    let window_divisor = best_window * damping;
    let best_turn = highest(candidates, |candidate| {
        candidate
            .turn
            .as_ref()
            .map_or(0.0, |turn| turn.signals.words_of_turn)
    });
    let turn_divisor = best_turn.max(bm25_divisor);
    let assumed_similarity = best_similarity.clamp(MIN_ASSUMED_SIMILARITY, MAX_ASSUMED_SIMILARITY);
    for candidate in &mut *candidates {
        let rank = &mut candidate.rank;
        rank.words /= bm25_divisor;
        rank.words_around /= window_divisor;
        rank.words_of_session /= damping;
        rank.words_of_question = (rank.words_of_question / bm25_divisor).min(1.0);
        rank.words_of_reply = (rank.words_of_reply / bm25_divisor).min(1.0);
        // Until a row has its vector, it is taken to be as close in meaning as in words.
        rank.meaning = candidate
            .similarity
            .unwrap_or(rank.words * assumed_similarity);
        if let Some(turn) = &mut candidate.turn {
            turn.signals.words_of_turn /= turn_divisor;
            if !turn.has_meaning {
                turn.signals.meaning_of_turn = turn.signals.words_of_turn * assumed_similarity;
            }
        }
    }
    fill_session_signals(candidates);
}

/// The highest value among the candidates. It is always positive, so it is safe to divide by.
fn highest(candidates: &[Candidate], value: impl Fn(&Candidate) -> f32) -> f32 {
    candidates
        .iter()
        .map(value)
        .fold(f32::MIN_POSITIVE, f32::max)
}

/// A divisor of at least 1 for all BM25 signals. When even the best row has few of the query's
/// words, words say little: the answer may be in another language.
fn bm25_damping(best_bm25: f32, context: &Context) -> f32 {
    let max_weight = CONFIDENT_RARE_WORDS * context.max_idf();
    let confident_bm25 = CONFIDENT_WEIGHT_SHARE * context.query.total_weight.min(max_weight);
    (confident_bm25 / best_bm25).max(1.0)
}

#[derive(Default)]
struct SessionBest {
    words: f32,
    meaning: f32,
    turn: f32,
}

fn fill_session_signals(candidates: &mut [Candidate]) {
    let mut sessions = FxHashMap::<SessionKey, SessionBest>::default();
    for candidate in &*candidates {
        if let Some(session) = candidate.session {
            let weight = f32::midpoint(candidate.context_weight, 1.0);
            let best = sessions.entry(session).or_default();
            best.words = best.words.max(candidate.rank.words * weight);
            best.meaning = best.meaning.max(candidate.rank.meaning * weight);
            if let Some(turn) = &candidate.turn {
                best.turn = best.turn.max(turn.signals.words_of_turn);
            }
        }
    }
    for candidate in candidates {
        if let Some(turn) = &mut candidate.turn {
            let best = candidate.session.map(|session| sessions[&session].turn);
            turn.signals.best_turn_in_session = best.unwrap_or(turn.signals.words_of_turn);
        }
        let rank = &mut candidate.rank;
        if let Some(session) = &candidate.session {
            let best = &sessions[session];
            rank.best_words_in_session = best.words;
            rank.best_meaning_in_session = best.meaning;
        } else {
            // A row without a session counts as a session of its own.
            rank.words_of_session = rank.words;
            rank.best_words_in_session = rank.words;
            rank.best_meaning_in_session = rank.meaning.max(0.0);
        }
    }
}
