//! A conversation, in a form that no server or protocol owns.
//!
//! Saved conversations are made of these types: a change to how they serialise is a change of
//! stored format.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    /// What the person asked.
    User {
        /// Their words.
        text: String,
    },
    /// Something that fileagent tells the model, such as that the person undid a change.
    Note {
        /// The news.
        text: String,
    },
    /// What the model replied.
    Assistant(Reply),
    /// What came of one call.
    Observation {
        /// The [`Call::id`] that this answers.
        call_id: String,
        /// The tool's reply, or its error.
        text: String,
        /// Whether the call succeeded.
        ok: bool,
    },
}

/// One reply of a model: an answer if it has no calls, else a thought and what to do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The answer, or the thought that goes with the calls.
    pub text: String,
    /// Thinking that is not part of the answer.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// The tools to run, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// Fields that the server wants sent back exactly as they came.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub echo: Map<String, Value>,
    /// The model that wrote this, which is the only one that `echo` means anything to.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub author: String,
    /// What the reply cost.
    #[serde(skip)]
    pub usage: Usage,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    /// Pairs the call with its observation. The agent fills it in where a model leaves it empty.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments as the model wrote them, which should be a JSON object.
    pub arguments: String,
    /// Data that the server wants sent back with the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Value>,
}

/// Tokens used, where the model says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Tokens read.
    pub prompt_tokens: u64,
    /// Tokens written.
    pub completion_tokens: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.prompt_tokens = self.prompt_tokens.saturating_add(other.prompt_tokens);
        self.completion_tokens = self.completion_tokens.saturating_add(other.completion_tokens);
    }
}
