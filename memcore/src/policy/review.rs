//! Which records a person should review, and why.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::capture::replacement::negates;
use super::overlap::{overlap, shared_terms};
use crate::base::text::Term;
use crate::base::{text, time};
use crate::model::{GLOBAL, Reason, Record, Row, Source};

/// How much of a record is compared with others.
const COMPARED_BYTES: usize = 1000;

// The overlap of two records is the share of all their terms that both have.
/// The least overlap of a record and its copy.
const COPY_OVERLAP: f32 = 0.6;
/// Records with this overlap are on one subject.
const SAME_SUBJECT_OVERLAP: f32 = 0.5;
/// Two of the user's records, or two rules, are on one subject if they are this close in meaning,
/// or share a term and are this close.
const STATEMENTS_CLOSENESS: f32 = 1.03;
const STATEMENTS_CLOSENESS_WITH_A_TERM: f32 = 0.77;
/// An agent writes many notes on each subject, so those need this overlap and this closeness.
const NOTES_OVERLAP: f32 = 0.2;
const NOTES_CLOSENESS: f32 = 1.2;

/// For this long after a record is confirmed, a missing file is not held against it.
const CONFIRMATION_LASTS: SignedDuration = time::days(30);
/// For this long, a record of the user's is shown as new.
const NEW_FOR: SignedDuration = time::days(7);

/// The records that are reviewed, and what is known of them beyond their fields.
pub struct Review<'a> {
    /// The newest first.
    pub rows: &'a [Arc<Row>],
    /// How close in meaning the rows at two positions are: 0 if unrelated, and 1 if related.
    pub closeness: &'a dyn Fn(usize, usize) -> f32,
    /// Whether a row names a file that is no longer there.
    pub names_missing_file: &'a dyn Fn(&Row) -> bool,
    /// Whether another project has a row's rule or habit too, and no global rule says it.
    pub recurs: &'a dyn Fn(&Row) -> bool,
    pub now: Timestamp,
}

/// A record with its distinct terms, sorted.
struct Item<'a> {
    record: &'a Record,
    terms: Vec<Term>,
}

impl<'a> Item<'a> {
    fn new(record: &'a Record) -> Self {
        let terms = text::terms(text::head(&record.content(), COMPARED_BYTES));
        Self { record, terms }
    }
}

/// Why two records are to be reviewed together, if they are.
fn reason_for_pair(newer: &Item, older: &Item, closeness: impl FnOnce() -> f32) -> Option<Reason> {
    let new = newer.record;
    let old = older.record;
    // What memcore only inferred is not set against anything.
    if new.is_inferred() || old.is_inferred() {
        return None;
    }
    let both_were_confirmed =
        new.confirmed_at.is_some() && old.confirmed_at.is_some_and(|time| time >= new.created_at);
    if both_were_confirmed {
        return None;
    }
    let shared = shared_terms(&newer.terms, &older.terms);
    let overlap = overlap(&newer.terms, &older.terms);
    // A copy adds words to the other at most. Where each has words of its own, they may disagree.
    let one_has_all = shared == newer.terms.len().min(older.terms.len());
    if overlap >= COPY_OVERLAP && one_has_all && negates(&new.text) == negates(&old.text) {
        return Some(Reason::Copy);
    }
    let is_statement = |record: &Record| record.is_users() || record.kind.is_standing();
    let in_two_languages = new.text.is_ascii() != old.text.is_ascii();
    let needed = match (is_statement(new) && is_statement(old), shared) {
        (true, 0) => Some(STATEMENTS_CLOSENESS),
        (true, _) => Some(STATEMENTS_CLOSENESS_WITH_A_TERM),
        (false, _) => (overlap >= NOTES_OVERLAP || in_two_languages).then_some(NOTES_CLOSENESS),
    };
    if overlap >= SAME_SUBJECT_OVERLAP || needed.is_some_and(|needed| closeness() >= needed) {
        return Some(Reason::Conflict);
    }
    None
}

