//! Measuring text in tokens and bytes.

use std::iter::Sum;
use std::ops::{Add, Sub};

const QUARTERS_PER_TOKEN: usize = 4;

/// About how many tokens `text` is: four bytes of ASCII, or one other character.
pub fn tokens(text: &str) -> usize {
    Size::of(text).quarters.div_ceil(QUARTERS_PER_TOKEN)
}

/// The room that a text takes, or that there is for text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// Quarters of a token.
    quarters: usize,
    bytes: usize,
}

impl Size {
    /// Room for about this many tokens, and at most this many bytes.
    pub fn budget(tokens: usize, bytes: usize) -> Self {
        Self {
            quarters: tokens.min(bytes) * QUARTERS_PER_TOKEN,
            bytes,
        }
    }

    /// The size of `line` with its line break.
    pub fn of(line: &str) -> Self {
        let mut quarters = line
            .chars()
            .map(|c| if c.is_ascii() { 1 } else { QUARTERS_PER_TOKEN })
            .sum();
        // An empty text is no tokens.
        if !line.is_empty() {
            quarters += 1;
        }
        Self {
            quarters,
            bytes: line.len() + 1,
        }
    }

    /// How many bytes of ASCII fit in this room.
    pub fn ascii_bytes(self) -> usize {
        self.bytes.min(self.quarters)
    }

    pub fn percent(self, percent: usize) -> Self {
        Self {
            quarters: self.quarters.saturating_mul(percent) / 100,
            bytes: self.bytes.saturating_mul(percent) / 100,
        }
    }

    pub fn fits_in(self, room: Self) -> bool {
        self.quarters <= room.quarters && self.bytes <= room.bytes
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            quarters: self.quarters + other.quarters,
            bytes: self.bytes + other.bytes,
        }
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            quarters: self.quarters.saturating_sub(other.quarters),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_four_ascii_characters_or_one_other() {
        assert_eq!(tokens(""), 0);
        // The line break counts too.
        assert_eq!(tokens("seven c"), 2);
        assert_eq!(tokens("记忆"), 3);
    }
}
