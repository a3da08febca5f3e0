//! Habits: the working practices that the user asks for again and again.
//!
//! `request` finds what each prompt asks for, and `subject` tells which requests ask for the same.
//! A subject becomes a habit once enough separate sessions have asked for it.

mod plan;
mod request;
mod subject;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;

pub use self::plan::{Change, plan};
use self::request::requests;
pub use self::subject::Subject;
use self::subject::{Stance, is_particular};
use super::capture::cues::normalised;
use super::capture::rules::is_for_now;
use super::overlap::{overlap, terms_in};
use crate::base::text;
use crate::model::{Kind, Row, Source};

/// How many of the latest sessions habits are learned from.
pub const MAX_SESSIONS: usize = 120;
/// A habit fades when this many sessions have neither asked for it nor followed it.
const FADING_SESSIONS: usize = 40;

/// Prompts with this many terms, which have this share of them in common, are one that was resent.
const MIN_RESENT_TERMS: usize = 15;
const RESENT_OVERLAP: f32 = 0.7;
/// How many of a subject's latest requests are compared with each other.
const MAX_COMPARED: usize = 50;
/// Words before a practice are a task if they have this many terms, and no other request has one.
const MIN_TASK_TERMS: usize = 2;
/// What a wording loses against the others by naming the particulars of one occasion.
const PARTICULARS_PENALTY: f32 = 0.5;

/// One time that the user spoke of a subject.
pub struct Mention<'a> {
    /// The prompt, or the answer to a bare slash command.
    pub row: &'a Arc<Row>,
    pub words: &'a str,
    /// How many sessions have begun since its own.
    age: usize,
    stance: Stance,
}

/// What the latest sessions show.
pub struct Evidence<'a> {
    /// The turns of each session, the latest session first.
    sessions: &'a [Vec<Arc<Row>>],
    /// The latest first.
    mentions: BTreeMap<Subject, Vec<Mention<'a>>>,
}

impl<'a> Evidence<'a> {
    /// `sessions` have their turns, and the latest of both come first.
    pub fn gather(sessions: &'a [Vec<Arc<Row>>]) -> Self {
        let mut mentions = BTreeMap::<_, Vec<_>>::new();
        for (age, rows) in sessions.iter().enumerate() {
            for row in rows {
                for (subject, mention) in mentions_in(row, age) {
                    mentions.entry(subject).or_default().push(mention);
                }
            }
        }
        Self { sessions, mentions }
    }

    /// The subjects that were asked for often enough to be habits.
    pub fn habits(&self) -> impl Iterator<Item = &Subject> {
        self.mentions.keys().filter(|subject| {
            weight(&self.requests_for(subject)) >= weight_needed(subject, self.sessions.len())
        })
    }

    /// The separate times that `subject` was asked for, the latest first.
    pub fn requests_for(&self, subject: &Subject) -> Vec<&Mention<'a>> {
        let mentions = self.mentions.get(subject).into_iter().flatten();
        let asking = mentions.filter(|mention| mention.stance != Stance::Objects);
        without_resends(asking.unique_by(|mention| mention.row.record.id).collect())
    }

    /// Whether a habit with this subject and text is still wanted: the user's last word is not
    /// against it, and lately it was asked for or followed.
    pub fn is_alive(&self, subject: &Subject, text: &str) -> bool {
        let latest = self.mentions.get(subject).and_then(|all| all.first());
        match latest {
            Some(latest) if latest.stance == Stance::Objects => false,
            Some(latest) if latest.age < FADING_SESSIONS => true,
            _ => self.sessions.len() < FADING_SESSIONS || self.was_followed_lately(text),
        }
    }

    /// Whether a recent answer has all the terms of `habit` in one sentence.
    fn was_followed_lately(&self, habit: &str) -> bool {
        let terms = text::terms(habit);
        let recent = self.sessions.iter().take(FADING_SESSIONS).flatten();
        recent
            .filter(|row| row.record.source == Source::Assistant)
            .flat_map(|answer| text::sentences(&answer.record.text))
            .any(|sentence| terms_in(sentence, &terms) == terms.len())
    }
}

/// What the user typed in a turn: a prompt, or the bare slash command that an answer is to.
pub fn typed_in(row: &Row) -> Option<&str> {
    let is_scripted = row.trace.as_ref()?.scripted;
    if row.is_captured_prompt() && !is_scripted {
        Some(&row.record.text)
    } else if row.record.kind == Kind::Turn {
        row.record.command()
    } else {
        None
    }
}