/// Whether there is a project in which both rows apply.
fn apply_together(a: &Row, b: &Row) -> bool {
    a.project == b.project || a.project == GLOBAL || b.project == GLOBAL
}

impl Review<'_> {
    /// Each concern with its one or two rows, the most pressing first.
    pub fn concerns(&self) -> Vec<(Reason, Vec<Arc<Row>>)> {
        let rows = self.rows;
        let items: Vec<_> = rows.iter().map(|row| Item::new(&row.record)).collect();
        let mut concerns = Vec::new();
        let mut paired = HashSet::new();
        for newer in 0..rows.len() {
            if let Some((older, reason)) = self.find_pair(&items, newer) {
                paired.extend([newer, older]);
                concerns.push((reason, vec![rows[newer].clone(), rows[older].clone()]));
            }
        }
        for (index, row) in rows.iter().enumerate() {
            if !paired.contains(&index)
                && let Some(reason) = self.reason_for_single(row)
            {
                concerns.push((reason, vec![row.clone()]));
            }
        }
        concerns.sort_by_key(|(reason, _)| *reason);
        concerns
    }

    /// The position of the closest older row that is to be reviewed with the one at `newer`, and
    /// why. Among equals, it is the latest.
    fn find_pair(&self, items: &[Item], newer: usize) -> Option<(usize, Reason)> {
        let closeness = |older| (self.closeness)(newer, older);
        (newer + 1..items.len())
            .rev()
            .filter(|&older| apply_together(&self.rows[newer], &self.rows[older]))
            .filter_map(|older| {
                let reason = reason_for_pair(&items[newer], &items[older], || closeness(older))?;
                Some((older, reason))
            })
            .max_by(|(a, _), (b, _)| closeness(*a).total_cmp(&closeness(*b)))
    }

    /// Why a record is to be reviewed by itself, if it is.
    fn reason_for_single(&self, row: &Row) -> Option<Reason> {
        let record = &row.record;
        let is_recently_confirmed = record
            .confirmed_at
            .is_some_and(|time| time >= self.now - CONFIRMATION_LASTS);
        if !is_recently_confirmed && (self.names_missing_file)(row) {
            Some(Reason::FileGone)
        } else if record.confirmed_at.is_some() || (record.is_habit() && record.candidate) {
            None
        } else if record.is_candidate_note() {
            Some(Reason::Candidate)
        } else if (self.recurs)(row) {
            Some(Reason::Recurring)
        } else if record.candidate || record.source != Source::User {
            Some(Reason::Unconfirmed)
        } else if record.created_at > self.now - NEW_FOR {
            Some(Reason::New)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reasons(texts: &[&str]) -> Vec<Reason> {
        let row = |text: &&str| {
            Arc::new(Row {
                record: Record {
                    text: (*text).into(),
                    ..Record::default()
                },
                ..Row::default()
            })
        };
        let rows: Vec<_> = texts.iter().map(row).collect();
        let now = Timestamp::UNIX_EPOCH + time::days(100);
        let review = Review {
            rows: &rows,
            closeness: &|_, _| 0.0,
            names_missing_file: &|_| false,
            recurs: &|_| false,
            now,
        };
        review
            .concerns()
            .into_iter()
            .map(|(reason, _)| reason)
            .collect()
    }

    #[test]
    fn more_words_make_a_copy_and_other_words_or_a_negation_a_conflict() {
        assert_eq!(
            reasons(&["Squash every single merge", "Squash every merge"]),
            [Reason::Copy]
        );
        assert_eq!(
            reasons(&["Never squash every merge", "Squash every merge"]),
            [Reason::Conflict]
        );
        assert_eq!(
            reasons(&["The API port is 8080", "The API port is 8000"]),
            [Reason::Conflict]
        );
        assert_eq!(reasons(&["Use tabs", "Prices are in cents"]), []);
    }
}
