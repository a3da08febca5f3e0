//! How close a row's meaning is to a query's.

use super::dense::{Space, Unit};
use super::index::{Index, Slot};

/// Rows whose cosines give the mean and the spread.
const SAMPLE: usize = 160;
/// The spread of centred cosines that is assumed until there are enough rows to measure it.
const USUAL_SPREAD: f32 = 0.09;

/// A row's cosines with the query.
#[derive(Clone, Copy)]
pub struct Cosines {
    pub raw: f32,
    centred: f32,
    /// With the mean vector.
    pub general: f32,
    pub piece: usize,
}

/// The query's vector, seen from the mean of all vectors. A model's vectors share a large part, and
/// taking it away shows how they differ.
pub struct Meaning {
    pub query: Unit,
    /// From the centre towards the query.
    pub direction: Unit,
    mean: Unit,
    pub mean_length: f32,
    /// The centre is this share of the mean: less with few rows, which would cancel themselves.
    trust: f32,
    /// The centre's part along `direction`.
    offset: f32,
    average: f32,
    spread: f32,
}

impl Meaning {
    pub fn new(indexes: &[&Index], spaces: &[Space], query: Unit) -> Option<Self> {
        let count = spaces.iter().map(|space| space.layout.count).sum::<usize>() as f32;
        let mean: Vec<f32> = (0..query.dimensions())
            .map(|at| spaces.iter().map(|space| space.layout.sum[at]).sum::<f32>() / count)
            .collect();
        let trust = Some(count / (count + 2.0)).filter(|_| count > 0.0)?;
        let direction = Unit::towards(
            query
                .floats()
                .iter()
                .zip(&mean)
                .map(|(query, mean)| query - mean * trust)
                .collect(),
        );
        let offset = direction
            .floats()
            .iter()
            .zip(&mean)
            .map(|(along, mean)| along * mean * trust)
            .sum();
        let mean_length = mean.iter().map(|value| value * value).sum::<f32>().sqrt();
        let mut meaning = Self {
            query,
            direction,
            mean: Unit::towards(mean),
            mean_length,
            trust,
            offset,
            average: 0.0,
            spread: 1.0,
        };
        let step = indexes.iter().map(|index| index.docs.len()).sum::<usize>() / SAMPLE + 1;
        let sample: Vec<_> = indexes
            .iter()
            .zip(spaces)
            .flat_map(|(index, space)| {
                (0..index.docs.len() as Slot)
                    .step_by(step | 1)
                    .map(move |slot| (space, slot))
            })
            .filter_map(|(space, slot)| meaning.of(space, slot))
            .map(|cosines| cosines.centred)
            .collect();
        let size = sample.len() as f32;
        meaning.average = sample.iter().sum::<f32>() / size.max(1.0);
        let squares = sample
            .iter()
            .map(|cosine| (cosine - meaning.average).powi(2))
            .sum::<f32>();
        meaning.spread = ((squares + 8.0 * USUAL_SPREAD.powi(2)) / (size + 8.0)).sqrt();
        Some(meaning)
    }

    /// The cosines of a row's best piece, if it has vectors.
    pub fn of(&self, space: &Space, slot: Slot) -> Option<Cosines> {
        let each = space.pieces(slot).enumerate().map(|(at, piece)| {
            let general = self.mean.cosine(piece) * self.mean_length;
            let from_centre = (1.0 - 2.0 * self.trust * general
                + (self.trust * self.mean_length).powi(2))
            .max(1e-3)
            .sqrt();
            (
                piece,
                Cosines {
                    raw: 0.0,
                    centred: (self.direction.cosine(piece) - self.offset) / from_centre,
                    general,
                    piece: at,
                },
            )
        });
        let (piece, best) = each.max_by(|a, b| a.1.centred.total_cmp(&b.1.centred))?;
        Some(Cosines {
            raw: self.query.cosine(piece),
            ..best
        })
    }

    pub fn standard(&self, cosines: Cosines) -> f32 {
        (cosines.centred - self.average) / self.spread / 4.0
    }
}
