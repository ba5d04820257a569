//! Noticing a server that drops the oldest messages without a word, as Ollama does. The only sign
//! is a count of tokens that stops growing.

use crate::model::{Message, Request};

/// Less new text than this may be outweighed by how a template lays out the last step.
const LEAST_GROWTH: usize = 1000;
/// No server's context is smaller, so a lower count is of something else.
const LEAST_TOKENS: u64 = 1000;

/// A request that was answered, and the tokens that the server counted in it.
pub(super) struct Counted {
    system: String,
    tools: usize,
    messages: Vec<Message>,
    tokens: u64,
}

impl Counted {
    pub fn new(request: &Request<'_>, tokens: u64) -> Self {
        let tools = if request.forced_tool.is_some() { 1 } else { request.tools.len() };
        Self { system: request.system.into(), tools, messages: request.messages.into(), tokens }
    }

    /// The server's context, if `next` is this request with more results and yet counts no more.
    ///
    /// No other two can be compared: bytes per token differ by language, and chat templates drop a
    /// model's reasoning once the person speaks again.
    pub fn limit_shown_by(&self, next: &Self) -> Option<usize> {
        let added = next.messages.strip_prefix(&*self.messages)?;
        let results = added.iter().map(|message| match message {
            Message::Observation { text, .. } => Some(text.len()),
            Message::Assistant(_) => Some(0),
            Message::User { .. } | Message::Note { .. } => None,
        });
        let is_cut = (&self.system, self.tools) == (&next.system, next.tools)
            && results.sum::<Option<usize>>()? > LEAST_GROWTH
            && (LEAST_TOKENS.max(self.tokens / 2)..=self.tokens).contains(&next.tokens);
        is_cut.then_some(self.tokens as usize)
    }
}
