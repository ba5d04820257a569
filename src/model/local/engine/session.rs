//! What a language model has read: a prompt, and a tree of continuations of it.
//!
//! Reading one token takes as long as reading a dozen, because the time goes into fetching the
//! weights. So rival continuations are read side by side, each seeing only its own ancestors.

use std::{
    io::{self, Read, Write},
    iter::successors,
};

use super::{
    Decoder, Token,
    attention::{HIDDEN, Head, span},
    decoder::Placed,
    kernel::vectorised,
    ops,
    pack::unusable,
};
use crate::{Job, Result, model::ModelError};

/// Tokens read at a time: enough to share the weights, few enough to stay in the cache.
const BATCH: usize = 192;

/// A token's place in a [`Session`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(usize);

/// What the model expects after one token.
pub struct Odds {
    /// That token.
    pub after: Slot,
    log_probabilities: Vec<f32>,
}

impl Odds {
    fn new(after: Slot, logits: &[f32]) -> Self {
        let mut log_probabilities = logits.to_vec();
        vectorised(
            #[inline(always)]
            || {
                let top = ops::largest(logits);
                for value in &mut log_probabilities {
                    *value = ops::exp(*value - top);
                }
                let total = top + ops::sum(&log_probabilities).ln();
                for (value, logit) in log_probabilities.iter_mut().zip(logits) {
                    *value = logit - total;
                }
            },
        );
        Self { after, log_probabilities }
    }

    /// The natural logarithm of the chance that `token` comes next.
    pub fn of(&self, token: Token) -> f32 {
        self.log_probabilities.get(token as usize).copied().unwrap_or(f32::MIN)
    }

    /// The likeliest token once `handicap` is taken from each one's logarithm.
    pub fn likeliest(&self, handicap: impl Fn(Token) -> f32) -> Token {
        let mut best = (0, f32::MIN);
        for (token, &odds) in (0..).zip(&self.log_probabilities) {
            if odds > best.1 && odds - handicap(token) > best.1 {
                best = (token, odds - handicap(token));
            }
        }
        best.0
    }
}

pub struct Session {
    decoder: Decoder,
    memory: Vec<Head>,
    /// Fills the first slots.
    prompt: Vec<Token>,
    /// For each later slot, the one that it follows.
    parents: Vec<Slot>,
    /// How many tokens have gone through the model, for reports of usage.
    pub tokens_read: u64,
}

impl Session {
    pub fn new(decoder: Decoder) -> Self {
        let memory = decoder.memory();
        Self { decoder, memory, prompt: Vec::new(), parents: Vec::new(), tokens_read: 0 }
    }

    /// How many more tokens fit.
    pub fn room(&self) -> usize {
        self.decoder.context().saturating_sub(self.len())
    }

    /// Forgets all but the first `length` tokens of the prompt.
    pub fn rewind(&mut self, length: usize) {
        self.prompt.truncate(length);
        self.parents.clear();
    }

    pub fn starts_with(&self, tokens: &[Token]) -> bool {
        self.prompt.starts_with(tokens)
    }

    /// Makes `prompt` the prompt, reading only what differs from the last one.
    pub fn read(&mut self, prompt: &[Token], job: &Job) -> Result<Odds, ModelError> {
        let Some((_, all_but_last)) = prompt.split_last() else {
            return Err(unusable("its tokenizer gives no tokens").into());
        };
        let shared = self.prompt.iter().zip(all_but_last).take_while(|(a, b)| a == b).count();
        self.rewind(shared);
        self.admit(&prompt[shared..])?;
        let mut states = Vec::new();
        for tokens in prompt[shared..].chunks(BATCH) {
            self.prompt.extend(tokens);
            states = self.run(tokens, self.decoder.depth());
            job.advance(tokens.len() as u64)?;
        }
        let logits = self.decoder.predict(&states[states.len() - self.width()..]);
        Ok(Odds::new(Slot(prompt.len() - 1), &logits))
    }

