//! Binary quantisation: one bit a dimension, from which a scan estimates eight cosines at a time.
//!
//! A vector is split into its projection on an axis that all vectors share, which is kept exactly,
//! and the residual, of which the signs and a scale are kept. This is the estimator of RaBitQ (Gao
//! and Long, 2024).

use std::ops::Range;

use super::floats::{self, dot, sum_pairs};
use super::hamming::{self, BitPlanes, Distances, LANES, Line};

const WORD_BITS: usize = 64;
/// A query has three bits a dimension, so its levels go from 0 to this.
const MAX_LEVEL: f32 = 7.0;
/// The level that stands for zero.
const ZERO_LEVEL: f32 = MAX_LEVEL / 2.0;
/// The best distance between two levels, in standard deviations of the query's values.
const LEVEL_STEP: f32 = 0.586;
/// The share of a vector's energy that its signs lose: 1 - 2/π.
const LOST_ENERGY: f32 = 0.363;
/// Standard errors from an estimate up to [`Estimate::upper`], and down to [`Estimate::lower`].
const ERRORS_ABOVE: f32 = 2.3;
const ERRORS_BELOW: f32 = 0.5;

/// Binary codes of vectors, in blocks of [`LANES`].
#[derive(Default)]
pub struct BinaryIndex {
    /// It has length 1.
    axis: Vec<f32>,
    /// For each block: its codes' first words, then their second words, and so on.
    lines: Vec<Line>,
    /// One for each block.
    factors: Vec<Factors>,
    /// The number of vectors, removed ones included.
    len: usize,
}

/// What is kept of a block's vectors beside their codes.
#[derive(Clone, Copy)]
struct Factors {
    /// The projection on the axis. It is NaN where there is no vector, which passes no comparison.
    projections: [f32; LANES],
    /// What turns the residual's signs back into values.
    residual_scales: [f32; LANES],
}

impl Factors {
    const EMPTY: Self = Self {
        projections: [f32::NAN; LANES],
        residual_scales: [0.0; LANES],
    };
}

/// A query that is quantised for comparison with binary codes.
pub struct BinaryQuery {
    /// The levels of its residual, with one entry for each word of a code.
    planes: Vec<BitPlanes>,
    /// Its projection on the axis.
    projection: f32,
    /// The upper bound of its residual's dot product with signs at a Hamming distance of zero.
    max_residual_product: f32,
    /// What each unit of distance takes from that bound.
    step: f32,
    /// The standard error of that dot product.
    error: f32,
}

/// The bounds between which one vector's cosine is likely to lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The vector's position in the index.
    pub position: u32,
    pub lower: f32,
    pub upper: f32,
}

impl BinaryIndex {
    /// An index for vectors whose mean points along `axis`. With another axis the bounds are wider,
    /// but still right.
    pub fn new(axis: Vec<f32>) -> Self {
        let length = floats::length(&axis);
        Self {
            axis: axis.into_iter().map(|value| value / length).collect(),
            ..Self::default()
        }
    }

    /// How many blocks there are to [`scan`](Self::scan).
    pub fn blocks(&self) -> usize {
        self.factors.len()
    }

    pub fn push(&mut self, vector: Vec<f32>) {
        let block = self.len / LANES;
        let lane = self.len % LANES;
        let words = self.words_per_code();
        self.lines.resize((block + 1) * words, Line::default());
        self.factors.resize(block + 1, Factors::EMPTY);

        let (projection, residual) = self.decompose(vector);
        let absolute_sum = sum_pairs(&residual, &residual, |value, _| value.abs());
        let factors = &mut self.factors[block];
        factors.projections[lane] = projection;
        factors.residual_scales[lane] =
            dot(&residual, &residual) / absolute_sum.max(f32::MIN_POSITIVE);
        let lines = &mut self.lines[block * words..];
        for (line, values) in lines.iter_mut().zip(residual.chunks(WORD_BITS)) {
            line.words[lane] = pack_bits(values, |value| value > 0.0);
        }
        self.len += 1;
    }

