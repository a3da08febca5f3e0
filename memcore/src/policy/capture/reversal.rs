//! Noticing that the user takes a rule or a decision back, in words that would be no rule by
//! themselves.
//!
//! "Scrap Redis" says something lasting only if Redis was decided on. So unlike a rule, this counts
//! by what is stored as well as by its form.

use itertools::Itertools;

use super::cues::{last_group, normalised, sections};
use super::meaning::{Terms, content_terms, has_several_parts};
use super::replacement::affirmed_terms;
use super::rules::is_settled;
use super::typed;
use super::typed::Sentence;

sections! {
    REVERSES = "reverses",
    CANCELS = "cancels",
}

/// A longer prompt is about more than its change of mind.
const MAX_PROMPT_BYTES: usize = 300;

/// A change of mind.
pub struct Reversal {
    /// The sentence that says so, and the next, which often says what holds instead.
    pub text: String,
    dropped: Terms,
    /// It speaks of the rule itself, and not only of something that the rule names.
    cancels: bool,
}

impl Reversal {
    /// The first change of mind in `prompt`, if it has one.
    pub fn read(prompt: &str) -> Option<Self> {
        if prompt.len() > MAX_PROMPT_BYTES {
            return None;
        }
        let sentences = typed::sentences(prompt);
        (0..sentences.len()).find_map(|index| Self::read_first(&sentences[index..]))
    }

    /// The change of mind that the first of `sentences` states, if it does.
    fn read_first(sentences: &[Sentence]) -> Option<Self> {
        let first = normalised(sentences.first()?.text);
        let first = first.trim_end_matches(['.', '!', '。', '！']);
        let cancellation = CANCELS.captures(first);
        let cancels = cancellation.is_some();
        let captures = cancellation.or_else(|| REVERSES.captures(first))?;
        let dropped = content_terms(last_group(&captures)?.as_str());
        let text = sentences
            .iter()
            .take(2)
            .map(|sentence| sentence.text)
            .join(" ");
        if dropped.is_empty() || !is_settled(&text) {
            return None;
        }
        Some(Self {
            text,
            dropped,
            cancels,
        })
    }

    /// Whether the rule or decision `old` is about what is taken back.
    pub fn concerns(&self, old: &str) -> bool {
        let old = old.to_lowercase();
        let old_terms = if self.cancels {
            content_terms(&old)
        } else {
            affirmed_terms(&old)
        };
        self.dropped.is_subset(&old_terms)
    }

    /// Whether nothing of `old`, the one record that it concerns, is left standing.
    pub fn ends(&self, old: &str) -> bool {
        self.cancels && !has_several_parts(old)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scrapping_a_thing_concerns_what_affirms_it_and_ends_nothing() {
        let reversal = Reversal::read("Scrap Redis. Memcached will do. Fix the cart.").unwrap();
        assert_eq!(reversal.text, "Scrap Redis. Memcached will do.");
        assert!(reversal.concerns("Cache in Redis"));
        assert!(!reversal.concerns("Never use Redis"));
        assert!(!reversal.ends("Cache in Redis"));
    }

    #[test]
    fn cancelling_a_rule_ends_it_unless_it_has_other_parts() {
        let reversal = Reversal::read("Forget the rule about tabs").unwrap();
        assert!(reversal.concerns("Never use tabs"));
        assert!(reversal.ends("Never use tabs"));
        assert!(!reversal.ends("Use tabs and semicolons"));
    }

    #[test]
    fn a_doubt_takes_nothing_back() {
        assert!(Reversal::read("Scrap Redis, maybe").is_none());
    }
}
