//! Estimating how many terms two texts share.

use crate::base::text::Term;

const SIZE: usize = 16;
/// Pads the sample of a text that has fewer than [`SIZE`] distinct terms.
const EMPTY: u16 = u16::MAX;

/// A bottom-k MinHash: the top 16 bits of each of a text's smallest term hashes, in order.
#[derive(Clone, Copy)]
pub struct MinHash {
    hashes: [u16; SIZE],
}

impl MinHash {
    /// `terms` must be sorted, and may have repeats.
    pub fn new(terms: &[Term]) -> Self {
        let distinct_terms = terms.chunk_by(Term::eq).map(|repeats| repeats[0]);
        let mut hashes = [EMPTY; SIZE];
        for (hash, term) in hashes.iter_mut().zip(distinct_terms) {
            *hash = (term >> (Term::BITS - u16::BITS)) as u16;
        }
        Self { hashes }
    }

    /// The estimated Jaccard similarity: the share of two texts' terms that both have.
    pub fn similarity(&self, other: &Self) -> f32 {
        // Both samples are complete only up to the smaller of their last hashes.
        let cutoff = self.hashes[SIZE - 1]
            .min(other.hashes[SIZE - 1])
            .min(EMPTY - 1);
        let shared = self
            .up_to(cutoff)
            .filter(|hash| other.hashes.contains(hash))
            .count();
        let total = self.up_to(cutoff).count() + other.up_to(cutoff).count();
        let union = total.saturating_sub(shared).max(1);
        shared as f32 / union as f32
    }

    fn up_to(&self, cutoff: u16) -> impl Iterator<Item = &u16> {
        self.hashes.iter().filter(move |&&hash| hash <= cutoff)
    }
}
