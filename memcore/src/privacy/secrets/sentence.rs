//! Reading the words after a label, and how each is tied to it.

use super::REDACTED;
use super::labels::{self, Label, PROPERTIES};
use super::randomness::{self, is_password_symbol};
use super::scan::{self, Words, is_name_character, is_unspaced_letter, leading};
use super::value::Value;
use crate::base::text::head;

/// How many words after a label are read.
const MOST_WORDS: usize = 12;

/// How many bytes of words after a label are read.
const MOST_BYTES: usize = 128;

/// Each pass takes one secret from a sentence. With `[redacted]` counting for this many bytes, four
/// passes finish it.
const BYTES_OF_A_SECRET: usize = 32;

/// Words that a value follows: "the password is …", "change the password to …".
const LINKING_WORDS: Words = Words(
    "is was s be to as now still just actually remains ist lautet es est é è e era jest adalah là \
     это je är er",
);

/// Chinese, Japanese, Korean and Thai clauses that end in one of these are followed by a value.
const LINKING_ENDINGS: Words = Words("是 为 為 成 成了 用 叫 下 は を 는 은 คือ");

/// After a label, these leave it the subject: "password for …", unlike "password hashing …".
const CONTINUATIONS: Words = Words(
    "for of on in by has have had will should i we you that which changed set updated rotated used \
     here de du des del da do di dell della para pour per für von zum zur voor van dla cho untuk",
);

/// How a word is tied to the label.
#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// "the password is …"
    Stated,
    /// "password …"
    Adjacent,
    /// "login ann / …"
    AfterUser,
    /// "I rotated the key, the new one is …"
    Linked,
    /// Within a few words.
    Near,
}

/// A word after the label.
pub struct Word<'a> {
    pub value: Value<'a>,
    pub tie: Tie,
    pub previous: &'a str,
}

/// The words after a label, up to the end of the line or the start of another field.
pub struct Sentence<'a> {
    rest: &'a str,
    previous: &'a str,
    count: usize,
    bytes: usize,
    /// True in "the password for the shop is", false in "the password check is".
    is_about_the_label: bool,
}

impl<'a> Iterator for Sentence<'a> {
    type Item = Word<'a>;

    fn next(&mut self) -> Option<Word<'a>> {
        if self.count == MOST_WORDS || self.bytes >= MOST_BYTES {
            return None;
        }
        let (gap, value) = next_word(self.rest, self.previous)?;
        if self.ends_before(gap, value) {
            return None;
        }
        let is_first = self.count == 0;
        self.is_about_the_label &=
            !gap.contains(['.', '。', ';']) && (is_first || !gap.contains([',', '，']));
        let word = Word {
            value,
            tie: self.tie_across(gap),
            previous: self.previous,
        };
        self.is_about_the_label &=
            !is_first || gap.contains(['(', '（']) || continues_the_subject(value.text);
        self.move_past(value);
        Some(word)
    }
}

impl<'a> Sentence<'a> {
    pub fn after(label: Label<'a>) -> Self {
        Self {
            rest: label.name.after,
            previous: label.name.text,
            count: 0,
            bytes: 0,
            is_about_the_label: true,
        }
    }

    fn move_past(&mut self, word: Value<'a>) {
        let is_redacted = word.text.contains(REDACTED);
        self.is_about_the_label &= !is_redacted;
        self.bytes += if is_redacted {
            BYTES_OF_A_SECRET.max(word.text.len())
        } else {
            word.text.len()
        };
        self.count += 1;
        self.previous = word.text;
        self.rest = word.after;
    }

    fn ends_before(&self, gap: &str, next: Value) -> bool {
        let is_property =
            self.count == 0 && PROPERTIES.has(next.text) || next.text.eq_ignore_ascii_case("id");
        is_property || starts_another_field(gap, next)
    }

