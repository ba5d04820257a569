//! `fileagent mcp`: the toolkit on stdin and stdout.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread::JoinHandle,
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ElicitRequest,
        ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, Implementation,
        InputRequest, InputRequiredResult, ListToolsResult, PaginatedRequestParams,
        ProgressNotificationParam, ProtocolVersion, ServerCapabilities, ServerConfig, Tool,
        ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde::Deserialize;
use serde_json::Value;

use super::call::{Running, Update};
use crate::{
    Cancel, Decision, Error, ErrorKind, Result, runtime,
    tools::{Effect, Output, Toolkit},
};

/// Each holds a thread and a plan, and a client that gives one up does not say so. Past
/// this, the oldest is refused.
const MOST_WAITING: usize = 256;
const APPROVAL: &str = "approval";

/// Serves until the client goes away or `stop` is thrown, then lets running calls roll back.
pub(crate) fn serve(toolkit: Toolkit, approves_all: bool, stop: &Cancel) -> Result<()> {
    let server =
        Arc::new(Server { toolkit: Arc::new(toolkit), approves_all, calls: Mutex::default() });
    let failed = |error: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Io, format!("the MCP session failed: {error}"))
    };
    let session = async {
        match server.clone().serve(rmcp::transport::stdio()).await {
            Ok(session) => session.waiting().await.map(drop).map_err(|error| failed(&error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        }
    };
    let ended = runtime::block_on(crate::Job::new(stop.clone()).unless_stopped(session));
    let Calls { threads, waiting, .. } = std::mem::take(&mut *server.calls());
    drop(waiting);
    threads.iter().for_each(|(cancel, _)| cancel.cancel());
    for (_, thread) in threads {
        // One that waits for the client's answer has changed nothing, and will never get it.
        let began = std::time::Instant::now();
        while !thread.is_finished() && began.elapsed().as_secs() < 30 {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
    }
    ended?
}

struct Server {
    toolkit: Arc<Toolkit>,
    approves_all: bool,
    calls: Mutex<Calls>,
}

#[derive(Default)]
struct Calls {
    threads: Vec<(Cancel, JoinHandle<()>)>,
    /// Calls whose question went out as a result, by the `requestState` that resumes each.
    waiting: BTreeMap<u64, Waiting>,
    last_state: u64,
}

/// The very plan that was shown waits here, so an answer can never approve another.
struct Waiting {
    running: Running,
    answer: mpsc::Sender<Decision>,
    request: (String, Value),
}

impl Server {
    fn calls(&self) -> MutexGuard<'_, Calls> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts a call, or gives a waiting one the answer that `params` brings.
    fn start_or_resume(
        &self,
        params: &CallToolRequestParams,
        request: &(String, Value),
    ) -> Result<Running> {
        let mut calls = self.calls();
        let Some(state) = &params.request_state else {
            let (running, thread) = Running::start(
                self.toolkit.clone(),
                request.0.clone(),
                request.1.clone(),
                self.approves_all,
            );
            calls.threads.retain(|(_, thread)| !thread.is_finished());
            calls.threads.push((running.cancel.clone(), thread));
            return Ok(running);
        };
        let waiting = state
            .parse()
            .ok()
            .and_then(|state| calls.waiting.remove(&state))
            .filter(|waiting| waiting.request == *request);
        let waiting = waiting.ok_or_else(|| {
            Error::new(ErrorKind::Declined, "that approval is no longer open; make the call again")
        })?;
        let response = params
            .input_responses
            .as_ref()
            .and_then(|responses| ElicitResult::deserialize(responses.get(APPROVAL)?).ok());
        let _ = waiting.answer.send(decision(response));
        Ok(waiting.running)
    }

    fn set_aside(&self, waiting: Waiting, question: ElicitRequestParams) -> CallToolResponse {
        let mut calls = self.calls();
        calls.last_state += 1;
        let state = calls.last_state;
        calls.waiting.insert(state, waiting);
        if calls.waiting.len() > MOST_WAITING {
            calls.waiting.pop_first();
        }
        let requests = BTreeMap::from([(
            APPROVAL.into(),
            InputRequest::Elicitation(ElicitRequest::new(question)),
        )]);
        CallToolResponse::InputRequired(InputRequiredResult::new(
            Some(requests),
            Some(state.to_string()),
        ))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("fileagent", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!(
                "Paths are literal, and relative to {}. For many files, make one call with `where`. Every change can be undone.",
                self.toolkit.workspace().location().display()
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.toolkit.offered().map(|tool| {
            let spec = tool.spec();
            let hints = ToolAnnotations::new()
                .read_only(spec.read_only)
                .destructive(tool.effect() == Effect::Changes)
                .open_world(false);
            Tool::new(spec.name, spec.description, spec.parameters.to_json())
                .with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let request =
            (params.name.to_string(), Value::Object(params.arguments.clone().unwrap_or_default()));
        let mut running = match self.start_or_resume(&params, &request) {
            Ok(running) => running,
            Err(error) => return Ok(result(Err(error))),
        };
        let elicitation =
            context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        let can_ask = elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
        let asks_by_result = context
            .protocol_version()
            .is_some_and(|version| version >= ProtocolVersion::NO_INITIALIZE);
        let mut reports = 0.0;
        while let Some(Some(update)) = context.ct.run_until_cancelled(running.updates.recv()).await
        {
            match update {
                Update::Done(done) => return Ok(result(done)),
                Update::Progress(progress) => {
                    let Some(token) = context.meta.get_progress_token() else { continue };
                    // Progress must rise, and ours starts from zero at each stage.
                    reports += 1.0;
                    let total =
                        progress.total.map(|total| format!(" of {total}")).unwrap_or_default();
                    let report = ProgressNotificationParam::new(token, reports)
                        .with_message(format!("{}: {}{total}", progress.stage, progress.done));
                    let _ = context.peer.notify_progress(report).await;
                }
                Update::Question(message, answer) if can_ask => {
                    let question = ElicitRequestParams::FormElicitationParams {
                        meta: None,
                        message,
                        requested_schema: ElicitationSchema::new(BTreeMap::new()),
                    };
                    if asks_by_result {
                        return Ok(self.set_aside(Waiting { running, answer, request }, question));
                    }
                    let response = context
                        .ct
                        .run_until_cancelled(context.peer.create_elicitation(question))
                        .await;
                    let _ = answer.send(decision(response.and_then(Result::ok)));
                }
                Update::Question(..) => {}
            }
        }
        Ok(result(Err(Error::interrupted())))
    }
}

fn decision(response: Option<ElicitResult>) -> Decision {
    match response.map(|response| response.action) {
        Some(ElicitationAction::Accept) => Decision::Approved,
        Some(_) => Decision::Declined,
        None => Decision::Unanswered,
    }
}

fn result(done: Result<Output>) -> CallToolResponse {
    let (mut result, mut data, text) = match done {
        Ok(Output { text, data, .. }) => (CallToolResult::success(Vec::new()), data, text),
        Err(error) => {
            let data = [("error".into(), serde_json::to_value(&error).unwrap_or_default())]
                .into_iter()
                .collect();
            (CallToolResult::error(Vec::new()), data, error.message)
        }
    };
    // Some clients show a model only the structured result when there is one.
    data.insert("text".into(), text.as_str().into());
    (result.content, result.structured_content) =
        (vec![ContentBlock::text(text)], Some(data.into()));
    result.into()
}
