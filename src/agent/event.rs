//! What an agent reports as it works, and what a turn comes to.

use serde::Serialize;
use serde_json::Value;

use crate::{
    Error, Receipt, Result,
    model::{Signal, Usage},
    tools::Output,
};

/// Something that happened during a turn. All text in it is untrusted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A request has gone to the model.
    Asking,
    /// The reply is forming. Whether its text is a thought or the answer is not known yet.
    Model(Signal<'a>),
    /// What the model thought apart from its reply.
    Reasoning(&'a str),
    /// The reply turned out to lead to tool calls. This is its whole text, which may be empty.
    Thought(&'a str),
    /// A tool is being called.
    Action {
        /// Its name.
        tool: &'a str,
        /// Its arguments.
        arguments: &'a Value,
    },
    /// What came of the last [`Action`](Self::Action).
    Observation(&'a Result<Output>),
    /// The turn's answer, whole.
    Answer(&'a str),
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// With an answer.
    #[default]
    Done,
    /// The model could not be reached, or the last change that it attempted failed.
    Failed,
    /// A change needed approval and did not get it.
    Declined,
    /// It ran out of steps.
    StepLimit,
    /// It was cancelled.
    Interrupted,
}

/// One tool call and its result.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Step {
    /// The model's own words before the call.
    pub thought: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments; a string if they were not valid JSON.
    pub arguments: Value,
    /// The tool's reply, or its error.
    pub observation: String,
    /// Whether the call succeeded.
    pub ok: bool,
}

/// All that came of one request.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// The answer, which is empty if there was none.
    pub answer: String,
    /// How it ended.
    pub status: Status,
    /// The calls made.
    pub steps: Vec<Step>,
    /// Tokens used.
    pub usage: Usage,
    /// What really changed, whatever the answer says.
    pub receipt: Receipt,
    /// What cut the turn short, or why its last change failed.
    pub error: Option<Error>,
}
