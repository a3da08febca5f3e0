//! From scored candidates to hits: what is chance, what is a copy, what is newer, and which part
//! matched.

use std::num::NonZeroU32;
use std::sync::LazyLock;

use super::dense::Unit;
use super::index::Doc;
use super::question::Question;
use super::weights::{Bearing, Rank, WEIGHTS};
use super::{Match, Search};
use crate::base::text;
use crate::base::text::{Term, Tokenizer};

/// The share of terms that two near copies have in common, and how many copies may be hits.
const COPY: f32 = 0.7;
const MOST_COPIES: usize = 2;
const NEAR_MISSES: usize = 5;
/// A longer record is shown by its best passage, of about this many bytes.
const PASSAGE: usize = 320;

/// Verbs that a question and its answer may or may not share.
static LIGHT_VERBS: LazyLock<Vec<Term>> = LazyLock::new(|| {
    text::terms("run use go get set keep live store call current now latest need")
});

/// A row with its signals.
pub struct Candidate<'a> {
    pub doc: &'a Doc,
    /// Its index, and its session there.
    pub session: Option<(usize, NonZeroU32)>,
    pub share: f32,
    pub rank: Rank,
    pub meaning: Option<f32>,
    pub bearing: Bearing,
    /// Which of its embedded pieces is closest.
    pub piece: Option<usize>,
    /// A bit for each of the query's keywords that it has.
    pub keywords: u64,
    /// It has a keyword that is a match by itself, or answers a question that does.
    pub has_words: bool,
    pub score: f32,
}

/// `floor` is the closeness below which a row that shares no word with the query is chance.
pub fn arrange(
    mut found: Vec<Candidate>,
    search: &Search,
    question: &Question,
    floor: f32,
) -> Vec<Match> {
    found
        .iter_mut()
        .for_each(|one| one.score = one.rank.weighed(&WEIGHTS.rank));
    found.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(age(b).cmp(&age(a))));
    // When the query is known to make sense, the bar for each row is lower.
    let sensible = search.familiar
        && found
            .iter()
            .any(|one| one.has_words || one.meaning.is_some() && one.bearing.closeness >= floor);
    let floor = if sensible {
        (floor - 0.1).min(0.5)
    } else {
        floor
    };
    let related = |one: &Candidate| {
        let in_context = one.session.is_some() && one.rank.words_around >= 0.5 && sensible;
        one.has_words
            || in_context
            || one.rank.in_period > 0.0
            || one.meaning.is_some() && one.bearing.closeness >= floor
    };
    let (mut hits, mut copies, mut misses) = (Vec::<&Candidate>::new(), Vec::new(), Vec::new());
    for one in &found {
        let mut originals = hits
            .iter()
            .filter(|hit| hit.doc.sketch.overlap(&one.doc.sketch) >= COPY);
        if !related(one) {
            misses.push((
                one,
                "it shares no word with the query, and is no closer in meaning than chance"
                    .to_owned(),
            ));
        } else if hits.len() == search.limit {
            misses.push((one, format!("it ranks below the limit of {}", search.limit)));
        } else if let Some(original) = originals.nth(MOST_COPIES - 1) {
            copies.push((
                one,
                format!("it is a near copy of #{}", original.doc.row.record.id),
            ));
        } else {
            hits.push(one);
        }
        if hits.len() == search.limit && (!search.explain || misses.len() >= NEAR_MISSES) {
            break;
        }
    }
    hits.extend(
        copies
            .drain(..copies.len().min(search.limit - hits.len()))
            .map(|(copy, _)| copy),
    );
    // Places keep their scores when rows trade them, so that scores still fall.
    let mut scores: Vec<_> = hits.iter().map(|hit| hit.score).collect();
    (1..scores.len()).for_each(|at| scores[at] = scores[at].min(scores[at - 1]));
    newer_first(&mut hits, search, question);
    let mut tokenizer = Tokenizer::default();
    let misses = copies
        .into_iter()
        .take(2)
        .chain(misses)
        .take(if search.explain { NEAR_MISSES } else { 0 });
    let shown = hits
        .into_iter()
        .zip(scores)
        .map(|(hit, score)| (hit, score, None))
        .chain(misses.map(|(miss, why)| (miss, miss.score, Some(why))));
    let shown = shown.map(|(one, score, left_out)| Match {
        row: one.doc.row.clone(),
        score,
        relevance: 1.0 / (1.0 + (-3.0 * one.bearing.weighed(&WEIGHTS.bearing)).exp()),
        passage: passage(one, question, &mut tokenizer),
        signals: if search.explain {
            explained(one)
        } else {
            Default::default()
        },
        left_out,
    });
    shown.collect()
}

