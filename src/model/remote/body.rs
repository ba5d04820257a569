//! The body of a chat-completions request.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::{Message, Request, spec::describe_shared_once};

/// What this server has been found to refuse, or to need.
#[derive(Clone, Debug, Default)]
pub(super) struct Quirks {
    refused: Vec<&'static str>,
    needs_reasoning_off: bool,
    /// It takes `tool_choice` only as a word.
    cannot_name_tool: bool,
    pub has_small_context: bool,
}

impl Quirks {
    /// Learns from a complaint about a request. Returns whether the next one will differ.
    pub fn learn(&mut self, names: impl Fn(&str) -> bool) -> bool {
        const DISPENSABLE: &[&str] =
            &["temperature", "stream_options", "tool_choice", "reasoning_content", "stop"];
        if names("reasoning_effort") && !self.needs_reasoning_off {
            self.needs_reasoning_off = true;
            return true;
        }
        if names("tool_choice") && self.learn_not_to_name_tool() {
            return true;
        }
        let refused =
            DISPENSABLE.iter().find(|parameter| names(parameter) && self.takes(parameter));
        self.refused.extend(refused);
        refused.is_some()
    }

    /// Returns whether that is news.
    pub fn learn_not_to_name_tool(&mut self) -> bool {
        !std::mem::replace(&mut self.cannot_name_tool, true)
    }

    fn takes(&self, parameter: &str) -> bool {
        !self.refused.contains(&parameter)
    }
}

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<Definition>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Choice<'a>>,
    /// Some hosts refuse anything else.
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop: Option<[&'a str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'static str>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Function<T> {
    function: T,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Choice<'a> {
    Required,
    #[serde(untagged)]
    Named(Function<Named<'a>>),
}

#[derive(Serialize)]
struct Named<'a> {
    name: &'a str,
}

#[derive(Serialize)]
struct Definition {
    name: String,
    description: String,
    parameters: Map<String, Value>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Turn<'a> {
    System {
        content: &'a str,
    },
    User {
        content: String,
    },
    Assistant {
        /// Null only beside calls, where some servers refuse an empty string.
        content: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Called<'a>>,
        #[serde(flatten)]
        echo: Map<String, Value>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Called<'a> {
    id: &'a str,
    function: Invocation<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    arguments: &'a str,
}

impl<'a> Body<'a> {
    pub fn new(
        model: &'a str,
        request: &Request<'a>,
        temperature: f64,
        stop: Option<&'a str>,
        quirks: &Quirks,
    ) -> Self {
        // With no other tool to choose, `required` is as good as naming this one.
        let offered: Vec<_> = request
            .tools
            .iter()
            .filter(|tool| request.forced_tool.is_none_or(|name| name == tool.name))
            .cloned()
            .collect();
        let tools =
            describe_shared_once(&offered, quirks.has_small_context).into_iter().map(|tool| {
                Function {
                    function: Definition {
                        parameters: tool.parameters.to_json(),
                        name: tool.name,
                        description: tool.description,
                    },
                }
            });
        Self {
            model,
            messages: turns(model, request, quirks),
            tools: tools.collect(),
            tool_choice: request.forced_tool.filter(|_| quirks.takes("tool_choice")).map(|name| {
                match quirks.cannot_name_tool {
                    true => Choice::Required,
                    false => Choice::Named(Function { function: Named { name } }),
                }
            }),
            stream: true,
            stream_options: quirks
                .takes("stream_options")
                .then_some(StreamOptions { include_usage: true }),
            temperature: quirks.takes("temperature").then_some(temperature),
            stop: stop.filter(|_| quirks.takes("stop")).map(|stop| [stop]),
            reasoning_effort: quirks.needs_reasoning_off.then_some("none"),
        }
    }
}

fn turns<'a>(model: &str, request: &Request<'a>, quirks: &Quirks) -> Vec<Turn<'a>> {
    let mut turns = vec![Turn::System { content: request.system }];
    for message in request.messages {
        let turn = match message {
            Message::User { text } => Turn::User { content: text.clone() },
            Message::Note { text } => Turn::User { content: format!("[fileagent: {text}]") },
            Message::Observation { call_id, text, .. } => {
                Turn::Tool { tool_call_id: call_id, content: text }
            }
            Message::Assistant(reply) => {
                let is_own = reply.author == model;
                let echoed = reply.echo.iter().filter(|(field, _)| is_own && quirks.takes(field));
                let calls = reply.calls.iter().map(|call| Called {
                    id: &call.id,
                    function: Invocation { name: &call.tool, arguments: &call.arguments },
                    extra_content: call.extra_content.as_ref().filter(|_| is_own),
                });
                Turn::Assistant {
                    content: (reply.calls.is_empty() || !reply.text.is_empty())
                        .then_some(&reply.text),
                    tool_calls: calls.collect(),
                    echo: echoed.map(|(field, value)| (field.clone(), value.clone())).collect(),
                }
            }
        };
        // Some chat templates insist that the roles alternate.
        match (turns.last_mut(), turn) {
            (Some(Turn::User { content }), Turn::User { content: more }) => {
                content.extend(["\n\n", &more])
            }
            (_, turn) => turns.push(turn),
        }
    }
    turns
}
