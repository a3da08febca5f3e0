//! BM25 over one index's postings, for single rows, windows of neighbours and whole sessions.

use std::mem;

use rustc_hash::FxHashMap;

use super::index::{Index, Neighbours, Posting, Slot};
use super::query::{CHARACTER_WEIGHT, Keyword, MAX_KEYWORDS, ParsedQuery};
use super::top_k::{Scored, TopK};
use crate::model::Role;

/// BM25's term saturation.
const K1: f32 = 1.2;
/// BM25's length normalisation, for rows, and for sessions and turns.
const ROW_B: f32 = 0.6;
const SESSION_B: f32 = 0.75;
/// Rows that are scored together, few enough that their scores stay in the L1 cache.
const BLOCK_ROWS: usize = 4096;
/// Scores that are compared with the top-k threshold at once, with SIMD.
const GROUP_ROWS: usize = 16;
/// The factor on the score of an assistant's turn while candidates are gathered.
const ANSWER_DISCOUNT: f32 = 0.7;
/// How much the rows one and two steps away count in a row's window.
const NEAR_NEIGHBOUR_WEIGHT: f32 = 0.5;
const FAR_NEIGHBOUR_WEIGHT: f32 = 0.3;
/// The average length of a window, in rows.
const AVERAGE_WINDOW_ROWS: f32 = 2.0;
/// The same of a captured turn.
const AVERAGE_TURN_ROWS: f32 = 2.5;
/// How much a subagent's report counts in its turn. It is less than 1 because reports are long.
const REPORT_WEIGHT: f32 = 0.3;
/// Postings that [`skip_to`] passes in one long step.
const SKIP_STEP: usize = 16;

/// The inverse document frequency of a term that `frequency` of all `documents` have.
pub fn idf(frequency: usize, documents: usize) -> f32 {
    let without_term = documents.saturating_sub(frequency);
    (1.0 + (without_term as f32 + 0.5) / (frequency as f32 + 0.5)).ln()
}

/// BM25's term-frequency factor, in a text that is `relative_length` times the average.
fn saturate(frequency: f32, relative_length: f32, b: f32) -> f32 {
    frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - b + b * relative_length))
}

/// Scores a query's keywords against one index.
#[derive(Clone, Copy)]
pub struct Bm25<'a> {
    pub index: &'a Index,
    pub query: &'a ParsedQuery,
    /// The average number of terms in a row, over all searched indexes.
    pub average_length: f32,
}

