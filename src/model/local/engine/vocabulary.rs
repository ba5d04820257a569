//! Text to tokens and back, and the markers with which a chat model tells speakers apart.

use tokenizers::{DecodeOptions, EncodeOptions, Tokenizer};

use super::{Pack, pack::unusable};
use crate::Result;

pub type Token = u32;

/// Who speaks in a turn of a chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
}

/// How a family of models marks a chat: its start, the two sides of a role, and a turn's end.
struct Markers([&'static str; 4]);

const CHATML: Markers = Markers(["", "<|im_start|>", "\n", "<|im_end|>\n"]);
const LLAMA3: Markers =
    Markers(["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>\n\n", "<|eot_id|>"]);

pub struct Vocabulary(Tokenizer);

impl Vocabulary {
    pub fn new(pack: &Pack) -> Result<Self> {
        let json = String::from_utf8_lossy(pack.bytes(Pack::TOKENIZER)?);
        tokenizers::from_json(&json).map(Self).map_err(unusable)
    }

    /// The tokens of `text`. A marker's spelling in it stays ordinary text.
    pub fn encode(&self, text: &str) -> Result<Vec<Token>> {
        self.run(text, EncodeOptions::no_specials().with_encode_special_tokens(true))
    }

    pub fn decode(&self, tokens: &[Token]) -> Result<String> {
        self.0.decode(tokens, &DecodeOptions::default()).map_err(unusable)
    }

    /// A chat whose last turn is left open for the model to go on with.
    pub fn chat(&self, turns: &[(Role, &str)]) -> Result<Vec<Token>> {
        let Markers([start, before, after, end]) = self.markers()?.0;
        let mut tokens = Vec::new();
        for (index, (role, text)) in turns.iter().enumerate() {
            let role = match role {
                Role::System => "system",
                Role::User => "user",
                Role::Assistant => "assistant",
            };
            let opening = format!("{}{before}{role}{after}", if index == 0 { start } else { end });
            tokens.extend(self.run(&opening, EncodeOptions::no_specials())?);
            tokens.extend(self.encode(text)?);
        }
        Ok(tokens)
    }

    /// The token with which the model ends its turn.
    pub fn end_of_turn(&self) -> Result<Token> {
        Ok(self.markers()?.1)
    }

    fn markers(&self) -> Result<(Markers, Token)> {
        let known =
            |markers: Markers| Some((self.0.token_to_id(markers.0[3].trim_end())?, markers));
        let (end, markers) = known(CHATML)
            .or_else(|| known(LLAMA3))
            .ok_or_else(|| unusable("it is not a chat model in the ChatML or Llama 3 format"))?;
        Ok((markers, end))
    }

    fn run(&self, text: &str, options: EncodeOptions) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        let options = options.without_padding().without_truncation();
        self.0.encode_into(text, &options, &mut tokens).map_err(unusable)?;
        Ok(tokens.into_iter().map(Token::from).collect())
    }
}