    /// Hides a vector from every later scan.
    pub fn remove(&mut self, position: usize) {
        self.factors[position / LANES].projections[position % LANES] = f32::NAN;
    }

    pub fn quantise_query(&self, query: Vec<f32>) -> BinaryQuery {
        let (projection, residual) = self.decompose(query);
        let energy = dot(&residual, &residual);
        let levels = quantise_to_levels(&residual, energy);
        // This step makes the quantised residual's dot product with the true one exact.
        let correlation = sum_pairs(&levels, &residual, |level, value| {
            (level - ZERO_LEVEL) * value
        });
        let step = energy / correlation.max(f32::MIN_POSITIVE);
        let rounding_energy = sum_pairs(&levels, &residual, |level, value| {
            ((level - ZERO_LEVEL) * step - value).powi(2)
        });
        let error = (LOST_ENERGY * energy + rounding_energy).sqrt();
        let product_at_zero_distance = step * MAX_LEVEL / 2.0 * levels.len() as f32;
        BinaryQuery {
            planes: levels.chunks(WORD_BITS).map(bit_planes).collect(),
            projection,
            max_residual_product: product_at_zero_distance + ERRORS_ABOVE * error,
            step,
            error,
        }
    }

    /// Adds to `estimates` the vectors of these blocks whose cosine may be above `threshold`.
    pub fn scan(
        &self,
        blocks: Range<usize>,
        query: &BinaryQuery,
        threshold: f32,
        estimates: &mut Vec<Estimate>,
    ) {
        let scan = Scan {
            index: self,
            blocks,
            query,
            threshold,
        };
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512vpopcntdq") {
            // SAFETY: the processor has these instructions.
            return unsafe { scan.run_avx512(estimates) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has these instructions.
            return unsafe { scan.run_avx2(estimates) };
        }
        scan.run(estimates, hamming::portable);
    }

    /// Splits a vector into its projection on the axis and the residual.
    fn decompose(&self, mut vector: Vec<f32>) -> (f32, Vec<f32>) {
        let projection = dot(&vector, &self.axis);
        for (value, axis) in vector.iter_mut().zip(&self.axis) {
            *value -= projection * axis;
        }
        (projection, vector)
    }

    fn words_per_code(&self) -> usize {
        self.axis.len().div_ceil(WORD_BITS)
    }
}

/// The arguments of [`BinaryIndex::scan`].
#[derive(Clone)]
struct Scan<'a> {
    index: &'a BinaryIndex,
    blocks: Range<usize>,
    query: &'a BinaryQuery,
    threshold: f32,
}

impl Scan<'_> {
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512vpopcntdq")]
    fn run_avx512(self, estimates: &mut Vec<Estimate>) {
        self.run(estimates, |block, query| hamming::avx512(block, query));
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn run_avx2(self, estimates: &mut Vec<Estimate>) {
        self.run(estimates, |block, query| hamming::avx2(block, query));
    }

    /// It is inlined into each of its callers, and so compiled for that one's instructions.
    #[inline(always)]
    fn run(
        self,
        estimates: &mut Vec<Estimate>,
        kernel: impl Fn(&[Line], &[BitPlanes]) -> Distances,
    ) {
        let Self {
            index,
            blocks,
            query,
            threshold,
        } = self;
        let words = index.words_per_code();
        for block in blocks {
            let distances = kernel(&index.lines[block * words..][..words], &query.planes);
            let factors = &index.factors[block];
            let mut upper_bounds = [0.0; LANES];
            // It has a bit for each lane. A loop without branches compiles to SIMD.
            let mut passing_lanes = 0u8;
            for lane in 0..LANES {
                let residual_product =
                    query.max_residual_product - query.step * distances[lane] as f32;
                upper_bounds[lane] = factors.projections[lane] * query.projection
                    + factors.residual_scales[lane] * residual_product;
                passing_lanes |= u8::from(upper_bounds[lane] > threshold) << lane;
            }
            while passing_lanes != 0 {
                let lane = passing_lanes.trailing_zeros() as usize;
                let upper = upper_bounds[lane];
                let width =
                    (ERRORS_ABOVE + ERRORS_BELOW) * query.error * factors.residual_scales[lane];
                estimates.push(Estimate {
                    position: (block * LANES + lane) as u32,
                    // Even an estimate without error must pass the threshold that it sets itself.
                    lower: (upper - width).next_down(),
                    upper,
                });
                // This clears the lowest set bit.
                passing_lanes &= passing_lanes - 1;
            }
        }
    }
}

