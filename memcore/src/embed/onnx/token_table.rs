//! The default model's table of token vectors.
//!
//! It is most of the weights, and a text needs only a few of its rows. They are read from the file,
//! since mapping it would in time make all of it resident.

use std::fs::File;
#[cfg(unix)]
use std::os::unix::fs::FileExt;
#[cfg(windows)]
use std::os::windows::fs::FileExt;

use crate::base::Result;

/// Where the table starts in the weights' file, as `scripts/granite_graph.py` prints it.
const TABLE_OFFSET: u64 = 8032;
pub const DIMENSIONS: usize = 384;
/// Each value is a bfloat16.
const ROW_BYTES: usize = DIMENSIONS * 2;

/// The vectors of these tokens, end to end.
pub fn look_up(weights: &File, tokens: &[i64]) -> Result<Vec<f32>> {
    let mut values = Vec::with_capacity(tokens.len() * DIMENSIONS);
    let mut row = [0; ROW_BYTES];
    for &token in tokens {
        let offset = TABLE_OFFSET + token as u64 * ROW_BYTES as u64;
        #[cfg(unix)]
        weights.read_exact_at(&mut row, offset)?;
        #[cfg(windows)]
        weights.seek_read(&mut row, offset)?;
        let (pairs, _) = row.as_chunks();
        values.extend(pairs.iter().copied().map(from_bfloat16));
    }
    Ok(values)
}

/// A bfloat16 is the upper half of an `f32`.
fn from_bfloat16([low, high]: [u8; 2]) -> f32 {
    f32::from_le_bytes([0, 0, low, high])
}
