//! The TF-IDF cosine of each session with a prompt, and with the conversation that it is part of.

use std::mem;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::index::Index;
use crate::base::text::{self, Term};

/// Only the weightiest terms of a text are looked up.
const MAX_TERMS: usize = 48;
/// A term that more rows have is slow to look up, and tells few sessions apart.
const MAX_POSTINGS: usize = 2000;
/// How much of each text is read.
const MAX_TEXT_BYTES: usize = 8 << 10;
/// Each turn of the conversation counts this much of the one after it.
const TURN_DECAY: f32 = 0.7;
/// These are added to the squared norms, so that a very short text is not alike by one word.
const QUERY_SMOOTHING: f32 = 1.0;
const SESSION_SMOOTHING: f32 = 200.0;

/// How often a text has each term.
#[derive(Clone, Default)]
pub struct Bag(FxHashMap<Term, f32>);

impl Bag {
    /// The terms of `prompt`, and those of the prompt with the turns before it, the latest first.
    pub fn of_prompt_and_conversation(prompt: &str, turns: &[String]) -> [Self; 2] {
        let mut alone = Self::default();
        alone.add(prompt, 1.0);
        let mut in_conversation = alone.clone();
        let mut weight = 1.0;
        for turn in turns {
            weight *= TURN_DECAY;
            in_conversation.add(turn, weight);
        }
        [alone, in_conversation]
    }

    fn add(&mut self, text: &str, weight: f32) {
        for term in text::terms_with_repeats(text::head(text, MAX_TEXT_BYTES)) {
            *self.0.entry(term).or_default() += weight;
        }
    }
}

/// Compares texts with the sessions of one index.
pub struct Likeness<'a> {
    index: &'a Index,
    /// For each session, whether it is compared at all.
    is_compared: &'a [bool],
    compared: usize,
    /// For each term that was looked up, the compared sessions that have it, and how often.
    looked_up: FxHashMap<Term, Vec<(usize, f32)>>,
    /// All zeros between calls.
    scratch: Vec<f32>,
}

impl<'a> Likeness<'a> {
    pub fn new(index: &'a Index, is_compared: &'a [bool]) -> Self {
        Self {
            index,
            is_compared,
            compared: is_compared
                .iter()
                .filter(|&&is_compared| is_compared)
                .count(),
            looked_up: FxHashMap::default(),
            scratch: vec![0.0; is_compared.len()],
        }
    }

    /// The root of each session's cosine with `bag`. A session's norm is taken from its length.
    pub fn of(&mut self, bag: &Bag) -> Vec<f32> {
        let weighed = bag.0.iter().map(|(&term, &count)| {
            let rows = self.index.postings(term).len();
            let weight = damped(count) * rarity(rows, self.index.live_rows);
            (term, (1..=MAX_POSTINGS).contains(&rows), weight)
        });
        let by_weight = weighed.sorted_by(|a, b| b.2.total_cmp(&a.2).then(a.0.cmp(&b.0)));

        let mut products = vec![0.0; self.is_compared.len()];
        let mut squared_norm = QUERY_SMOOTHING;
        let mut room = MAX_TERMS;
        for (term, is_telling, mut weight) in by_weight {
            if is_telling && room > 0 {
                let compared = self.compared;
                let sessions = self.sessions_with(term);
                let rarity = rarity(sessions.len(), compared);
                weight = damped(bag.0[&term]) * rarity;
                for &(session, count) in sessions {
                    products[session] += weight * rarity * damped(count);
                }
                // A term that only the asking session has takes no other's place.
                room -= usize::from(!sessions.is_empty());
            }
            squared_norm += weight * weight;
        }
        let sessions = self.index.sessions().iter().zip(products);
        sessions
            .map(|(session, product)| {
                let norms = (squared_norm * (session.terms + SESSION_SMOOTHING)).sqrt();
                (product / norms).sqrt()
            })
            .collect()
    }

    fn sessions_with(&mut self, term: Term) -> &[(usize, f32)] {
        self.looked_up.entry(term).or_insert_with(|| {
            let mut found = Vec::new();
            for posting in self.index.postings(term) {
                let stats = self.index.stats(posting.slot);
                if let Some(session) = stats.session.map(|number| number.position())
                    && stats.is_live
                    && self.is_compared[session]
                {
                    if self.scratch[session] == 0.0 {
                        found.push(session);
                    }
                    self.scratch[session] += f32::from(posting.frequency);
                }
            }
            found
                .into_iter()
                .map(|session| (session, mem::take(&mut self.scratch[session])))
                .collect()
        })
    }
}

/// A term's count, with each repeat adding less.
fn damped(count: f32) -> f32 {
    if count < 1.0 { count } else { 1.0 + count.ln() }
}

/// The inverse frequency of a term that `with_term` of `all` texts have. It is 1 for the rarest.
fn rarity(with_term: usize, all: usize) -> f32 {
    let inverse = |count: usize| ((all as f32 + 1.0) / (count as f32 + 0.5)).ln();
    (inverse(with_term.max(1)) / inverse(1)).max(0.0)
}