/// Each value as a whole number from 0 to [`MAX_LEVEL`]. `energy` is the sum of their squares.
fn quantise_to_levels(values: &[f32], energy: f32) -> Vec<f32> {
    let deviation = (energy / values.len() as f32).sqrt();
    let step = (LEVEL_STEP * deviation).max(f32::MIN_POSITIVE);
    values
        .iter()
        .map(|value| {
            // The cast rounds down, and turns a negative level into 0.
            let level = (value / step + (ZERO_LEVEL + 0.5)).min(MAX_LEVEL) as u8;
            f32::from(level)
        })
        .collect()
}

fn bit_planes(levels: &[f32]) -> BitPlanes {
    [0b100, 0b010, 0b001].map(|bit| pack_bits(levels, |level| level as u8 & bit != 0))
}

/// One bit for each of up to 64 values. The bits are not in the order of the values, which does not
/// matter since codes and queries are packed alike.
fn pack_bits(values: &[f32], is_set: impl Fn(f32) -> bool) -> u64 {
    let mut flags = [0u8; WORD_BITS];
    for (flag, &value) in flags.iter_mut().zip(values) {
        *flag = is_set(value).into();
    }
    let (groups, _) = flags.as_chunks();
    let mut word = 0;
    for &group in groups {
        word = word << 1 | u64::from_ne_bytes(group);
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_vector(random: &mut fastrand::Rng, dimensions: usize) -> Vec<f32> {
        (0..dimensions)
            .map(|_| random.f32() + random.f32() - 0.7)
            .collect()
    }

    /// Estimates every vector, and checks that all kernels of this processor agree.
    fn scan_with_every_kernel(index: &BinaryIndex, query: &BinaryQuery) -> Vec<Estimate> {
        let mut estimates = Vec::new();
        index.scan(0..index.blocks(), query, f32::NEG_INFINITY, &mut estimates);

        let scan = Scan {
            index,
            blocks: 0..index.blocks(),
            query,
            threshold: f32::NEG_INFINITY,
        };
        let mut portable = Vec::new();
        scan.clone().run(&mut portable, hamming::portable);
        assert_eq!(estimates, portable);

        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            let mut avx2 = Vec::new();
            // SAFETY: the processor has these instructions.
            unsafe { scan.run_avx2(&mut avx2) };
            assert_eq!(estimates, avx2);
        }
        estimates
    }

    #[test]
    fn every_kernel_brackets_the_true_cosines_alike() {
        let mut random = fastrand::Rng::with_seed(5);
        for dimensions in [3, 130, 384] {
            let query = random_vector(&mut random, dimensions);
            let mut index = BinaryIndex::new(vec![1.0; dimensions]);
            let mut exact = Vec::new();
            for _ in 0..1001 {
                let vector = random_vector(&mut random, dimensions);
                exact.push(dot(&vector, &query));
                index.push(vector);
            }
            index.remove(1000);

            let estimates = scan_with_every_kernel(&index, &index.quantise_query(query));
            let count = |holds: fn(&Estimate, f32) -> bool| {
                estimates
                    .iter()
                    .zip(&exact)
                    .filter(|&(estimate, &exact)| holds(estimate, exact))
                    .count()
            };
            let within_upper = count(|estimate, exact| exact <= estimate.upper);
            let within_lower = count(|estimate, exact| exact >= estimate.lower);
            assert_eq!(estimates.len(), 1000);
            assert!(within_upper >= 975, "{dimensions}");
            assert!(within_lower >= 600, "{dimensions}");
        }
    }
}
