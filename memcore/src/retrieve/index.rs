//! One project's index: postings for BM25, the order of each session, and vectors.

use std::mem;
use std::num::NonZeroU32;
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Search;
use super::document::Document;
use super::vector::VectorIndex;
use crate::base::text::{self, Term, Tokenizer};
use crate::model::{Filter, Id, Kind, Row, Source, Status, Vectors};

/// A row's position in an index. A row whose text changes gets a new one.
pub type Slot = u32;

/// How much an assistant's turn counts in its neighbours' and its session's terms. It is less than
/// 1 because answers are long.
const ANSWER_WEIGHT: f32 = 0.3;
/// Rows that one thread analyses at a time.
const ROWS_PER_THREAD: usize = 2048;
/// The index is rebuilt when its removed rows exceed a quarter of the live ones by this many.
const REBUILD_SLACK: usize = 64;
/// How many times slower a search is when it must look at each row.
const SLOW_SEARCH_FACTOR: usize = 10;

/// What scans need of every row. It is small and kept apart from the [`Document`], so that a scan
/// reads little memory.
#[derive(Clone, Copy)]
pub struct RowStats {
    /// The number of its terms.
    pub length: f32,
    pub session: Option<SessionNumber>,
    /// Its record names a session, even if it is no part of that session's conversation.
    pub names_session: bool,
    /// It has not been removed.
    pub is_live: bool,
    /// It is live and active and never expires, so an empty filter admits it.
    pub is_always_current: bool,
    /// It is an assistant's turn.
    pub is_answer: bool,
}

impl RowStats {
    /// How much the row counts in its neighbours' and its session's terms.
    pub fn context_weight(&self) -> f32 {
        if self.is_answer { ANSWER_WEIGHT } else { 1.0 }
    }
}

/// A row that has a term.
pub struct Posting {
    pub slot: Slot,
    /// How often the row has the term.
    pub frequency: u16,
    /// How many terms the row has in all.
    pub length: u16,
}

/// A session within one index. It counts from 1, so that an `Option` of it takes no more room.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SessionNumber(NonZeroU32);

impl SessionNumber {
    /// Its position in [`Index::sessions`].
    pub fn position(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
pub struct Session {
    pub name: String,
    /// Its rows, from the oldest to the newest.
    members: Vec<SessionMember>,
    /// The sum of its rows' lengths, each times its [weight](RowStats::context_weight).
    pub length: f32,
    /// The number of terms in its rows.
    pub terms: f32,
    /// The git branches that it was on, hashed.
    pub branches: Vec<Term>,
}

/// Members sort by their fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SessionMember {
    created_at: Timestamp,
    id: Id,
    slot: Slot,
}

impl SessionMember {
    fn new(row: &Row, slot: Slot) -> Self {
        Self {
            created_at: row.record.created_at,
            id: row.record.id,
            slot,
        }
    }
}

impl Session {
    /// Its rows, from the oldest to the newest.
    pub fn slots(&self) -> impl DoubleEndedIterator<Item = Slot> + ExactSizeIterator {
        self.members.iter().map(|member| member.slot)
    }

    /// The time of its last row. `None` if all its rows were removed.
    pub fn ended_at(&self) -> Option<Timestamp> {
        Some(self.members.last()?.created_at)
    }

    /// Where `member` is, or would be inserted.
    fn position(&self, member: &SessionMember) -> usize {
        self.members.partition_point(|other| other < member)
    }
}

/// The two rows before a row in its session, and the two after it.
#[derive(Clone, Copy, Default)]
pub struct Neighbours {
    pub second_previous: Option<Slot>,
    pub previous: Option<Slot>,
    pub next: Option<Slot>,
    pub second_next: Option<Slot>,
}

impl Neighbours {
    /// Those that exist, from the oldest to the newest.
    pub fn slots(self) -> impl Iterator<Item = Slot> {
        [
            self.second_previous,
            self.previous,
            self.next,
            self.second_next,
        ]
        .into_iter()
        .flatten()
    }
}

#[derive(Default)]
pub struct Index {
    /// One for each slot, those of removed rows included.
    pub stats: Vec<RowStats>,
    /// One for each slot, likewise.
    pub documents: Vec<Document>,
    slots: FxHashMap<Id, Slot>,
    /// Each term's postings, in the order of slots.
    postings: FxHashMap<Term, Vec<Posting>>,
    session_numbers: FxHashMap<String, SessionNumber>,
    sessions: Vec<Session>,
    /// The speakers' names, in lower case.
    pub speakers: FxHashSet<String>,
    pub vectors: VectorIndex,
    pub live_rows: usize,
    /// How many of the live rows are turns, episodes or summaries.
    pub history_rows: usize,
    /// The number of terms in all live rows.
    pub total_length: f64,
}

impl Index {
    pub fn stats(&self, slot: Slot) -> &RowStats {
        &self.stats[slot as usize]
    }

