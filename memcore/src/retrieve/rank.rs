//! The second pass: every signal for every candidate.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::arrange::Candidate;
use super::dense::{Space, Unit};
use super::index::{Index, Slot};
use super::meaning::{Cosines, Meaning};
use super::question::{Question, rarity};
use super::weights::{Bearing, Rank};
use super::words::{Counts, Words, saturated};
use super::{Match, Search, arrange, candidates, question};
use crate::base::text;

/// How much the rows two and one before, and one and two after, count in a row's surroundings.
const AROUND: [f32; 4] = [0.3, 0.5, 0.5, 0.3];
/// A match of words is telling from this share of the query's weight, or of that of this many rare
/// words.
const TELLING: f32 = 0.5;
const ENOUGH: f32 = 5.0;
/// Rounding the query to bytes can swap neighbours, so this many more are compared with it
/// unrounded.
const RUNNERS_UP: usize = 3;
const DAY: f32 = 86400.0;

pub fn search(indexes: &[&Index], search: &Search) -> Vec<Match> {
    let query = Unit::new(search.vector.values());
    let spaces: Vec<_> = indexes
        .iter()
        .filter(|_| query.dimensions() > 0)
        .map(|index| index.dense.space(query.dimensions()))
        .collect();
    if search.text.trim().is_empty() {
        return nearest(indexes, &spaces, &query, search);
    }
    let question = Question::read(search, indexes);
    let rows = indexes.iter().map(|index| index.live).sum::<usize>().max(1);
    let usual_length =
        (indexes.iter().map(|index| index.length).sum::<f64>() as f32 / rows as f32).max(1.0);
    let meaning = Meaning::new(indexes, &spaces, query);
    let ranker = Ranker {
        indexes,
        search,
        question: &question,
        meaning: meaning.as_ref(),
        rows,
        usual_length,
        narrowness: narrowness(indexes, &question, rows),
    };
    let mut found: Vec<_> = (0..indexes.len())
        .flat_map(|at| ranker.measure(at, spaces.get(at)))
        .collect();
    ranker.compare(&mut found);
    arrange::arrange(found, search, &question, ranker.floor())
}

/// The nearest vectors, by their plain cosine.
fn nearest(indexes: &[&Index], spaces: &[Space], query: &Unit, search: &Search) -> Vec<Match> {
    let each = indexes.iter().zip(spaces).flat_map(|(index, space)| {
        let found = space
            .nearest(
                query,
                search.limit + RUNNERS_UP,
                usize::MAX,
                candidates::admission(index, search),
            )
            .into_iter();
        let found = found.map(|(_, slot)| (space.cosine(slot, &search.floats), slot));
        found.map(|(score, slot)| Match {
            row: index.docs[slot as usize].row.clone(),
            score,
            relevance: search.scale.closeness(score).clamp(0.0, 1.0),
            ..Match::default()
        })
    });
    let mut found: Vec<_> = each.collect();
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.truncate(search.limit);
    found
}

/// For each period that the query names: more, the fewer rows it has.
fn narrowness(indexes: &[&Index], question: &Question, rows: usize) -> Vec<f32> {
    let within = |period: &std::ops::Range<i64>| {
        indexes
            .iter()
            .flat_map(|index| &index.docs)
            .filter(|doc| period.contains(&doc.created))
            .count()
    };
    question
        .periods
        .iter()
        .map(|period| {
            ((rows + 1) as f32 / (within(period) + 1) as f32)
                .ln()
                .max(0.0)
                / 5.0
        })
        .collect()
}

struct Ranker<'a> {
    indexes: &'a [&'a Index],
    search: &'a Search,
    question: &'a Question,
    meaning: Option<&'a Meaning>,
    rows: usize,
    usual_length: f32,
    narrowness: Vec<f32>,
}

