//! Arithmetic on rows of numbers, written so that the compiler can vectorise it.

/// Sums are kept in this many parts, since the compiler may not reorder one running sum.
const LANES: usize = 16;

#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

#[inline(always)]
pub fn fold(values: &[f32], start: f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut parts = [start; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            parts[lane] = join(parts[lane], chunk[lane]);
        }
    }
    parts.iter().chain(rest).fold(start, |all, part| join(all, *part))
}

#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    fold(values, 0.0, |a, b| a + b)
}

#[inline(always)]
pub fn largest(values: &[f32]) -> f32 {
    fold(values, f32::MIN, |a, b| if b > a { b } else { a })
}

#[inline(always)]
pub fn add(values: &mut [f32], other: &[f32]) {
    for (value, other) in values.iter_mut().zip(other) {
        *value += other;
    }
}

/// Scales to a length of one.
pub fn normalise(values: &mut [f32]) {
    let length = dot(values, values).sqrt().max(1e-12);
    values.iter_mut().for_each(|value| *value /= length);
}

/// e to the `x`, to five digits. It never gets so small that a product with it turns subnormal,
/// which would be slow.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.clamp(-50.0, 80.0) * std::f32::consts::LOG2_E;
    let whole = x + ROUNDER;
    let part = (x - (whole - ROUNDER)) * std::f32::consts::LN_2;
    let series = 1.0 / 6.0 + part * (1.0 / 24.0 + part * (1.0 / 120.0));
    let series = 1.0 + part * (1.0 + part * (0.5 + part * series));
    f32::from_bits(series.to_bits().wrapping_add(whole.to_bits() << 23))
}

#[inline(always)]
pub fn silu(x: f32) -> f32 {
    x / (1.0 + exp(-x))
}

/// The usual approximation by tanh.
#[inline(always)]
pub fn gelu(x: f32) -> f32 {
    x / (1.0 + exp(-1.595_769 * (x + 0.044_715 * x * x * x)))
}

#[inline(always)]
pub fn rms_norm(row: &mut [f32], weights: &[f32], epsilon: f32) {
    let scale = (dot(row, row) / row.len() as f32 + epsilon).sqrt().recip();
    for (value, weight) in row.iter_mut().zip(weights) {
        *value *= scale * weight;
    }
}

#[inline(always)]
pub fn layer_norm(row: &mut [f32], weights: &[f32], biases: &[f32], epsilon: f32) {
    let mean = sum(row) / row.len() as f32;
    for value in &mut *row {
        *value -= mean;
    }
    rms_norm(row, weights, epsilon);
    add(row, biases);
}