    pub fn document(&self, slot: Slot) -> &Document {
        &self.documents[slot as usize]
    }

    pub fn postings(&self, term: Term) -> &[Posting] {
        self.postings.get(&term).map_or(&[], Vec::as_slice)
    }

    pub fn sessions(&self) -> &[Session] {
        &self.sessions
    }

    pub fn session_number(&self, name: &str) -> Option<SessionNumber> {
        self.session_numbers.get(name).copied()
    }

    /// The rows of a row's session that are before it, the nearest first, and those after it.
    pub fn around(&self, slot: Slot) -> (impl Iterator<Item = Slot>, impl Iterator<Item = Slot>) {
        let (before, after): (&[_], &[_]) = match self.stats(slot).session {
            Some(number) => {
                let session = &self.sessions[number.position()];
                let member = SessionMember::new(&self.document(slot).row, slot);
                let position = session.position(&member);
                (
                    &session.members[..position],
                    &session.members[position + 1..],
                )
            }
            None => Default::default(),
        };
        let slot_of = |member: &SessionMember| member.slot;
        (before.iter().rev().map(slot_of), after.iter().map(slot_of))
    }

    /// The work of a search, in rows scanned.
    pub fn search_cost(&self, search: &Search) -> usize {
        let dimensions = search.vector.values().len();
        if search.filter == Filter::default() && self.vectors.is_ready(dimensions) {
            self.live_rows
        } else {
            self.live_rows * SLOW_SEARCH_FACTOR
        }
    }

    pub fn neighbours(&self, slot: Slot) -> Neighbours {
        let (mut before, mut after) = self.around(slot);
        Neighbours {
            previous: before.next(),
            second_previous: before.next(),
            next: after.next(),
            second_next: after.next(),
        }
    }

    /// Adds or replaces rows.
    pub fn extend(&mut self, rows: Vec<Arc<Row>>) {
        let threads = rows
            .len()
            .div_ceil(ROWS_PER_THREAD)
            .clamp(1, rayon::current_num_threads());
        let mut tokenizers: Vec<_> = (0..threads).map(|_| Tokenizer::default()).collect();
        for batch in rows.chunks(threads * ROWS_PER_THREAD) {
            for (document, terms) in analyse_in_parallel(batch, &mut tokenizers) {
                self.upsert(document, &terms);
            }
        }
        if self.documents.len() > self.live_rows + self.live_rows / 4 + REBUILD_SLACK {
            self.rebuild();
        } else {
            self.vectors.drop_stale_layout();
        }
    }

    /// Removes a row. Its slot and postings stay, and are skipped, until the index is next rebuilt.
    pub fn remove(&mut self, id: Id) {
        let Some(slot) = self.slots.remove(&id) else {
            return;
        };
        let row = mem::take(&mut self.documents[slot as usize].row);
        let stats = &mut self.stats[slot as usize];
        if let Some(number) = stats.session {
            let member = SessionMember::new(&row, slot);
            let session = &mut self.sessions[number.position()];
            session.members.retain(|other| *other != member);
            session.terms -= stats.length;
            session.length -= stats.length * stats.context_weight();
        }
        stats.is_live = false;
        stats.is_always_current = false;
        self.live_rows -= 1;
        self.total_length -= f64::from(stats.length);
        if row.record.kind.is_history() {
            self.history_rows -= 1;
        }
        self.vectors.set(slot, &Vectors::default());
    }

    /// Indexes the live rows afresh, which frees the slots and postings of removed ones.
    fn rebuild(&mut self) {
        let Self {
            documents, stats, ..
        } = mem::take(self);
        let live_rows = documents
            .into_iter()
            .zip(stats)
            .filter(|(_, stats)| stats.is_live)
            .map(|(document, _)| document.row)
            .collect();
        self.extend(live_rows);
    }

