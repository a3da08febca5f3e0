//! Parsing a query: its terms, the people and days that it names, and its identifiers.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use regex::Regex;

use super::bm25::idf;
use super::index::Index;
use super::{Search, dates};
use crate::base::text::{self, Term};

/// Only the rarest terms of a query count. A `u64` has one bit for each.
pub const MAX_KEYWORDS: usize = 64;
const MAX_IDENTIFIERS: usize = 16;
/// Bytes that are read at each end of a very long query.
const END_BYTES: usize = 16 << 10;
/// A longer query may hold a pasted log, whose dates are not what the user asks about. Only its
/// first [`OPENING_BYTES`] are searched for dates, speakers and "when".
const MAX_TYPED_BYTES: usize = 1000;
const OPENING_BYTES: usize = 200;
/// Bytes at the start of a record that are searched for identifiers.
const IDENTIFIER_HEAD_BYTES: usize = 4096;
/// A text is in an unspaced script if it has this many such characters near its start.
const MIN_UNSPACED_CHARACTERS: usize = 3;
const SCRIPT_HEAD_BYTES: usize = 300;
/// A single character of an unspaced script says less than a word.
pub const CHARACTER_WEIGHT: f32 = 0.6;
/// A word of an unspaced script makes three terms, so each counts as less than a word.
const UNSPACED_WORD_FRACTION: f32 = 0.5;
pub const SECONDS_PER_DAY: f32 = 86400.0;

/// Words that frame a question and are not in its answer.
static FRAMING_WORDS: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?i-u)\b(?:how (?:many|much|long|often)|in total|total number|different|ever|number of",
        r"|mention(?:ed)?|(?:kind|type) of|(?:remind|tell|show) me)\b",
    ))
});
static ASKS_WHEN: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(?:when|how long|(?:what|which) (?:date|day|year|month|time)",
        r"|how many (?:days|weeks|months|years))\b",
        r"|哪一?天|什么时候|什麼時候|何时|多少天|多久|几天",
    ))
});
/// Names that are not ordinary words: `parseConfig`, `cart_total`, `app.ts`, `E0499`, `CORS`.
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"[A-Za-z0-9_.]*",
        r"(?:[a-z][A-Z]|[A-Za-z0-9]_|[0-9]{3}|[A-Za-z][0-9]{2}|[a-z]\.[a-z]{2}|[A-Z]{3})",
        r"[A-Za-z0-9_.]*",
    ))
});

/// Compiles a pattern in which `\b` is an ASCII word boundary.
fn compile(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("every search compiles it")
}

/// A term of the query.
pub struct Keyword {
    pub term: Term,
    /// Its inverse document frequency, reduced if it is a single character.
    pub weight: f32,
    /// 1 for a word, and less for a term of an unspaced script.
    word_fraction: f32,
    /// Whether a row that has only this keyword matches the query.
    pub is_strong: bool,
    /// Whether any posting has it.
    is_indexed: bool,
}

impl Keyword {
    /// Its part of [`ParsedQuery::total_weight`].
    pub fn word_weight(&self) -> f32 {
        self.weight * self.word_fraction
    }
}

/// Days that a query names, in seconds since 1970.
pub struct Period(Range<i64>);

impl Period {
    fn new(days: dates::Days, zone: &TimeZone) -> Option<Self> {
        let midnight = |day: Date| {
            let zoned = day.to_zoned_datetime(zone.clone()).ok()?;
            Some(zoned.timestamp().as_second())
        };
        Some(Self(midnight(days.start)?..midnight(days.end)?))
    }

    pub fn contains(&self, time: i64) -> bool {
        self.0.contains(&time)
    }

    /// How many days `time` lies outside the period.
    pub fn days_away(&self, time: i64) -> f32 {
        let seconds_before = self.0.start - time;
        let seconds_after = time + 1 - self.0.end;
        seconds_before.max(seconds_after).max(0) as f32 / SECONDS_PER_DAY
    }
}

pub struct ParsedQuery {
    /// The terms that are in some index, the rarest first.
    pub keywords: Vec<Keyword>,
    /// The weight of all of the query's terms, indexed or not.
    pub total_weight: f32,
    /// The known speakers that it names, in lower case.
    pub speakers: Vec<String>,
    /// In lower case.
    identifiers: Vec<String>,
    /// The numbers of the pull requests and issues that it names.
    pub references: Vec<u32>,
    pub periods: Vec<Period>,
    pub asks_when: bool,
    /// It is in a script such as Chinese.
    pub is_unspaced: bool,
}

