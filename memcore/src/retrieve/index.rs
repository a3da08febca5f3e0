//! One project's index: postings for BM25, the order of each session, and vectors.

use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Search;
use super::dense::Dense;
use crate::base::text;
use crate::base::text::{Term, Tokenizer};
use crate::model::{Id, Kind, Row, Source, Status};

/// A row's place in an index. A changed text takes a new one.
pub type Slot = u32;

/// How much an assistant's turn counts in its neighbours' and its session's words. Answers are
/// long.
const ANSWER_SHARE: f32 = 0.3;
/// Rows that one thread reads at a time.
const SHARE: usize = 2048;

static TIME_WORDS: LazyLock<FxHashSet<Term>> = LazyLock::new(|| {
    let english = "yesterday today tonight tomorrow ago last next week weekend month year recently since monday tuesday \
        wednesday thursday friday saturday sunday january february march april june july august september october november december";
    text::terms(english)
        .into_iter()
        .chain(["昨天", "今天", "明天", "上周", "下周", "月"].map(text::term))
        .collect()
});

/// The smallest terms of a text: a sample from which two texts' overlap can be told.
#[derive(Clone, Copy)]
pub struct Sketch([u16; 16]);

impl Sketch {
    fn of(sorted_terms: impl Iterator<Item = Term>) -> Self {
        let mut sketch = [u16::MAX; 16];
        sketch
            .iter_mut()
            .zip(sorted_terms)
            .for_each(|(kept, term)| *kept = (term >> 48) as u16);
        Self(sketch)
    }

    /// The share of two texts' terms that both have.
    pub fn overlap(&self, other: &Self) -> f32 {
        let end = self.0[15].min(other.0[15]).min(u16::MAX - 1);
        let count = |sketch: &Self| sketch.0.iter().filter(|&&term| term <= end).count();
        let both = self
            .0
            .iter()
            .filter(|&&term| term <= end && other.0.contains(&term))
            .count();
        both as f32 / (count(self) + count(other)).saturating_sub(both).max(1) as f32
    }
}

/// What scans need of every row, kept small and apart from the rest.
#[derive(Clone, Copy)]
pub struct Brief {
    pub length: f32,
    pub session: Option<std::num::NonZeroU32>,
    pub live: bool,
    /// It is active and never expires, so an empty filter admits it.
    pub plain: bool,
    pub is_answer: bool,
}

impl Brief {
    pub fn share(&self) -> f32 {
        if self.is_answer { ANSWER_SHARE } else { 1.0 }
    }
}

/// What ranking needs of a candidate.
pub struct Doc {
    pub row: Arc<Row>,
    pub created: i64,
    pub sketch: Sketch,
    /// It has a question near its end, and it ends in one.
    pub asks: bool,
    pub ends_asking: bool,
    pub tells_time: bool,
    /// How much it speaks in the first person, from 0 to 1.
    pub personal: f32,
}

/// A row that has a term, how often, and how many terms it has in all.
pub struct Posting {
    pub slot: Slot,
    pub count: u16,
    pub length: u16,
}

impl Doc {
    /// Reads a row, and gives its terms in order.
    fn read(row: &Arc<Row>, tokenizer: &mut Tokenizer) -> (Self, Vec<Term>) {
        let (record, mut terms) = (&row.record, Vec::with_capacity(row.record.text.len() / 6));
        tokenizer.run(&record.content(), &mut terms);
        for label in record
            .tags
            .iter()
            .chain(&record.files)
            .filter(|_| row.trace.is_none())
        {
            tokenizer.run(label, &mut terms);
        }
        terms.sort_unstable();
        let doc = Self {
            row: row.clone(),
            created: record.created_at.as_second(),
            sketch: Sketch::of(terms.chunk_by(Term::eq).map(|same| same[0])),
            asks: text::tail(&record.text, 100).contains(['?', '？']),
            ends_asking: record.text.trim_end().ends_with(['?', '？']),
            tells_time: terms.iter().any(|term| TIME_WORDS.contains(term)),
            personal: first_person(text::head(&record.text, 1000)) as f32 / 3.0,
        };
        (doc, terms)
    }
}

