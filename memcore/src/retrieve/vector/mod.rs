//! Nearest-neighbour search: an exact int8 scan, behind a binary-quantised scan for many vectors.

mod binary;
mod floats;
mod hamming;
mod index;
mod prefilter;
mod unit;

pub use self::index::{VectorIndex, VectorReader};
pub use self::unit::{Piece, UnitVector};
