//! What a query asks for: its terms, the people and days it names, and its identifiers.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::index::Index;
use super::{Search, dates};
use crate::base::text;
use crate::base::text::Term;

/// Bytes read at each end of a long query, and how many of its rarest terms count.
const EDGE: usize = 16 << 10;
const MOST_TERMS: usize = 64;
/// A lone character of an unspaced script says less than a word.
const CHARACTER_WEIGHT: f32 = 0.6;

fn pattern(pattern: &str) -> Regex {
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("every search compiles it")
}

/// Words that frame a question and are not in its answer.
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i-u)\b(?:how (?:many|much|long|often)|in total|total number|different|ever|number of|mention(?:ed)?|(?:kind|type) of|(?:remind|tell|show) me)\b",
    )
});
static ASKS_WHEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:when|how long|(?:what|which) (?:date|day|year|month|time)|how many (?:days|weeks|months|years))\b|哪一?天|什么时候|什麼時候|何时|多少天|多久|几天",
    )
});
/// Names that are not ordinary words: `parseConfig`, `cart_total`, `app.ts`, `E0499`, `CORS`.
static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"[A-Za-z0-9_.]*(?:[a-z][A-Z]|[A-Za-z0-9]_|[0-9]{3}|[A-Za-z][0-9]{2}|[a-z]\.[a-z]{2}|[A-Z]{3})[A-Za-z0-9_.]*",
    )
});

/// A term of the query that some record has.
pub struct Keyword {
    pub term: Term,
    /// Its inverse document frequency, less if it is a lone character.
    pub weight: f32,
    /// 1 for a word, and less for the pieces of an unspaced script, of which one word makes three.
    pub wordness: f32,
    /// Whether a match on it alone is a match at all.
    pub strong: bool,
}

pub struct Question {
    pub keywords: Vec<Keyword>,
    /// The weight that all of the query's terms would have, found or not.
    pub whole_weight: f32,
    /// In lower case.
    pub speakers: Vec<String>,
    pub identifiers: Vec<String>,
    /// In seconds since 1970.
    pub periods: Vec<Range<i64>>,
    pub asks_when: bool,
    pub unspaced: bool,
}

/// BM25's weight for a term that `having` of `all` documents have.
pub fn rarity(having: usize, all: usize) -> f32 {
    (1.0 + (all.saturating_sub(having) as f32 + 0.5) / (having as f32 + 0.5)).ln()
}

/// Whether a text is mostly in a script such as Chinese.
pub fn is_unspaced(text: &str) -> bool {
    text::head(text, 300)
        .chars()
        .filter(|&c| text::is_unspaced(c))
        .nth(2)
        .is_some()
}

fn names(query: &str, name: &str) -> bool {
    let is_edge = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() || text::is_unspaced(c));
    query.match_indices(name).any(|(at, _)| {
        is_edge(query[..at].chars().next_back()) && is_edge(query[at + name.len()..].chars().next())
    })
}

impl Question {
    pub fn read(search: &Search, indexes: &[&Index]) -> Self {
        let query = &search.text;
        let query = if query.len() > 2 * EDGE {
            &format!("{}\n{}", text::head(query, EDGE), text::tail(query, EDGE))
        } else {
            query
        };
        // The dates in a pasted log are not what the user asks about.
        let opening =
            text::head(query, if query.len() > 1000 { 200 } else { 1000 }).to_ascii_lowercase();
        let (days, timeless) = dates::find(&opening, search.zone.to_datetime(search.now).date());
        let start = |day: jiff::civil::Date| {
            Some(
                day.to_zoned_datetime(search.zone.clone())
                    .ok()?
                    .timestamp()
                    .as_second(),
            )
        };
        let periods = days
            .into_iter()
            .filter_map(|days| Some(start(days.start)?..start(days.end)?))
            .collect();
        // The same text in its own letter case, which splits identifiers.
        let words: String = query
            .char_indices()
            .map(|(at, c)| {
                if timeless.as_bytes().get(at) == Some(&b' ') {
                    ' '
                } else {
                    c
                }
            })
            .collect();

        let lowered = opening.to_lowercase();
        let speakers: Vec<_> = indexes
            .iter()
            .flat_map(|index| &index.speakers)
            .filter(|name| names(&lowered, name))
            .cloned()
            .collect();
        let (all_terms, of_speakers) = (text::terms(&words), text::terms(&speakers.join(" ")));
        let mut terms = text::terms(&FRAME.replace_all(&words, " "));
        terms.retain(|term| !of_speakers.contains(term));
        let terms = if terms.is_empty() { all_terms } else { terms };

        let characters: Vec<_> = words
            .chars()
            .filter(|&c| text::is_unspaced(c))
            .map(|c| text::term(c.encode_utf8(&mut [0; 4])))
            .sorted_unstable()
            .collect();
        let spaced = if characters.is_empty() {
            terms.clone()
        } else {
            text::terms(&words.replace(text::is_unspaced, " "))
        };
        let all = indexes.iter().map(|index| index.live).sum();
        let keywords = terms.iter().map(|&term| {
            let having = indexes.iter().map(|index| index.postings(term).len()).sum();
            let lone = characters.binary_search(&term).is_ok();
            let wordness = if spaced.binary_search(&term).is_ok() {
                1.0
            } else {
                0.5
            };
            let weight = rarity(having, all) * if lone { CHARACTER_WEIGHT } else { 1.0 };
            (
                having,
                Keyword {
                    term,
                    weight,
                    wordness,
                    strong: !lone || characters.len() == 1 || terms.len() == 1,
                },
            )
        });
        let keywords: Vec<_> = keywords.collect();
        let whole_weight = keywords
            .iter()
            .map(|(_, keyword)| keyword.weight * keyword.wordness)
            .sum();
        let found = keywords
            .into_iter()
            .filter(|(having, _)| *having > 0)
            .map(|(_, keyword)| keyword);
        let identifiers = IDENTIFIER
            .find_iter(query)
            .map(|name| name.as_str().trim_matches('.').to_lowercase());
        Self {
            keywords: found
                .sorted_by(|a, b| b.weight.total_cmp(&a.weight))
                .take(MOST_TERMS)
                .collect(),
            whole_weight,
            speakers,
            identifiers: identifiers.unique().take(16).collect(),
            periods,
            asks_when: ASKS_WHEN.is_match(&lowered),
            unspaced: is_unspaced(query),
        }
    }

    /// Whether `text` has one of the query's identifiers.
    pub fn shares_identifier(&self, text: &str) -> bool {
        !self.identifiers.is_empty() && {
            let text = text::head(text, 4096).to_lowercase();
            self.identifiers
                .iter()
                .any(|identifier| names(&text, identifier))
        }
    }

    /// How many days `time` lies outside the nearest period that the query names.
    pub fn days_away(period: &Range<i64>, time: i64) -> f32 {
        (period.start - time).max(time + 1 - period.end).max(0) as f32 / 86400.0
    }
}