    /// Reads each run of tokens after its slot, all at once. Returns the odds after every token.
    pub fn branch(&mut self, runs: &[(Slot, &[Token])]) -> Result<Vec<Odds>, ModelError> {
        let first = self.len();
        let states = self.grow(runs, self.decoder.depth())?;
        let logits = self.decoder.predict(&states);
        let rows = logits.chunks(self.decoder.vocabulary_size()).zip(first..);
        Ok(rows.map(|(logits, slot)| Odds::new(Slot(slot), logits)).collect())
    }

    /// What the model makes of each of `runs` when it directly follows `opening`: its state at the
    /// run's last token, three quarters of the way through the layers. There the state holds what
    /// the model is about to say, and not yet how to spell it.
    pub fn impressions(
        &mut self,
        opening: &[Token],
        runs: &[Vec<Token>],
        job: &Job,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        if opening.is_empty() || !self.starts_with(opening) {
            self.read(opening, job)?;
        }
        let (mut impressions, width) = (Vec::new(), self.width());
        for runs in runs.chunks(10) {
            self.parents.clear();
            let runs: Vec<_> = runs.iter().map(|run| (Slot(opening.len() - 1), &run[..])).collect();
            let (states, mut end) = (self.grow(&runs, (self.decoder.depth() * 3).div_ceil(4))?, 0);
            for (_, run) in runs {
                end += run.len() * width;
                impressions.push(states[end.saturating_sub(width)..end].to_vec());
                job.advance(run.len() as u64)?;
            }
        }
        self.parents.clear();
        Ok(impressions)
    }

    /// How many numbers an impression has.
    pub fn width(&self) -> usize {
        self.decoder.width()
    }

    /// Writes the memory of the prompt. Must directly follow [`read`](Self::read).
    pub fn save(&self, to: &mut impl Write) -> io::Result<()> {
        self.memory.iter().try_for_each(|head| head.write(to))
    }

    /// Takes on what [`save`](Self::save) wrote after reading `prompt`.
    pub fn restore(&mut self, prompt: &[Token], from: &mut impl Read) -> io::Result<()> {
        self.rewind(0);
        self.memory.iter_mut().try_for_each(|head| head.read(prompt.len(), from))?;
        self.prompt.extend(prompt);
        Ok(())
    }

    fn len(&self) -> usize {
        self.prompt.len() + self.parents.len()
    }

    fn admit(&self, tokens: &[Token]) -> Result<(), ModelError> {
        if tokens.iter().any(|&token| token as usize >= self.decoder.vocabulary_size()) {
            return Err(unusable("its tokenizer has tokens that its weights lack").into());
        }
        if tokens.len() > self.room() {
            let (needed, context) = (self.len() + tokens.len(), self.decoder.context());
            return Err(ModelError::Overflow(format!("{needed} tokens, of {context}")));
        }
        Ok(())
    }

    fn grow(&mut self, runs: &[(Slot, &[Token])], depth: usize) -> Result<Vec<f32>, ModelError> {
        let tokens: Vec<Token> = runs.iter().flat_map(|(_, run)| *run).copied().collect();
        self.admit(&tokens)?;
        for &(mut parent, run) in runs {
            for _ in run {
                self.parents.push(parent);
                parent = Slot(self.len() - 1);
            }
        }
        Ok(self.run(&tokens, depth))
    }

    /// Reads `tokens`, which have just been given the last slots, through `depth` layers.
    fn run(&mut self, tokens: &[Token], depth: usize) -> Vec<f32> {
        let first = self.len() - tokens.len();
        if tokens.is_empty() {
            return Vec::new();
        }
        let place = |(&token, slot): (&Token, usize)| {
            let (mut mask, mut position) = (vec![HIDDEN; span(self.len())], 0);
            let parent = |slot: &usize| Some(self.parents[slot.checked_sub(self.prompt.len())?].0);
            for seen in successors(Some(slot), parent) {
                let from = if seen < self.prompt.len() { 0 } else { seen };
                mask[from..=seen].fill(0.0);
                position += seen + 1 - from;
            }
            Placed { token, position: position - 1, mask }
        };
        let batch: Vec<_> = tokens.iter().zip(first..).map(place).collect();
        self.tokens_read += tokens.len() as u64;
        // From inside the pool, sharing out work does not put this thread to sleep each time.
        rayon::scope(|_| self.decoder.forward(&batch, &mut self.memory, first, depth))
    }
}
