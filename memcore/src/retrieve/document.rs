//! Analysing a row's text for the index.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use rustc_hash::FxHashSet;

use super::minhash::MinHash;
use crate::base::text::{self, Term, Tokenizer};
use crate::model::{CHANGED, Id, Role, Row};

/// A guess, used only to size a buffer.
const BYTES_PER_TERM: usize = 6;
const QUESTION_MARKS: [char; 2] = ['?', '？'];
/// A question mark counts as near the end of a text within this many bytes.
const QUESTION_TAIL_BYTES: usize = 100;
/// First-person words are counted in this many bytes at the start of a text, up to a maximum.
const FIRST_PERSON_HEAD_BYTES: usize = 1000;
const MAX_FIRST_PERSON_WORDS: usize = 3;

static TIME_TERMS: LazyLock<FxHashSet<Term>> = LazyLock::new(|| {
    let english = "yesterday today tonight tomorrow ago last next week weekend month year \
        recently since monday tuesday wednesday thursday friday saturday sunday \
        january february march april june july august september october november december";
    let chinese = ["昨天", "今天", "明天", "上周", "下周", "月"];
    text::terms(english)
        .into_iter()
        .chain(chinese.map(text::term))
        .collect()
});

/// An indexed row, with the features of its text that ranking needs.
pub struct Document {
    pub row: Arc<Row>,
    /// When it was created, in seconds since 1970.
    pub created: i64,
    pub minhash: MinHash,
    /// It has a question mark near its end.
    pub asks_question: bool,
    pub ends_in_question: bool,
    pub mentions_time: bool,
    /// It is a captured episode in which files were changed.
    pub changed_files: bool,
    /// How much it speaks in the first person, from 0 to 1.
    pub first_person: f32,
}

impl Document {
    /// Analyses a row. Also returns its terms, sorted and with repeats.
    pub fn analyse(row: &Arc<Row>, tokenizer: &mut Tokenizer) -> (Self, Vec<Term>) {
        let record = &row.record;
        let terms = sorted_terms(row, tokenizer);
        let tail = text::tail(&record.text, QUESTION_TAIL_BYTES);
        let head = text::head(&record.text, FIRST_PERSON_HEAD_BYTES);
        let document = Self {
            row: row.clone(),
            created: record.created_at.as_second(),
            minhash: MinHash::new(&terms),
            asks_question: tail.contains(QUESTION_MARKS),
            ends_in_question: record.text.trim_end().ends_with(QUESTION_MARKS),
            mentions_time: terms.iter().any(|term| TIME_TERMS.contains(term)),
            changed_files: row.role() == Some(Role::Work) && record.text.starts_with(CHANGED),
            first_person: count_first_person_words(head) as f32 / MAX_FIRST_PERSON_WORDS as f32,
        };
        (document, terms)
    }

    /// A key that orders documents from the oldest to the newest.
    pub fn time_key(&self) -> (Timestamp, Id) {
        (self.row.record.created_at, self.row.record.id)
    }
}

fn sorted_terms(row: &Row, tokenizer: &mut Tokenizer) -> Vec<Term> {
    let record = &row.record;
    let mut terms = Vec::with_capacity(record.text.len() / BYTES_PER_TERM);
    tokenizer.run(&record.content(), &mut terms);
    let is_captured = row.trace.is_some();
    if !is_captured {
        for label in record.tags.iter().chain(&record.files) {
            tokenizer.run(label, &mut terms);
        }
    }
    terms.sort_unstable();
    terms
}

/// Counts up to [`MAX_FIRST_PERSON_WORDS`].
fn count_first_person_words(text: &str) -> usize {
    let english = text
        .as_bytes()
        .split(|byte| matches!(byte, b' ' | b'\'' | b'\n' | b',' | b'.'))
        .filter(|word| is_first_person(word))
        .take(MAX_FIRST_PERSON_WORDS)
        .count();
    let chinese = text
        .matches('我')
        .take(MAX_FIRST_PERSON_WORDS - english)
        .count();
    english + chinese
}

fn is_first_person(word: &[u8]) -> bool {
    matches!(
        word,
        b"I" | b"i" | b"My" | b"my" | b"Me" | b"me" | b"We" | b"we" | b"Our" | b"our"
    )
}