fn explained(one: &Candidate) -> std::collections::BTreeMap<String, f32> {
    let signals = one
        .rank
        .explained(&WEIGHTS.rank, "")
        .into_iter()
        .chain(one.bearing.explained(&WEIGHTS.bearing, "bearing."));
    let named = |name: String| {
        if one.meaning.is_none() && name == "meaning" {
            "meaning_assumed".into()
        } else {
            name
        }
    };
    signals.map(|(name, part)| (named(name), part)).collect()
}

fn age(one: &Candidate) -> (jiff::Timestamp, crate::model::Id) {
    (one.doc.row.record.created_at, one.doc.row.record.id)
}

/// Moves a hit ahead of an older one on the same subject that answers the query no better.
fn newer_first(hits: &mut [&Candidate], search: &Search, question: &Question) {
    let light = question
        .keywords
        .iter()
        .enumerate()
        .filter(|(_, keyword)| LIGHT_VERBS.contains(&keyword.term) || !keyword.strong);
    let light = light.fold(0u64, |bits, (at, _)| bits | 1 << at);
    let dimensions = search.vector.values().len();
    let first_piece = |one: &Candidate| {
        one.doc
            .row
            .vectors
            .values()
            .get(..dimensions)
            .filter(|_| dimensions > 0)
            .map(Unit::new)
    };
    let follows = |new: &Candidate, old: &Candidate| {
        let cosine = || Some(first_piece(new)?.with(&first_piece(old)?));
        age(new) > age(old)
            && (new.session.is_none() || new.session != old.session)
            && new.rank.saved >= old.rank.saved
            && new.rank.in_period >= old.rank.in_period
            && new.rank.speaker >= old.rank.speaker
            && new.rank.answer <= old.rank.answer
            && old.keywords & !light & !new.keywords == 0
            && (new.meaning.is_none()
                || new.bearing.closeness
                    >= old.bearing.closeness
                        - if old.keywords & !light == 0 {
                            0.08
                        } else {
                            0.35
                        })
            && (new.doc.sketch.overlap(&old.doc.sketch) >= 0.3
                // Two turns that are merely about one thing are no fact and its update.
                || old.rank.saved > 0.0
                    && ((old.keywords & !light).count_ones() >= 2
                        || cosine().is_some_and(|cosine| search.scale.closeness(cosine) >= 1.05)))
    };
    for at in 1..hits.len().min(20) {
        if let Some(older) = (0..at).find(|&older| follows(hits[at], hits[older])) {
            hits[older..=at].rotate_right(1);
        }
    }
}

/// The part of a long record with the most of the query's words, or else the closest in meaning.
fn passage(one: &Candidate, question: &Question, tokenizer: &mut Tokenizer) -> Option<String> {
    let record = &one.doc.row.record;
    let content = Some(record.content()).filter(|content| content.len() > PASSAGE)?;
    if one.keywords == 0 {
        return crate::embed::pieces(record).into_iter().nth(one.piece?);
    }
    let mut terms = Vec::new();
    let weighed = text::chunks(&content, PASSAGE).map(|chunk| {
        terms.clear();
        tokenizer.run(chunk, &mut terms);
        (
            question
                .keywords
                .iter()
                .filter(|keyword| terms.contains(&keyword.term))
                .map(|keyword| keyword.weight)
                .sum::<f32>(),
            chunk,
        )
    });
    weighed
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, chunk)| chunk.into())
}
