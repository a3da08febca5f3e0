//! One bit a dimension for every vector, from which a scan estimates eight cosines at a time.
//!
//! A vector is split into its part along an axis that all of them share, which is kept exactly, and
//! the rest, of which the signs and the size are kept. This is the estimator of RaBitQ (Gao and
//! Long, 2024).

use std::ops::Range;

const LANES: usize = 8;
/// A query has three bits a dimension: the top level, and the best step, in standard deviations.
const TOP: f32 = 7.0;
const STEP: f32 = 0.586;
/// The share of a vector's energy that its signs lose: 1 - 2/π.
const LOST: f32 = 0.363;
/// Standard errors from an estimate up to [`Guess::high`], and down to [`Guess::low`].
const ABOVE: f32 = 2.3;
const BELOW: f32 = 0.5;
/// Lines that a scan fetches ahead. The processor's own guess stops at the end of each page.
#[cfg(target_arch = "x86_64")]
const AHEAD: usize = 64;

/// One word of each of eight vectors.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line([u64; LANES]);

type Planes = [u64; 3];

/// Of eight vectors: the part along the axis, and what turns the signs of the rest back into
/// values.
#[derive(Clone, Copy)]
struct Sizes {
    /// NaN where there is no vector, which no comparison passes.
    along: [f32; LANES],
    across: [f32; LANES],
}

#[derive(Default)]
pub struct Signs {
    /// At length 1.
    axis: Vec<f32>,
    /// For each eight vectors: their first words, then their second words, and so on.
    lines: Vec<Line>,
    sizes: Vec<Sizes>,
    count: usize,
}

/// A direction, ready to be compared with signs.
pub struct Probe {
    /// For each word, the bits of its levels, the highest first.
    planes: Vec<Planes>,
    along: f32,
    /// The high estimate for signs that all agree, and what each unit of disagreement takes from
    /// it.
    ceiling: f32,
    step: f32,
    error: f32,
}

/// Where one vector's cosine is likely to lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guess {
    pub place: u32,
    pub low: f32,
    pub high: f32,
}

/// The sum of `of` over two vectors. Eight running sums let the compiler use SIMD.
fn sum(a: &[f32], b: &[f32], of: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_rest), (b, b_rest), mut sums) =
        (a.as_chunks::<LANES>(), b.as_chunks::<LANES>(), [0.0; LANES]);
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += of(a[lane], b[lane]));
    }
    sums.into_iter()
        .chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| of(a, b)))
        .sum()
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum(a, b, |a, b| a * b)
}

/// One bit for each of up to 64 values.
fn word(values: &[f32], is_set: impl Fn(f32) -> bool) -> u64 {
    let mut bits = [0u8; 64];
    bits.iter_mut()
        .zip(values)
        .for_each(|(bit, &value)| *bit = is_set(value).into());
    bits.as_chunks()
        .0
        .iter()
        .fold(0, |word, &bytes| word << 1 | u64::from_ne_bytes(bytes))
}

impl Signs {
    /// For vectors whose mean points along `axis`. Another axis makes estimates looser, but no less
    /// right.
    pub fn around(axis: Vec<f32>) -> Self {
        let length = dot(&axis, &axis).sqrt().max(f32::MIN_POSITIVE);
        Self {
            axis: axis.into_iter().map(|value| value / length).collect(),
            ..Self::default()
        }
    }

    /// Takes the part along the axis out of `vector`, and returns it.
    fn split(&self, vector: &mut [f32]) -> f32 {
        let along = dot(vector, &self.axis);
        vector
            .iter_mut()
            .zip(&self.axis)
            .for_each(|(value, axis)| *value -= along * axis);
        along
    }

    fn words(&self) -> usize {
        self.axis.len().div_ceil(64)
    }

    pub fn push(&mut self, mut vector: Vec<f32>) {
        let (block, lane, words) = (self.count / LANES, self.count % LANES, self.words());
        self.lines.resize((block + 1) * words, Line::default());
        self.sizes.resize(
            block + 1,
            Sizes {
                along: [f32::NAN; LANES],
                across: [0.0; LANES],
            },
        );
        self.sizes[block].along[lane] = self.split(&mut vector);
        self.sizes[block].across[lane] = dot(&vector, &vector)
            / sum(&vector, &vector, |value, _| value.abs()).max(f32::MIN_POSITIVE);
        for (line, values) in self.lines[block * words..]
            .iter_mut()
            .zip(vector.chunks(64))
        {
            line.0[lane] = word(values, |value| value > 0.0);
        }
        self.count += 1;
    }

