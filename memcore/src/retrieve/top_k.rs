//! Keeping the `k` highest scores of a stream.

use super::index::Slot;

/// A row with its score.
#[derive(Clone, Copy)]
pub struct Scored {
    pub score: f32,
    pub slot: Slot,
}

/// A top-k collector. It buffers up to `2 * k` entries and then drops the lower half.
pub struct TopK {
    k: usize,
    threshold: f32,
    entries: Vec<Scored>,
}

impl TopK {
    pub fn new(k: usize) -> Self {
        Self {
            k: k.max(1),
            threshold: f32::NEG_INFINITY,
            entries: Vec::new(),
        }
    }

    /// Adds a row if it may be among the top `k`. `admits` is called only for such a row.
    #[inline]
    pub fn push(&mut self, score: f32, slot: Slot, admits: impl Fn(Slot) -> bool) {
        if score > self.threshold && admits(slot) {
            self.entries.push(Scored { score, slot });
            if self.entries.len() == self.k * 2 {
                self.truncate();
            }
        }
    }

    /// The score that a row must exceed to be among the top `k`.
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    /// The top `k`, highest first. Among equal scores, the later slot comes first.
    pub fn into_sorted(mut self) -> Vec<Scored> {
        self.truncate();
        self.entries
            .sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(b.slot.cmp(&a.slot)));
        self.entries
    }

    fn truncate(&mut self) {
        if self.entries.len() <= self.k {
            return;
        }
        let (_, lowest_kept, _) = self
            .entries
            .select_nth_unstable_by(self.k - 1, |a, b| b.score.total_cmp(&a.score));
        self.threshold = lowest_kept.score;
        self.entries.truncate(self.k);
    }
}