fn mentions_in(row: &Arc<Row>, age: usize) -> Vec<(Subject, Mention<'_>)> {
    let mut mentions = Vec::new();
    for request in requests(typed_in(row).unwrap_or_default()) {
        let Some((subject, stance)) = Subject::of_request(&request) else {
            continue;
        };
        let is_exception = stance == Stance::Objects && is_for_now(&normalised(request.words));
        if !is_exception {
            let mention = Mention {
                row,
                words: request.words,
                age,
                stance,
            };
            mentions.push((subject, mention));
        }
    }
    mentions
}

/// Of a prompt that was sent again, with or without a small change, this keeps the first.
fn without_resends<'m, 'a>(mentions: Vec<&'m Mention<'a>>) -> Vec<&'m Mention<'a>> {
    if mentions.len() < 2 {
        return mentions;
    }
    let terms: Vec<_> = mentions
        .iter()
        .map(|mention| text::terms(typed_in(mention.row).unwrap_or_default()))
        .collect();
    let is_resent = |index: usize| {
        let mut earlier = terms[index + 1..].iter().take(MAX_COMPARED);
        terms[index].len() >= MIN_RESENT_TERMS
            && earlier.any(|other| overlap(&terms[index], other) >= RESENT_OVERLAP)
    };
    (0..mentions.len())
        .filter(|&index| !is_resent(index))
        .map(|index| mentions[index])
        .collect()
}

/// How many sessions asked. One that asked only for a single piece of such work counts half, and
/// those alone count for nothing.
fn weight(requests: &[&Mention]) -> f32 {
    let sessions = |only_plain: bool| {
        let counted = requests
            .iter()
            .filter(|request| !only_plain || request.stance == Stance::Asks);
        let ages: BTreeSet<_> = counted.map(|request| request.age).collect();
        ages.len()
    };
    match sessions(true) {
        0 => 0.0,
        plain => (plain + sessions(false)) as f32 / 2.0,
    }
}

/// In a long history more things recur by chance, so it takes more.
fn weight_needed(subject: &Subject, session_count: usize) -> f32 {
    let needed = match subject {
        Subject::Manner(_) => 2 + session_count / 40,
        Subject::Step(_) => 2 + session_count / 30,
        Subject::Wording(_) => 3 + session_count / 30,
    };
    needed as f32
}

/// The words that stand for `requests`: the most typical, less a task that they start with. Of
/// "build the export in a new worktree", that is "in a new worktree".
fn wording<'a>(subject: &Subject, requests: &[&Mention<'a>]) -> Option<&'a str> {
    let words = typical(requests)?.words;
    let Some(practice) = subject.named_in(words) else {
        return Some(words);
    };
    let before = &words[..words.len() - practice.len()];
    let lead = text::terms(before);
    let is_shared = |other: &&Mention| other.words != words && terms_in(other.words, &lead) > 0;
    let is_a_task = lead.len() >= MIN_TASK_TERMS
        && !before.contains(['(', '（'])
        && !requests.iter().any(is_shared)
        && requests.iter().any(|other| other.words != words)
        && Subject::of_habit(practice) == *subject;
    Some(if is_a_task { practice } else { words })
}

/// The request whose words stand best for all: most like the others, and least about one occasion.
fn typical<'m, 'a>(requests: &[&'m Mention<'a>]) -> Option<&'m Mention<'a>> {
    let requests = &requests[..requests.len().min(MAX_COMPARED)];
    let terms: Vec<_> = requests
        .iter()
        .map(|request| text::terms(request.words))
        .collect();
    let score = |index: usize| {
        let likeness: f32 = terms
            .iter()
            .map(|other| overlap(&terms[index], other))
            .sum();
        let request = requests[index];
        if request.stance == Stance::AsksOnce || is_particular(&normalised(request.words)) {
            likeness * PARTICULARS_PENALTY
        } else {
            likeness
        }
    };
    let scores: Vec<f32> = (0..requests.len()).map(score).collect();
    let brevity = |index: usize| Reverse(requests[index].words.len());
    let best = (0..requests.len()).max_by(|&a, &b| {
        let by_score = scores[a].total_cmp(&scores[b]);
        by_score.then(brevity(a).cmp(&brevity(b)))
    })?;
    Some(requests[best])
}
