//! BM25 over one index's postings.

use rustc_hash::FxHashMap;

use super::candidates::Best;
use super::index::{Index, Posting, Slot};
use super::question::{Keyword, Question, rarity};

const K1: f32 = 1.2;
const B: f32 = 0.6;
const SESSION_B: f32 = 0.75;
/// Rows that are scored together, few enough that their scores stay in the processor's nearest
/// cache.
const WINDOW: usize = 4096;

/// BM25's part for a term that occurs `count` times in a text of `relative_length` times the usual.
pub fn saturated(count: f32, relative_length: f32) -> f32 {
    saturate(count, relative_length, B)
}

fn saturate(count: f32, relative_length: f32, b: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - b + b * relative_length))
}

/// A query's words against one index.
#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub index: &'a Index,
    pub question: &'a Question,
    pub usual_length: f32,
}

impl Words<'_> {
    /// What a keyword adds to the score of the row that has this posting.
    fn part(&self, keyword: &Keyword, posting: &Posting) -> f32 {
        keyword.weight
            * saturated(
                posting.count.into(),
                f32::from(posting.length) / self.usual_length,
            )
    }

    /// The `count` admitted rows with the highest scores above `least`. Of equals, the newest wins.
    pub fn best(
        &self,
        count: usize,
        least: f32,
        admits: impl Fn(Slot) -> bool,
    ) -> Vec<(f32, Slot)> {
        let (briefs, keywords, mut best) = (
            &self.index.briefs,
            &self.question.keywords,
            Best::new(count),
        );
        let mut unread: Vec<_> = keywords
            .iter()
            .map(|keyword| self.index.postings(keyword.term))
            .collect();
        for start in (0..briefs.len()).step_by(WINDOW).rev() {
            let mut scores = [0.0; WINDOW];
            for (keyword, postings) in keywords.iter().zip(&mut unread) {
                while let Some((posting, earlier)) = postings
                    .split_last()
                    .filter(|(last, _)| last.slot as usize >= start)
                {
                    scores[posting.slot as usize % WINDOW] += self.part(keyword, posting);
                    *postings = earlier;
                }
            }
            for (at, some) in scores.as_chunks::<16>().0.iter().enumerate().rev() {
                let floor = least.max(best.floor());
                if some.iter().fold(false, |any, &score| any | (score > floor)) {
                    for (slot, &score) in (start + at * 16..briefs.len())
                        .zip(some)
                        .rev()
                        .filter(|(_, score)| **score > floor)
                    {
                        best.offer(
                            score * if briefs[slot].is_answer { 0.7 } else { 1.0 },
                            slot as Slot,
                            &admits,
                        );
                    }
                }
            }
        }
        best.sorted()
    }

    /// The score of each session, taken as one text.
    pub fn sessions(&self) -> Vec<f32> {
        let sessions = self.index.sessions();
        let usual = (sessions.iter().map(|session| session.length).sum::<f32>()
            / sessions.len().max(1) as f32)
            .max(1.0);
        let (mut scores, mut counts, mut touched) = (
            vec![0.0; sessions.len()],
            vec![0.0; sessions.len()],
            Vec::new(),
        );
        for keyword in self
            .question
            .keywords
            .iter()
            .filter(|_| !sessions.is_empty())
        {
            for posting in self.index.postings(keyword.term) {
                let brief = &self.index.briefs[posting.slot as usize];
                if let Some(session) = brief
                    .session
                    .filter(|_| brief.live)
                    .map(|number| number.get() as usize - 1)
                {
                    if counts[session] == 0.0 {
                        touched.push(session);
                    }
                    counts[session] += f32::from(posting.count) * brief.share();
                }
            }
            let weight =
                rarity(touched.len(), sessions.len()) * if keyword.strong { 1.0 } else { 0.6 };
            for session in touched.drain(..) {
                let count = std::mem::take(&mut counts[session]);
                scores[session] +=
                    weight * saturate(count, sessions[session].length / usual, SESSION_B);
            }
        }
        scores
    }

    /// Looks the keywords up in these rows.
    pub fn counts(&self, mut slots: Vec<Slot>) -> Counts {
        slots.sort_unstable();
        slots.dedup();
        let width = self.question.keywords.len();
        let (mut counts, mut scores) = (vec![0; slots.len() * width], vec![0.0; slots.len()]);
        for (at, keyword) in self.question.keywords.iter().enumerate() {
            let mut postings = self.index.postings(keyword.term);
            for (place, &slot) in slots.iter().enumerate() {
                postings = from(postings, slot);
                if let Some(posting) = postings.first().filter(|posting| posting.slot == slot) {
                    counts[place * width + at] = posting.count;
                    scores[place] += self.part(keyword, posting);
                }
            }
        }
        Counts {
            places: slots.into_iter().zip(0..).collect(),
            counts,
            scores,
            width,
        }
    }
}

/// The postings from `slot` on. Stepping is quicker than halving, since the memory sees it coming.
fn from(mut postings: &[Posting], slot: Slot) -> &[Posting] {
    for step in [16, 1] {
        while postings
            .get(step - 1)
            .is_some_and(|posting| posting.slot < slot)
        {
            postings = &postings[step..];
        }
    }
    postings
}

/// How often some rows have each keyword, and what they score.
pub struct Counts {
    places: FxHashMap<Slot, usize>,
    counts: Vec<u16>,
    scores: Vec<f32>,
    width: usize,
}

impl Counts {
    pub fn of(&self, slot: Slot) -> &[u16] {
        &self.counts[self.places[&slot] * self.width..][..self.width]
    }

    pub fn score(&self, slot: Slot) -> f32 {
        self.scores[self.places[&slot]]
    }
}