    fn upsert(&mut self, document: Document, terms: &[Term]) {
        let row = &document.row;
        if let Some(&slot) = self.slots.get(&row.record.id)
            && is_indexed_alike(&self.document(slot).row, row)
        {
            self.stats[slot as usize].is_always_current = is_always_current(row);
            self.vectors.set(slot, &row.vectors);
            self.documents[slot as usize] = document;
        } else {
            self.remove(row.record.id);
            self.append(document, terms);
        }
    }

    fn append(&mut self, document: Document, terms: &[Term]) {
        let slot = self.documents.len() as Slot;
        let row = &document.row;
        let record = &row.record;
        self.add_postings(slot, terms);
        let stats = RowStats {
            length: terms.len() as f32,
            session: conversation_of(row).map(|name| self.intern_session(name)),
            names_session: record.session.is_some(),
            is_live: true,
            is_always_current: is_always_current(row),
            is_answer: record.kind == Kind::Turn && record.source == Source::Assistant,
        };
        if let Some(number) = stats.session {
            let member = SessionMember::new(row, slot);
            let session = &mut self.sessions[number.position()];
            session.members.insert(session.position(&member), member);
            session.length += stats.length * stats.context_weight();
            session.terms += stats.length;
            if let Some(branch) = record.branch().map(text::term)
                && !session.branches.contains(&branch)
            {
                session.branches.push(branch);
            }
        }
        if let Some(speaker) = &record.speaker {
            self.speakers.insert(speaker.to_lowercase());
        }
        self.slots.insert(record.id, slot);
        self.vectors.set(slot, &row.vectors);
        self.live_rows += 1;
        if record.kind.is_history() {
            self.history_rows += 1;
        }
        self.total_length += f64::from(stats.length);
        self.stats.push(stats);
        self.documents.push(document);
    }

    fn add_postings(&mut self, slot: Slot, sorted_terms: &[Term]) {
        let count = |terms: &[Term]| terms.len().try_into().unwrap_or(u16::MAX);
        for repeats in sorted_terms.chunk_by(Term::eq) {
            self.postings.entry(repeats[0]).or_default().push(Posting {
                slot,
                frequency: count(repeats),
                length: count(sorted_terms),
            });
        }
    }

    /// The number of the session with this name, which is added if it is new.
    fn intern_session(&mut self, name: &str) -> SessionNumber {
        if let Some(&number) = self.session_numbers.get(name) {
            return number;
        }
        let number = SessionNumber(NonZeroU32::MIN.saturating_add(self.sessions.len() as u32));
        self.sessions.push(Session {
            name: name.into(),
            ..Session::default()
        });
        self.session_numbers.insert(name.into(), number);
        number
    }
}

/// Analyses `rows` on one thread for each tokenizer, and keeps their order.
fn analyse_in_parallel(
    rows: &[Arc<Row>],
    tokenizers: &mut [Tokenizer],
) -> impl Iterator<Item = (Document, Vec<Term>)> {
    let analysed: Vec<Vec<_>> = rows
        .par_chunks(rows.len().div_ceil(tokenizers.len()))
        .zip(tokenizers)
        .map(|(chunk, tokenizer)| {
            chunk
                .iter()
                .map(|row| Document::analyse(row, tokenizer))
                .collect()
        })
        .collect();
    analysed.into_iter().flatten()
}

/// The session whose conversation a row is part of. A rule or a summary is derived from the
/// conversation, and is no part of it.
fn conversation_of(row: &Row) -> Option<&str> {
    let record = &row.record;
    if record.kind == Kind::Episode || record.derived_from.is_empty() {
        record.session.as_deref()
    } else {
        None
    }
}

fn is_always_current(row: &Row) -> bool {
    row.record.status == Status::Active && row.record.expires_at.is_none()
}

/// Whether two versions of a row have the same postings and the same position in their session.
fn is_indexed_alike(old: &Row, new: &Row) -> bool {
    let old = &old.record;
    let new = &new.record;
    old.text == new.text
        && old.title == new.title
        && old.tags == new.tags
        && old.files == new.files
        && old.session == new.session
        && old.speaker == new.speaker
        && old.kind == new.kind
        && old.source == new.source
        && old.created_at == new.created_at
}
