//! The first pass over an index: BM25 for every row and session, and the few hundred rows worth ranking.

use super::Search;
use super::dense::{Space, Unit};
use super::index::{Index, Slot};
use super::question::{Question, rarity};

const K1: f32 = 1.2;
const B: f32 = 0.6;
const SESSION_B: f32 = 0.75;
/// Rows that each way of searching puts forward, beyond the limit.
const POOL: usize = 150;
/// The best rows of each way whose neighbours are ranked too: the answer follows the question.
const LEADERS: usize = 20;

/// BM25's part for a term that occurs `count` times in a text of `relative_length` times the usual.
pub fn saturated(count: f32, relative_length: f32) -> f32 {
    saturate(count, relative_length, B)
}

fn saturate(count: f32, relative_length: f32, b: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - b + b * relative_length))
}

/// Keeps the highest scores of a stream.
pub struct Best {
    count: usize,
    floor: f32,
    kept: Vec<(f32, Slot)>,
}

impl Best {
    pub fn new(count: usize) -> Self {
        Self { count: count.max(1), floor: f32::NEG_INFINITY, kept: Vec::new() }
    }

    /// `admits` is asked only about a score that would be kept.
    #[inline]
    pub fn offer(&mut self, score: f32, slot: Slot, admits: impl Fn(Slot) -> bool) {
        if score > self.floor && admits(slot) {
            self.kept.push((score, slot));
            if self.kept.len() == self.count * 2 {
                self.cut();
            }
        }
    }

    fn cut(&mut self) {
        if self.kept.len() > self.count {
            self.floor = self.kept.select_nth_unstable_by(self.count - 1, |a, b| b.0.total_cmp(&a.0)).1.0;
            self.kept.truncate(self.count);
        }
    }

    pub fn sorted(mut self) -> Vec<(f32, Slot)> {
        self.cut();
        self.kept.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        self.kept
    }
}

/// Says which slots of `index` the search admits.
pub fn admission<'a>(index: &'a Index, search: &'a Search) -> impl Fn(Slot) -> bool + Copy + 'a {
    let (present, unfiltered) =
        (crate::time::now(), search.filter == Default::default() && search.except_session.is_none());
    move |slot| {
        let brief = &index.briefs[slot as usize];
        unfiltered && brief.plain || brief.live && search.admits(&index.docs[slot as usize].row.record, present)
    }
}

/// One index's scores for a query's words.
pub struct Scores {
    pub rows: Vec<f32>,
    pub sessions: Vec<f32>,
}

pub fn score_words(index: &Index, question: &Question, usual_length: f32) -> Scores {
    let sessions = index.sessions();
    let usual_session =
        (sessions.iter().map(|session| session.length).sum::<f32>() / sessions.len().max(1) as f32).max(1.0);
    let mut scores = Scores { rows: vec![0.0; index.briefs.len()], sessions: vec![0.0; sessions.len()] };
    let (mut counts, mut touched) = (vec![0.0; sessions.len()], Vec::new());
    for keyword in &question.keywords {
        for &(slot, count) in index.postings(keyword.term) {
            let brief = &index.briefs[slot as usize];
            if brief.live {
                scores.rows[slot as usize] += keyword.weight * saturated(count.into(), brief.length / usual_length);
                if let Some(session) = brief.session.map(|number| number.get() as usize - 1) {
                    if counts[session] == 0.0 {
                        touched.push(session);
                    }
                    counts[session] += f32::from(count) * brief.share();
                }
            }
        }
        let weight = rarity(touched.len(), sessions.len()) * if keyword.strong { 1.0 } else { 0.6 };
        for session in touched.drain(..) {
            scores.sessions[session] += weight
                * saturate(std::mem::take(&mut counts[session]), sessions[session].length / usual_session, SESSION_B);
        }
    }
    scores
}

/// The admitted slots that are best by words, by meaning, or by either within the days that the
/// query names, with the neighbours of the very best. `meaning` is the query, and where it lies from the centre.
pub fn gather(
    index: &Index,
    search: &Search,
    question: &Question,
    scores: &Scores,
    meaning: Option<(&Space, &Unit, &Unit)>,
) -> Vec<Slot> {
    let admits = admission(index, search);
    let in_period = |slot: Slot| {
        let created = index.docs[slot as usize].created;
        question.periods.iter().any(|period| Question::days_away(period, created) <= 2.0) && admits(slot)
    };
    let mut slots = Vec::new();
    for dated in [false, true].into_iter().filter(|&dated| !dated || !question.periods.is_empty()) {
        let (count, admits) = (search.limit + POOL, |slot| if dated { in_period(slot) } else { admits(slot) });
        let mut by_words = Best::new(count);
        // From the newest, so that it wins a tie. Within a period, a row needs no word at all.
        for (slot, &score) in scores.rows.iter().enumerate().rev().filter(|(_, score)| dated || **score > 0.0) {
            by_words.offer(score * if index.briefs[slot].is_answer { 0.7 } else { 1.0 }, slot as Slot, admits);
        }
        let by_meaning = meaning.map(|(space, query, direction)| space.nearest(query, direction, count, admits));
        for found in [by_words.sorted()].into_iter().chain(by_meaning) {
            let neighbours = found.iter().take(LEADERS).flat_map(|&(_, slot)| index.neighbours(slot)).flatten();
            slots.extend(neighbours.filter(|&slot| admits(slot)).chain(found.iter().map(|&(_, slot)| slot)));
        }
    }
    slots.sort_unstable();
    slots.dedup();
    slots
}
