//! Runs transformers on the processor, in 8-bit integers.
//!
//! Weights are used straight from a mapped file, so a model is ready in the time it takes to open
//! one. Every product, those of attention included, goes through the one routine in `kernel`.

mod attention;
mod decoder;
mod encoder;
mod kernel;
mod matrix;
mod ops;
mod pack;
pub(super) mod pieces;
mod session;
#[cfg(test)]
mod tests;
mod vocabulary;

pub(super) use self::{
    decoder::{Decoder, LONGEST},
    encoder::Encoder,
    kernel::vectorised,
    ops::{dot, normalise},
    pack::{Pack, PackWriter, map},
    session::{Odds, Session, Slot},
    vocabulary::{Role, Token, Vocabulary},
};
