//! Ranking what was captured by whole turns, since a prompt and its answer complete each other.

use rustc_hash::FxHashMap;

use super::bm25::Bm25;
use super::index::{Index, Slot};
use super::signals::Candidate;
use super::similarity::VectorScorer;
use super::weights::TurnSignals;
use crate::base::text;
use crate::model::{Kind, OPENED, Role};

/// How many rows on each side of a candidate are looked at for its turn.
const MAX_TURN_ROWS: usize = 24;

/// What is known of a candidate's turn, before the signals are normalised.
pub struct TurnMatch {
    pub signals: TurnSignals,
    /// Whether any of its rows has a vector.
    pub has_meaning: bool,
}

/// Leaves one candidate for each captured turn, which has the signals of the whole turn.
pub fn merge<'a>(
    candidates: Vec<Candidate<'a>>,
    bm25: Bm25,
    vectors: Option<VectorScorer>,
) -> Vec<Candidate<'a>> {
    let index = bm25.index;
    let mut merged = Vec::with_capacity(candidates.len());
    let mut by_turn = FxHashMap::<Vec<Slot>, Candidate>::default();
    for candidate in candidates {
        let row = &candidate.document.row;
        if !row.record.kind.is_history() || !row.is_captured() {
            merged.push(candidate);
            continue;
        }
        let slots = turn_of(index, candidate.slot);
        let best = match by_turn.remove(&slots) {
            Some(other) => better_of(other, candidate),
            None => candidate,
        };
        by_turn.insert(slots, best);
    }
    if by_turn.is_empty() {
        return merged;
    }

    let matches = bm25.look_up(by_turn.keys().flatten().copied().collect());
    let meaning = |slots: &[Slot]| {
        let vectors = vectors?;
        let similarities = slots.iter().filter_map(|&slot| vectors.similarity(slot));
        similarities
            .map(|similarity| vectors.standardise(similarity))
            .reduce(f32::max)
    };
    for (slots, mut candidate) in by_turn {
        let own_meaning = meaning(&slots);
        let is_summary = candidate.document.row.record.kind == Kind::Summary;
        let before = if is_summary {
            Vec::new()
        } else {
            turn_before(index, slots[0])
        };
        let changed_files = slots.iter().any(|&slot| index.document(slot).changed_files);
        let signals = TurnSignals {
            words_of_turn: bm25.turn_score(&matches, &slots),
            meaning_of_turn: own_meaning.unwrap_or(0.0).max(0.0),
            meaning_of_turn_before: meaning(&before).unwrap_or(0.0).max(0.0),
            changed_files: f32::from(changed_files),
            reference: reference_signal(index, &slots, &bm25.query.references),
            summary: f32::from(is_summary),
            in_period: candidate.rank.in_period,
            near_period: candidate.rank.near_period,
            fresh: candidate.rank.fresh,
            captured: 1.0,
            ..TurnSignals::default()
        };
        candidate.turn = Some(TurnMatch {
            signals,
            has_meaning: own_meaning.is_some(),
        });
        merged.push(candidate);
    }
    merged
}

/// How much a turn is about one of the `wanted` pull requests and issues. An answer that only
/// mentions one, as a changelog's does, does not count.
fn reference_signal(index: &Index, slots: &[Slot], wanted: &[u32]) -> f32 {
    const ASKED_ABOUT: f32 = 0.7;
    const PROMPT_BYTES: usize = 300;
    if wanted.is_empty() {
        return 0.0;
    }
    let names_one = |text: &str| {
        text::references(text)
            .iter()
            .any(|number| wanted.contains(number))
    };
    let signal = |&slot: &Slot| {
        let row = &index.document(slot).row;
        let text = &row.record.text;
        let mut opened = text.lines().filter(|line| line.starts_with(OPENED));
        match row.role() {
            Some(Role::Work) if opened.any(names_one) => 1.0,
            Some(Role::Prompt) if names_one(text::head(text, PROMPT_BYTES)) => ASKED_ABOUT,
            _ => 0.0,
        }
    };
    slots.iter().map(signal).fold(0.0, f32::max)
}

/// The row that matches best by itself, with the best evidence of both that the turn is relevant.
fn better_of<'a>(a: Candidate<'a>, b: Candidate<'a>) -> Candidate<'a> {
    let key = |candidate: &Candidate| (candidate.rank.words, candidate.similarity);
    let (mut better, other) = if key(&b) > key(&a) { (b, a) } else { (a, b) };
    better.keyword_mask |= other.keyword_mask;
    better.has_strong_keyword |= other.has_strong_keyword;
    if other.evidence() > better.evidence() {
        better.relevance = other.relevance;
    }
    better
}

/// The rows of the turn that `slot` is in, oldest first. A summary is a turn by itself.
fn turn_of(index: &Index, slot: Slot) -> Vec<Slot> {
    let row_at = |slot: Slot| &*index.document(slot).row;
    let mut slots = vec![slot];
    if row_at(slot).role().is_none() {
        return slots;
    }
    let has_role = |other: &Slot| row_at(*other).role().is_some();
    let (before, after) = index.around(slot);
    for earlier in before.take(MAX_TURN_ROWS).filter(has_role) {
        if !row_at(slots[0]).continues_turn_of(row_at(earlier)) {
            break;
        }
        slots.insert(0, earlier);
    }
    let mut last = slot;
    for later in after.take(MAX_TURN_ROWS).filter(has_role) {
        if !row_at(later).continues_turn_of(row_at(last)) {
            break;
        }
        slots.push(later);
        last = later;
    }
    slots
}

/// The rows of the turn before the one that starts at `first`, without subagents' reports.
fn turn_before(index: &Index, first: Slot) -> Vec<Slot> {
    let role_at = |slot: Slot| index.document(slot).row.role();
    let (before, _) = index.around(first);
    let Some(last) = before
        .take(MAX_TURN_ROWS)
        .find(|&slot| role_at(slot).is_some())
    else {
        return Vec::new();
    };
    let mut slots = turn_of(index, last);
    slots.retain(|&slot| role_at(slot) != Some(Role::Report));
    slots
}
