//! Keeping the words of a prompt's private spans out of the rest of its session, where the agent
//! may repeat them.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Removed, Unclosed, drop_private};
use crate::base::text;
use crate::base::text::replaced;

const MASK: &str = "[private]";

/// The words that a prompt has only in its private spans, as two bytes of a hash each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Echoes(BTreeSet<u16>);

/// Where each word is that says something, and each pair of characters of an unspaced script.
fn words(text: &str) -> impl Iterator<Item = (Range<usize>, u16)> {
    let is_spaced = |c: char| c.is_alphanumeric() && !text::is_unspaced(c);
    let spaced = text
        .split(move |c| !is_spaced(c))
        .filter(|word| word.len() > 1 && !text::is_stop_word(word));
    let start = |word: &str| word.as_ptr().addr() - text.as_ptr().addr();
    let spaced = spaced.map(move |word| start(word)..start(word) + word.len());
    let pairs = text
        .char_indices()
        .tuple_windows()
        .filter(|((_, a), (_, b))| text::is_unspaced(*a) && text::is_unspaced(*b));
    let places = spaced.merge_by(
        pairs.map(|((start, _), (last, c))| start..last + c.len_utf8()),
        |a, b| a.start <= b.start,
    );
    places.map(|place| {
        (
            place.clone(),
            (text::term(&text[place].to_lowercase()) >> 48) as u16,
        )
    })
}

impl Echoes {
    /// The words that a prompt, as it was typed, has in its private spans alone.
    pub fn of(prompt: &str) -> Self {
        Self::among(prompt, |_| true)
    }

    /// Those of them to mask for the rest of the session. A sentence has too many ordinary words
    /// for that, so of more than a few only names and numbers count.
    pub fn lasting(prompt: &str) -> Self {
        const FEW_WORDS: usize = 3;
        /// Unspaced scripts do not mark names, and have a pair for each character.
        const FEW_PAIRS: usize = 12;
        let count = Self::of(prompt).0.len();
        Self::among(prompt, |word| {
            let is_name = word.contains(|c: char| c.is_uppercase() || c.is_numeric());
            is_name
                || count
                    <= if word.contains(text::is_unspaced) {
                        FEW_PAIRS
                    } else {
                        FEW_WORDS
                    }
        })
    }

    fn among(prompt: &str, counts: impl Fn(&str) -> bool) -> Self {
        let mut public = prompt.to_owned();
        let mut removed = Removed::new();
        drop_private(&mut public, Unclosed::HidesTheRest, &mut removed);
        if removed.is_empty() {
            return Self::default();
        }
        let counted = words(prompt).filter(|(place, _)| counts(&prompt[place.clone()]));
        let mut echoes = Self(counted.map(|(_, hash)| hash).collect());
        echoes.remove_words_of(&(public + " private"));
        echoes
    }

    /// Adds the words of `more`.
    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Stops masking the words of a text that the user typed in the open.
    pub fn remove_words_of(&mut self, text: &str) {
        if !self.is_empty() {
            for (_, hash) in words(text) {
                self.0.remove(&hash);
            }
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts `[private]` in the place of each run of these words.
    pub fn mask(&self, text: &mut String) {
        if !self.is_empty() {
            let found = words(text)
                .filter(|(_, hash)| self.0.contains(hash))
                .map(|(place, _)| place);
            let runs = found.coalesce(|a, b| {
                if b.start <= a.end + 1 {
                    Ok(a.start..b.end)
                } else {
                    Err((a, b))
                }
            });
            *text = replaced(text, runs.collect(), MASK);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_were_private_alone_are_masked() {
        let echoes = Echoes::of(
            "Refund the order <private>the order is from Walrus Inc, walrus@mail.example 客户海象</private>",
        );
        let mut answer =
            "Refunded the order for walrus inc (walrus@mail.example), 已通知海象。".to_owned();
        echoes.mask(&mut answer);
        assert_eq!(
            answer,
            "Refunded the order for [private] ([private]), 已通知[private]。"
        );
        assert!(Echoes::of("Nothing private here").is_empty());
    }
}
