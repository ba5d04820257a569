//! Tool calls written as text, for models without function calling.
//!
//! A protocol rewrites a request as plain messages and reads calls back out of the reply, so the
//! agent, its memory and its traces are the same whichever is in use.

mod react;
mod xml;

use std::{fmt::Write, str::FromStr};

use serde::Deserialize;

use super::{Field, Message, Reply, Request, Schema, Shape, ToolSpec, spec::describe_shared_once};
use crate::Error;

/// How a model calls tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// The server's own function calling.
    #[default]
    Tools,
    /// `Thought:`, `Action:` and `Action Input:` lines.
    React,
    /// `<thought>` and `<tool>` elements.
    Xml,
}

impl FromStr for Protocol {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::deserialize(serde::de::value::StrDeserializer::new(name))
            .map_err(|error: serde::de::value::Error| Error::invalid(error.to_string()))
    }
}

impl Protocol {
    pub(super) fn syntax(self) -> Option<&'static dyn Syntax> {
        match self {
            Self::Tools => None,
            Self::React => Some(&react::React),
            Self::Xml => Some(&xml::Xml),
        }
    }
}

pub(super) trait Syntax: Sync {
    /// Tells the model how to write a call and an answer.
    fn instructions(&self) -> &'static str;
    /// Where a model starts inventing the result of its own call.
    fn stop(&self) -> &'static str;
    /// A reply as the model should have written it.
    fn write_reply(&self, reply: &Reply) -> String;
    fn write_observation(&self, text: &str) -> String;
    fn read(&self, text: &str, tools: &[ToolSpec]) -> Reply;
    /// The part of an unfinished reply that is certain to be the start of an answer.
    fn answer_so_far<'a>(&self, text: &'a str) -> &'a str;
}

/// The system prompt and messages of `request`, with tools, calls and observations spelt out.
pub(super) fn flatten(syntax: &dyn Syntax, request: &Request<'_>) -> (String, Vec<Message>) {
    let mut system = request.system.to_owned();
    if !request.tools.is_empty() {
        system.push_str("\n\nTools (? marks an optional argument):\n");
        for tool in describe_shared_once(request.tools, true) {
            let _ = writeln!(
                system,
                "- {}({}): {}",
                tool.name,
                signature(&tool.parameters),
                tool.description
            );
        }
        let _ = write!(system, "\n{}", syntax.instructions());
    }
    let flat = request.messages.iter().map(|message| match message {
        Message::Assistant(reply) => {
            Message::Assistant(Reply { text: syntax.write_reply(reply), ..Reply::default() })
        }
        Message::Observation { text, .. } => Message::User { text: syntax.write_observation(text) },
        other => other.clone(),
    });
    let forced =
        request.forced_tool.map(|tool| Message::Note { text: format!("Begin by calling {tool}.") });
    (system, flat.chain(forced).collect())
}

fn signature(object: &Schema) -> String {
    let field = |Field { name, schema, required }: &Field| {
        let inner = if let Shape::Array(item) = &schema.shape { item } else { schema };
        let shape = match (&schema.shape, inner.fields()) {
            (Shape::String, _) => String::new(),
            (Shape::Array(_), [_, ..]) => format!(": [{{{}}}]", signature(inner)),
            (_, [_, ..]) => format!(": {{{}}}", signature(inner)),
            (shape, _) => format!(": {}", shape.label()),
        };
        let meaning = if schema.description.is_empty() {
            String::new()
        } else {
            format!(" /* {} */", schema.description)
        };
        format!("{name}{}{shape}{meaning}", if *required { "" } else { "?" })
    };
    object.fields().iter().map(field).collect::<Vec<_>>().join(", ")
}
