//! Noticing that the user takes a rule or a decision back, in words that would be no rule by
//! themselves.
//!
//! "Scrap Redis" says something lasting only if Redis was decided on. So unlike a rule, this counts
//! by what is stored as well as by its form.

use std::sync::LazyLock;

use regex::Regex;

use super::replacement::{Words, affirmed, says_more, words};
use super::rules::{cues, is_settled, sections};
use super::typed;

sections! {
    REVERSES = "reverses",
    CANCELS = "cancels",
}

/// A longer prompt is about more than its change of mind.
const LONGEST: usize = 300;

/// A change of mind.
pub struct Reversal {
    /// The sentence that says so, and the next, which often says what holds instead.
    pub text: String,
    dropped: Words,
    /// It speaks of the rule itself, and not only of something that the rule names.
    cancels: bool,
}

impl Reversal {
    pub fn read(prompt: &str) -> Option<Self> {
        if prompt.len() > LONGEST {
            return None;
        }
        let sentences: Vec<_> = typed::sentences(prompt)
            .iter()
            .map(|sentence| sentence.text)
            .collect();
        sentences.iter().enumerate().find_map(|(at, sentence)| {
            let (lowered, text) = (
                sentence.to_lowercase().replace('’', "'"),
                sentences[at..].iter().take(2),
            );
            let lowered = lowered.trim_end_matches(['.', '!', '。', '！']);
            let cancelled = CANCELS.captures(lowered);
            let cancels = cancelled.is_some();
            let dropped = words(
                cancelled
                    .or_else(|| REVERSES.captures(lowered))?
                    .iter()
                    .flatten()
                    .last()?
                    .as_str(),
            );
            let text = text.copied().collect::<Vec<_>>().join(" ");
            (!dropped.is_empty() && is_settled(&text)).then_some(Self {
                text,
                dropped,
                cancels,
            })
        })
    }

    /// Whether the rule or decision `old` is about what is taken back.
    pub fn concerns(&self, old: &str) -> bool {
        let old = old.to_lowercase();
        self.dropped.is_subset(&if self.cancels {
            words(&old)
        } else {
            affirmed(&old, true)
        })
    }

    /// Whether nothing of `old`, the one record that it concerns, is left standing.
    pub fn ends(&self, old: &str) -> bool {
        self.cancels && !says_more(old)
    }
}
