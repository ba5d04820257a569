//! One tool call on a thread of its own, which the async server hears from and answers.

use std::{
    sync::{Arc, mpsc},
    thread::JoinHandle,
};

use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::{
    Cancel, Decision, Job, Progress, Proposal, Result, escape,
    tools::{Output, Toolkit},
    units::clip,
};

/// A client shows the question in a dialog.
const LONGEST_QUESTION: usize = 4000;

pub(super) enum Update {
    Progress(Progress),
    /// The call waits until it is sent a decision, or the sender is dropped.
    Question(String, mpsc::Sender<Decision>),
    Done(Result<Output>),
}

/// Dropping it cancels the call, which then rolls back.
pub(super) struct Running {
    pub updates: UnboundedReceiver<Update>,
    pub cancel: Cancel,
}

impl Running {
    /// Each call is a request of its own, and so one entry in the history and one undo.
    pub fn start(
        toolkit: Arc<Toolkit>,
        tool: String,
        arguments: Value,
        approves_all: bool,
    ) -> (Self, JoinHandle<()>) {
        let ((sender, updates), cancel) = (unbounded_channel(), Cancel::default());
        let reporter = sender.clone();
        // A send fails only once nobody is listening, and then the call is cancelled anyway.
        let job = Job::new(cancel.clone())
            .reporting_to(move |progress| drop(reporter.send(Update::Progress(progress.clone()))));
        let thread = std::thread::spawn(move || {
            let approver = |proposal: &Proposal<'_>| {
                if approves_all {
                    return Decision::Approved;
                }
                let (answer, decision) = mpsc::channel();
                let question = clip(&escape::text(&proposal.to_string()), LONGEST_QUESTION);
                drop(sender.send(Update::Question(question, answer)));
                decision.recv().unwrap_or(Decision::Unanswered)
            };
            let transaction = toolkit.begin(&format!("{tool} {arguments}"), &approver);
            drop(sender.send(Update::Done(toolkit.call(&transaction, &tool, arguments, &job))));
        });
        (Self { updates, cancel }, thread)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.cancel.cancel();
    }
}
