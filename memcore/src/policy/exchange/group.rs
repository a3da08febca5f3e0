//! Grouping the rows of a session into turns, and the turns into exchanges.

use std::sync::Arc;

use itertools::Itertools;

use super::Exchange;
use super::prompt::{self, Link};
use crate::base::text::{self, Term};
use crate::model::{Role, Row};
use crate::policy::capture::cues::{normalised, sections};
use crate::policy::overlap::terms_in;

sections! {
    RETRACTION = "retraction",
}

/// How many exchanges back a correction can reach.
const CORRECTION_REACH: usize = 3;
/// A correction with no more terms than this is about whatever came last.
const MAX_BARE_CORRECTION_TERMS: usize = 1;
/// A retraction is looked for in this much of an answer's start.
const OPENING_BYTES: usize = 300;
/// How much of each message is compared with other texts.
const COMPARED_BYTES: usize = 2000;

/// A prompt, if it was kept, with what the agent did and said until the next.
#[derive(Clone)]
pub struct Turn {
    /// Never empty, and oldest first.
    pub rows: Vec<Arc<Row>>,
    pub link: Link,
}

impl Turn {
    fn new(rows: Vec<Arc<Row>>) -> Self {
        let mut turn = Self {
            rows,
            link: Link::GoAhead,
        };
        // A mere acknowledgement is not kept, so a turn without a prompt goes ahead.
        if let Some(prompt) = turn.prompt() {
            turn.link = prompt::link(&prompt.record.text);
        }
        if turn.rows[0]
            .trace
            .as_ref()
            .is_some_and(|trace| trace.commanded)
        {
            turn.link = Link::New;
        }
        if turn.retracts() {
            turn.link = Link::Correction;
        }
        turn
    }

    pub fn with_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Arc<Row>> {
        self.rows.iter().filter(move |row| row.role() == Some(role))
    }

    pub fn prompt(&self) -> Option<&Arc<Row>> {
        self.with_role(Role::Prompt).next()
    }

    /// The start of what was asked, done and answered.
    pub fn gist(&self) -> String {
        let rows = self
            .rows
            .iter()
            .filter(|row| row.role() != Some(Role::Report));
        rows.map(|row| text::head(&row.record.text, COMPARED_BYTES))
            .join("\n")
    }

    fn retracts(&self) -> bool {
        self.with_role(Role::Answer).any(|answer| {
            let opening = text::head(&answer.record.text, OPENING_BYTES);
            RETRACTION.is_match(&normalised(opening))
        })
    }

    /// The terms by which its prompt says what it corrects.
    fn corrected_subject(&self) -> Vec<Term> {
        self.prompt()
            .and_then(|prompt| prompt::corrected_subject(&prompt.record.text))
            .unwrap_or_default()
    }
}

/// The exchanges among `rows`, which are of one session and oldest first.
pub fn exchanges<'a>(rows: impl IntoIterator<Item = &'a Arc<Row>>) -> Vec<Exchange> {
    let mut exchanges: Vec<Exchange> = Vec::new();
    // The exchange that the last turn went to.
    let mut current = None;
    for mut turn in turns(rows) {
        let target = match turn.link {
            Link::New => None,
            Link::GoAhead | Link::Chore => current,
            Link::Correction => corrected_exchange(&turn, &exchanges, current),
        };
        match target {
            Some(position) => exchanges[position].turns.push(turn),
            None => {
                if turn.link == Link::Correction {
                    turn.link = Link::New;
                }
                exchanges.push(Exchange { turns: vec![turn] });
            }
        }
        current = target.or(Some(exchanges.len() - 1));
    }
    exchanges
}

/// The turns among `rows`, which are of one session and oldest first.
pub fn turns<'a>(rows: impl IntoIterator<Item = &'a Arc<Row>>) -> Vec<Turn> {
    let rows: Vec<_> = rows
        .into_iter()
        .filter(|row| row.role().is_some())
        .cloned()
        .collect();
    rows.chunk_by(|previous, row| row.continues_turn_of(previous))
        .map(|rows| Turn::new(rows.to_vec()))
        .collect()
}

/// The position of the exchange that `turn` corrects, if it corrects one of these.
fn corrected_exchange(
    turn: &Turn,
    exchanges: &[Exchange],
    current: Option<usize>,
) -> Option<usize> {
    let subject = turn.corrected_subject();
    let recent = (0..exchanges.len()).rev().take(CORRECTION_REACH);
    let named = current
        .into_iter()
        .chain(recent)
        .find(|&position| exchanges[position].terms_asked(&subject) > 0);
    if named.is_some() {
        return named;
    }
    let is_about_the_last = |&position: &usize| {
        subject.len() <= MAX_BARE_CORRECTION_TERMS
            || turn
                .prompt()
                .is_some_and(|prompt| prompt::points_back(&prompt.record.text))
            || exchanges[position].terms_said(Role::Answer, &subject) > MAX_BARE_CORRECTION_TERMS
    };
    current.filter(is_about_the_last)
}

impl Exchange {
    /// How many of the sorted `terms` its prompts have.
    fn terms_asked(&self, terms: &[Term]) -> usize {
        self.terms_said(Role::Prompt, terms)
    }

    /// The most of the sorted `terms` that one of its rows in this role has.
    fn terms_said(&self, role: Role, terms: &[Term]) -> usize {
        self.with_role(role)
            .map(|row| terms_in(text::head(&row.record.text, COMPARED_BYTES), terms))
            .max()
            .unwrap_or(0)
    }

    /// Whether `prompt`, which opens a later session, says that this exchange's cure did not help.
    pub fn is_corrected_by(&self, prompt: &Row) -> bool {
        /// Across sessions, a correction must repeat this many terms of the request, and half of
        /// its own.
        const MIN_SHARED_TERMS: usize = 2;
        let Some(sentence) = prompt::correcting_sentence(&prompt.record.text) else {
            return false;
        };
        let subject = prompt::corrected_subject(&sentence).unwrap_or_default();
        let with_symptom = prompt::subject(&sentence);
        let needed = MIN_SHARED_TERMS.max(with_symptom.len().div_ceil(2));
        self.terms_asked(&subject) > 0 && self.terms_asked(&with_symptom) >= needed
    }

    /// Adds the turns of `later` as a correction of these.
    pub fn append_correction(&mut self, mut later: Exchange) {
        later.turns[0].link = Link::Correction;
        self.turns.extend(later.turns);
    }
}