#[derive(Default)]
pub struct Session {
    /// In the order of time.
    members: Vec<(jiff::Timestamp, Id, Slot)>,
    pub length: f32,
}

#[derive(Default)]
pub struct Index {
    pub briefs: Vec<Brief>,
    pub docs: Vec<Doc>,
    slots: FxHashMap<Id, Slot>,
    /// For each term, in the order of slots.
    postings: FxHashMap<Term, Vec<Posting>>,
    session_numbers: FxHashMap<String, std::num::NonZeroU32>,
    sessions: Vec<Session>,
    /// In lower case.
    pub speakers: FxHashSet<String>,
    pub dense: Dense,
    pub live: usize,
    /// How many of the live rows are turns, episodes or summaries.
    pub history: usize,
    pub length: f64,
}

impl Index {
    pub fn postings(&self, term: Term) -> &[Posting] {
        self.postings.get(&term).map_or(&[], Vec::as_slice)
    }

    /// The work of a search, in rows that are scanned. One that must look at each row counts it ten
    /// times.
    pub fn effort(&self, search: &Search) -> usize {
        let is_plain = search.filter == Default::default()
            && self.dense.is_laid_out(search.vector.values().len());
        self.live * if is_plain { 1 } else { 10 }
    }

    pub fn sessions(&self) -> &[Session] {
        &self.sessions
    }

    /// The two rows before and the two after this one in its session, in order.
    pub fn neighbours(&self, slot: Slot) -> [Option<Slot>; 4] {
        let Some(session) = self.briefs[slot as usize].session else {
            return [None; 4];
        };
        let members = &self.sessions[session.get() as usize - 1].members;
        let at = members.partition_point(|member| *member < self.member(slot));
        [-2, -1, 1, 2].map(|step| Some(members.get(at.checked_add_signed(step)?)?.2))
    }

    fn member(&self, slot: Slot) -> (jiff::Timestamp, Id, Slot) {
        let record = &self.docs[slot as usize].row.record;
        (record.created_at, record.id, slot)
    }

    /// Adds or replaces rows.
    pub fn extend(&mut self, rows: Vec<Arc<Row>>) {
        let threads = rows
            .len()
            .div_ceil(SHARE)
            .clamp(1, rayon::current_num_threads());
        let mut tokenizers: Vec<_> = (0..threads).map(|_| Tokenizer::default()).collect();
        for rows in rows.chunks(threads * SHARE) {
            let shares = rows
                .par_chunks(rows.len().div_ceil(threads))
                .zip(&mut tokenizers);
            let read: Vec<Vec<_>> = shares
                .map(|(rows, tokenizer)| rows.iter().map(|row| Doc::read(row, tokenizer)).collect())
                .collect();
            read.into_iter()
                .flatten()
                .for_each(|(doc, terms)| self.put(doc, &terms));
        }
        if self.docs.len() > self.live + self.live / 4 + 64 {
            let Self { docs, briefs, .. } = std::mem::take(self);
            return self.extend(
                docs.into_iter()
                    .zip(briefs)
                    .filter(|(_, brief)| brief.live)
                    .map(|(doc, _)| doc.row)
                    .collect(),
            );
        }
        self.dense.settle();
    }

    fn put(&mut self, doc: Doc, terms: &[Term]) {
        let slot = self.slots.get(&doc.row.record.id).copied();
        match slot.filter(|&slot| same_words(&self.docs[slot as usize].row, &doc.row)) {
            Some(slot) => {
                self.briefs[slot as usize].plain = is_plain(&doc.row);
                self.dense.set(slot, &doc.row.vectors);
                self.docs[slot as usize] = doc;
            }
            None => {
                self.remove(doc.row.record.id);
                self.add(doc, terms);
            }
        }
    }