    /// No scan finds this vector again.
    pub fn remove(&mut self, place: usize) {
        self.sizes[place / LANES].along[place % LANES] = f32::NAN;
    }

    pub fn probe(&self, mut direction: Vec<f32>) -> Probe {
        let (along, energy) = (self.split(&mut direction), dot(&direction, &direction));
        let step = (STEP * (energy / direction.len() as f32).sqrt()).max(f32::MIN_POSITIVE);
        let level = |value: &f32| f32::from((value / step + (TOP + 1.0) / 2.0).min(TOP) as u8);
        let levels: Vec<_> = direction.iter().map(level).collect();
        let step = energy
            / sum(&levels, &direction, |level, value| {
                (level - TOP / 2.0) * value
            })
            .max(f32::MIN_POSITIVE);
        let rounding = sum(&levels, &direction, |level, value| {
            ((level - TOP / 2.0) * step - value).powi(2)
        });
        let error = (LOST * energy + rounding).sqrt();
        let planes = |levels| [4, 2, 1].map(|bit| word(levels, |level| level as u8 & bit != 0));
        let ceiling = step * TOP / 2.0 * levels.len() as f32 + ABOVE * error;
        Probe {
            planes: levels.chunks(64).map(planes).collect(),
            along,
            ceiling,
            step,
            error,
        }
    }

    /// How many groups of vectors there are to [`sift`](Self::sift).
    pub fn blocks(&self) -> usize {
        self.sizes.len()
    }

    /// Adds to `found` the vectors of these blocks whose cosine may be above `floor`.
    pub fn sift(&self, blocks: Range<usize>, probe: &Probe, floor: f32, found: &mut Vec<Guess>) {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512vpopcntdq") {
            // SAFETY: the processor has these instructions.
            return unsafe { self.scan_avx512(blocks, probe, floor, found) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: likewise.
            return unsafe { self.scan_avx2(blocks, probe, floor, found) };
        }
        self.scan(blocks, probe, floor, found, differing);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512vpopcntdq")]
    fn scan_avx512(&self, blocks: Range<usize>, probe: &Probe, floor: f32, found: &mut Vec<Guess>) {
        use std::arch::x86_64::*;
        self.scan(blocks, probe, floor, found, |lines, planes| {
            let mut sums = _mm512_setzero_si512();
            for (line, planes) in lines.iter().zip(planes) {
                _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(line).wrapping_add(AHEAD).cast());
                // SAFETY: a line has 64 bytes.
                let own = unsafe { _mm512_loadu_si512(line.0.as_ptr().cast()) };
                let weighed = planes.iter().fold(_mm512_setzero_si512(), |sum, &plane| {
                    let bits = _mm512_xor_si512(own, _mm512_set1_epi64(plane as i64));
                    _mm512_add_epi64(_mm512_add_epi64(sum, sum), _mm512_popcnt_epi64(bits))
                });
                sums = _mm512_add_epi64(sums, weighed);
            }
            bytemuck::cast(_mm512_cvtepi64_epi32(sums))
        });
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn scan_avx2(&self, blocks: Range<usize>, probe: &Probe, floor: f32, found: &mut Vec<Guess>) {
        use std::arch::x86_64::*;
        let ones: __m256i = bytemuck::cast(std::array::from_fn::<_, 32, _>(|at| {
            (at % 16).count_ones() as u8
        }));
        let (zero, nibble) = (_mm256_setzero_si256(), _mm256_set1_epi8(15));
        let count = |bits| _mm256_shuffle_epi8(ones, _mm256_and_si256(bits, nibble));
        self.scan(blocks, probe, floor, found, |lines, planes| {
            let mut sums = [zero; 2];
            for (line, planes) in lines.iter().zip(planes) {
                _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(line).wrapping_add(AHEAD).cast());
                for (sum, own) in sums
                    .iter_mut()
                    .zip(bytemuck::cast::<_, [__m256i; 2]>(line.0))
                {
                    let bytes = planes.iter().fold(zero, |bytes, &plane| {
                        let bits = _mm256_xor_si256(own, _mm256_set1_epi64x(plane as i64));
                        let counts =
                            _mm256_add_epi8(count(bits), count(_mm256_srli_epi16(bits, 4)));
                        _mm256_add_epi8(_mm256_add_epi8(bytes, bytes), counts)
                    });
                    *sum = _mm256_add_epi64(*sum, _mm256_sad_epu8(bytes, zero));
                }
            }
            bytemuck::cast::<_, [u64; LANES]>(sums).map(|sum| sum as i32)
        });
    }

