//! Sums over vectors of floats, written so that the compiler can use SIMD.

const RUNNING_SUMS: usize = 8;

/// The sum of `term(a[i], b[i])` over all dimensions.
pub fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let (a_chunks, a_rest) = a.as_chunks::<RUNNING_SUMS>();
    let (b_chunks, b_rest) = b.as_chunks::<RUNNING_SUMS>();
    let mut sums = [0.0; RUNNING_SUMS];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..RUNNING_SUMS {
            sums[lane] += term(a[lane], b[lane]);
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b));
    sums.into_iter().chain(rest).sum()
}

#[inline]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| a * b)
}

/// The Euclidean length. It is never zero, so it is safe to divide by.
pub fn length(vector: &[f32]) -> f32 {
    dot(vector, vector).sqrt().max(f32::MIN_POSITIVE)
}