impl ParsedQuery {
    pub fn parse(search: &Search, indexes: &[&Index]) -> Self {
        let query = without_middle(&search.text);
        let opening = opening_of(&query).to_ascii_lowercase();
        let today = search.zone.to_datetime(search.now).date();
        let dates = dates::find(&opening, today);
        let periods = dates
            .periods
            .into_iter()
            .filter_map(|days| Period::new(days, &search.zone))
            .collect();

        let lowercase_opening = opening.to_lowercase();
        let speakers = named_speakers(&lowercase_opening, indexes);
        // The terms come from the text in its own letter case, which splits identifiers.
        let words = copy_blanks(&query, &dates.remainder);
        let keywords = weigh_terms(&content_terms(&words, &speakers), &words, indexes);
        let total_weight = keywords.iter().map(Keyword::word_weight).sum();
        Self {
            keywords: keywords
                .into_iter()
                .filter(|keyword| keyword.is_indexed)
                .sorted_by(|a, b| b.weight.total_cmp(&a.weight))
                .take(MAX_KEYWORDS)
                .collect(),
            total_weight,
            speakers,
            identifiers: find_identifiers(&query),
            references: text::references(opening_of(&query)),
            periods,
            asks_when: ASKS_WHEN.is_match(&lowercase_opening),
            is_unspaced: is_unspaced(&query),
        }
    }

    /// Whether `text` has one of the query's identifiers.
    pub fn shares_identifier(&self, text: &str) -> bool {
        if self.identifiers.is_empty() {
            return false;
        }
        let text = text::head(text, IDENTIFIER_HEAD_BYTES).to_lowercase();
        self.identifiers
            .iter()
            .any(|identifier| contains_word(&text, identifier))
    }

    pub fn names_speaker(&self, speaker: &str) -> bool {
        self.speakers
            .iter()
            .any(|named| text::eq_ignore_case(speaker, named))
    }
}

/// Whether a text is mostly in a script such as Chinese.
pub fn is_unspaced(text: &str) -> bool {
    text::head(text, SCRIPT_HEAD_BYTES)
        .chars()
        .filter(|&c| text::is_unspaced(c))
        .nth(MIN_UNSPACED_CHARACTERS - 1)
        .is_some()
}

fn without_middle(query: &str) -> Cow<'_, str> {
    if query.len() <= 2 * END_BYTES {
        return query.into();
    }
    let head = text::head(query, END_BYTES);
    let tail = text::tail(query, END_BYTES);
    format!("{head}\n{tail}").into()
}

fn opening_of(query: &str) -> &str {
    if query.len() > MAX_TYPED_BYTES {
        text::head(query, OPENING_BYTES)
    } else {
        query
    }
}

/// `text` with a space for each character that starts where `blanked` has a space.
fn copy_blanks(text: &str, blanked: &str) -> String {
    let is_blank = |offset| blanked.as_bytes().get(offset) == Some(&b' ');
    text.char_indices()
        .map(|(offset, c)| if is_blank(offset) { ' ' } else { c })
        .collect()
}

fn contains_word(text: &str, word: &str) -> bool {
    let is_boundary =
        |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() || text::is_unspaced(c));
    text.match_indices(word).any(|(start, _)| {
        let before = text[..start].chars().next_back();
        let after = text[start + word.len()..].chars().next();
        is_boundary(before) && is_boundary(after)
    })
}

fn named_speakers(lowercase_query: &str, indexes: &[&Index]) -> Vec<String> {
    indexes
        .iter()
        .flat_map(|index| &index.speakers)
        .filter(|name| contains_word(lowercase_query, name))
        .cloned()
        .collect()
}

fn find_identifiers(query: &str) -> Vec<String> {
    IDENTIFIER
        .find_iter(query)
        .map(|name| name.as_str().trim_matches('.').to_lowercase())
        .unique()
        .take(MAX_IDENTIFIERS)
        .collect()
}

/// The terms of `words` without framing words and speakers' names, unless that leaves none.
fn content_terms(words: &str, speakers: &[String]) -> Vec<Term> {
    let speaker_terms = text::terms(&speakers.join(" "));
    let mut terms = text::terms(&FRAMING_WORDS.replace_all(words, " "));
    terms.retain(|term| !speaker_terms.contains(term));
    if terms.is_empty() {
        text::terms(words)
    } else {
        terms
    }
}

/// Makes a keyword of each of `terms`, which were taken from `words`.
fn weigh_terms(terms: &[Term], words: &str, indexes: &[&Index]) -> Vec<Keyword> {
    let character_terms: Vec<_> = words
        .chars()
        .filter(|&c| text::is_unspaced(c))
        .map(|c| text::term(c.encode_utf8(&mut [0; 4])))
        .sorted_unstable()
        .collect();
    let word_terms = if character_terms.is_empty() {
        terms.to_vec()
    } else {
        text::terms(&words.replace(text::is_unspaced, " "))
    };
    let is_one_character_enough = character_terms.len() == 1 || terms.len() == 1;
    let rows = indexes.iter().map(|index| index.live_rows).sum();

    let mut keywords = Vec::with_capacity(terms.len());
    for &term in terms {
        let document_frequency = indexes.iter().map(|index| index.postings(term).len()).sum();
        let is_character = character_terms.binary_search(&term).is_ok();
        let is_word = word_terms.binary_search(&term).is_ok();
        let mut weight = idf(document_frequency, rows);
        if is_character {
            weight *= CHARACTER_WEIGHT;
        }
        keywords.push(Keyword {
            term,
            weight,
            word_fraction: if is_word { 1.0 } else { UNSPACED_WORD_FRACTION },
            is_strong: !is_character || is_one_character_enough,
            is_indexed: document_frequency > 0,
        });
    }
    keywords
}
