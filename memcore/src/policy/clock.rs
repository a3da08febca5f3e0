//! The time that erasure by age goes by.
//!
//! A wall clock can jump years ahead and come back, and what was erased meanwhile would be lost.
//! From the inside, such a jump looks like a machine that was off. So small steps are believed at
//! once, and a large one only when the clock has gone on from there for a day.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::base::time::days;

/// The largest step forward that is believed at once.
const SMALL_STEP: SignedDuration = SignedDuration::from_hours(1);
/// A reading this long after a jump confirms the jump. A much later one is another jump.
const CONFIRMING: Range<SignedDuration> = days(1)..days(45);

/// What the readings of the clock so far amount to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrustedClock {
    /// It is surely at least this late.
    pub time: Timestamp,
    last_reading: Timestamp,
    /// A reading ahead of `time` that waits to be confirmed.
    unconfirmed: Option<Timestamp>,
}

impl TrustedClock {
    /// A clock that believes its first reading.
    pub fn starting_at(now: Timestamp) -> Self {
        Self {
            time: now,
            last_reading: now,
            unconfirmed: None,
        }
    }

    /// The clock after one more reading.
    pub fn advanced(self, now: Timestamp) -> Self {
        let step = now.duration_since(self.last_reading);
        let mut time = self.time;
        if step.is_positive() && step <= SMALL_STEP {
            time += step;
        }
        let mut unconfirmed = self.unconfirmed.filter(|&jump| jump <= now);
        if let Some(jump) = unconfirmed {
            let waited = now.duration_since(jump);
            if CONFIRMING.contains(&waited) {
                time = time.max(jump);
            }
            if waited >= CONFIRMING.start {
                unconfirmed = None;
            }
        }
        if time < now && unconfirmed.is_none() {
            unconfirmed = Some(now);
        }
        Self {
            time: time.min(now),
            last_reading: now,
            unconfirmed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The trusted hour after readings at these hours.
    fn trusted(hours: &[i64]) -> i64 {
        let at_hour = |hour| Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hour);
        let mut clock = TrustedClock::starting_at(at_hour(0));
        for &hour in hours {
            clock = clock.advanced(at_hour(hour));
        }
        clock.time.as_second() / 3600
    }

    #[test]
    fn a_running_clock_is_believed() {
        assert_eq!(trusted(&[1, 2, 3]), 3);
    }

    #[test]
    fn a_jump_forward_counts_for_nothing_if_the_clock_comes_back() {
        assert_eq!(trusted(&[9000]), 0);
        assert_eq!(trusted(&[9000, 9001]), 1);
        assert_eq!(trusted(&[9000, 90_000]), 0);
        assert_eq!(trusted(&[9000, 2, 9030]), 0);
    }

    #[test]
    fn a_long_absence_is_believed_a_day_later() {
        assert_eq!(trusted(&[9000, 9024]), 9000);
        assert_eq!(trusted(&[168, 336, 504]), 336);
    }
}
