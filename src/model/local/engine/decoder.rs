//! A language model of the Llama or Qwen families.

use std::f32::consts::TAU;

use rayon::prelude::*;
use serde::Deserialize;

use super::{
    Pack, Token,
    attention::{self, Head},
    kernel::vectorised,
    matrix::{Inputs, Matrix},
    ops,
    pack::{Dimension, unusable},
};
use crate::Result;

/// The most tokens that are ever held, whatever the model could take. Each takes 100 KB in the
/// default model.
pub const LONGEST: usize = 6144;

#[derive(Deserialize)]
struct Settings {
    hidden_size: Dimension,
    num_hidden_layers: Dimension,
    num_attention_heads: Dimension,
    num_key_value_heads: Option<Dimension>,
    head_dim: Option<Dimension>,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    /// What newer checkpoints call the two above.
    rope_parameters: Option<Rope>,
    /// GGUF files of Llama models rotate neighbouring numbers, not a head's two halves.
    #[serde(default)]
    rope_interleaved: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    /// What older checkpoints call that.
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

impl Rope {
    /// Llama 3 slows its slowest rotations.
    fn stretch(&self, frequency: f32) -> Result<f32> {
        match self.rope_type.as_deref().or(self.r#type.as_deref()) {
            Some("llama3") => {}
            // Dynamic scaling starts only past the context that a model was trained on.
            None | Some("default" | "none" | "dynamic") => return Ok(frequency),
            Some(other) => {
                return Err(unusable(format_args!("{other} rotary scaling is not supported")));
            }
        }
        let turns = self.original_max_position_embeddings * frequency / TAU;
        let range = self.high_freq_factor - self.low_freq_factor;
        let kept = ((turns - self.low_freq_factor) / range).clamp(0.0, 1.0);
        Ok(frequency * (kept + (1.0 - kept) / self.factor))
    }
}

struct Layer {
    attention_norm: Vec<f32>,
    query: Matrix,
    key: Matrix,
    value: Matrix,
    /// Qwen 3 has these, for queries and for keys.
    head_norms: Option<[Vec<f32>; 2]>,
    output: Matrix,
    feed_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

pub struct Decoder {
    settings: Settings,
    head_size: usize,
    shared_heads: usize,
    frequencies: Vec<f32>,
    embeddings: Matrix,
    layers: Vec<Layer>,
    final_norm: Vec<f32>,
    predictor: Matrix,
}

/// A token to read, and what it may attend to.
pub(super) struct Placed {
    pub token: Token,
    pub position: usize,
    pub mask: Vec<f32>,
}

impl Decoder {
    pub fn new(pack: &Pack) -> Result<Self> {
        let settings: Settings = pack.settings()?;
        let (hidden, heads) = (settings.hidden_size.get(), settings.num_attention_heads.get());
        let head_size = settings.head_dim.map_or(hidden / heads, Dimension::get);
        let shared_heads = settings.num_key_value_heads.map_or(heads, Dimension::get);
        if head_size == 0 || head_size % 2 == 1 || heads % shared_heads != 0 {
            return Err(unusable("its attention heads do not divide evenly"));
        }
        let layer = |index| {
            let name = |part: &str| format!("model.layers.{index}.{part}");
            let norm = |part: &str, length| pack.vector(&name(&format!("{part}.weight")), length);
            let matrix = |part, rows, columns| pack.matrix(&name(part), Some(rows), columns);
            let gate = pack.matrix(&name("mlp.gate_proj"), None, hidden)?;
            let head_norms = if pack.has(&name("self_attn.q_norm.weight")) {
                Some([norm("self_attn.q_norm", head_size)?, norm("self_attn.k_norm", head_size)?])
            } else {
                None
            };
            Ok(Layer {
                attention_norm: norm("input_layernorm", hidden)?,
                query: matrix("self_attn.q_proj", heads * head_size, hidden)?,
                key: matrix("self_attn.k_proj", shared_heads * head_size, hidden)?,
                value: matrix("self_attn.v_proj", shared_heads * head_size, hidden)?,
                head_norms,
                output: matrix("self_attn.o_proj", hidden, heads * head_size)?,
                feed_norm: norm("post_attention_layernorm", hidden)?,
                up: matrix("mlp.up_proj", gate.rows(), hidden)?,
                down: matrix("mlp.down_proj", hidden, gate.rows())?,
                gate,
            })
        };
        let embeddings = pack.matrix("model.embed_tokens", None, hidden)?;
        let predictor = if pack.has("lm_head.weight") { "lm_head" } else { "model.embed_tokens" };
        Ok(Self {
            head_size,
            shared_heads,
            frequencies: frequencies(&settings, head_size, pack)?,
            layers: (0..settings.num_hidden_layers.get()).map(layer).collect::<Result<_>>()?,
            final_norm: pack.vector("model.norm.weight", hidden)?,
            predictor: pack.matrix(predictor, Some(embeddings.rows()), hidden)?,
            embeddings,
            settings,
        })
    }

    /// How many tokens it can hold.
    pub fn context(&self) -> usize {
        self.settings.max_position_embeddings.min(LONGEST)
    }

    pub fn depth(&self) -> usize {
        self.layers.len()
    }

    /// How many numbers a token's state has.
    pub fn width(&self) -> usize {
        self.settings.hidden_size.get()
    }

    pub fn vocabulary_size(&self) -> usize {
        self.embeddings.rows()
    }

