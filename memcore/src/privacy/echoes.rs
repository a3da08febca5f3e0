//! Keeping the words of a prompt's private spans out of the rest of its session, where the agent
//! may repeat them.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Removed, Unclosed, drop_private};
use crate::base::text::{self, replace_spans};

const MASK: &str = "[private]";

/// The words that a prompt has only in its private spans, as two bytes of a hash each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PrivateWords(BTreeSet<u16>);

/// The spans of the words of `text`, in order. Stop words and single letters are left out, and in
/// an unspaced script each pair of characters counts as a word.
fn word_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    spaced_words(text).merge_by(unspaced_pairs(text), |a, b| a.start <= b.start)
}

fn spaced_words(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split(|c: char| !c.is_alphanumeric() || text::is_unspaced(c))
        .filter(|word| word.len() > 1 && !text::is_stop_word(word))
        .map(|word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            start..start + word.len()
        })
}

fn unspaced_pairs(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.char_indices()
        .tuple_windows()
        .filter(|&((_, first), (_, second))| text::is_unspaced(first) && text::is_unspaced(second))
        .map(|((start, _), (second_start, second))| start..second_start + second.len_utf8())
}

/// The top two bytes of the word's term.
fn short_hash(word: &str) -> u16 {
    (text::term(&word.to_lowercase()) >> 48) as u16
}

impl PrivateWords {
    /// The words that a prompt, as it was typed, has in its private spans alone.
    pub fn of(prompt: &str) -> Self {
        Self::of_words(prompt, |_| true)
    }

    /// Those of them to mask for the rest of the session. A sentence has too many ordinary words
    /// for that, so of more than a few only names and numbers count.
    pub fn lasting(prompt: &str) -> Self {
        const FEW_WORDS: usize = 3;
        /// Unspaced scripts do not mark names, and have a pair for each character.
        const FEW_PAIRS: usize = 12;
        let count = Self::of(prompt).0.len();
        Self::of_words(prompt, |word| {
            let is_name = word.contains(|c: char| c.is_uppercase() || c.is_numeric());
            let few = if word.contains(text::is_unspaced) {
                FEW_PAIRS
            } else {
                FEW_WORDS
            };
            is_name || count <= few
        })
    }

    /// The words that `prompt` has in its private spans alone, and that `is_wanted` accepts.
    fn of_words(prompt: &str, is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut public = prompt.to_owned();
        let mut removed = Removed::new();
        drop_private(&mut public, Unclosed::HidesTheRest, &mut removed);
        if removed.is_empty() {
            return Self::default();
        }
        let hashes = word_spans(prompt)
            .map(|span| &prompt[span])
            .filter(|word| is_wanted(word))
            .map(short_hash);
        let mut echoes = Self(hashes.collect());
        // The name of the tags is no private word.
        echoes.remove_words_of(&(public + " private"));
        echoes
    }

    /// Adds the words of `more`.
    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Stops masking the words of a text that the user typed in the open.
    pub fn remove_words_of(&mut self, text: &str) {
        if self.is_empty() {
            return;
        }
        for span in word_spans(text) {
            self.0.remove(&short_hash(&text[span]));
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts `[private]` in the place of each run of these words.
    pub fn mask(&self, text: &mut String) {
        if self.is_empty() {
            return;
        }
        let mut runs = Vec::<Range<usize>>::new();
        for span in word_spans(text) {
            if !self.0.contains(&short_hash(&text[span.clone()])) {
                continue;
            }
            match runs.last_mut() {
                // Words with at most one byte between them, such as a space, share one mask.
                Some(run) if span.start <= run.end + 1 => run.end = span.end,
                _ => runs.push(span),
            }
        }
        *text = replace_spans(text, runs, MASK);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_were_private_alone_are_masked() {
        let echoes = PrivateWords::of(
            "Refund the order <private>the order is from Walrus Inc, \
             walrus@mail.example 客户海象</private>",
        );
        let mut answer =
            "Refunded the order for walrus inc (walrus@mail.example), 已通知海象。".to_owned();
        echoes.mask(&mut answer);
        assert_eq!(
            answer,
            "Refunded the order for [private] ([private]), 已通知[private]。"
        );
        assert!(PrivateWords::of("Nothing private here").is_empty());
    }
}
