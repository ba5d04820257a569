//! The Thought, Action, Observation loop, and its memory.

mod archive;
mod calls;
mod event;
mod memory;
mod prompt;
#[cfg(all(test, feature = "embedded"))]
mod real_model;
mod reversals;

use std::{collections::HashSet, sync::Arc};

use self::calls::Caller;
pub use self::{
    archive::{Archive, Conversation, Saved},
    event::{Event, Status, Step, Turn},
};
use crate::{
    Approver, Error, ErrorKind, Job, Result,
    model::{
        Message, Model, ModelError, Reply, Request, Signal, ToolSpec,
        spec::{SMALL_CONTEXT, describe_shared_once},
    },
    tools::Toolkit,
};

/// On the safe side for English and for code, and about right for Chinese.
const BYTES_PER_TOKEN: usize = 3;
/// However small the context is said to be, a step needs room for its result.
const LEAST_BUDGET: usize = 2000;

/// What an [`Agent`] does when it has used all its steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnStepLimit {
    /// Ask once more, without tools, for an answer.
    #[default]
    Answer,
    /// Just stop.
    Stop,
}

/// How an [`Agent`] works. Start from the default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What the model is told that it is, in place of the manager of a folder.
    pub role: Option<String>,
    /// The most model requests in one turn.
    pub max_steps: usize,
    /// What happens after those.
    pub on_step_limit: OnStepLimit,
    /// The person's standing preferences.
    pub instructions: String,
    /// A tool that each turn must begin with.
    pub forced_tool: Option<String>,
    /// Tools whose reply ends the turn, as its answer.
    pub return_direct: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            role: None,
            max_steps: 20,
            on_step_limit: OnStepLimit::Answer,
            instructions: String::new(),
            forced_tool: None,
            return_direct: Vec::new(),
        }
    }
}

/// A model in conversation with a person, calling the tools of a [`Toolkit`].
pub struct Agent {
    model: Arc<dyn Model>,
    options: Options,
    conversation: Conversation,
    system: Option<String>,
    /// The most bytes of conversation to send, once the server has refused more.
    ceiling: usize,
    /// Whether the person has been told that the model ignores their instructions.
    warned: bool,
}

/// What one turn works with.
struct Ongoing<'a> {
    toolkit: &'a Toolkit,
    job: &'a Job,
    on_event: &'a mut dyn FnMut(Event<'_>),
    turn: Turn,
}

impl Agent {
    /// An agent that goes on from `conversation`.
    pub fn new(model: Arc<dyn Model>, options: Options, conversation: Conversation) -> Self {
        Self { model, options, conversation, system: None, ceiling: usize::MAX, warned: false }
    }

    /// Carries on the same conversation with another model.
    pub fn set_model(&mut self, model: Arc<dyn Model>) {
        (self.model, self.ceiling) = (model, usize::MAX);
    }

    /// Leaves the conversation for another.
    pub fn set_conversation(&mut self, conversation: Conversation) {
        (self.conversation, self.system) = (conversation, None);
    }

