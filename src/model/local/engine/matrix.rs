//! A matrix of 8-bit weights with a scale for each row, and its product with rows of inputs.

use std::{ops::Range, sync::Arc};

use memmap2::Mmap;
use rayon::prelude::*;

use super::{
    kernel::{self, GROUP, Group, Isa, PANEL, ZERO, vectorised},
    ops,
};

/// The rows of weights that a thread takes at a time.
const SHARE: usize = 4 * PANEL;

pub struct Matrix {
    pub(super) file: Arc<Mmap>,
    pub(super) bytes: Range<usize>,
    pub(super) columns: usize,
    pub(super) scales: Vec<f32>,
    /// Added to every row of a product. May be empty.
    pub(super) biases: Vec<f32>,
}

/// The bytes that a matrix takes once it is padded to whole blocks.
pub fn packed_size(rows: usize, columns: usize) -> usize {
    rows.next_multiple_of(PANEL) * columns.next_multiple_of(GROUP)
}

/// Rows of `weights` in the kernel's layout, and their scales.
pub fn pack(weights: &[f32], columns: usize) -> (Vec<u8>, Vec<f32>) {
    let rows = weights.len() / columns;
    let (mut bytes, mut scales) = (vec![ZERO; packed_size(rows, columns)], vec![0.0; rows]);
    let panels =
        bytes.par_chunks_mut(packed_size(PANEL, columns)).zip(scales.par_chunks_mut(PANEL));
    panels.zip(weights.par_chunks(PANEL * columns)).for_each(|((panel, scales), weights)| {
        for (row, weights) in weights.chunks(columns).enumerate() {
            scales[row] = store(weights, |column, byte| panel[kernel::place(row, column)] = byte);
        }
    });
    (bytes, scales)
}

/// Hands each of `weights` to `put` as it is stored, and returns their scale.
#[inline(always)]
pub fn store(weights: &[f32], mut put: impl FnMut(usize, u8)) -> f32 {
    let (scale, inverse) = kernel::scale_of(weights);
    for (index, weight) in weights.iter().enumerate() {
        put(index, kernel::round(weight * inverse).cast_unsigned() ^ ZERO);
    }
    scale
}

/// Rows of inputs, quantised once for all the matrices that they meet.
pub struct Inputs(Vec<Group>);

impl Inputs {
    pub fn new(values: &[f32], columns: usize) -> Self {
        let width = columns.div_ceil(GROUP);
        let mut groups = vec![Group::EMPTY; values.len() / columns * width];
        let rows = groups.par_chunks_mut(width).zip(values.par_chunks(columns)).with_min_len(16);
        rows.for_each(|(groups, row)| {
            vectorised(
                #[inline(always)]
                || {
                    for (group, values) in groups.iter_mut().zip(row.chunks(GROUP)) {
                        *group = Group::new(values);
                    }
                },
            );
        });
        Self(groups)
    }
}

impl Matrix {
    pub fn rows(&self) -> usize {
        self.scales.len()
    }

    /// One row, for a table of embeddings.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f32> {
        let panel = &self.file[self.bytes.start + row / PANEL * packed_size(PANEL, self.columns)..];
        (0..self.columns).map(move |column| {
            let stored = panel[kernel::place(row % PANEL, column)];
            f32::from((stored ^ ZERO).cast_signed()) * self.scales[row]
        })
    }

    /// A row of [`rows`](Self::rows) numbers for each row of `inputs`.
    pub fn apply(&self, Inputs(inputs): &Inputs) -> Vec<f32> {
        let (isa, width) = (Isa::best(), self.columns.div_ceil(GROUP));
        let count = inputs.len() / width;
        let shares: Vec<_> = self.file[self.bytes.clone()]
            .par_chunks(SHARE * width * GROUP)
            .map(|weights| {
                let mut sums = vec![0.0; count * weights.len() / (width * GROUP)];
                isa.multiply(weights, inputs, width, &mut sums);
                sums
            })
            .collect();
        let mut out = vec![0.0; count * self.rows()];
        out.par_chunks_mut(self.rows()).enumerate().with_min_len(16).for_each(|(input, out)| {
            let parts = out.chunks_mut(SHARE).zip(self.scales.chunks(SHARE));
            for ((out, scales), sums) in parts.zip(&shares) {
                let sums = &sums[sums.len() / count * input..];
                for ((out, scale), sum) in out.iter_mut().zip(scales).zip(sums) {
                    *out = sum * scale;
                }
            }
            ops::add(out, &self.biases);
        });
        out
    }
}
