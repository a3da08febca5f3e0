//! Which records need a person's eye.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::capture::replacement::negates;
use crate::base::text::Term;
use crate::base::{text, time};
use crate::model::{GLOBAL, Reason, Record, Row, Source};

/// The records that are looked over, and what is known of them beyond their fields.
pub struct Review<'a> {
    /// The newest first.
    pub rows: &'a [Arc<Row>],
    /// How close in meaning the rows at two positions are: 0 if unrelated, and 1 if related.
    pub closeness: &'a dyn Fn(usize, usize) -> f32,
    /// Whether a row names a file that is no longer there.
    pub names_missing_file: &'a dyn Fn(&Row) -> bool,
    pub now: Timestamp,
}

/// A record with its distinct terms, sorted.
struct Item<'a> {
    record: &'a Record,
    terms: Vec<Term>,
}

/// Why two records are to be looked at together, if they are.
fn as_a_pair(newer: &Item, older: &Item, closeness: impl FnOnce() -> f32) -> Option<Reason> {
    let new = newer.record;
    let old = older.record;
    if new.confirmed_at.is_some() && old.confirmed_at >= Some(new.created_at) {
        return None;
    }
    let shared = newer
        .terms
        .iter()
        .filter(|term| older.terms.binary_search(term).is_ok())
        .count();
    let overlap = shared as f32 / (newer.terms.len() + older.terms.len() - shared).max(1) as f32;
    // A copy adds words to the other at most. Where each has words of its own, they may disagree.
    let one_has_all = shared == newer.terms.len().min(older.terms.len());
    if overlap >= 0.6 && one_has_all && negates(&new.text) == negates(&old.text) {
        return Some(Reason::Copy);
    }
    let in_two_languages = new.text.is_ascii() != old.text.is_ascii();
    let is_on_one_subject =
        overlap >= 0.5 || (overlap >= 0.2 || in_two_languages) && closeness() >= 1.2;
    is_on_one_subject.then_some(Reason::Conflict)
}

impl Review<'_> {
    /// Why a record is to be looked at by itself, if it is.
    fn by_itself(&self, row: &Row) -> Option<Reason> {
        let record = &row.record;
        if record.confirmed_at < Some(self.now - time::days(30)) && (self.names_missing_file)(row) {
            Some(Reason::FileGone)
        } else if record.confirmed_at.is_some() {
            None
        } else if record.candidate || record.source != Source::User {
            Some(Reason::Unconfirmed)
        } else {
            (record.created_at > self.now - time::days(7)).then_some(Reason::New)
        }
    }

    /// Each concern with its one or two rows, the most pressing first.
    pub fn concerns(&self) -> Vec<(Reason, Vec<Arc<Row>>)> {
        let rows = self.rows;
        let terms = |record: &Record| text::terms(text::head(&record.content(), 1000));
        let items: Vec<_> = rows
            .iter()
            .map(|row| Item {
                record: &row.record,
                terms: terms(&row.record),
            })
            .collect();
        let hold_together =
            |a: &Row, b: &Row| a.project == b.project || a.project == GLOBAL || b.project == GLOBAL;
        let mut concerns = Vec::new();
        let mut paired = HashSet::new();
        for newer in 0..rows.len() {
            for older in
                (newer + 1..rows.len()).filter(|&older| hold_together(&rows[newer], &rows[older]))
            {
                if let Some(reason) = as_a_pair(&items[newer], &items[older], || {
                    (self.closeness)(newer, older)
                }) {
                    paired.extend([newer, older]);
                    concerns.push((reason, vec![rows[newer].clone(), rows[older].clone()]));
                    break;
                }
            }
        }
        for (_, row) in rows
            .iter()
            .enumerate()
            .filter(|(at, _)| !paired.contains(at))
        {
            concerns.extend(
                self.by_itself(row)
                    .map(|reason| (reason, vec![row.clone()])),
            );
        }
        concerns.sort_by_key(|(reason, _)| *reason);
        concerns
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
