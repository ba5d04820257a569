//! The 8-bit matrix product, once for each instruction set, chosen when the program runs.
//!
//! Weights come in blocks of [`PANEL`] rows by [`GROUP`] columns. Inside a block, four neighbouring
//! columns of one row lie together, which is what the dot-product instructions take. Weights are
//! stored plus 128, because x86 multiplies unsigned bytes by signed ones.

#![allow(unsafe_code, reason = "vector instructions are chosen at run time")]

/// The rows of a block of weights.
pub const PANEL: usize = 32;
/// The columns of a block of weights, and the inputs that share a scale.
pub const GROUP: usize = 64;
/// The bytes of a block of weights.
pub const BLOCK: usize = PANEL * GROUP;
/// How a weight of zero is stored.
pub const ZERO: u8 = 128;

/// Where a weight lies in its panel.
pub const fn place(row: usize, column: usize) -> usize {
    column / 4 * PANEL * 4 + row * 4 + column % 4
}

/// A run of inputs with a scale of its own, so that one huge value blurs only its neighbours.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Group {
    values: [i8; GROUP],
    scale: f32,
    /// Takes the weights' added 128 out of a sum again.
    correction: i32,
}

impl Group {
    pub const EMPTY: Self = Self { values: [0; GROUP], scale: 0.0, correction: 0 };

    /// Quantises up to [`GROUP`] inputs.
    #[inline(always)]
    pub fn new(inputs: &[f32]) -> Self {
        let mut padded = [0.0; GROUP];
        let inputs = inputs.first_chunk::<GROUP>().unwrap_or_else(|| {
            padded[..inputs.len()].copy_from_slice(inputs);
            &padded
        });
        let (scale, inverse) = scale_of(inputs);
        let mut values = [0; GROUP];
        for (value, input) in values.iter_mut().zip(inputs) {
            *value = round(input * inverse);
        }
        let sum: i32 = values.iter().map(|&value| i32::from(value)).sum();
        Self { values, scale, correction: -i32::from(ZERO) * sum }
    }

    /// Four neighbouring inputs, as one lane of a vector.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    #[inline(always)]
    fn four(&self, step: usize) -> i32 {
        i32::from_le_bytes(self.values.as_chunks::<4>().0[step].map(i8::cast_unsigned))
    }
}

/// The step that fits `values` into -127..=127, and its inverse.
#[inline(always)]
pub fn scale_of(values: &[f32]) -> (f32, f32) {
    // Magnitudes order as their bits do, and a maximum of integers vectorises.
    let largest = f32::from_bits(values.iter().fold(0, |most, x| most.max(x.abs().to_bits())));
    if largest < 1e-30 { (0.0, 0.0) } else { (largest / 127.0, 127.0 / largest) }
}

/// Rounds a value in -127..=127. The sum leaves it in the low bits, with no branch.
#[inline(always)]
pub fn round(value: f32) -> i8 {
    (value + 12_582_912.0).to_bits() as i8
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    DotProduct,
    Portable,
}

impl Isa {
    /// All that this processor has, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        use std::arch::is_x86_feature_detected as has;
        let levels = [
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, has!("avx512vnni") && has!("avx512bw") && has!("avx512vl")),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, has!("avx2") && has!("fma")),
            #[cfg(target_arch = "aarch64")]
            (Level::DotProduct, std::arch::is_aarch64_feature_detected!("dotprod")),
            (Level::Portable, true),
        ];
        levels.into_iter().filter_map(|(level, present)| present.then_some(Self(level)))
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self(Level::Portable))
    }

    /// Multiplies whole panels of `weights`, each `width` blocks long, by rows of `inputs`, each
    /// `width` groups long. `out` gets a row for each input, with a sum for each row of weights.
    pub fn multiply(self, weights: &[u8], inputs: &[Group], width: usize, out: &mut [f32]) {
        let stride = weights.len() / (width * GROUP);
        for (index, panel) in weights.chunks_exact(width * BLOCK).enumerate() {
            let panel = panel.as_chunks().0;
            for (inputs, out) in inputs.chunks(6 * width).zip(out.chunks_mut(6 * stride)) {
                let out = &mut out[index * PANEL..];
                match inputs.len() / width {
                    1 => self.tile::<1>(panel, inputs, out, stride),
                    2 => self.tile::<2>(panel, inputs, out, stride),
                    3 => self.tile::<3>(panel, inputs, out, stride),
                    4 => self.tile::<4>(panel, inputs, out, stride),
                    5 => self.tile::<5>(panel, inputs, out, stride),
                    _ => self.tile::<6>(panel, inputs, out, stride),
                }
            }
        }
    }

    /// One panel by `N` rows. Six is as many as AVX-512 has registers for.
    fn tile<const N: usize>(self, panel: &Panel, inputs: &[Group], out: &mut [f32], stride: usize) {
        let rows: [&[Group]; N] =
            std::array::from_fn(|row| &inputs[row * panel.len()..][..panel.len()]);
        // SAFETY: an `Isa` is only made for instructions that the processor has.
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::avx512(panel, rows, out, stride) },
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::avx2(panel, rows, out, stride) },
            #[cfg(target_arch = "aarch64")]
            Level::DotProduct => unsafe { arm::dot_product(panel, rows, out, stride) },
            Level::Portable => portable(panel, rows, out, stride),
        }
    }
}

