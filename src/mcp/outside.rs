//! The tools of outside MCP servers, as tools of the toolkit.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use rmcp::{
    RoleClient, ServiceError,
    model::{CallToolRequest, CallToolRequestParams, ClientRequest, ProtocolVersion, ServerResult},
    service::{
        ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RunningService,
        serve_client_with_lifecycle,
    },
    transport::TokioChildProcess,
};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncReadExt;

use crate::{
    Error, ErrorKind, Job, Proposal, Result, escape,
    model::{Schema, Shape, ToolSpec},
    runtime,
    tools::{AnyTool, Context, Effect, Output, Toolkit, arguments},
    units::clip,
};

/// Time enough for `npx` to fetch a package.
const STARTING: Duration = Duration::from_secs(20);
/// What model servers allow of a tool's name.
const LONGEST_NAME: usize = 64;

/// One `[mcp.NAME]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerConfig {
    command: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    trusted: bool,
}

/// Starts `servers` side by side, each with `environment` and its own `env`, and adds their tools.
/// Returns an error for each one that could not be used.
pub(crate) fn connect(
    toolkit: &mut Toolkit,
    servers: Vec<(&String, &ServerConfig)>,
    environment: &[(OsString, OsString)],
    job: &Job,
) -> Vec<Error> {
    let patience = STARTING.min(toolkit.settings.timeout);
    let starts = servers.into_iter().map(|(name, config)| async move {
        let stderr = LastWords::default();
        let started = tokio::time::timeout(patience, start(name, config, environment, &stderr)).await;
        started.unwrap_or_else(|_| Err(format!("it did not answer within {patience:?}"))).map_err(|reason| {
            Error::new(ErrorKind::Io, format!("the MCP server {name} did not start, so its tools are not offered: {reason}{stderr}"))
        })
    });
    let started = runtime::block_on(job.unless_stopped(futures_util::future::join_all(starts)))
        .unwrap_or_default();
    let mut errors = Vec::new();
    for server in started {
        match server {
            Ok(tools) => tools.into_iter().for_each(|tool| toolkit.add_any(Box::new(tool))),
            Err(error) => errors.push(error),
        }
    }
    errors
}

async fn start(
    name: &str,
    config: &ServerConfig,
    environment: &[(OsString, OsString)],
    stderr: &LastWords,
) -> Result<Vec<OutsideTool>, String> {
    let spawn = || {
        let mut command = tokio::process::Command::new(&config.command);
        command
            .args(&config.args)
            .env_clear()
            .envs(environment.iter().cloned())
            .envs(&config.env)
            .kill_on_drop(true);
        let spawned = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
        let (transport, pipe) = spawned.map_err(|error| {
            Error::io(format_args!("the program {}", config.command), error).message
        })?;
        Ok::<_, String>((transport, tokio::spawn(stderr.clone().listen(pipe))))
    };
    let (transport, listener) = spawn()?;
    let service = match serve_client_with_lifecycle((), transport, ClientLifecycleMode::Initialize)
        .await
    {
        // The newest protocol has no `initialize`. Asking that way first would stall on older servers.
        Err(ClientInitializeError::JsonRpcError(_)) => {
            let discover =
                ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            serve_client_with_lifecycle((), spawn()?.0, discover)
                .await
                .map_err(|error| error.to_string())?
        }
        Err(_) => {
            let _ = tokio::time::timeout(Duration::from_millis(200), listener).await;
            return Err("it ended, or does not speak MCP".into());
        }
        Ok(service) => service,
    };
    let listed = service.list_all_tools().await.map_err(|error| error.to_string())?;
    let server = Arc::new(Connection {
        name: name.into(),
        trusted: config.trusted,
        service: Some(service),
        stderr: stderr.clone(),
    });
    let tools = listed.into_iter().map(|tool| {
        let plain = format!("{name}__{}", tool.name)
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let mut parameters = Schema::from_json(&tool.schema_as_json_value());
        if !matches!(parameters.shape, Shape::Object(_)) {
            parameters.shape = Shape::Object(Vec::new());
        }
        let spec = ToolSpec {
            name: plain[..plain.len().min(LONGEST_NAME)].into(),
            description: clip(tool.description.as_deref().unwrap_or_default(), 1000),
            parameters,
            read_only: tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true)),
        };
        OutsideTool { server: server.clone(), own_name: tool.name.into(), spec }
    });
    Ok(tools.collect())
}

/// The end of what a server wrote to stderr, which is where it says why it died.
#[derive(Clone, Default)]
struct LastWords(Arc<Mutex<Vec<u8>>>);

