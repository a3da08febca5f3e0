//! How much two texts have in common.

use crate::base::text::{Term, terms};

/// How many of `terms` are among `others`, which are sorted, as [`terms`] gives them.
pub fn shared_terms(terms: &[Term], others: &[Term]) -> usize {
    let is_shared = |term: &&Term| others.binary_search(term).is_ok();
    terms.iter().filter(is_shared).count()
}

/// The share of all their terms that two sorted lists both have.
pub fn overlap(a: &[Term], b: &[Term]) -> f32 {
    let shared = shared_terms(a, b);
    shared as f32 / (a.len() + b.len() - shared).max(1) as f32
}

/// How many of the sorted terms `wanted` occur in `text`.
pub fn terms_in(text: &str, wanted: &[Term]) -> usize {
    shared_terms(&terms(text), wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_counts_once_whatever_its_ending() {
        let wanted = terms("Deploy the carts");
        assert_eq!(terms_in("One cart, two carts", &wanted), 1);
        assert_eq!(terms_in("The invoice", &wanted), 0);
    }
}
