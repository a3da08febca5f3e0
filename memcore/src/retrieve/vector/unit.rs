//! Unit vectors that are quantised to int8, and their cosines.

use simsimd::SpatialSimilarity;

use crate::model::Vectors;

/// A unit vector, as int8 values and the factor that scales them to length 1.
#[derive(Clone, Default)]
pub struct UnitVector {
    values: Vec<i8>,
    scale: f32,
}

/// The same, borrowed from a row: the vector of one piece of its text.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub(super) values: &'a [i8],
    pub(super) scale: f32,
}

impl UnitVector {
    pub fn new(values: &[i8]) -> Self {
        Self {
            values: values.into(),
            scale: Piece::new(values).scale,
        }
    }

    /// Quantises the direction of `vector`.
    pub fn from_floats(vector: Vec<f32>) -> Self {
        Self::new(Vectors::quantise(&[vector]).unwrap_or_default().values())
    }

    pub fn to_floats(&self) -> Vec<f32> {
        self.as_piece().to_floats()
    }

    pub fn dimensions(&self) -> usize {
        self.values.len()
    }

    /// The cosine with another unit vector.
    pub fn cosine_with(&self, other: &Self) -> f32 {
        self.cosine(other.as_piece())
    }

    /// The cosine with one piece of a row.
    #[inline]
    pub fn cosine(&self, piece: Piece) -> f32 {
        dot(&self.values, piece.values) * self.scale * piece.scale
    }

    fn as_piece(&self) -> Piece<'_> {
        Piece {
            values: &self.values,
            scale: self.scale,
        }
    }
}

impl<'a> Piece<'a> {
    pub(super) fn new(values: &'a [i8]) -> Self {
        let length = dot(values, values).sqrt().max(f32::MIN_POSITIVE);
        Self {
            values,
            scale: 1.0 / length,
        }
    }

    pub(super) fn to_floats(self) -> Vec<f32> {
        self.values
            .iter()
            .map(|&value| f32::from(value) * self.scale)
            .collect()
    }
}

#[inline]
fn dot(a: &[i8], b: &[i8]) -> f32 {
    <i8 as SpatialSimilarity>::dot(a, b).unwrap_or(0.0) as f32
}