/// Runs `work` compiled for the widest vectors. That reaches only code marked `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: an `Isa` is only made for instructions that the processor has.
    match Isa::best().0 {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { x86::with_avx512(work) },
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { x86::with_avx2(work) },
        _ => work(),
    }
}

type Panel = [[u8; BLOCK]];

fn portable<const N: usize>(panel: &Panel, rows: [&[Group]; N], out: &mut [f32], stride: usize) {
    for (row, out) in rows.into_iter().zip(out.chunks_mut(stride)) {
        let mut totals = [0.0; PANEL];
        for (block, group) in panel.iter().zip(row) {
            let mut sums = [group.correction; PANEL];
            for (weights, four) in block.chunks_exact(PANEL * 4).zip(group.values.chunks_exact(4)) {
                for (sum, weights) in sums.iter_mut().zip(weights.chunks_exact(4)) {
                    *sum += (0..4).map(|i| i32::from(weights[i]) * i32::from(four[i])).sum::<i32>();
                }
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += sum as f32 * group.scale;
            }
        }
        out[..PANEL].copy_from_slice(&totals);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{BLOCK, GROUP, Group, PANEL, Panel};

    #[target_feature(enable = "avx512vnni,avx512bw,avx512vl")]
    pub fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx512vnni,avx512bw,avx512vl")]
    pub fn avx512<const N: usize>(
        panel: &Panel,
        rows: [&[Group]; N],
        out: &mut [f32],
        stride: usize,
    ) {
        let mut totals = [[_mm512_setzero_ps(); 2]; N];
        for (index, block) in panel.iter().enumerate() {
            let mut sums = [[_mm512_setzero_si512(); 2]; N];
            for row in 0..N {
                sums[row] = [_mm512_set1_epi32(rows[row][index].correction); 2];
            }
            for step in 0..GROUP / 4 {
                let at = block[step * PANEL * 4..].as_ptr();
                // The processor's own prefetcher stops at the end of each page.
                _mm_prefetch::<_MM_HINT_T0>(at.wrapping_add(2 * BLOCK).cast());
                // SAFETY: each step of a block is 128 bytes.
                let weights = unsafe { at.cast::<[__m512i; 2]>().read_unaligned() };
                for row in 0..N {
                    let inputs = _mm512_set1_epi32(rows[row][index].four(step));
                    for (sum, weights) in sums[row].iter_mut().zip(weights) {
                        *sum = _mm512_dpbusd_epi32(*sum, weights, inputs);
                    }
                }
            }
            for row in 0..N {
                let scale = _mm512_set1_ps(rows[row][index].scale);
                for (total, sum) in totals[row].iter_mut().zip(sums[row]) {
                    *total = _mm512_fmadd_ps(_mm512_cvtepi32_ps(sum), scale, *total);
                }
            }
        }
        for (row, totals) in totals.into_iter().enumerate() {
            let out = &mut out[row * stride..][..PANEL];
            // SAFETY: `out` holds 32 numbers, as do two vectors.
            unsafe { out.as_mut_ptr().cast::<[__m512; 2]>().write_unaligned(totals) };
        }
    }

    /// AVX2's byte product saturates at 16 bits, so it is given magnitudes, which cannot reach that.
    #[target_feature(enable = "avx2,fma")]
    pub fn avx2<const N: usize>(
        panel: &Panel,
        rows: [&[Group]; N],
        out: &mut [f32],
        stride: usize,
    ) {
        let (top_bit, ones) = (_mm256_set1_epi8(i8::MIN), _mm256_set1_epi16(1));
        let mut totals = [[_mm256_setzero_ps(); 4]; N];
        for (index, block) in panel.iter().enumerate() {
            for quarter in 0..4 {
                let mut sums = [_mm256_setzero_si256(); N];
                for step in 0..GROUP / 4 {
                    let at = block[step * PANEL * 4 + quarter * 32..].as_ptr();
                    _mm_prefetch::<_MM_HINT_T0>(at.wrapping_add(2 * BLOCK).cast());
                    // SAFETY: each quarter of a step is 32 bytes.
                    let signed =
                        _mm256_xor_si256(unsafe { _mm256_loadu_si256(at.cast()) }, top_bit);
                    let magnitudes = _mm256_abs_epi8(signed);
                    for row in 0..N {
                        let inputs = _mm256_set1_epi32(rows[row][index].four(step));
                        let pairs =
                            _mm256_maddubs_epi16(magnitudes, _mm256_sign_epi8(inputs, signed));
                        sums[row] = _mm256_add_epi32(sums[row], _mm256_madd_epi16(pairs, ones));
                    }
                }
                for row in 0..N {
                    let (scale, total) = (rows[row][index].scale, &mut totals[row][quarter]);
                    let sum = _mm256_cvtepi32_ps(sums[row]);
                    *total = _mm256_fmadd_ps(sum, _mm256_set1_ps(scale), *total);
                }
            }
        }
        for (row, totals) in totals.into_iter().enumerate() {
            let out = &mut out[row * stride..][..PANEL];
            // SAFETY: `out` holds 32 numbers, as do four vectors.
            unsafe { out.as_mut_ptr().cast::<[__m256; 4]>().write_unaligned(totals) };
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::{aarch64::*, asm};

    use super::{GROUP, Group, PANEL, Panel};

    #[target_feature(enable = "dotprod")]
    pub fn dot_product<const N: usize>(
        panel: &Panel,
        rows: [&[Group]; N],
        out: &mut [f32],
        stride: usize,
    ) {
        let mut totals = [[vdupq_n_f32(0.0); 8]; N];
        for (index, block) in panel.iter().enumerate() {
            for quarter in 0..4 {
                let mut sums = [[vdupq_n_s32(0); 2]; N];
                for step in 0..GROUP / 4 {
                    let at = block[step * PANEL * 4 + quarter * 32..].as_ptr();
                    // SAFETY: each quarter of a step is 32 bytes.
                    let stored = unsafe { [vld1q_u8(at), vld1q_u8(at.add(16))] };
                    let signed = stored.map(|weights| veorq_u8(weights, vdupq_n_u8(128)));
                    for row in 0..N {
                        let inputs = vdupq_n_s32(rows[row][index].four(step));
                        for (sum, weights) in sums[row].iter_mut().zip(signed) {
                            // SAFETY: it touches only its registers. The intrinsic is unstable.
                            unsafe {
                                asm!(
                                    "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                                    inout(vreg) *sum, in(vreg) weights, in(vreg) inputs,
                                    options(pure, nomem, nostack),
                                );
                            }
                        }
                    }
                }
                for row in 0..N {
                    for (total, sum) in totals[row][quarter * 2..].iter_mut().zip(sums[row]) {
                        *total = vfmaq_n_f32(*total, vcvtq_f32_s32(sum), rows[row][index].scale);
                    }
                }
            }
        }
        for (row, totals) in totals.into_iter().enumerate() {
            let out = &mut out[row * stride..][..PANEL];
            // SAFETY: `out` holds 32 numbers, as do eight vectors.
            unsafe { out.as_mut_ptr().cast::<[float32x4_t; 8]>().write_unaligned(totals) };
        }
    }
}
