//! Recognising an error that was met before.

use itertools::Itertools;

use crate::base::text;
use crate::base::text::Term;
use crate::policy::capture::cues::{normalised, sections};
use crate::policy::overlap::shared_terms;

sections! {
    MERE_VERDICT = "mere verdict",
}

/// An error with fewer terms cannot be told from others.
const MIN_TERMS: usize = 2;
/// A text is about an error if it has more than this share of the error's terms.
const MIN_SHARE: f32 = 0.8;

/// The terms of an error that stay the same from one run to the next.
pub struct ErrorSignature {
    terms: Vec<Term>,
}

impl ErrorSignature {
    /// `None` if the error says too little to be recognised.
    pub fn of(error: &str) -> Option<Self> {
        let terms = stable_terms(error);
        if terms.len() < MIN_TERMS {
            return None;
        }
        Some(Self { terms })
    }

    /// Whether `error` is this error, and says little more.
    pub fn is_same_as(&self, error: &str) -> bool {
        let other = stable_terms(error);
        let shared = shared_terms(&other, &self.terms);
        shared as f32 / self.terms.len().max(other.len()) as f32 > MIN_SHARE
    }

    /// Whether `text` is about this error.
    pub fn is_in(&self, text: &str) -> bool {
        let shared = shared_terms(&stable_terms(text), &self.terms);
        shared as f32 / self.terms.len() as f32 > MIN_SHARE
    }
}

/// Whether an error says what went wrong, and not only that something did.
pub fn is_specific(error: &str) -> bool {
    !MERE_VERDICT.is_match(&normalised(error.trim())) && ErrorSignature::of(error).is_some()
}

/// The terms of `text` without its line numbers and times.
fn stable_terms(text: &str) -> Vec<Term> {
    let words = text
        .split([' ', ':', '(', ')'])
        .filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()))
        .join(" ");
    text::terms(&words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_the_same_on_another_line() {
        let signature = ErrorSignature::of("cart.py:12: KeyError: 'sku'").unwrap();
        assert!(signature.is_in("`pytest` → cart.py:98: KeyError: 'sku' → passed"));
        assert!(!signature.is_in("cart.py:12: TypeError: 'price'"));
    }

    #[test]
    fn a_verdict_without_a_cause_is_not_specific() {
        for error in [
            "FAIL example.com/shop/cart [build failed]",
            "--- FAIL: TestTotals (0.01s)",
            "error: script \"lint\" exited with code 1",
            "make: *** [Makefile:4: test] Error 2",
        ] {
            assert!(!is_specific(error), "{error}");
        }
        assert!(is_specific(
            "FAILED test_cart.py::test_sku - KeyError: 'sku'"
        ));
    }

    #[test]
    fn one_word_is_no_signature() {
        assert!(ErrorSignature::of("failed (2)").is_none());
    }
}