    fn add(&mut self, doc: Doc, terms: &[Term]) {
        let (slot, row, record) = (self.docs.len() as Slot, &doc.row, &doc.row.record);
        let size = |terms: &[Term]| terms.len().try_into().unwrap_or(u16::MAX);
        for same in terms.chunk_by(Term::eq) {
            self.postings.entry(same[0]).or_default().push(Posting {
                slot,
                count: size(same),
                length: size(terms),
            });
        }
        // A rule or a summary is drawn from the conversation, and is no part of its flow.
        let in_flow = record
            .session
            .as_ref()
            .filter(|_| record.kind == Kind::Episode || record.derived_from.is_empty());
        let session = in_flow.map(|name| self.session_number(name));
        let is_answer = record.kind == Kind::Turn && record.source == Source::Assistant;
        let brief = Brief {
            length: terms.len() as f32,
            session,
            live: true,
            plain: is_plain(row),
            is_answer,
        };
        if let Some(session) = session.map(|number| &mut self.sessions[number.get() as usize - 1]) {
            let member = (record.created_at, record.id, slot);
            session.members.insert(
                session.members.partition_point(|other| *other < member),
                member,
            );
            session.length += brief.length * brief.share();
        }
        self.speakers
            .extend(record.speaker.as_ref().map(|name| name.to_lowercase()));
        self.slots.insert(record.id, slot);
        self.dense.set(slot, &row.vectors);
        self.live += 1;
        self.history += usize::from(record.kind.is_history());
        self.length += f64::from(brief.length);
        self.briefs.push(brief);
        self.docs.push(doc);
    }

    fn session_number(&mut self, name: &str) -> std::num::NonZeroU32 {
        self.session_numbers.get(name).copied().unwrap_or_else(|| {
            let number = std::num::NonZeroU32::MIN.saturating_add(self.sessions.len() as u32);
            self.sessions.push(Session::default());
            self.session_numbers.insert(name.into(), number);
            number
        })
    }

    /// Its postings stay until the index is next rebuilt, and are skipped.
    pub fn remove(&mut self, id: Id) {
        let Some(slot) = self.slots.remove(&id) else {
            return;
        };
        let (member, brief) = (self.member(slot), &mut self.briefs[slot as usize]);
        if let Some(session) = brief
            .session
            .map(|number| &mut self.sessions[number.get() as usize - 1])
        {
            session.members.retain(|other| *other != member);
            session.length -= brief.length * brief.share();
        }
        (brief.live, brief.plain) = (false, false);
        self.live -= 1;
        self.length -= f64::from(brief.length);
        self.history -= usize::from(
            std::mem::take(&mut self.docs[slot as usize].row)
                .record
                .kind
                .is_history(),
        );
        self.dense.set(slot, &Default::default());
    }
}

fn is_plain(row: &Row) -> bool {
    row.record.status == Status::Active && row.record.expires_at.is_none()
}

/// Whether two versions of a row are indexed alike.
fn same_words(old: &Row, new: &Row) -> bool {
    let (a, b) = (&old.record, &new.record);
    (&a.text, &a.title, &a.tags, &a.files, &a.session, &a.speaker)
        == (&b.text, &b.title, &b.tags, &b.files, &b.session, &b.speaker)
        && (a.kind, a.source, a.created_at) == (b.kind, b.source, b.created_at)
}

/// How many words in the first person `text` has, up to three.
fn first_person(text: &str) -> usize {
    let is_personal = |word: &&[u8]| {
        matches!(
            word,
            [b'I' | b'i']
                | [b'M' | b'm', b'y' | b'e']
                | [b'W' | b'w', b'e']
                | [b'O' | b'o', b'u', b'r']
        )
    };
    text.as_bytes()
        .split(|byte| matches!(byte, b' ' | b'\'' | b'\n' | b',' | b'.'))
        .filter(is_personal)
        .map(drop)
        .chain(text.matches('我').map(drop))
        .take(3)
        .count()
}
