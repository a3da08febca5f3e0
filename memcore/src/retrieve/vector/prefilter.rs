//! Scanning the binary index, on several threads, for the rows that are worth rescoring exactly.

use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use parking_lot::Mutex;

use super::binary::{BinaryIndex, BinaryQuery, Estimate};
use crate::retrieve::index::Slot;
use crate::retrieve::top_k::{Scored, TopK};

/// Blocks of the binary index that a thread claims at a time.
const BLOCKS_PER_CHUNK: usize = 256;
/// Blocks that are worth a thread.
const BLOCKS_PER_THREAD: usize = 4096;
/// A thread prunes its estimates when it has this many times `max_rescored`.
const PRUNE_FACTOR: usize = 3;

pub struct Prefilter<'a, S, A> {
    pub binary: &'a BinaryIndex,
    /// How many rows are wanted after rescoring.
    pub k: usize,
    /// The maximum number of rows to return.
    pub max_rescored: usize,
    /// The row of the vector at a position. A row's vectors have consecutive positions.
    pub slot_of: S,
    pub admits: A,
}

/// What one thread found.
struct PartialScan {
    /// The rows with the `k` highest lower bounds, sorted.
    lower_bounds: Vec<Scored>,
    /// The vectors whose upper bounds may be above those.
    estimates: Vec<Estimate>,
}

impl<S: Fn(u32) -> Slot + Sync, A: Fn(Slot) -> bool + Sync> Prefilter<'_, S, A> {
    /// The admitted rows that may be among the `k` nearest to `query`, each with the upper bound of
    /// its cosine, the highest first.
    pub fn run(&self, query: Vec<f32>) -> Vec<Scored> {
        let scans = self.scan_in_parallel(&self.binary.quantise_query(query));
        let threshold = self.kth_lower_bound(&scans);
        let total = scans.iter().map(|scan| scan.estimates.len()).sum();
        let mut estimates = Vec::with_capacity(total);
        for scan in scans {
            estimates.extend(scan.estimates);
        }
        self.prune(&mut estimates, threshold);
        estimates.sort_unstable_by(|a, b| b.upper.total_cmp(&a.upper));
        estimates
            .iter()
            .map(|estimate| Scored {
                score: estimate.upper,
                slot: (self.slot_of)(estimate.position),
            })
            .unique_by(|row| row.slot)
            .collect()
    }

    fn scan_in_parallel(&self, query: &BinaryQuery) -> Vec<PartialScan> {
        let threads =
            (self.binary.blocks() / BLOCKS_PER_THREAD).clamp(1, rayon::current_num_threads());
        let next_block = AtomicUsize::new(0);
        let scans = Mutex::new(Vec::new());
        let work = || {
            let scan = self.scan_chunks(query, &next_block);
            scans.lock().push(scan);
        };
        // This thread starts at once, and the others join in when they have woken.
        rayon::in_place_scope(|scope| {
            for _ in 1..threads {
                scope.spawn(|_| work());
            }
            work();
        });
        scans.into_inner()
    }

    /// Claims and scans chunks until none is left.
    fn scan_chunks(&self, query: &BinaryQuery, next_block: &AtomicUsize) -> PartialScan {
        let mut lower_bounds = TopK::new(self.k);
        let mut estimates = Vec::new();
        let mut pruned_up_to = f32::NEG_INFINITY;
        let mut previous_slot = None;
        loop {
            let start = next_block.fetch_add(BLOCKS_PER_CHUNK, Ordering::Relaxed);
            if start >= self.binary.blocks() {
                break;
            }
            let blocks = start..self.binary.blocks().min(start + BLOCKS_PER_CHUNK);
            let threshold = lower_bounds.threshold();
            let first_new = estimates.len();
            self.binary
                .scan(blocks, query, threshold.max(pruned_up_to), &mut estimates);
            for estimate in &estimates[first_new..] {
                if estimate.lower > threshold {
                    let slot = (self.slot_of)(estimate.position);
                    // A row counts once, however many pieces it has.
                    if previous_slot != Some(slot) {
                        lower_bounds.push(estimate.lower, slot, &self.admits);
                    }
                    previous_slot = Some(slot);
                }
            }
            // It divides because `max_rescored` may be `usize::MAX`.
            if estimates.len() / PRUNE_FACTOR > self.max_rescored {
                let cutoff = self.prune(&mut estimates, lower_bounds.threshold());
                pruned_up_to = pruned_up_to.max(cutoff);
            }
        }
        PartialScan {
            lower_bounds: lower_bounds.into_sorted(),
            estimates,
        }
    }

    /// The `k`th highest lower bound of any row. A vector whose upper bound is not above it is
    /// unlikely to be in the top `k`.
    fn kth_lower_bound(&self, scans: &[PartialScan]) -> f32 {
        scans
            .iter()
            .map(|scan| &scan.lower_bounds)
            .kmerge_by(|a, b| a.score > b.score)
            .unique_by(|row| row.slot)
            .nth(self.k.saturating_sub(1))
            .map_or(f32::NEG_INFINITY, |row| row.score)
    }

    /// Keeps the `max_rescored` highest admitted estimates whose upper bounds are above
    /// `threshold`. Returns the upper bound that another estimate must exceed to join them.
    fn prune(&self, estimates: &mut Vec<Estimate>, threshold: f32) -> f32 {
        estimates.retain(|estimate| {
            estimate.upper > threshold && (self.admits)((self.slot_of)(estimate.position))
        });
        if estimates.len() <= self.max_rescored {
            return threshold;
        }
        let (_, highest_dropped, _) =
            estimates.select_nth_unstable_by(self.max_rescored, |a, b| b.upper.total_cmp(&a.upper));
        let cutoff = highest_dropped.upper;
        estimates.truncate(self.max_rescored);
        cutoff
    }
}