impl<'a> Ranker<'a> {
    /// The candidates of one index, with word scores that are not yet shares of the best.
    fn measure(&self, at: usize, space: Option<&Space>) -> Vec<Candidate<'a>> {
        let (index, question, meaning) = (self.indexes[at], self.question, self.meaning.zip(space));
        let words = Words {
            index,
            question,
            usual_length: self.usual_length,
        };
        let (slots, sessions) = candidates::gather(
            words,
            self.search,
            meaning.map(|(meaning, space)| (space, &meaning.direction)),
        );
        let neighbours: Vec<_> = slots.iter().map(|&slot| index.neighbours(slot)).collect();
        let counts = words.counts(
            slots
                .iter()
                .chain(neighbours.iter().flatten().flatten())
                .copied()
                .collect(),
        );
        let cosines = |slot| meaning.and_then(|(meaning, space)| meaning.of(space, slot));
        let standard = |cosines: Option<Cosines>| Some(self.meaning?.standard(cosines?));
        let best_session = sessions
            .iter()
            .fold(f32::MIN_POSITIVE, |best, &score| best.max(score));
        let candidate = |(&slot, around): (&Slot, &[Option<Slot>; 4])| {
            let (doc, brief, own) = (
                &index.docs[slot as usize],
                &index.briefs[slot as usize],
                cosines(slot),
            );
            let (record, words) = (&doc.row.record, |slot: Option<Slot>| {
                slot.map_or(0.0, |slot| counts.score(slot))
            });
            let (asked, reply) = (
                around[1].filter(|&before| index.docs[before as usize].asks),
                around[2],
            );
            let near = |slot: Option<Slot>| {
                slot.and_then(|slot| standard(cosines(slot)))
                    .unwrap_or(0.0)
                    .max(0.0)
            };
            let away = question
                .periods
                .iter()
                .map(|period| Question::days_away(period, doc.created));
            let age = (self.search.now.as_second() - doc.created).max(0) as f32 / DAY;
            let rank = Rank {
                words: words(Some(slot)),
                words_around: self.words_around(index, &counts, slot, around),
                words_of_session: brief.session.map_or(0.0, |number| {
                    sessions[number.get() as usize - 1] / best_session
                }),
                words_of_question: words(asked),
                meaning_of_question: near(asked),
                words_of_reply: words(reply),
                meaning_of_reply: near(reply),
                speaker: flag(record.speaker.as_ref().is_some_and(|name| {
                    question
                        .speakers
                        .iter()
                        .any(|named| text::same_letters(name, named))
                })),
                in_period: flag(away.clone().any(|days| days == 0.0)),
                near_period: away
                    .zip(&self.narrowness)
                    .map(|(days, narrowness)| (-days.ceil() / 5.0).exp() * narrowness)
                    .fold(0.0, f32::max),
                tells_when: flag(question.asks_when && doc.tells_time),
                personal: if record.kind.is_history() {
                    doc.personal
                } else {
                    0.5
                },
                length: brief.length.min(400.0).ln_1p() / 3.0,
                ends_in_question: flag(doc.ends_asking),
                answer: flag(brief.is_answer),
                saved: flag(!record.kind.is_history() || record.pinned),
                fresh: if record.kind.is_standing() || record.pinned {
                    1.0
                } else {
                    (-age / 90.0).exp()
                },
                ..Rank::default()
            };
            let matched = |slot| {
                question
                    .keywords
                    .iter()
                    .zip(counts.of(slot))
                    .enumerate()
                    .filter(|(_, (_, count))| **count > 0)
                    .map(|(at, (keyword, _))| (at, keyword))
            };
            let shared: f32 = matched(slot)
                .map(|(_, keyword)| keyword.weight * keyword.wordness)
                .sum();
            Candidate {
                doc,
                session: brief.session.map(|number| (at, number)),
                share: brief.share(),
                rank,
                meaning: standard(own),
                bearing: self.bearing(doc, own, shared),
                piece: own.map(|own| own.piece),
                keywords: matched(slot).fold(0, |bits, (at, _)| bits | 1 << at),
                has_words: [Some(slot), asked]
                    .into_iter()
                    .flatten()
                    .any(|slot| matched(slot).any(|(_, keyword)| keyword.strong)),
                score: 0.0,
            }
        };
        // In a large index each candidate is a wait for memory.
        let share = if index.live > candidates::SIDE_BY_SIDE {
            64
        } else {
            usize::MAX
        };
        slots
            .par_iter()
            .zip(&neighbours)
            .with_min_len(share)
            .map(candidate)
            .collect()
    }

    /// BM25 of a row and its neighbours as one text.
    fn words_around(
        &self,
        index: &Index,
        counts: &Counts,
        slot: Slot,
        around: &[Option<Slot>; 4],
    ) -> f32 {
        let brief = |slot: Slot| &index.briefs[slot as usize];
        // A row that has no session stands in for its missing neighbours.
        let around = if brief(slot).session.is_some() {
            *around
        } else {
            [None, Some(slot), None, None]
        };
        let rows = around
            .into_iter()
            .zip(AROUND)
            .filter_map(|(slot, weight)| Some((slot?, weight)))
            .chain([(slot, 1.0)]);
        let (mut sums, mut length) = ([0.0; 64], 0.0);
        for (slot, weight) in rows.map(|(slot, weight)| (slot, weight * brief(slot).share())) {
            sums.iter_mut()
                .zip(counts.of(slot))
                .for_each(|(sum, &count)| *sum += weight * f32::from(count));
            length += weight * brief(slot).length;
        }
        self.question
            .keywords
            .iter()
            .zip(sums)
            .map(|(keyword, sum)| {
                keyword.weight * saturated(sum, length / (2.0 * self.usual_length))
            })
            .sum()
    }

    fn bearing(&self, doc: &super::index::Doc, cosines: Option<Cosines>, shared: f32) -> Bearing {
        let (record, scale) = (&doc.row.record, self.search.scale);
        let history: usize = self.indexes.iter().map(|index| index.history).sum();
        let peers = if record.kind.is_history() {
            history
        } else {
            self.rows - history
        };
        // Without a vector, the share of the query's words that it has stands in for closeness.
        let by_words = || shared / self.question.whole_weight.max(f32::MIN_POSITIVE);
        let generality = |(meaning, cosines): (&Meaning, Cosines)| {
            (cosines.general - meaning.mean_length.powi(2)) / (scale.related - scale.unrelated)
        };
        Bearing {
            closeness: cosines.map_or_else(by_words, |cosines| scale.closeness(cosines.raw)),
            generality: self.meaning.zip(cosines).map_or(0.0, generality),
            rare_words: (shared / rarity(0, self.rows) / 2.0).tanh(),
            identifier: flag(shared > 0.0 && self.question.shares_identifier(&record.text)),
            other_script: flag(question::is_unspaced(&record.text) != self.question.unspaced),
            short_query: cosines.map_or(0.0, |_| {
                (64.0 / self.search.text.len() as f32).ln().clamp(0.0, 0.9)
            }),
            crowd: (peers as f32 / 60.0).ln().max(-2.0),
            base: 1.0,
        }
    }

    /// Completes the signals that depend on the other candidates.
    fn compare(&self, found: &mut [Candidate]) {
        let best =
            |of: fn(&Candidate) -> f32| found.iter().map(of).fold(f32::MIN_POSITIVE, f32::max);
        let best_words = best(|one| one.rank.words);
        // When even the best row has few of the query's words, words say little: the answer may be
        // in another language.
        let doubt = if self.meaning.is_some() {
            (TELLING
                * self
                    .question
                    .whole_weight
                    .min(ENOUGH * rarity(0, self.rows))
                / best_words)
                .max(1.0)
        } else {
            1.0
        };
        let (words, around) = (
            best_words * doubt,
            best(|one| one.rank.words_around) * doubt,
        );
        let meaning = best(|one| one.meaning.unwrap_or(0.0)).clamp(0.5, 1.0);
        let mut sessions = FxHashMap::default();
        for Candidate {
            rank,
            session,
            share,
            meaning: own,
            ..
        } in &mut *found
        {
            (rank.words, rank.words_around, rank.words_of_session) = (
                rank.words / words,
                rank.words_around / around,
                rank.words_of_session / doubt,
            );
            (rank.words_of_question, rank.words_of_reply) = (
                (rank.words_of_question / words).min(1.0),
                (rank.words_of_reply / words).min(1.0),
            );
            // Until a row has its vector, it is taken to be as close in meaning as in words.
            rank.meaning = own.unwrap_or(rank.words * meaning);
            let (best_words, best_meaning): &mut (f32, f32) = sessions.entry(*session).or_default();
            let share = f32::midpoint(*share, 1.0);
            (*best_words, *best_meaning) = (
                best_words.max(rank.words * share),
                best_meaning.max(rank.meaning * share),
            );
        }
        for Candidate { rank, session, .. } in found {
            (rank.best_words_in_session, rank.best_meaning_in_session) = match session {
                Some(_) => sessions[session],
                None => (rank.words, rank.meaning.max(0.0)),
            };
            if session.is_none() {
                rank.words_of_session = rank.words;
            }
        }
    }

    /// How close a row must be in meaning, when it shares no word with the query, not to be chance.
    fn floor(&self) -> f32 {
        let chance = 0.47 + 0.047 * (self.rows as f32 / 10.0).ln().max(-1.0);
        if self.search.familiar {
            chance
        } else {
            chance + 0.35
        }
    }
}

fn flag(is_current: bool) -> f32 {
    f32::from(u8::from(is_current))
}