    fn tie_across(&self, gap: &str) -> Tie {
        let is_first = self.count == 0;
        // What directly follows `password:` is for `assignments` to judge.
        let is_assignment = is_first && self.previous.is_ascii();
        let is_identified_by = self.count == 1 && self.previous.eq_ignore_ascii_case("by");
        let has_link =
            gap.contains([':', '：', '=']) || is_identified_by || is_linking_word(self.previous);
        let is_linked = has_link && !is_assignment;
        if !is_first && gap.trim_matches([' ', '`']) == "/" {
            Tie::AfterUser
        } else if is_linked && self.is_about_the_label {
            Tie::Stated
        } else if is_linked {
            Tie::Linked
        } else if is_first && gap.trim_matches([' ', '\t', '-', '–', '—']).is_empty() {
            Tie::Adjacent
        } else {
            Tie::Near
        }
    }
}

/// The next word, and the spaces and punctuation before it. On a later line, only a word that
/// stands alone counts.
fn next_word<'a>(text: &'a str, previous: &str) -> Option<(&'a str, Value<'a>)> {
    if let Some(phrase) = text
        .strip_prefix(' ')
        .and_then(Value::quoted)
        .filter(|_| is_linking_word(previous))
    {
        return Some((" ", phrase));
    }
    let (start, value) = head(text, 40)
        .char_indices()
        .find_map(|(at, c)| Some((at, word_at(text, at, c)?)))?;
    let gap = &text[..start];
    let Some((line_end, _)) = gap.split_once('\n') else {
        return Some((gap, value));
    };
    let is_announced =
        line_end.trim_end().ends_with([':', '：', '=', '(']) || is_linking_word(previous);
    let is_continued = line_end.ends_with('\\');
    (is_continued || is_announced && ends_line(value)).then_some((gap, value))
}

fn ends_line(value: Value) -> bool {
    scan::first_line(value.after)
        .trim_matches([' ', '`', ',', ';', ')', '"'])
        .is_empty()
}

/// The word that starts with `c`, which is `at` bytes into `text`.
fn word_at(text: &str, at: usize, c: char) -> Option<Value<'_>> {
    let rest = &text[at..];
    if c == ' ' {
        return None;
    }
    if is_unspaced_letter(c) {
        let clause = leading(head(rest, 60), is_unspaced_letter);
        return Some(Value {
            text: clause,
            is_literal: false,
            after: &rest[clause.len()..],
        });
    }
    // A quote that touches the word before it is a closing one, or an apostrophe.
    let can_open = at > 0 || !c.is_ascii();
    let quoted = Value::quoted(rest)
        .filter(|value| can_open && !value.text.is_empty() && !value.text.contains(' '));
    if quoted.is_some() {
        return quoted;
    }
    let starts_word =
        c.is_alphanumeric() || is_password_symbol(c) && c != '*' || matches!(c, '<' | '_');
    let starts_path =
        text[..at].ends_with(' ') && matches!(c, '/' | '.') && !rest[1..].starts_with(' ');
    if !starts_word && !starts_path && !rest.starts_with(REDACTED) && !rest.starts_with("--") {
        return None;
    }
    let value = Value::bare(rest);
    let word = value.text.trim_end_matches("**").trim_end_matches('?');
    (!word.is_empty()).then_some(Value {
        text: word,
        ..value
    })
}

/// `, "avatar": …` or `trace=…`: what follows has a label of its own.
fn starts_another_field(gap: &str, value: Value) -> bool {
    let name = leading(value.text, is_name_character);
    let has_equals = value.text[name.len()..].starts_with('=') && !randomness::is_random(name);
    let has_separator = value.after.starts_with(':') || value.after.starts_with(" = ");
    has_equals || has_separator && gap.contains([',', '{', ';'])
}

fn is_linking_word(word: &str) -> bool {
    LINKING_WORDS.has(word)
        || !word.is_ascii() && LINKING_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

fn continues_the_subject(word: &str) -> bool {
    !word.is_ascii()
        || CONTINUATIONS.has(word)
        || is_linking_word(word)
        || labels::is_label_word(word)
}
