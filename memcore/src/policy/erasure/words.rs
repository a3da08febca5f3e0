//! Matching the words of a query to erase by.

use crate::base::text;
use crate::base::text::{Term, Tokenizer};

/// A word of fewer bytes could be in any hash, so it is not looked for inside a longer one.
const MIN_VERBATIM_BYTES: usize = 5;

/// The words of a query. Erasing is for good, so a record must have them all, and closeness in
/// meaning counts for nothing.
pub struct Words {
    words: Vec<Word>,
    tokenizer: Tokenizer,
}

struct Word {
    text: String,
    /// Empty for a word that is too common to be searched by, which is then looked for as it is.
    terms: Vec<Term>,
}

impl Words {
    pub fn new(query: &str) -> Self {
        let words = query
            .split_whitespace()
            .filter(|word| word.contains(char::is_alphanumeric))
            .map(|word| Word {
                text: word.into(),
                terms: text::terms(word),
            })
            .collect();
        Self {
            words,
            tokenizer: Tokenizer::default(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// For each word, whether `text` has it.
    pub(super) fn found_in(&mut self, text: &str) -> Vec<bool> {
        let mut terms = Vec::new();
        self.tokenizer.run(text, &mut terms);
        self.words
            .iter()
            .map(|word| word.is_in(text, &terms))
            .collect()
    }

    /// Whether `text` has every word.
    pub fn are_all_in(&mut self, text: &str) -> bool {
        !self.found_in(text).contains(&false)
    }
}

impl Word {
    fn is_in(&self, text: &str, text_terms: &[Term]) -> bool {
        if self.terms.is_empty() {
            return text::has_phrase(text, &self.text);
        }
        self.terms.iter().all(|term| text_terms.contains(term)) || has_verbatim(text, &self.text)
    }
}

/// Whether `text` has `word` where the tokenizer does not set it apart: where letters meet digits,
/// as in `db01`.
fn has_verbatim(text: &str, word: &str) -> bool {
    let word = word.to_lowercase();
    if word.len() < MIN_VERBATIM_BYTES {
        return false;
    }
    let text = text.to_lowercase();
    text.match_indices(&word).any(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        !run_together(before, &word) && !run_together(&word, after)
    })
}

/// Whether a letter meets a letter, or a digit a digit, where `right` follows `left`.
fn run_together(left: &str, right: &str) -> bool {
    let letters_meet =
        left.ends_with(char::is_alphabetic) && right.starts_with(char::is_alphabetic);
    let digits_meet = left.ends_with(char::is_numeric) && right.starts_with(char::is_numeric);
    letters_meet || digits_meet
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_must_have_every_word_in_any_order() {
        let mut words = Words::new("staging password");
        assert!(words.are_all_in("The passwords of staging"));
        assert!(!words.are_all_in("The password of production"));
    }

    #[test]
    fn a_word_is_found_next_to_digits_but_not_inside_another() {
        let mut words = Words::new("falcon");
        assert!(words.are_all_in("ssh falcon01"));
        assert!(!words.are_all_in("the gyrfalcon"));
    }
}
