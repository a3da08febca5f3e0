//! The first pass over an index: the few hundred rows worth ranking.

use super::Search;
use super::dense::{Space, Unit};
use super::index::{Index, Slot};
use super::question::Question;
use super::words::Words;

/// Rows that each way of searching puts forward, beyond the limit.
const POOL: usize = 150;
/// The best rows of each way whose neighbours are ranked too: the answer follows the question.
const LEADERS: usize = 20;
/// Rows from which words and meaning are worth a thread each.
pub const SIDE_BY_SIDE: usize = 200_000;

/// Keeps the highest scores of a stream.
pub struct Best {
    count: usize,
    floor: f32,
    kept: Vec<(f32, Slot)>,
}

impl Best {
    pub fn new(count: usize) -> Self {
        Self {
            count: count.max(1),
            floor: f32::NEG_INFINITY,
            kept: Vec::new(),
        }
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

    /// No score up to this one can be among the highest.
    pub fn floor(&self) -> f32 {
        self.floor
    }

    fn cut(&mut self) {
        if self.kept.len() > self.count {
            self.floor = self
                .kept
                .select_nth_unstable_by(self.count - 1, |a, b| b.0.total_cmp(&a.0))
                .1
                .0;
            self.kept.truncate(self.count);
        }
    }

    pub fn sorted(mut self) -> Vec<(f32, Slot)> {
        self.cut();
        self.kept
            .sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        self.kept
    }
}

/// Says which slots of `index` the search admits.
pub fn admission<'a>(
    index: &'a Index,
    search: &'a Search,
) -> impl Fn(Slot) -> bool + Copy + Sync + 'a {
    let (present, unfiltered) = (
        crate::base::time::now(),
        search.filter == Default::default() && search.except_session.is_none(),
    );
    move |slot| {
        let brief = &index.briefs[slot as usize];
        unfiltered && brief.plain
            || brief.live && search.admits(&index.docs[slot as usize].row.record, present)
    }
}

/// The admitted slots that are best by words, by meaning, or by either within the days that the
/// query names, with the neighbours of the very best; and each session's score. `meaning` is the
/// query's direction.
pub fn gather(
    words: Words,
    search: &Search,
    meaning: Option<(&Space, &Unit)>,
) -> (Vec<Slot>, Vec<f32>) {
    let Words {
        index, question, ..
    } = words;
    let (admits, count) = (admission(index, search), search.limit + POOL);
    let in_period = |slot: Slot| {
        let created = index.docs[slot as usize].created;
        question
            .periods
            .iter()
            .any(|period| Question::days_away(period, created) <= 2.0)
            && admits(slot)
    };
    // A query that is near nothing would have most vectors compared, for the sake of the pool's
    // least places.
    let effort = count * 6 + index.live.isqrt();
    let dated = !question.periods.is_empty();
    // Within a period, a row needs no word at all.
    let by_words = || {
        (
            [
                Some(words.best(count, 0.0, admits)),
                dated.then(|| words.best(count, -1.0, in_period)),
            ],
            words.sessions(),
        )
    };
    let by_meaning = || {
        let (space, direction) = meaning?;
        Some([
            Some(space.nearest(direction, count, effort, admits)),
            dated.then(|| space.nearest(direction, count, effort, in_period)),
        ])
    };
    let ((by_words, sessions), by_meaning) = if index.live > SIDE_BY_SIDE {
        rayon::join(by_words, by_meaning)
    } else {
        (by_words(), by_meaning())
    };
    let mut slots = Vec::new();
    for found in by_words
        .into_iter()
        .chain(by_meaning.into_iter().flatten())
        .flatten()
    {
        let neighbours = found
            .iter()
            .take(LEADERS)
            .flat_map(|&(_, slot)| index.neighbours(slot))
            .flatten();
        slots.extend(
            neighbours
                .filter(|&slot| admits(slot))
                .chain(found.iter().map(|&(_, slot)| slot)),
        );
    }
    slots.sort_unstable();
    slots.dedup();
    (slots, sessions)
}