    /// An empty memory: every head of the first layer, then of the second, and so on.
    pub(super) fn memory(&self) -> Vec<Head> {
        let heads = 0..self.layers.len() * self.shared_heads;
        heads.map(|_| Head::new(self.head_size, self.context())).collect()
    }

    /// Reads `batch` into `memory` from the slot `first` on. Returns each token's state after
    /// `depth` layers.
    pub(super) fn forward(
        &self,
        batch: &[Placed],
        memory: &mut [Head],
        first: usize,
        depth: usize,
    ) -> Vec<f32> {
        let mut state: Vec<f32> =
            batch.iter().flat_map(|placed| self.embeddings.row(placed.token as usize)).collect();
        let turns: Vec<Vec<_>> = (batch.iter().map(|placed| placed.position as f32))
            .map(|position| self.frequencies.iter().map(|f| (f * position).sin_cos()).collect())
            .collect();
        for (layer, heads) in
            self.layers.iter().zip(memory.chunks_mut(self.shared_heads)).take(depth)
        {
            let inputs = self.normed(&state, &layer.attention_norm);
            let [mut queries, mut keys, values] =
                [&layer.query, &layer.key, &layer.value].map(|matrix| matrix.apply(&inputs));
            for (index, rows) in [&mut queries, &mut keys].into_iter().enumerate() {
                self.rotate(rows, &turns, layer.head_norms.as_ref().map(|norms| &norms[index][..]));
            }
            let mixed = self.attend(batch, heads, first, [&queries, &keys, &values]);
            ops::add(&mut state, &layer.output.apply(&Inputs::new(&mixed, layer.query.rows())));

            let inputs = self.normed(&state, &layer.feed_norm);
            let (mut gates, ups) = (layer.gate.apply(&inputs), layer.up.apply(&inputs));
            gates.par_chunks_mut(1 << 16).zip(ups.par_chunks(1 << 16)).for_each(|(gates, ups)| {
                vectorised(
                    #[inline(always)]
                    || {
                        for (gate, up) in gates.iter_mut().zip(ups) {
                            *gate = ops::silu(*gate) * up;
                        }
                    },
                );
            });
            ops::add(&mut state, &layer.down.apply(&Inputs::new(&gates, layer.gate.rows())));
        }
        state
    }

    /// The logits of the token that follows each of `states`.
    pub(super) fn predict(&self, states: &[f32]) -> Vec<f32> {
        self.predictor.apply(&self.normed(states, &self.final_norm))
    }

    fn normed(&self, state: &[f32], weights: &[f32]) -> Inputs {
        let mut rows = state.to_vec();
        for row in rows.chunks_mut(weights.len()) {
            ops::rms_norm(row, weights, self.settings.rms_norm_eps);
        }
        Inputs::new(&rows, weights.len())
    }

    /// Marks each head of each row with its token's position.
    fn rotate(&self, rows: &mut [f32], turns: &[Vec<(f32, f32)>], norm: Option<&[f32]>) {
        let rows = rows.par_chunks_mut(rows.len() / turns.len()).zip(turns).with_min_len(16);
        rows.for_each(|(row, turns)| {
            for head in row.chunks_mut(self.head_size) {
                if let Some(weights) = norm {
                    ops::rms_norm(head, weights, self.settings.rms_norm_eps);
                }
                for (pair, (sin, cos)) in turns.iter().enumerate() {
                    let (a, b) = match self.settings.rope_interleaved {
                        true => (2 * pair, 2 * pair + 1),
                        false => (pair, pair + turns.len()),
                    };
                    (head[a], head[b]) =
                        (head[a] * cos - head[b] * sin, head[a] * sin + head[b] * cos);
                }
            }
        });
    }

    fn attend(
        &self,
        batch: &[Placed],
        heads: &mut [Head],
        first: usize,
        [queries, keys, values]: [&[f32]; 3],
    ) -> Vec<f32> {
        let (size, asking) = (self.head_size, queries.len() / keys.len() * self.head_size);
        let mixed: Vec<_> = (heads.par_iter_mut().enumerate())
            .map(|(index, head)| {
                head.resize(first + batch.len());
                let mut asked = Vec::new();
                for (token, placed) in batch.iter().enumerate() {
                    let at = token * self.shared_heads + index;
                    head.set(
                        first + token,
                        &keys[at * size..][..size],
                        &values[at * size..][..size],
                    );
                    let queries = queries[at * asking..][..asking].chunks(size);
                    asked.extend(queries.map(|query| (query, &placed.mask[..])));
                }
                head.attend(&asked)
            })
            .collect();
        attention::interleave(&mixed, batch.len())
    }
}

/// How fast each pair of a head's numbers turns with position.
fn frequencies(settings: &Settings, head_size: usize, pack: &Pack) -> Result<Vec<f32>> {
    /// GGUF files carry Llama 3's stretching ready made.
    const DIVISORS: &str = "rope_freqs.weight";

    let (pairs, plain) = (head_size / 2, Rope::default());
    let rope =
        settings.rope_scaling.as_ref().or(settings.rope_parameters.as_ref()).unwrap_or(&plain);
    let base = settings.rope_theta.or(rope.rope_theta).unwrap_or(10_000.0);
    let divisors =
        if pack.has(DIVISORS) { pack.vector(DIVISORS, pairs)? } else { vec![1.0; pairs] };
    let frequency =
        |pair| Ok(rope.stretch(base.powf(-(pair as f32) / pairs as f32))? / divisors[pair]);
    (0..pairs).map(frequency).collect()
}
