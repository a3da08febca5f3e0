//! Moving a hit ahead of an older one on the same subject that answers the query no better.

use std::sync::LazyLock;

use regex::Regex;

use super::Search;
use super::query::ParsedQuery;
use super::signals::{Candidate, Context};
use super::vector::UnitVector;
use crate::base::text::{self, Term};

/// Only this many of the top hits are reordered.
const MAX_REORDERED: usize = 20;
/// How much less close to the query the newer hit may be, when the older one has a subject keyword
/// and when it has none.
const CLOSENESS_SLACK_WITH_KEYWORDS: f32 = 0.35;
const CLOSENESS_SLACK_WITHOUT_KEYWORDS: f32 = 0.08;
/// Two hits are on the same subject if they have this share of their terms in common.
const SAME_SUBJECT_SIMILARITY: f32 = 0.3;
/// Two saved hits are also on the same subject if they share this many subject keywords, or if
/// their vectors are this close.
const SAME_SUBJECT_KEYWORDS: u32 = 2;
const SAME_SUBJECT_CLOSENESS: f32 = 1.05;

/// They need only be this close if the newer announces a change, in this much of its start.
const CHANGE_CLOSENESS: f32 = 0.87;
const OPENING_BYTES: usize = 300;

/// Words that announce a change of what stands before them.
static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"(?i-u:\b(?:(?:has |have |just |recently )*(?:moved|relocated|switched|changed|migrated)",
        r" (?:to|from|into)|(?:is |are )?(?:now|no longer))\b)",
        r"|(?:已经|已經)?(?:搬到|搬去|改成|改为|改為|改用|换成|換成|现在|現在)",
    );
    Regex::new(pattern).expect("it is a constant")
});

/// Words that a question and its answer may or may not share.
static GENERIC_TERMS: LazyLock<Vec<Term>> = LazyLock::new(|| {
    text::terms("run use go get set keep live store call current now latest need")
});

/// Moves each hit ahead of the first older hit that it updates.
pub fn promote_updates(hits: &mut [&Candidate], context: &Context) {
    let subject_mask = subject_mask(context.query);
    for position in 1..hits.len().min(MAX_REORDERED) {
        let outdated = hits[..position]
            .iter()
            .position(|old| is_update(hits[position], old, subject_mask, context.search));
        if let Some(outdated) = outdated {
            hits[outdated..=position].rotate_right(1);
        }
    }
}

/// A bit for each keyword that says what the query is about: one that is strong and not generic.
fn subject_mask(query: &ParsedQuery) -> u64 {
    let mut mask = 0;
    for (position, keyword) in query.keywords.iter().enumerate() {
        if keyword.is_strong && !GENERIC_TERMS.contains(&keyword.term) {
            mask |= 1 << position;
        }
    }
    mask
}

fn is_update(new: &Candidate, old: &Candidate, subject_mask: u64, search: &Search) -> bool {
    let is_newer = new.document.time_key() > old.document.time_key();
    let is_same_session = new.session.is_some() && new.session == old.session;
    let old_subject = old.keyword_mask & subject_mask;
    // A later turn corrects an earlier one only by saying so, which its exchange then shows.
    let are_turns = new.turn.is_some() && old.turn.is_some();
    is_newer
        && !are_turns
        && !is_same_session
        && has_equal_standing(new, old)
        && matches_as_well(new, old, old_subject)
        && is_same_subject(new, old, old_subject, search)
}

/// Whether `new` is no worse than `old` in its kind, its date and its speaker.
fn has_equal_standing(new: &Candidate, old: &Candidate) -> bool {
    new.rank.saved >= old.rank.saved
        && new.rank.in_period >= old.rank.in_period
        && new.rank.speaker >= old.rank.speaker
        && new.rank.answer <= old.rank.answer
}

/// Whether `new` has every subject keyword that `old` has, and is nearly as close to the query.
fn matches_as_well(new: &Candidate, old: &Candidate, old_subject: u64) -> bool {
    let missing_keywords = old_subject & !new.keyword_mask;
    if missing_keywords != 0 {
        return false;
    }
    if new.similarity.is_none() {
        return true;
    }
    let slack = if old_subject == 0 {
        CLOSENESS_SLACK_WITHOUT_KEYWORDS
    } else {
        CLOSENESS_SLACK_WITH_KEYWORDS
    };
    new.relevance.closeness >= old.relevance.closeness - slack
}

fn is_same_subject(new: &Candidate, old: &Candidate, old_subject: u64, search: &Search) -> bool {
    if new.document.minhash.similarity(&old.document.minhash) >= SAME_SUBJECT_SIMILARITY {
        return true;
    }
    // Two turns that are merely about one thing are not a fact and its update.
    let is_saved = old.rank.saved > 0.0;
    if !is_saved {
        return false;
    }
    if old_subject.count_ones() >= SAME_SUBJECT_KEYWORDS {
        return true;
    }
    closeness(new, old, search).is_some_and(|closeness| {
        closeness >= SAME_SUBJECT_CLOSENESS
            || (closeness >= CHANGE_CLOSENESS && announces_change_of(new, old))
    })
}

/// Whether `new` says that something has changed which `old` names: "The user moved to Oslo" after
/// "The user lives in Lisbon".
fn announces_change_of(new: &Candidate, old: &Candidate) -> bool {
    let opening = text::head(&new.document.row.record.text, OPENING_BYTES);
    let Some(verb) = CHANGE.find(opening) else {
        return false;
    };
    let subject = text::terms(&opening[..verb.start()]);
    let old_terms = text::terms(text::head(&old.document.row.record.text, OPENING_BYTES));
    subject.iter().all(|term| old_terms.contains(term))
}

/// The closeness of two hits' first pieces, if both hits and the query have vectors.
fn closeness(a: &Candidate, b: &Candidate, search: &Search) -> Option<f32> {
    let dimensions = search.vector.values().len();
    if dimensions == 0 {
        return None;
    }
    let first_piece = |candidate: &Candidate| {
        let values = candidate.document.row.vectors.values();
        values.get(..dimensions).map(UnitVector::new)
    };
    let cosine = first_piece(a)?.cosine_with(&first_piece(b)?);
    Some(search.scale.closeness(cosine))
}