impl Bm25<'_> {
    /// The `k` admitted rows with the highest scores above `min_score`. Rows are visited from the
    /// last slot to the first, so that the newest of equals wins.
    pub fn top_k(&self, k: usize, min_score: f32, admits: impl Fn(Slot) -> bool) -> Vec<Scored> {
        let stats = &self.index.stats;
        let mut top = TopK::new(k);
        let mut unread: Vec<_> = self
            .query
            .keywords
            .iter()
            .map(|keyword| self.index.postings(keyword.term))
            .collect();
        for block_start in (0..stats.len()).step_by(BLOCK_ROWS).rev() {
            let mut scores = [0.0; BLOCK_ROWS];
            self.score_block(block_start, &mut unread, &mut scores);
            let (groups, _) = scores.as_chunks::<GROUP_ROWS>();
            for (group_number, group) in groups.iter().enumerate().rev() {
                let threshold = min_score.max(top.threshold());
                if !any_above(group, threshold) {
                    continue;
                }
                let slots = block_start + group_number * GROUP_ROWS..stats.len();
                for (slot, &score) in slots.zip(group).rev() {
                    if score > threshold {
                        let is_answer = stats[slot].is_answer;
                        let discount = if is_answer { ANSWER_DISCOUNT } else { 1.0 };
                        top.push(score * discount, slot as Slot, &admits);
                    }
                }
            }
        }
        top.into_sorted()
    }

    /// Takes the postings from slot `block_start` on off the end of each keyword's `unread` ones,
    /// and adds them to `scores`.
    fn score_block(
        &self,
        block_start: usize,
        unread: &mut [&[Posting]],
        scores: &mut [f32; BLOCK_ROWS],
    ) {
        for (keyword, postings) in self.query.keywords.iter().zip(unread) {
            while let Some((posting, earlier)) = postings.split_last()
                && posting.slot as usize >= block_start
            {
                scores[posting.slot as usize % BLOCK_ROWS] += self.term_score(keyword, posting);
                *postings = earlier;
            }
        }
    }

    /// What a keyword adds to the score of the row that has this posting.
    fn term_score(&self, keyword: &Keyword, posting: &Posting) -> f32 {
        let relative_length = f32::from(posting.length) / self.average_length;
        keyword.weight * saturate(posting.frequency.into(), relative_length, ROW_B)
    }

    /// The score of each of the index's sessions, taken as one text.
    pub fn session_scores(&self) -> Vec<f32> {
        let sessions = self.index.sessions();
        if sessions.is_empty() {
            return Vec::new();
        }
        let total_length: f32 = sessions.iter().map(|session| session.length).sum();
        let average_length = (total_length / sessions.len() as f32).max(1.0);
        let mut scores = vec![0.0; sessions.len()];
        // One keyword's frequency in each session, and the sessions where that is not zero.
        let mut frequencies = vec![0.0; sessions.len()];
        let mut matched = Vec::new();
        for keyword in &self.query.keywords {
            for posting in self.index.postings(keyword.term) {
                let stats = self.index.stats(posting.slot);
                if stats.is_live
                    && let Some(number) = stats.session
                {
                    let session = number.position();
                    if frequencies[session] == 0.0 {
                        matched.push(session);
                    }
                    frequencies[session] += f32::from(posting.frequency) * stats.context_weight();
                }
            }
            let mut weight = idf(matched.len(), sessions.len());
            if !keyword.is_strong {
                weight *= CHARACTER_WEIGHT;
            }
            for session in matched.drain(..) {
                let frequency = mem::take(&mut frequencies[session]);
                let relative_length = sessions[session].length / average_length;
                scores[session] += weight * saturate(frequency, relative_length, SESSION_B);
            }
        }
        scores
    }

    /// Looks the keywords up in these rows.
    pub fn look_up(&self, mut slots: Vec<Slot>) -> TermMatches {
        slots.sort_unstable();
        slots.dedup();
        let columns = self.query.keywords.len();
        let mut frequencies = vec![0; slots.len() * columns];
        let mut scores = vec![0.0; slots.len()];
        for (column, keyword) in self.query.keywords.iter().enumerate() {
            let mut postings = self.index.postings(keyword.term);
            for (position, &slot) in slots.iter().enumerate() {
                postings = skip_to(postings, slot);
                if let Some(posting) = postings.first()
                    && posting.slot == slot
                {
                    frequencies[position * columns + column] = posting.frequency;
                    scores[position] += self.term_score(keyword, posting);
                }
            }
        }
        TermMatches {
            positions: slots.into_iter().zip(0..).collect(),
            frequencies,
            scores,
            columns,
        }
    }

    /// The score of the rows of a turn, taken as one text. `matches` must cover them all.
    pub fn turn_score(&self, matches: &TermMatches, slots: &[Slot]) -> f32 {
        let mut frequencies = [0.0; MAX_KEYWORDS];
        let mut length = 0.0;
        for &slot in slots {
            let is_report = self.index.document(slot).row.role() == Some(Role::Report);
            let weight = if is_report { REPORT_WEIGHT } else { 1.0 };
            for (sum, &frequency) in frequencies.iter_mut().zip(matches.frequencies(slot)) {
                *sum += weight * f32::from(frequency);
            }
            length += weight * self.index.stats(slot).length;
        }
        let relative_length = length / (AVERAGE_TURN_ROWS * self.average_length);
        self.score_text(frequencies, relative_length, SESSION_B)
    }

    /// The score of a text that has the keywords with these frequencies.
    fn score_text(&self, frequencies: [f32; MAX_KEYWORDS], relative_length: f32, b: f32) -> f32 {
        let keywords = self.query.keywords.iter().zip(frequencies);
        keywords
            .map(|(keyword, frequency)| keyword.weight * saturate(frequency, relative_length, b))
            .sum()
    }

    /// The score of a row and its neighbours, taken as one text. `matches` must cover them all.
    pub fn window_score(&self, matches: &TermMatches, slot: Slot, neighbours: Neighbours) -> f32 {
        // A row that has no session stands in for its missing neighbours.
        let previous = match self.index.stats(slot).session {
            Some(_) => neighbours.previous,
            None => Some(slot),
        };
        let window = [
            (neighbours.second_previous, FAR_NEIGHBOUR_WEIGHT),
            (previous, NEAR_NEIGHBOUR_WEIGHT),
            (neighbours.next, NEAR_NEIGHBOUR_WEIGHT),
            (neighbours.second_next, FAR_NEIGHBOUR_WEIGHT),
            (Some(slot), 1.0),
        ];
        let mut frequencies = [0.0; MAX_KEYWORDS];
        let mut length = 0.0;
        for (member, distance_weight) in window {
            let Some(member) = member else {
                continue;
            };
            let stats = self.index.stats(member);
            let weight = distance_weight * stats.context_weight();
            for (sum, &frequency) in frequencies.iter_mut().zip(matches.frequencies(member)) {
                *sum += weight * f32::from(frequency);
            }
            length += weight * stats.length;
        }
        let relative_length = length / (AVERAGE_WINDOW_ROWS * self.average_length);
        self.score_text(frequencies, relative_length, ROW_B)
    }
}

/// Unlike `Iterator::any` it does not stop early, which lets the compiler use SIMD.
fn any_above(scores: &[f32; GROUP_ROWS], threshold: f32) -> bool {
    let mut any = false;
    for &score in scores {
        any |= score > threshold;
    }
    any
}

/// The postings from `slot` on. Stepping is quicker than a binary search, since the processor
/// prefetches sequential reads.
fn skip_to(mut postings: &[Posting], slot: Slot) -> &[Posting] {
    for step in [SKIP_STEP, 1] {
        while let Some(posting) = postings.get(step - 1)
            && posting.slot < slot
        {
            postings = &postings[step..];
        }
    }
    postings
}

/// How often some rows have each keyword, and their BM25 scores.
pub struct TermMatches {
    positions: FxHashMap<Slot, usize>,
    /// A matrix with a line for each row, and a column for each keyword.
    frequencies: Vec<u16>,
    scores: Vec<f32>,
    columns: usize,
}

impl TermMatches {
    /// How often the row has each keyword, in the order of the query's keywords.
    pub fn frequencies(&self, slot: Slot) -> &[u16] {
        let start = self.positions[&slot] * self.columns;
        &self.frequencies[start..][..self.columns]
    }

    pub fn score(&self, slot: Slot) -> f32 {
        self.scores[self.positions[&slot]]
    }
}
