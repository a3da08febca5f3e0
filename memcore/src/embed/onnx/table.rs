//! The default model's table of token vectors. It is most of the weights, and a text needs a few
//! rows of it. They are read from the file, since mapping it would in time make all of it resident.

use std::fs::File;

use crate::base::Result;

/// Where the table starts in the weights' file, as `scripts/granite_graph.py` prints it.
const START: u64 = 8032;
pub const WIDTH: usize = 384;

/// The rows of these tokens, end to end.
pub fn rows(weights: &File, tokens: &[i64]) -> Result<Vec<f32>> {
    let (mut row, mut rows) = ([0; WIDTH * 2], Vec::with_capacity(tokens.len() * WIDTH));
    for &token in tokens {
        let place = START + token as u64 * row.len() as u64;
        #[cfg(unix)]
        std::os::unix::fs::FileExt::read_exact_at(weights, &mut row, place)?;
        #[cfg(windows)]
        std::os::windows::fs::FileExt::seek_read(weights, &mut row, place)?;
        // A bfloat16 is the upper half of a float.
        rows.extend(
            row.as_chunks()
                .0
                .iter()
                .map(|&[low, high]| f32::from_le_bytes([0, 0, low, high])),
        );
    }
    Ok(rows)
}
