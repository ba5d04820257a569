//! The unigram tokenizer of multilingual sentence models, run from a sorted list of its pieces.
//!
//! The tokenizers crate builds a trie of the 250,000 pieces each time it loads one, which takes
//! half a second and 300 MB; a request needs a dozen words split.

use std::io::{self, Write};

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::{Pack, PackWriter, Token, pack::unusable};
use crate::Result;

const TEXTS: &str = "pieces";
const NUMBERS: &str = "pieces.numbers";
/// The markers of XLM-RoBERTa's vocabulary: a sentence's start and end, and an unknown character.
const START: Token = 0;
const END: Token = 2;
const UNKNOWN: Token = 3;

/// Adds the pieces of a `tokenizer.json` to a pack.
pub fn write(tokenizer: &[u8], pack: &mut PackWriter<impl Write>) -> io::Result<()> {
    #[derive(Deserialize)]
    struct File {
        model: Model,
    }
    #[derive(Deserialize)]
    struct Model {
        vocab: Vec<(String, f32)>,
    }

    let file: File = serde_json::from_slice(tokenizer).map_err(unusable)?;
    let mut pieces: Vec<_> =
        file.model.vocab.iter().zip(0..).filter(|(_, id)| *id > UNKNOWN).collect();
    pieces.sort_by_key(|((text, _), _)| text);
    let (mut texts, mut numbers) = (String::new(), Vec::new());
    for ((text, score), id) in pieces {
        numbers.push([texts.len() as u32, (texts.len() + text.len()) as u32, id, score.to_bits()]);
        texts += text;
    }
    pack.bytes(TEXTS, texts.as_bytes())?;
    pack.bytes(NUMBERS, bytemuck::cast_slice(&numbers))
}

pub struct Pieces<'a> {
    texts: &'a [u8],
    /// For each piece, in order of text: where that starts and ends, its token, and its score.
    numbers: &'a [[u32; 4]],
}

impl<'a> Pieces<'a> {
    pub fn new(pack: &'a Pack) -> Result<Self> {
        let numbers = bytemuck::try_cast_slice(pack.bytes(NUMBERS)?).map_err(unusable)?;
        Ok(Self { texts: pack.bytes(TEXTS)?, numbers })
    }

    /// The first tokens of `text`, between the markers of a sentence: `limit` in all.
    pub fn sentence(&self, text: &str, limit: usize) -> Vec<Token> {
        let text: String = text.nfkc().take(limit * 16).collect();
        let words = text
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty());
        let tokens = words.flat_map(|word| self.split(&format!("▁{word}"))).take(limit - 2);
        [START].into_iter().chain(tokens).chain([END]).collect()
    }

    /// The likeliest way to cut `word` into pieces.
    fn split(&self, word: &str) -> Vec<Token> {
        // For each length: the best score of that much of the word, and its last piece and token.
        let mut best = vec![(f32::MIN, 0, UNKNOWN); word.len() + 1];
        best[0].0 = 0.0;
        for (start, first) in word.char_indices() {
            let before = best[start].0;
            let mut offer = |end: usize, score: f32, token| {
                if before + score > best[end].0 {
                    best[end] = (before + score, start, token);
                }
            };
            offer(start + first.len_utf8(), -100.0, UNKNOWN);
            let mut rest = self.numbers;
            for (at, last) in word[start..].char_indices() {
                let piece = &word.as_bytes()[start..start + at + last.len_utf8()];
                rest = &rest[rest.partition_point(|numbers| self.text(numbers) < piece)..];
                match rest.first().filter(|numbers| self.text(numbers).starts_with(piece)) {
                    Some(numbers @ [.., token, score]) if self.text(numbers) == piece => {
                        offer(start + piece.len(), f32::from_bits(*score), *token);
                    }
                    Some(_) => {}
                    None => break,
                }
            }
        }
        let ends = std::iter::successors(Some(word.len()), |end| Some(best[*end].1));
        let mut tokens: Vec<_> = ends.take_while(|end| *end > 0).map(|end| best[end].2).collect();
        tokens.reverse();
        tokens.dedup_by(|a, b| *a == UNKNOWN && *b == UNKNOWN);
        tokens
    }

    fn text(&self, [start, end, ..]: &[u32; 4]) -> &[u8] {
        self.texts.get(*start as usize..*end as usize).unwrap_or_default()
    }
}