    /// It is inlined into each of its callers, and so compiled for that one's instructions.
    #[inline(always)]
    fn scan(
        &self,
        blocks: Range<usize>,
        probe: &Probe,
        floor: f32,
        found: &mut Vec<Guess>,
        differing: impl Fn(&[Line], &[Planes]) -> [i32; LANES],
    ) {
        let words = self.words();
        for block in blocks {
            let (differing, sizes) = (
                differing(&self.lines[block * words..][..words], &probe.planes),
                &self.sizes[block],
            );
            let (mut highs, mut passed) = ([0.0; LANES], 0u8);
            for lane in 0..LANES {
                let across = probe.ceiling - probe.step * differing[lane] as f32;
                highs[lane] = sizes.along[lane] * probe.along + sizes.across[lane] * across;
                passed |= u8::from(highs[lane] > floor) << lane;
            }
            while passed != 0 {
                let lane = passed.trailing_zeros() as usize;
                // Even an estimate without error must pass the floor that it sets itself.
                let low =
                    (highs[lane] - (ABOVE + BELOW) * probe.error * sizes.across[lane]).next_down();
                found.push(Guess {
                    place: (block * LANES + lane) as u32,
                    low,
                    high: highs[lane],
                });
                passed &= passed - 1;
            }
        }
    }
}

/// For each of eight vectors, the bits in which it differs from each plane, weighed by the plane's
/// place.
fn differing(lines: &[Line], planes: &[Planes]) -> [i32; LANES] {
    let weighed = |own: u64, planes: &Planes| {
        planes
            .iter()
            .fold(0, |sum, plane| sum * 2 + (own ^ plane).count_ones())
    };
    lines
        .iter()
        .zip(planes)
        .fold([0; LANES], |sums, (line, planes)| {
            std::array::from_fn(|lane| sums[lane] + weighed(line.0[lane], planes) as i32)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_brackets_the_true_cosines_alike() {
        let mut random = fastrand::Rng::with_seed(5);
        for dimensions in [3, 130, 384] {
            let mut vector = || {
                (0..dimensions)
                    .map(|_| random.f32() + random.f32() - 0.7)
                    .collect::<Vec<_>>()
            };
            let (mut signs, query) = (Signs::around(vec![1.0; dimensions]), vector());
            let vectors: Vec<_> = (0..1001).map(|_| vector()).collect();
            vectors.iter().for_each(|vector| signs.push(vector.clone()));
            signs.remove(1000);
            let (probe, mut found, mut plain) =
                (signs.probe(query.clone()), Vec::new(), Vec::new());
            signs.sift(0..signs.blocks(), &probe, f32::NEG_INFINITY, &mut found);
            signs.scan(
                0..signs.blocks(),
                &probe,
                f32::NEG_INFINITY,
                &mut plain,
                differing,
            );
            assert_eq!(found, plain);
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                plain.clear();
                // SAFETY: the processor has these instructions.
                unsafe {
                    signs.scan_avx2(0..signs.blocks(), &probe, f32::NEG_INFINITY, &mut plain)
                };
                assert_eq!(found, plain);
            }
            let count = |is_current: fn(&Guess, f32) -> bool| {
                found
                    .iter()
                    .zip(&vectors)
                    .filter(|(guess, vector)| is_current(guess, dot(vector, &query)))
                    .count()
            };
            assert_eq!(found.len(), 1000);
            assert!(
                count(|guess, exact| exact <= guess.high) >= 975,
                "{dimensions}"
            );
            assert!(
                count(|guess, exact| exact >= guess.low) >= 600,
                "{dimensions}"
            );
        }
    }
}
