//! Any server that speaks OpenAI's chat completions.

mod body;
mod options;
mod server;
mod stream;
mod trouble;
mod truncation;

use std::{
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

pub use self::options::RemoteOptions;
use self::{
    body::{Body, Quirks},
    server::Server,
    stream::{Assembly, Ending},
    trouble::Trouble,
    truncation::Counted,
};
use super::{Model, ModelError, Profile, Reply, Request, Signal, protocol, spec::SMALL_CONTEXT};
use crate::{Error, ErrorKind, Job, Result, Unit, runtime};

const MOST_RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A server that asks for longer than this is not coming back while a person waits.
const LONGEST_WAIT: Duration = Duration::from_secs(90);

/// A [`Model`] on an OpenAI-compatible server.
pub struct RemoteModel {
    options: RemoteOptions,
    server: OnceLock<Result<Server>>,
    name: OnceLock<String>,
    learnt: Mutex<Learnt>,
}

#[derive(Default)]
struct Learnt {
    quirks: Quirks,
    last_answered: Option<Counted>,
    context_tokens: Option<usize>,
}

impl RemoteModel {
    /// Contacts nothing until it is asked something.
    pub fn new(options: RemoteOptions) -> Self {
        let name = options.model.clone().map(OnceLock::from).unwrap_or_default();
        let mut learnt = Learnt::default();
        learnt.quirks.has_small_context = options.context_tokens <= SMALL_CONTEXT;
        Self { options, server: OnceLock::new(), name, learnt: Mutex::new(learnt) }
    }

    fn server(&self) -> Result<&Server> {
        self.server.get_or_init(|| Server::new(&self.options)).as_ref().map_err(Clone::clone)
    }

    fn name(&self, job: &Job) -> Result<&str> {
        if let Some(name) = self.name.get() {
            return Ok(name);
        }
        let mut retries = 0;
        let mut models = loop {
            // A local server answers 503 for as long as it is loading its model.
            let trouble = match unless_stopped(job, self.server()?.models())? {
                Ok(models) => break models,
                Err(trouble) => trouble,
            };
            job.begin(
                format!("Waiting for the server ({})", self.redacted(trouble.to_string())),
                None,
                Unit::Items,
            );
            self.wait_out(&trouble, retries, job, &mut |_| drop(job.advance(0)))
                .map_err(|error| error.hint("no model was named with --model"))?;
            retries += 1;
        };
        models.sort();
        match models.as_slice() {
            [only] => Ok(self.name.get_or_init(|| only.clone())),
            [] => Err(Error::invalid(format!("{} has no models", self.options.shown_url()))),
            _ => Err(Error::invalid(format!(
                "choose one of this server's models with --model: {}",
                crate::units::clip(&models.join(", "), 4000)
            ))),
        }
    }

    /// One try. `request` is as the server is to see it, and `original` as the agent made it.
    fn attempt(
        &self,
        request: &Request<'_>,
        original: &Request<'_>,
        listen: &mut dyn FnMut(Signal<'_>),
    ) -> Result<Result<Reply, Trouble>, ModelError> {
        let (name, syntax) = (self.name(request.job)?, self.syntax(original));
        let body = Body::new(
            name,
            request,
            self.options.temperature,
            syntax.map(|syntax| syntax.stop()),
            &self.learnt().quirks,
        );
        let (mut reasoning_told, mut text_told) = (0, 0);
        let watch = |assembly: &Assembly| {
            let (reasoning, text) = assembly.parts();
            let text = syntax.map_or(text, |syntax| syntax.answer_so_far(text));
            news(reasoning, &mut reasoning_told)
                .into_iter()
                .for_each(|more| listen(Signal::Reasoning(more)));
            news(text, &mut text_told).into_iter().for_each(|more| listen(Signal::Text(more)));
        };
        let assembly = match unless_stopped(request.job, self.server()?.complete(&body, watch))? {
            Ok(assembly) => assembly,
            Err(trouble) => return Ok(Err(trouble)),
        };
        let (ending, is_empty) = (assembly.ending, assembly.len() == 0);
        let mut reply = Reply { author: name.into(), ..assembly.into_reply() };
        if let Some(syntax) = syntax {
            let read = syntax.read(&reply.text, original.tools);
            reply
                .reasoning
                .extend([if reply.reasoning.is_empty() { "" } else { "\n" }, &read.reasoning]);
            (reply.text, reply.calls) = (read.text, read.calls);
        }
        // A call from a reply that did not finish may be missing the filter that made it safe.
        match (ending, reply.calls.is_empty() && !reply.text.is_empty()) {
            (Ending::Complete, _) => {}
            (_, true) => listen(Signal::Warning("The model's answer was cut short.")),
            (Ending::Filtered, _) => {
                return Ok(Err(Trouble::Garbled("its content filter stopped the reply".into())));
            }
            (Ending::Cut, _) if is_empty => {
                return Err(ModelError::Overflow("the server sent an empty reply".into()));
            }
            (Ending::Cut, _) => {
                return Ok(Err(Trouble::Broken("it ended before the model had finished".into())));
            }
            (Ending::Length, _) => {
                return Err(ModelError::Overflow("the model ran out of room for its reply".into()));
            }
        }
        self.notice_truncation(Counted::new(original, reply.usage.prompt_tokens), listen);
        Ok(Ok(reply))
    }

    fn syntax(&self, request: &Request<'_>) -> Option<&'static dyn protocol::Syntax> {
        let involves_tools = !request.tools.is_empty() || request.messages.len() > 1;
        self.options.protocol.syntax().filter(|_| involves_tools)
    }

    fn notice_truncation(&self, counted: Counted, listen: &mut dyn FnMut(Signal<'_>)) {
        let mut learnt = self.learnt();
        let limit = learnt.last_answered.as_ref().and_then(|last| last.limit_shown_by(&counted));
        learnt.last_answered = Some(counted);
        if let Some(limit) = limit
            && learnt.context_tokens.replace(limit).is_none()
        {
            learnt.quirks.has_small_context = limit <= SMALL_CONTEXT;
            drop(learnt);
            let warning = format!(
                "The server seems to read only about {limit} tokens, so older results are now shortened. Raise its context length if you can."
            );
            listen(Signal::Warning(&warning));
        }
    }

    /// Counts down to retry number `retries + 1`, or fails if there is to be none.
    fn wait_out(
        &self,
        trouble: &Trouble,
        retries: u32,
        job: &Job,
        listen: &mut dyn FnMut(Signal<'_>),
    ) -> Result<()> {
        let mut wait = self.patience(trouble, retries).ok_or_else(|| self.failure(trouble))?;
        let reason = self.redacted(trouble.to_string());
        loop {
            listen(Signal::Retry { reason: &reason, wait });
            let nap = wait.min(Duration::from_secs(1));
            unless_stopped(job, async { tokio::time::sleep(nap).await })?;
            wait -= nap;
            if wait.is_zero() {
                return Ok(());
            }
        }
    }

    fn patience(&self, trouble: &Trouble, retries: u32) -> Option<Duration> {
        let jitter = f64::from(jiff::Timestamp::now().subsec_microsecond() % 1000) / 4000.0;
        let backoff = (FIRST_WAIT * 2_u32.pow(retries)).mul_f64(1.0 + jitter);
        let wait = match trouble {
            Trouble::Refused(refusal) if refusal.may_pass() => {
                refusal.retry_after.unwrap_or(backoff)
            }
            // A server that never answered is not running, and saying so at once is kinder.
            Trouble::Unreachable(_) if self.learnt().last_answered.is_some() => backoff,
            Trouble::Silent if retries == 0 => backoff,
            Trouble::Broken(_) => backoff,
            _ => return None,
        };
        (retries < MOST_RETRIES && wait <= LONGEST_WAIT).then_some(wait)
    }

    fn failure(&self, trouble: &Trouble) -> Error {
        let error = Error::new(
            ErrorKind::Io,
            self.redacted(format!("the model server {}: {trouble}", self.options.shown_url())),
        );
        match trouble {
            Trouble::Unreachable(_) => error.hint("is it running?"),
            Trouble::Refused(refusal) => refusal.hint().into_iter().fold(error, Error::hint),
            _ => error,
        }
    }

    /// Some servers repeat a wrong key in their complaint.
    fn redacted(&self, text: String) -> String {
        self.options
            .api_key
            .iter()
            .filter(|key| key.len() > 3)
            .fold(text, |text, key| text.replace(key, "[key]"))
    }

    fn learnt(&self) -> MutexGuard<'_, Learnt> {
        self.learnt.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Model for RemoteModel {
    fn profile(&self) -> Profile {
        Profile {
            name: self.name.get().map_or("the server's model", String::as_str).into(),
            server: Some(self.options.shown_url()),
            context_tokens: self.learnt().context_tokens.unwrap_or(self.options.context_tokens),
            weak: false,
        }
    }

    fn prepare(&self, job: &Job) -> Result<()> {
        self.name(job).map(drop)
    }

    fn reply(
        &self,
        original: &Request<'_>,
        listen: &mut dyn FnMut(Signal<'_>),
    ) -> Result<Reply, ModelError> {
        let flat = self.syntax(original).map(|syntax| protocol::flatten(syntax, original));
        let request = flat.as_ref().map_or(*original, |(system, messages)| Request {
            system,
            messages,
            tools: &[],
            forced_tool: None,
            ..*original
        });
        let mut retries = 0;
        loop {
            let trouble = match self.attempt(&request, original, listen)? {
                // llama.cpp passes over a named `tool_choice` without a word.
                Ok(reply)
                    if reply.calls.is_empty()
                        && request.forced_tool.is_some()
                        && self.learnt().quirks.learn_not_to_name_tool() =>
                {
                    let reason = "The server did not make the forced call";
                    listen(Signal::Retry { reason, wait: Duration::ZERO });
                    continue;
                }
                Ok(reply) => return Ok(reply),
                Err(Trouble::Refused(refusal)) if refusal.is_overflow() => {
                    let was_small =
                        std::mem::replace(&mut self.learnt().quirks.has_small_context, true);
                    // With only the request to send, shorter tools are the one thing that can help.
                    if was_small || request.tools.is_empty() || request.messages.len() > 1 {
                        return Err(ModelError::Overflow(self.redacted(refusal.to_string())));
                    }
                    continue;
                }
                Err(Trouble::Refused(refusal))
                    if self.learnt().quirks.learn(|parameter| refusal.names(parameter)) =>
                {
                    continue;
                }
                Err(trouble) => trouble,
            };
            self.wait_out(&trouble, retries, request.job, listen)?;
            retries += 1;
        }
    }
}

/// What `text` holds beyond the `told` bytes that were passed on already.
fn news<'a>(text: &'a str, told: &mut usize) -> Option<&'a str> {
    let more = text.get(*told..).filter(|more| !more.is_empty())?;
    *told = text.len();
    Some(more)
}

fn unless_stopped<T>(job: &Job, work: impl Future<Output = T>) -> Result<T> {
    runtime::block_on(job.unless_stopped(work))
}