    /// What has been said so far.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// Handles one request. However it ends, the conversation can go on.
    pub fn ask(
        &mut self,
        toolkit: &Toolkit,
        request: &str,
        approver: &dyn Approver,
        job: &Job,
        mut on_event: impl FnMut(Event<'_>),
    ) -> Turn {
        let instructed = !self.options.instructions.trim().is_empty();
        if instructed && !self.model.follows_instructions() && !self.warned {
            self.warned = true;
            on_event(Event::Model(Signal::Warning(
                "This model does not read agent.instructions; say what matters in each request.",
            )));
        }
        let mut transaction = toolkit.begin(request, approver);
        transaction.trust_transfers = !self.model.profile().weak;
        let mut caller = Caller::new(toolkit, &transaction, job);
        let mut ongoing = Ongoing { toolkit, job, on_event: &mut on_event, turn: Turn::default() };
        for text in reversals::unheard_of(self.conversation.messages(), toolkit, job) {
            self.remember(Message::Note { text }, &mut ongoing);
        }
        self.remember(Message::User { text: request.into() }, &mut ongoing);

        let ended = self.converse(&mut caller, &mut ongoing);
        let status = match &ended {
            Err(error) if error.kind == ErrorKind::Interrupted => Status::Interrupted,
            _ if caller.declined => Status::Declined,
            Ok(Status::Done) if caller.failed_change.is_some() => Status::Failed,
            Ok(status) => *status,
            Err(_) => Status::Failed,
        };
        Turn {
            status,
            error: ended.err().or(caller.failed_change),
            receipt: transaction.receipt(),
            ..ongoing.turn
        }
    }

    fn converse(&mut self, caller: &mut Caller<'_>, ongoing: &mut Ongoing<'_>) -> Result<Status> {
        let tools = ongoing.toolkit.specs();
        for step in 0..self.options.max_steps {
            let forced = self
                .options
                .forced_tool
                .clone()
                .filter(|name| step == 0 && tools.iter().any(|tool| tool.name == *name));
            let reply = self.consult(&tools, forced.as_deref(), ongoing)?;
            if reply.calls.is_empty() {
                self.answer(reply, ongoing);
                if let Some(tool) = forced {
                    warn(&format!("The model answered without calling {tool}."), ongoing);
                }
                return Ok(Status::Done);
            }
            (ongoing.on_event)(Event::Thought(&reply.text));
            let thought =
                if reply.text.is_empty() { reply.reasoning.clone() } else { reply.text.clone() };
            let (calls, first_step) = (reply.calls.clone(), ongoing.turn.steps.len());
            self.remember(Message::Assistant(reply), ongoing);

            let (mut unsaved, steps) = (Ok(()), &mut ongoing.turn.steps);
            caller.run(&calls, ongoing.on_event, |call, arguments, result| {
                let (text, ok) = result.as_ref().map_or_else(
                    |error| (format!("Error: {error}"), false),
                    |output| (output.text.clone(), true),
                );
                steps.push(Step {
                    thought: thought.clone(),
                    tool: call.tool.clone(),
                    arguments,
                    observation: text.clone(),
                    ok,
                });
                unsaved = unsaved.clone().and(self.conversation.push(Message::Observation {
                    call_id: call.id.clone(),
                    text,
                    ok,
                }));
            });
            warn_if_unsaved(unsaved, ongoing);
            ongoing.job.check()?;
            caller.check_repeats()?;

            let direct = ongoing.turn.steps[first_step..]
                .iter()
                .filter(|step| step.ok && self.options.return_direct.contains(&step.tool));
            let direct: Vec<_> = direct.map(|step| step.observation.as_str()).collect();
            if !direct.is_empty() {
                self.answer(Reply { text: direct.join("\n"), ..Reply::default() }, ongoing);
                return Ok(Status::Done);
            }
        }
        if self.options.on_step_limit == OnStepLimit::Answer {
            let text = "No more tools can be used for this request. Say what you found, and what is left undone.".into();
            self.remember(Message::Note { text }, ongoing);
            let reply = self.consult(&[], None, ongoing)?;
            self.answer(Reply { calls: Vec::new(), ..reply }, ongoing);
        }
        Ok(Status::StepLimit)
    }

    /// One step. If the conversation is too long for the model, it is sent again shorter.
    fn consult(
        &mut self,
        tools: &[ToolSpec],
        forced_tool: Option<&str>,
        ongoing: &mut Ongoing<'_>,
    ) -> Result<Reply> {
        let Ongoing { toolkit, job, .. } = *ongoing;
        let system = self.system.get_or_insert_with(|| prompt::system(toolkit, &self.options));
        let context_tokens = self.model.profile().context_tokens;
        let described =
            describe_shared_once(tools, context_tokens <= SMALL_CONTEXT).into_iter().map(|tool| {
                tool.description.len()
                    + serde_json::Value::from(tool.parameters.to_json()).to_string().len()
            });
        // A sixth is left for the reply.
        let room = context_tokens.saturating_mul(BYTES_PER_TOKEN) / 6 * 5;
        let budget = room.saturating_sub(system.len() + described.sum::<usize>()).max(LEAST_BUDGET);
        let mut messages = memory::view(self.conversation.messages(), budget.min(self.ceiling));
        let mut reply = loop {
            (ongoing.on_event)(Event::Asking);
            let request = Request {
                system,
                messages: &messages,
                tools,
                forced_tool,
                workspace: Some(toolkit.workspace()),
                job,
            };
            match self.model.reply(&request, &mut |signal| (ongoing.on_event)(Event::Model(signal)))
            {
                Ok(reply) => break reply,
                Err(ModelError::Failed(error)) => return Err(error),
                Err(overflow) => {
                    let refused = memory::size(&messages);
                    messages = memory::view(self.conversation.messages(), refused / 3 * 2);
                    if memory::size(&messages) >= refused {
                        return Err(Error::new(ErrorKind::TooLarge, overflow.to_string()));
                    }
                    self.ceiling = (refused / 3 * 2).max(LEAST_BUDGET);
                }
            }
        };
        ongoing.turn.usage += reply.usage;
        if !reply.reasoning.is_empty() {
            (ongoing.on_event)(Event::Reasoning(&reply.reasoning));
        }
        let mut ids = HashSet::new();
        for (index, call) in reply.calls.iter_mut().enumerate() {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                // Nine letters and digits, which is what the strictest chat template takes.
                call.id = format!("c{:05}{index:03}", self.conversation.messages().len());
            }
        }
        Ok(reply)
    }

    fn answer(&mut self, reply: Reply, ongoing: &mut Ongoing<'_>) {
        (ongoing.on_event)(Event::Answer(&reply.text));
        ongoing.turn.answer.clone_from(&reply.text);
        // Some servers refuse a conversation that holds an empty reply.
        if !reply.text.is_empty() {
            self.remember(Message::Assistant(reply), ongoing);
        }
    }

    fn remember(&mut self, message: Message, ongoing: &mut Ongoing<'_>) {
        warn_if_unsaved(self.conversation.push(message), ongoing);
    }
}

fn warn_if_unsaved(saved: Result<()>, ongoing: &mut Ongoing<'_>) {
    if let Err(error) = saved {
        warn(&format!("This conversation is no longer being saved: {error}."), ongoing);
    }
}

fn warn(warning: &str, ongoing: &mut Ongoing<'_>) {
    (ongoing.on_event)(Event::Model(Signal::Warning(warning)));
}
