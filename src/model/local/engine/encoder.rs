//! A sentence-embedding model of the BERT family.

use rayon::prelude::*;
use serde::Deserialize;

use super::{
    Pack, Token,
    attention::{self, HIDDEN, Head, span},
    kernel::vectorised,
    matrix::{Inputs, Matrix},
    ops,
    pack::{Dimension, unusable},
    pieces::Pieces,
};
use crate::{Job, Result};

/// The model was trained on no more tokens than this.
const LONGEST: usize = 128;

#[derive(Deserialize)]
struct Settings {
    hidden_size: Dimension,
    num_hidden_layers: Dimension,
    num_attention_heads: Dimension,
    layer_norm_eps: f32,
}

struct Norm {
    weights: Vec<f32>,
    biases: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    /// Adds `change` to `state`, and normalises each row.
    fn merge(&self, state: &mut [f32], change: &[f32]) {
        vectorised(
            #[inline(always)]
            || {
                ops::add(state, change);
                for row in state.chunks_mut(self.weights.len()) {
                    ops::layer_norm(row, &self.weights, &self.biases, self.epsilon);
                }
            },
        );
    }
}

struct Layer {
    /// For queries, keys and values.
    projections: [Matrix; 3],
    output: Matrix,
    attention_norm: Norm,
    up: Matrix,
    down: Matrix,
    feed_norm: Norm,
}

pub struct Encoder {
    pack: Pack,
    hidden: usize,
    head_size: usize,
    words: Matrix,
    positions: Matrix,
    segments: Matrix,
    norm: Norm,
    layers: Vec<Layer>,
}

impl Encoder {
    pub fn new(pack: &Pack) -> Result<Self> {
        let settings: Settings = pack.settings()?;
        let (hidden, heads) = (settings.hidden_size.get(), settings.num_attention_heads.get());
        let norm = |name: &str| -> Result<Norm> {
            Ok(Norm {
                weights: pack.vector(&format!("{name}.LayerNorm.weight"), hidden)?,
                biases: pack.vector(&format!("{name}.LayerNorm.bias"), hidden)?,
                epsilon: settings.layer_norm_eps,
            })
        };
        let layer = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            let square =
                |part| pack.matrix(&name(&format!("attention.{part}")), Some(hidden), hidden);
            let up = pack.matrix(&name("intermediate.dense"), None, hidden)?;
            Ok(Layer {
                projections: [square("self.query")?, square("self.key")?, square("self.value")?],
                output: square("output.dense")?,
                attention_norm: norm(&name("attention.output"))?,
                down: pack.matrix(&name("output.dense"), Some(hidden), up.rows())?,
                feed_norm: norm(&name("output"))?,
                up,
            })
        };
        let table = |name| pack.matrix(&format!("embeddings.{name}_embeddings"), None, hidden);
        let encoder = Self {
            pack: pack.clone(),
            hidden,
            head_size: hidden / heads,
            words: table("word")?,
            positions: table("position")?,
            segments: table("token_type")?,
            norm: norm("embeddings")?,
            layers: (0..settings.num_hidden_layers.get()).map(layer).collect::<Result<_>>()?,
        };
        if hidden % heads != 0 || encoder.positions.rows() < LONGEST {
            return Err(unusable("its settings do not fit together"));
        }
        Ok(encoder)
    }

    /// How many numbers an embedding has.
    pub fn size(&self) -> usize {
        self.hidden
    }

    /// For each text, a vector of length one that stands for the meaning of its start.
    pub fn embed(&self, texts: &[String], job: &Job) -> Result<Vec<Vec<f32>>> {
        let pieces = Pieces::new(&self.pack)?;
        let embed = |text: &String| {
            job.check()?;
            let tokens = pieces.sentence(text, LONGEST);
            if tokens.iter().any(|&token| token as usize >= self.words.rows()) {
                return Err(unusable("its tokenizer does not match its weights"));
            }
            Ok(self.forward(&tokens))
        };
        texts.par_iter().map(embed).collect()
    }

    fn forward(&self, tokens: &[Token]) -> Vec<f32> {
        let mut state: Vec<f32> = tokens.iter().flat_map(|&t| self.words.row(t as usize)).collect();
        let places =
            (0..tokens.len()).flat_map(|at| self.positions.row(at).zip(self.segments.row(0)));
        self.norm.merge(&mut state, &places.map(|(a, b)| a + b).collect::<Vec<_>>());
        for layer in &self.layers {
            let inputs = Inputs::new(&state, self.hidden);
            let projected = layer.projections.each_ref().map(|matrix| matrix.apply(&inputs));
            let mixed = Inputs::new(&self.attend(&projected, tokens.len()), self.hidden);
            layer.attention_norm.merge(&mut state, &layer.output.apply(&mixed));

            let mut wide = layer.up.apply(&Inputs::new(&state, self.hidden));
            vectorised(
                #[inline(always)]
                || {
                    for value in &mut wide {
                        *value = ops::gelu(*value);
                    }
                },
            );
            layer
                .feed_norm
                .merge(&mut state, &layer.down.apply(&Inputs::new(&wide, layer.up.rows())));
        }
        let mut mean = vec![0.0; self.hidden];
        state.chunks(self.hidden).for_each(|row| ops::add(&mut mean, row));
        ops::normalise(&mut mean);
        mean
    }

    fn attend(&self, [queries, keys, values]: &[Vec<f32>; 3], count: usize) -> Vec<f32> {
        let mut mask = vec![0.0; count];
        mask.resize(span(count), HIDDEN);
        let mut head = Head::new(self.head_size, count);
        head.resize(count);
        let mix = |offset: usize| {
            let part =
                |token| token * self.hidden + offset..token * self.hidden + offset + self.head_size;
            (0..count).for_each(|token| head.set(token, &keys[part(token)], &values[part(token)]));
            head.attend(
                &(0..count).map(|token| (&queries[part(token)], &mask[..])).collect::<Vec<_>>(),
            )
        };
        let mixed: Vec<_> = (0..self.hidden).step_by(self.head_size).map(mix).collect();
        attention::interleave(&mixed, count)
    }
}
