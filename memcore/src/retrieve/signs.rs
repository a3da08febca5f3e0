//! One bit a dimension for every vector, laid out so that a scan compares eight vectors at a time.

const LANES: usize = 8;

/// For each vector and dimension, whether it lies above the centre.
#[derive(Default)]
pub struct Signs {
    centre: Vec<f32>,
    /// For each eight vectors: their first words, then their second words, and so on.
    blocks: Vec<[u64; LANES]>,
    count: usize,
}

impl Signs {
    pub fn around(centre: Vec<f32>) -> Self {
        Self { centre, ..Self::default() }
    }

    fn words(&self, values: &[i8], scale: f32) -> Vec<u64> {
        let word = |(values, centre): (&[i8], &[f32])| {
            let above = values.iter().zip(centre).map(|(&value, &centre)| f32::from(value) * scale > centre);
            above.fold(0, |word, bit| word << 1 | u64::from(bit))
        };
        values.chunks(64).zip(self.centre.chunks(64)).map(word).collect()
    }

    pub fn push(&mut self, values: &[i8], scale: f32) {
        let words = self.words(values, scale);
        let start = self.count / LANES * words.len();
        self.blocks.resize(start + words.len(), [0; LANES]);
        self.blocks[start..].iter_mut().zip(words).for_each(|(lanes, word)| lanes[self.count % LANES] = word);
        self.count += 1;
    }

    /// In how many dimensions each vector differs from this one.
    pub fn distances(&self, values: &[i8], scale: f32) -> Vec<u16> {
        let mut distances = fastest_scan(&self.blocks, &self.words(values, scale)).into_flattened();
        distances.truncate(self.count);
        distances
    }
}

/// It is inlined into each of its callers, and so compiled for that one's instructions.
#[inline(always)]
fn scan(blocks: &[[u64; LANES]], query: &[u64]) -> Vec<[u16; LANES]> {
    let mut distances = vec![[0; LANES]; blocks.len() / query.len()];
    for (block, distances) in blocks.chunks_exact(query.len()).zip(&mut distances) {
        let mut sums = [0u64; LANES];
        for (lanes, word) in block.iter().zip(query) {
            for (sum, own) in sums.iter_mut().zip(lanes) {
                *sum += u64::from((own ^ word).count_ones());
            }
        }
        *distances = sums.map(|sum| sum as u16);
    }
    distances
}

fn fastest_scan(blocks: &[[u64; LANES]], query: &[u64]) -> Vec<[u16; LANES]> {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512vpopcntdq")]
        fn avx512(blocks: &[[u64; LANES]], query: &[u64]) -> Vec<[u16; LANES]> {
            scan(blocks, query)
        }
        #[target_feature(enable = "avx2")]
        fn avx2(blocks: &[[u64; LANES]], query: &[u64]) -> Vec<[u16; LANES]> {
            scan(blocks, query)
        }
        if is_x86_feature_detected!("avx512vpopcntdq") {
            // SAFETY: the processor has these instructions.
            return unsafe { avx512(blocks, query) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: likewise.
            return unsafe { avx2(blocks, query) };
        }
    }
    scan(blocks, query)
}

/// The distance within which about `count` of `distances` lie, judged from a sample.
pub fn radius(distances: &[u16], count: usize) -> u16 {
    const STEP: usize = 13;
    let mut sample: Vec<_> = distances.iter().copied().step_by(STEP).collect();
    if count / STEP < sample.len() { *sample.select_nth_unstable(count / STEP).1 } else { u16::MAX }
}

/// The places of the distances up to `radius`.
pub fn within(distances: &[u16], radius: u16) -> Vec<usize> {
    let mut places = Vec::new();
    for (start, chunk) in (0..).step_by(32).zip(distances.chunks(32)) {
        // Few pass, so a mask spares a branch for each one that does not.
        let mut mask = chunk.iter().enumerate().fold(0u32, |mask, (at, &own)| mask | u32::from(own <= radius) << at);
        while mask != 0 {
            places.push(start + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distance_counts_the_dimensions_that_differ() {
        let vector = |above: usize| (0..130).map(|at| if at < above { 1 } else { -1 }).collect::<Vec<i8>>();
        let mut signs = Signs::around(vec![0.0; 130]);
        (0..=130).for_each(|above| signs.push(&vector(above), 1.0));
        let distances = signs.distances(&vector(100), 1.0);
        assert_eq!(distances, (0..=130u16).map(|above| above.abs_diff(100)).collect::<Vec<_>>());
        assert_eq!(within(&distances, 2), [98, 99, 100, 101, 102]);
        assert_eq!(radius(&distances, 1000), u16::MAX);
    }
}
