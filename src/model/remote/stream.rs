//! Putting a reply together from a stream's chunks, in all the shapes that servers send them.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::model::{Call, Reply, Usage};

/// Every field may be absent or null.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    /// Some proxies report a failure inside a stream that began well.
    pub error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Option<Delta>,
    /// In place of `delta`, from a server that sent its reply whole.
    message: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    content: Value,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<Piece>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Piece {
    index: Option<i64>,
    id: Option<String>,
    function: Option<FunctionPiece>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FunctionPiece {
    name: Option<String>,
    arguments: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Ending {
    /// The stream stopped with no reason given.
    #[default]
    Cut,
    /// The model ran out of room.
    Length,
    /// The host would not let the model go on.
    Filtered,
    Complete,
}

#[derive(Default)]
pub(super) struct Assembly {
    content: String,
    reasoning: String,
    echo: Map<String, Value>,
    calls: Vec<(Option<i64>, Call)>,
    usage: Usage,
    pub ending: Ending,
}

impl Assembly {
    pub fn add(&mut self, chunk: Chunk) {
        if let Some(usage) = chunk.usage.and_then(|usage| Usage::deserialize(usage).ok()) {
            self.usage = usage;
        }
        let Some(choice) = chunk.choices.into_iter().flatten().next() else { return };
        match choice.finish_reason.as_deref() {
            None | Some("") => {}
            Some("length" | "max_tokens") => self.ending = Ending::Length,
            Some("error") => self.ending = Ending::Cut,
            Some("content_filter") => self.ending = Ending::Filtered,
            Some(_) if matches!(self.ending, Ending::Length | Ending::Filtered) => {}
            Some(_) => self.ending = Ending::Complete,
        }
        let Some(delta) = choice.delta.or(choice.message) else { return };
        let parts = delta.content.as_array().into_iter().flatten().map(|part| &part["text"]);
        self.content.extend(
            parts.chain([&delta.content]).filter_map(Value::as_str).chain(delta.refusal.as_deref()),
        );
        self.reasoning.extend(delta.reasoning_content.as_deref().or(delta.reasoning.as_deref()));
        for (field, more) in
            [("reasoning_content", delta.reasoning_content), ("reasoning", delta.reasoning)]
        {
            if let Some(more) = more
                && let Value::String(text) = self.echo.entry(field).or_insert("".into())
            {
                text.push_str(&more);
            }
        }
        if let Some(more) = delta.reasoning_details.filter(|more| !more.is_empty())
            && let Value::Array(details) =
                self.echo.entry("reasoning_details").or_insert(Value::Array(Vec::new()))
        {
            details.extend(more);
        }
        delta.tool_calls.into_iter().flatten().for_each(|piece| self.add_piece(piece));
    }

    /// A new id starts a call and a known one continues it. With no id the index decides, and with
    /// neither the last call goes on, unless it is whole and this piece names a tool.
    fn add_piece(&mut self, Piece { index, id, function, extra_content }: Piece) {
        let FunctionPiece { name, arguments } = function.unwrap_or_default();
        let (id, name) = (id.unwrap_or_default(), name.unwrap_or_default());
        let arguments = match arguments {
            Value::Null => String::new(),
            Value::String(text) => text,
            whole => whole.to_string(),
        };
        let continued = self.calls.iter().rposition(|(own_index, call)| match index {
            _ if !id.is_empty() => call.id == id && (index.is_none() || *own_index == index),
            Some(_) => *own_index == index,
            None => true,
        });
        let is_whole = |call: &Call| serde_json::from_str::<Map<_, _>>(&call.arguments).is_ok();
        let starts_another =
            |call: &Call| !name.is_empty() && !arguments.is_empty() && is_whole(call);
        let position = continued
            .filter(|&position| !starts_another(&self.calls[position].1))
            .unwrap_or_else(|| {
                self.calls.push((index, Call { id, ..Call::default() }));
                self.calls.len() - 1
            });
        let call = &mut self.calls[position].1;
        call.arguments.push_str(&arguments);
        if call.tool.is_empty() {
            call.tool = name;
        }
        call.extra_content = extra_content.or(call.extra_content.take());
    }

    /// The reasoning and the text so far. Some servers leave the reasoning in the text, in tags.
    pub fn parts(&self) -> (&str, &str) {
        let content = self.content.trim_start();
        match content.strip_prefix("<think>") {
            Some(inside) => inside
                .split_once("</think>")
                .map_or((inside, ""), |(thought, text)| (thought, text.trim_start())),
            None if "<think>".starts_with(content) => (&self.reasoning, ""),
            None => (&self.reasoning, content),
        }
    }

    pub fn len(&self) -> usize {
        self.content.len()
            + self.reasoning.len()
            + self.calls.iter().map(|(_, call)| call.arguments.len() + 1).sum::<usize>()
    }

    pub fn into_reply(self) -> Reply {
        let (reasoning, text) = self.parts();
        let (reasoning, text) = (reasoning.trim().to_owned(), text.trim_end().to_owned());
        let calls = self
            .calls
            .into_iter()
            .map(|(_, call)| call)
            .filter(|call| !call.tool.is_empty() || !call.arguments.is_empty());
        Reply {
            text,
            reasoning,
            calls: calls.collect(),
            echo: self.echo,
            usage: self.usage,
            author: String::new(),
        }
    }
}
