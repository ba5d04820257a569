//! One head's memory of the tokens so far, and attention over it.
//!
//! Keys and values are kept as 8-bit matrices in the kernel's layout: half the size of 16-bit
//! floats, and attending is two more calls of the kernel.

use std::io::{self, Read, Write};

use super::{
    kernel::{self, BLOCK, GROUP, Group, Isa, PANEL, ZERO, vectorised},
    matrix::{packed_size, store},
    ops,
};

/// Added to the score of a token that must not be seen.
pub const HIDDEN: f32 = -1e30;

/// The length of a row of a mask over `tokens` tokens.
pub fn span(tokens: usize) -> usize {
    tokens.next_multiple_of(GROUP)
}

pub struct Head {
    size: usize,
    /// A row for each token.
    keys: Vec<u8>,
    /// Panels with a column for each token.
    values: Vec<Vec<u8>>,
    key_scales: Vec<f32>,
    value_scales: Vec<f32>,
}

impl Head {
    /// Room for `tokens` is set aside now, which costs nothing until it is used.
    pub fn new(size: usize, tokens: usize) -> Self {
        let panel = || Vec::with_capacity(packed_size(PANEL, tokens));
        Self {
            size,
            keys: Vec::with_capacity(packed_size(tokens, size)),
            values: std::iter::repeat_with(panel).take(size.div_ceil(PANEL)).collect(),
            key_scales: Vec::new(),
            value_scales: Vec::new(),
        }
    }

    /// Grows or shrinks to hold `tokens`. What lies between there and the next whole block is
    /// stale, and a mask must hide it.
    pub fn resize(&mut self, tokens: usize) {
        let span = span(tokens);
        self.keys.resize(packed_size(span, self.size), ZERO);
        self.values.iter_mut().for_each(|panel| panel.resize(span / GROUP * BLOCK, ZERO));
        self.key_scales.resize(span, 0.0);
        self.value_scales.resize(span, 0.0);
    }

    pub fn set(&mut self, slot: usize, key: &[f32], value: &[f32]) {
        let panel = &mut self.keys[slot / PANEL * packed_size(PANEL, self.size)..];
        let scale = store(key, |column, byte| panel[kernel::place(slot % PANEL, column)] = byte);
        self.key_scales[slot] = scale / (self.size as f32).sqrt();
        self.value_scales[slot] = store(value, |row, byte| {
            self.values[row / PANEL][kernel::place(row % PANEL, slot)] = byte;
        });
    }

    /// For each query and its mask, the mix of the values that it attends to.
    pub fn attend(&self, queries: &[(&[f32], &[f32])]) -> Vec<f32> {
        /// Few enough that their scores stay in the processor's cache.
        const AT_ONCE: usize = 12;

        let (isa, span) = (Isa::best(), self.key_scales.len());
        let mut out = vec![0.0; queries.len() * self.size];
        let mut scores = vec![0.0; queries.len().min(AT_ONCE) * span];
        let mut groups = Vec::new();
        for (queries, out) in queries.chunks(AT_ONCE).zip(out.chunks_mut(AT_ONCE * self.size)) {
            let mut totals = [0.0; AT_ONCE];
            vectorised(
                #[inline(always)]
                || {
                    groups.clear();
                    for (query, _) in queries {
                        for part in query.chunks(GROUP) {
                            groups.push(Group::new(part));
                        }
                    }
                    isa.multiply(&self.keys, &groups, self.size.div_ceil(GROUP), &mut scores);
                    groups.clear();
                    for (row, (_, mask)) in queries.iter().enumerate() {
                        totals[row] =
                            self.weigh(&mut scores[row * span..][..span], mask, &mut groups);
                    }
                },
            );
            for (index, panel) in self.values.iter().enumerate() {
                let mut sums = [0.0; AT_ONCE * PANEL];
                isa.multiply(panel, &groups, span / GROUP, &mut sums);
                for ((out, sums), total) in
                    out.chunks_mut(self.size).zip(sums.chunks(PANEL)).zip(totals)
                {
                    for (out, sum) in out[index * PANEL..].iter_mut().zip(sums) {
                        *out = sum / total;
                    }
                }
            }
        }
        out
    }

    /// Turns one query's scores into weights for the values, and returns what to divide by.
    #[inline(always)]
    fn weigh(&self, scores: &mut [f32], mask: &[f32], weights: &mut Vec<Group>) -> f32 {
        for ((score, scale), mask) in scores.iter_mut().zip(&self.key_scales).zip(mask) {
            *score = *score * scale + mask;
        }
        let top = ops::largest(scores);
        for score in &mut *scores {
            *score = ops::exp(*score - top);
        }
        let total = ops::sum(scores);
        for (score, scale) in scores.iter_mut().zip(&self.value_scales) {
            *score *= scale;
        }
        for part in scores.as_chunks::<GROUP>().0 {
            weights.push(Group::new(part));
        }
        total
    }

    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(&self.keys)?;
        self.values.iter().try_for_each(|panel| to.write_all(panel))?;
        to.write_all(bytemuck::cast_slice(&self.key_scales))?;
        to.write_all(bytemuck::cast_slice(&self.value_scales))
    }

    /// Reads what [`write`](Self::write) wrote of a head that held `tokens`.
    pub fn read(&mut self, tokens: usize, from: &mut impl Read) -> io::Result<()> {
        self.resize(tokens);
        from.read_exact(&mut self.keys)?;
        self.values.iter_mut().try_for_each(|panel| from.read_exact(panel))?;
        from.read_exact(bytemuck::cast_slice_mut(&mut self.key_scales))?;
        from.read_exact(bytemuck::cast_slice_mut(&mut self.value_scales))
    }
}

/// Joins what each head returned for `count` tokens into one row a token.
pub fn interleave(heads: &[Vec<f32>], count: usize) -> Vec<f32> {
    let mut rows = Vec::with_capacity(heads.iter().map(Vec::len).sum());
    for token in 0..count {
        for head in heads {
            let size = head.len() / count;
            rows.extend_from_slice(&head[token * size..][..size]);
        }
    }
    rows
}
