//! The similarity of a row's vectors to the query's, after the mean vector is taken out of both.

use super::index::{Index, Slot};
use super::top_k::Scored;
use super::vector::{Piece, UnitVector, VectorReader};

/// About how many rows are sampled for the mean and the standard deviation of centred cosines.
const SAMPLE_ROWS: usize = 160;
/// The standard deviation of centred cosines that is assumed until there are enough rows to
/// measure it, and how many rows that assumption counts for.
const PRIOR_DEVIATION: f32 = 0.09;
const PRIOR_ROWS: f32 = 8.0;
/// The centre is the mean of the vectors and of this many zero vectors. Without those, a few rows
/// would cancel themselves.
const CENTRE_ZERO_VECTORS: f32 = 2.0;
/// Keeps a vector at the very centre from causing a division by zero.
const MIN_SQUARED_DISTANCE: f32 = 1e-3;
/// The standard deviations that make a standardised similarity of 1.
const DEVIATIONS_PER_UNIT: f32 = 4.0;

/// The similarities of one piece of a row.
#[derive(Clone, Copy)]
pub struct Similarity {
    /// The plain cosine with the query.
    pub raw: f32,
    /// The cosine with the query, with the centre as the origin.
    centred: f32,
    /// The dot product with the mean vector.
    with_mean: f32,
    /// Which of the row's pieces it is.
    pub piece: usize,
}

/// The query's vector, relative to the centre of all searched vectors. A model's vectors share a
/// large component, and taking it away shows how they differ.
pub struct CentredQuery {
    query: UnitVector,
    /// From the centre towards the query.
    direction: UnitVector,
    mean_direction: UnitVector,
    mean_length: f32,
    /// The centre is the mean vector times this, which is just under 1 unless there are few rows.
    shrinkage: f32,
    /// The dot product of the centre and `direction`.
    centre_offset: f32,
    /// The mean and the standard deviation of the centred cosines of a sample of rows.
    sample_mean: f32,
    sample_deviation: f32,
}

impl CentredQuery {
    /// `readers` has one reader for each index. Returns `None` if there are no vectors.
    pub fn new(indexes: &[&Index], readers: &[VectorReader], query: UnitVector) -> Option<Self> {
        let pieces: usize = readers.iter().map(VectorReader::live_pieces).sum();
        if pieces == 0 {
            return None;
        }
        let pieces = pieces as f32;
        let mean: Vec<f32> = (0..query.dimensions())
            .map(|dimension| {
                let sum: f32 = readers.iter().map(|reader| reader.sum()[dimension]).sum();
                sum / pieces
            })
            .collect();
        let shrinkage = pieces / (pieces + CENTRE_ZERO_VECTORS);
        let from_centre = query
            .to_floats()
            .iter()
            .zip(&mean)
            .map(|(query, mean)| query - mean * shrinkage)
            .collect();
        let direction = UnitVector::from_floats(from_centre);
        let centre_offset = direction
            .to_floats()
            .iter()
            .zip(&mean)
            .map(|(direction, mean)| direction * mean * shrinkage)
            .sum();
        let mean_length = mean.iter().map(|value| value * value).sum::<f32>().sqrt();
        let mut centred = Self {
            query,
            direction,
            mean_direction: UnitVector::from_floats(mean),
            mean_length,
            shrinkage,
            centre_offset,
            sample_mean: 0.0,
            sample_deviation: 1.0,
        };
        centred.measure_distribution(indexes, readers);
        Some(centred)
    }

    /// Sets `sample_mean` and `sample_deviation` from evenly spaced rows.
    fn measure_distribution(&mut self, indexes: &[&Index], readers: &[VectorReader]) {
        let slots: usize = indexes.iter().map(|index| index.documents.len()).sum();
        // An odd step samples both sides of a conversation whose turns alternate.
        let step = (slots / SAMPLE_ROWS + 1) | 1;
        let mut sample = Vec::new();
        for (index, reader) in indexes.iter().zip(readers) {
            for slot in (0..index.documents.len() as Slot).step_by(step) {
                if let Some(similarity) = self.best_piece(reader, slot) {
                    sample.push(similarity.centred);
                }
            }
        }
        let size = sample.len() as f32;
        let mean = sample.iter().sum::<f32>() / size.max(1.0);
        let squares: f32 = sample.iter().map(|cosine| (cosine - mean).powi(2)).sum();
        let variance = (squares + PRIOR_ROWS * PRIOR_DEVIATION.powi(2)) / (size + PRIOR_ROWS);
        self.sample_mean = mean;
        self.sample_deviation = variance.sqrt();
    }

    /// The similarities of the row's piece with the highest centred cosine, if it has vectors.
    fn best_piece(&self, reader: &VectorReader, slot: Slot) -> Option<Similarity> {
        let (piece, mut best) = reader
            .pieces(slot)
            .enumerate()
            .map(|(number, piece)| (piece, self.centred_similarity(piece, number)))
            .max_by(|(_, a), (_, b)| a.centred.total_cmp(&b.centred))?;
        best.raw = self.query.cosine(piece);
        Some(best)
    }

    /// Leaves `raw` at zero, since only the best piece needs it.
    fn centred_similarity(&self, piece: Piece, number: usize) -> Similarity {
        let with_mean = self.mean_direction.cosine(piece) * self.mean_length;
        let centre_length = self.shrinkage * self.mean_length;
        // This is |piece - centre|², where the piece has length 1.
        let squared_distance = 1.0 - 2.0 * self.shrinkage * with_mean + centre_length.powi(2);
        let distance = squared_distance.max(MIN_SQUARED_DISTANCE).sqrt();
        Similarity {
            raw: 0.0,
            centred: (self.direction.cosine(piece) - self.centre_offset) / distance,
            with_mean,
            piece: number,
        }
    }
}

/// Scores a query's vector against one index.
#[derive(Clone, Copy)]
pub struct VectorScorer<'a> {
    pub query: &'a CentredQuery,
    pub reader: &'a VectorReader<'a>,
}

impl VectorScorer<'_> {
    /// The `k` admitted rows that lie furthest from the centre in the query's direction.
    pub fn top_k(
        &self,
        k: usize,
        max_rescored: usize,
        admits: impl Fn(Slot) -> bool + Sync,
    ) -> Vec<Scored> {
        self.reader
            .top_k(&self.query.direction, k, max_rescored, admits)
    }

    /// The similarities of a row's best piece, if it has vectors.
    pub fn similarity(&self, slot: Slot) -> Option<Similarity> {
        self.query.best_piece(self.reader, slot)
    }

    /// The centred cosine as a z-score, divided by [`DEVIATIONS_PER_UNIT`].
    pub fn standardise(&self, similarity: Similarity) -> f32 {
        let query = self.query;
        (similarity.centred - query.sample_mean) / query.sample_deviation / DEVIATIONS_PER_UNIT
    }

    /// How much closer to the mean vector the piece is than the average piece.
    pub fn generality(&self, similarity: Similarity) -> f32 {
        similarity.with_mean - self.query.mean_length.powi(2)
    }
}
