//! Running the calls of one reply: reads side by side, changes in order.

use std::collections::HashMap;

use serde_json::Value;

use super::Event;
use crate::{
    Error, ErrorKind, Job, Result, Transaction,
    model::Call,
    tools::{Effect, Output, Toolkit, arguments},
};

/// A model that makes one failing call this often is not going to stop by itself.
const MOST_REPEATS: usize = 3;
const MOST_AT_ONCE: usize = 8;

/// Runs the calls of one turn, and keeps count of how they went.
pub(super) struct Caller<'a> {
    toolkit: &'a Toolkit,
    transaction: &'a Transaction<'a>,
    job: &'a Job,
    /// How often each call has failed since the last change, and how.
    failures: HashMap<(String, String), (usize, Error)>,
    /// Why the last attempted change failed, if it did.
    pub failed_change: Option<Error>,
    pub declined: bool,
}

/// A call with its arguments read.
struct Read<'c> {
    tool: &'c str,
    arguments: Result<Value>,
    shown: Value,
}

impl<'a> Caller<'a> {
    pub fn new(toolkit: &'a Toolkit, transaction: &'a Transaction<'a>, job: &'a Job) -> Self {
        Self {
            toolkit,
            transaction,
            job,
            failures: HashMap::new(),
            failed_change: None,
            declined: false,
        }
    }

    /// Gives each call's arguments and result to `finished`, in order, as soon as it has them.
    pub fn run(
        &mut self,
        calls: &[Call],
        on_event: &mut dyn FnMut(Event<'_>),
        mut finished: impl FnMut(&Call, Value, &Result<Output>),
    ) {
        let is_concurrent =
            |call: &Call| self.toolkit.tool(&call.tool).is_ok_and(|tool| tool.is_concurrent());
        let batches: Vec<_> = calls
            .chunk_by(|a, b| is_concurrent(a) && is_concurrent(b))
            .flat_map(|run| run.chunks(MOST_AT_ONCE))
            .collect();
        let mut change_failed = false;
        for batch in batches {
            let read: Vec<_> = batch.iter().map(Read::new).collect();
            // A tool that does not exist may have been meant to change something.
            let effect = self.toolkit.tool(read[0].tool).map(|tool| tool.effect()).ok();
            let is_change = effect.is_some_and(|effect| effect != Effect::Reads);
            on_event(read[0].action());
            let results = match read.as_slice() {
                [_] if is_change && change_failed => {
                    vec![Err(Error::new(
                        ErrorKind::Conflict,
                        "skipped, because an earlier change in the same reply did not go through",
                    ))]
                }
                [only] => vec![self.call(only)],
                several => std::thread::scope(|scope| {
                    let threads: Vec<_> =
                        several.iter().map(|call| scope.spawn(|| self.call(call))).collect();
                    threads
                        .into_iter()
                        .map(|thread| {
                            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                        })
                        .collect()
                }),
            };
            for (index, (read, result)) in read.into_iter().zip(results).enumerate() {
                if index > 0 {
                    on_event(read.action());
                }
                on_event(Event::Observation(&result));
                if !(is_change && change_failed) {
                    self.note(&read, is_change, &result);
                }
                change_failed |= result.is_err() && effect != Some(Effect::Reads);
                finished(&batch[index], read.shown, &result);
            }
        }
    }

    /// Fails once the model has made one failing call too often.
    pub fn check_repeats(&self) -> Result<()> {
        match self.failures.iter().find(|(_, (times, _))| *times >= MOST_REPEATS) {
            Some(((tool, _), (_, error))) => Err(Error::new(
                error.kind,
                format!(
                    "stopped, because the model keeps repeating a {tool} call that fails: {error}"
                ),
            )),
            None => Ok(()),
        }
    }

    fn call(&self, read: &Read<'_>) -> Result<Output> {
        match self.failures.get(&read.key()) {
            // The person has answered that question already.
            Some((_, error)) if error.kind == ErrorKind::Declined => Err(error.clone()),
            _ => self.toolkit.tool(read.tool).and_then(|_| {
                self.toolkit.call(self.transaction, read.tool, read.arguments.clone()?, self.job)
            }),
        }
    }

    fn note(&mut self, read: &Read<'_>, is_change: bool, result: &Result<Output>) {
        if is_change {
            self.failed_change = result.as_ref().err().cloned();
        }
        match result {
            Ok(_) if is_change => {
                self.failures.retain(|_, (_, error)| error.kind == ErrorKind::Declined)
            }
            Ok(_) => {}
            Err(error) => {
                self.declined |= error.kind == ErrorKind::Declined;
                self.failures.entry(read.key()).or_insert((0, error.clone())).0 += 1;
            }
        }
    }
}

impl<'c> Read<'c> {
    fn new(call: &'c Call) -> Self {
        let arguments = arguments::parse(&call.arguments);
        Self {
            tool: &call.tool,
            shown: arguments.clone().unwrap_or_else(|_| call.arguments.as_str().into()),
            arguments,
        }
    }

    fn action(&self) -> Event<'_> {
        Event::Action { tool: self.tool, arguments: &self.shown }
    }

    fn key(&self) -> (String, String) {
        (self.tool.into(), self.shown.to_string())
    }
}
