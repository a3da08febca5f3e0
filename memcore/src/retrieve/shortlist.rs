//! The rows that the one-bit scan puts forward for an exact comparison.

use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use parking_lot::Mutex;

use super::candidates::Best;
use super::index::Slot;
use super::signs::{Guess, Probe, Signs};

/// Groups of eight vectors that are scanned at a time, and that are worth a thread.
const STRETCH: usize = 256;
const SHARE: usize = 1 << 12;

pub struct Shortlist<'a, S, A> {
    pub signs: &'a Signs,
    /// How many rows are wanted in the end, and the most that may be put forward.
    pub count: usize,
    pub effort: usize,
    /// The row that a vector is a piece of. A row's pieces lie side by side.
    pub slot_of: S,
    pub admits: A,
}

impl<S: Fn(u32) -> Slot + Sync, A: Fn(Slot) -> bool + Sync> Shortlist<'_, S, A> {
    /// The admitted rows that may be among those furthest along `direction`, by the most that they
    /// may reach.
    pub fn draw(&self, direction: Vec<f32>) -> Vec<(f32, Slot)> {
        let (probe, next) = (self.signs.probe(direction), AtomicUsize::new(0));
        let threads = (self.signs.blocks() / SHARE).clamp(1, rayon::current_num_threads());
        let scans = Mutex::new(Vec::new());
        let scan = || {
            let own = self.scan(&probe, &next);
            scans.lock().push(own);
        };
        // This thread starts at once, and the others join in when they have woken.
        rayon::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| scan()));
            scan();
        });
        let (lows, guesses): (Vec<_>, Vec<_>) = scans.into_inner().into_iter().unzip();
        let mut lows = lows
            .into_iter()
            .kmerge_by(|a, b| a.0 > b.0)
            .unique_by(|&(_, slot)| slot);
        let floor = lows
            .nth(self.count.saturating_sub(1))
            .map_or(f32::NEG_INFINITY, |(low, _)| low);
        let mut guesses = guesses.concat();
        self.thin(&mut guesses, floor);
        guesses.sort_unstable_by(|a, b| b.high.total_cmp(&a.high));
        guesses
            .iter()
            .map(|guess| (guess.high, (self.slot_of)(guess.place)))
            .unique_by(|&(_, slot)| slot)
            .collect()
    }

    /// Takes stretches until none is left. Gives the highest of the low estimates, and what may
    /// pass them.
    fn scan(&self, probe: &Probe, next: &AtomicUsize) -> (Vec<(f32, Slot)>, Vec<Guess>) {
        let (mut lows, mut guesses, mut bar, mut last) =
            (Best::new(self.count), Vec::new(), f32::NEG_INFINITY, None);
        let starts = std::iter::repeat_with(|| next.fetch_add(STRETCH, Ordering::Relaxed));
        for start in starts.take_while(|&start| start < self.signs.blocks()) {
            let (known, floor) = (guesses.len(), lows.floor());
            self.signs.sift(
                start..self.signs.blocks().min(start + STRETCH),
                probe,
                floor.max(bar),
                &mut guesses,
            );
            for guess in guesses[known..].iter().filter(|guess| guess.low > floor) {
                let slot = (self.slot_of)(guess.place);
                if last.replace(slot) != Some(slot) {
                    lows.offer(guess.low, slot, &self.admits);
                }
            }
            if guesses.len() / 3 > self.effort {
                bar = bar.max(self.thin(&mut guesses, lows.floor()));
            }
        }
        (lows.sorted(), guesses)
    }

    /// Keeps the likeliest admitted guesses that may pass `floor`, and says what another must pass
    /// to join them.
    fn thin(&self, guesses: &mut Vec<Guess>, floor: f32) -> f32 {
        guesses.retain(|guess| guess.high > floor && (self.admits)((self.slot_of)(guess.place)));
        if guesses.len() <= self.effort {
            return floor;
        }
        let bar = guesses
            .select_nth_unstable_by(self.effort, |a, b| b.high.total_cmp(&a.high))
            .1
            .high;
        guesses.truncate(self.effort);
        bar
    }
}
