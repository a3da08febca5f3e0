//! Weighted Hamming distances from a query to eight binary codes at once, for each instruction set.
//!
//! The query has three bit planes. A code's distance is the sum of its Hamming distances to them,
//! weighted 4, 2 and 1.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// The number of vectors in a block.
pub const LANES: usize = 8;
/// How many lines ahead a scan prefetches. The hardware prefetcher stops at the end of each page.
#[cfg(target_arch = "x86_64")]
const PREFETCH_LINES: usize = 64;

/// A cache line with one 64-bit word from each code of a block.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Line {
    pub words: [u64; LANES],
}

/// One word of each of the query's bit planes, the most significant first.
pub type BitPlanes = [u64; 3];

/// The distance to each code of a block.
pub type Distances = [i32; LANES];

#[inline]
pub fn portable(block: &[Line], query: &[BitPlanes]) -> Distances {
    let mut distances = [0; LANES];
    for (line, planes) in block.iter().zip(query) {
        for (distance, word) in distances.iter_mut().zip(line.words) {
            let mut weighted = 0;
            for plane in planes {
                weighted = weighted * 2 + (word ^ plane).count_ones();
            }
            *distance += weighted as i32;
        }
    }
    distances
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512vpopcntdq")]
#[inline]
pub fn avx512(block: &[Line], query: &[BitPlanes]) -> Distances {
    let mut distances = _mm512_setzero_si512();
    for (line, planes) in block.iter().zip(query) {
        prefetch_after(line);
        // SAFETY: a line has 64 bytes.
        let words = unsafe { _mm512_loadu_si512(line.words.as_ptr().cast()) };
        let mut weighted = _mm512_setzero_si512();
        for &plane in planes {
            let differing = _mm512_xor_si512(words, _mm512_set1_epi64(plane as i64));
            let doubled = _mm512_add_epi64(weighted, weighted);
            weighted = _mm512_add_epi64(doubled, _mm512_popcnt_epi64(differing));
        }
        distances = _mm512_add_epi64(distances, weighted);
    }
    bytemuck::cast(_mm512_cvtepi64_epi32(distances))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
pub fn avx2(block: &[Line], query: &[BitPlanes]) -> Distances {
    let zero = _mm256_setzero_si256();
    // A line fills two registers.
    let mut distances = [zero; 2];
    for (line, planes) in block.iter().zip(query) {
        prefetch_after(line);
        let halves: [__m256i; 2] = bytemuck::cast(line.words);
        for (distance, words) in distances.iter_mut().zip(halves) {
            let mut weighted = zero;
            for &plane in planes {
                let differing = _mm256_xor_si256(words, _mm256_set1_epi64x(plane as i64));
                let doubled = _mm256_add_epi8(weighted, weighted);
                weighted = _mm256_add_epi8(doubled, count_ones_per_byte(differing));
            }
            // The sum of absolute differences from zero adds up the bytes of each word.
            *distance = _mm256_add_epi64(*distance, _mm256_sad_epu8(weighted, zero));
        }
    }
    let distances: [u64; LANES] = bytemuck::cast(distances);
    distances.map(|distance| distance as i32)
}

/// AVX2 has no population count, so this looks each half of a byte up in a table.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn count_ones_per_byte(bytes: __m256i) -> __m256i {
    const ONES_IN_NIBBLE: [u8; 16] = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];
    let table: __m256i = bytemuck::cast([ONES_IN_NIBBLE; 2]);
    let nibble_mask = _mm256_set1_epi8(0x0f);
    let low = _mm256_and_si256(bytes, nibble_mask);
    let high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), nibble_mask);
    _mm256_add_epi8(
        _mm256_shuffle_epi8(table, low),
        _mm256_shuffle_epi8(table, high),
    )
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "sse")]
#[inline]
fn prefetch_after(line: &Line) {
    let ahead = std::ptr::from_ref(line).wrapping_add(PREFETCH_LINES);
    _mm_prefetch::<_MM_HINT_T0>(ahead.cast());
}