impl LastWords {
    async fn listen(self, pipe: Option<tokio::process::ChildStderr>) {
        let (Some(mut pipe), mut block) = (pipe, [0; 1024]) else { return };
        while let Ok(read @ 1..) = pipe.read(&mut block).await
            && let Ok(mut kept) = self.0.lock()
        {
            kept.extend_from_slice(&block[..read]);
            let excess = kept.len().saturating_sub(300);
            kept.drain(..excess);
        }
    }
}

impl std::fmt::Display for LastWords {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kept = self.0.lock().map(|kept| {
            String::from_utf8_lossy(&kept).split_whitespace().collect::<Vec<_>>().join(" ")
        });
        kept.ok()
            .filter(|words| !words.is_empty())
            .map_or(Ok(()), |words| write!(f, " (it said: {words})"))
    }
}

struct Connection {
    name: String,
    trusted: bool,
    /// Present until it is dropped.
    service: Option<RunningService<RoleClient, ()>>,
    stderr: LastWords,
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(mut service) = self.service.take() {
            runtime::block_on(async move {
                drop(service.close_with_timeout(Duration::from_secs(5)).await)
            });
        }
    }
}

struct OutsideTool {
    server: Arc<Connection>,
    own_name: String,
    spec: ToolSpec,
}

impl OutsideTool {
    async fn send(
        &self,
        arguments: serde_json::Map<String, Value>,
        job: &Job,
    ) -> Result<Result<ServerResult, ServiceError>> {
        let Some(service) = &self.server.service else {
            return Ok(Err(ServiceError::TransportClosed));
        };
        let params = CallToolRequestParams::new(self.own_name.clone()).with_arguments(arguments);
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let handle = match job
            .unless_stopped(
                service.send_cancellable_request(request, PeerRequestOptions::no_options()),
            )
            .await?
        {
            Ok(handle) => handle,
            Err(error) => return Ok(Err(error)),
        };
        let id = handle.id.clone();
        let answered = job.unless_stopped(handle.await_response()).await;
        if answered.is_err() {
            let notice = rmcp::model::CancelledNotificationParam::new(Some(id), None);
            let _ = tokio::time::timeout(Duration::from_secs(1), service.notify_cancelled(notice))
                .await;
        }
        answered
    }
}

impl AnyTool for OutsideTool {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn effect(&self) -> Effect {
        if self.spec.read_only { Effect::Reads } else { Effect::Changes }
    }

    fn is_concurrent(&self) -> bool {
        self.spec.read_only && self.server.trusted
    }

    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn call(&self, context: &Context<'_>, mut given: Value) -> Result<Output> {
        let Connection { name: server, trusted, stderr, .. } = &*self.server;
        // Their schemas were reduced for the model, so only the XML protocol's all-text values are mended.
        if given.as_object().is_some_and(|fields| fields.values().all(Value::is_string)) {
            arguments::conform(&mut given, &self.spec.parameters);
        }
        let shown = escape::line(&given.to_string()).into_owned();
        let Value::Object(given) = given else {
            return Err(Error::invalid("the arguments must be a JSON object"));
        };
        let proposal = Proposal {
            summary: format!("Call {} on the outside server {server}.", self.spec.name),
            lines: vec![shown],
            notes: vec!["It acts beyond the root and the journal, and cannot be undone.".into()],
            ..Proposal::default()
        };
        if context.is_dry_run() && !self.spec.read_only {
            return Ok(Output::new(crate::changes::previewed(&proposal)));
        }
        if !trusted {
            context.transaction.ask(&proposal, context.job())?;
        }
        context.transaction.record_not_undoable(self.spec.name.clone());

        let failed =
            |reason: String| Error::new(ErrorKind::Io, format!("the MCP server {server} {reason}"));
        let result = match runtime::block_on(self.send(given, context.job()))? {
            Ok(ServerResult::CallToolResult(result)) => result,
            Ok(_) => return Err(failed("asked for input, which fileagent cannot give".into())),
            Err(ServiceError::McpError(error)) => {
                return Err(failed(format!("refused: {}", error.message)));
            }
            Err(_) => return Err(failed(format!("has stopped{stderr}"))),
        };
        let texts = result
            .content
            .iter()
            .map(|block| block.as_text().map_or("[not text]", |text| &text.text));
        let text = match (texts.collect::<Vec<_>>().join("\n"), &result.structured_content) {
            (text, Some(data)) if text.is_empty() => data.to_string(),
            (text, _) => text,
        };
        if result.is_error == Some(true) {
            return Err(Error::new(ErrorKind::Io, text));
        }
        Ok(Output::new(text).with_data(result.structured_content))
    }
}
