//! One outside MCP server: starting it, calling it and ending it.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::PathBuf,
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use rmcp::{
    RoleClient, ServiceError,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, ProtocolVersion,
        ServerResult, Tool,
    },
    service::{
        ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RunningService,
        serve_client_with_lifecycle,
    },
    transport::TokioChildProcess,
};
use serde::Deserialize;
use tokio::io::AsyncReadExt;

use crate::{Error, ErrorKind, Job, Result, runtime};

/// One `[mcp.NAME]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerConfig {
    command: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The folder that it starts in.
    #[serde(default)]
    pub cwd: PathBuf,
    #[serde(default)]
    trusted: bool,
}

pub(super) struct Connection {
    pub name: String,
    pub trusted: bool,
    service: RunningService<RoleClient, ()>,
    stderr: LastWords,
}

impl Connection {
    /// Starts a server with `environment` and its own `env`, and lists its tools.
    pub async fn open(
        name: &str,
        config: &ServerConfig,
        environment: &[(OsString, OsString)],
        patience: Duration,
    ) -> Result<(Self, Vec<Tool>)> {
        let stderr = LastWords::default();
        let started = tokio::time::timeout(patience, start(config, environment, &stderr)).await;
        let started =
            started.unwrap_or_else(|_| Err(format!("it did not answer within {patience:?}")));
        let (service, tools) = started.map_err(|reason| {
            let message = format!(
                "the MCP server {name} did not start, so its tools are not offered: {reason}{stderr}"
            );
            Error::new(ErrorKind::Io, message)
        })?;
        Ok((Self { name: name.into(), trusted: config.trusted, service, stderr }, tools))
    }

    pub fn call(&self, params: CallToolRequestParams, job: &Job) -> Result<CallToolResult> {
        let reason = match runtime::block_on(self.send(params, job))? {
            Ok(ServerResult::CallToolResult(result)) => return Ok(result),
            Ok(_) => "asked for input, which fileagent cannot give".into(),
            Err(ServiceError::McpError(error)) => format!("refused: {}", error.message),
            Err(_) => format!("has stopped{}", self.stderr),
        };
        Err(Error::new(ErrorKind::Io, format!("the MCP server {} {reason}", self.name)))
    }

    async fn send(
        &self,
        params: CallToolRequestParams,
        job: &Job,
    ) -> Result<Result<ServerResult, ServiceError>> {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let handle = match job
            .unless_stopped(
                self.service.send_cancellable_request(request, PeerRequestOptions::no_options()),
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
            let _ =
                tokio::time::timeout(Duration::from_secs(1), self.service.notify_cancelled(notice))
                    .await;
        }
        answered
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        drop(runtime::block_on(self.service.close_with_timeout(Duration::from_secs(5))));
    }
}

async fn start(
    config: &ServerConfig,
    environment: &[(OsString, OsString)],
    stderr: &LastWords,
) -> Result<(RunningService<RoleClient, ()>, Vec<Tool>), String> {
    if !config.cwd.is_dir() {
        return Err(format!("its cwd, {}, is not a folder", config.cwd.display()));
    }
    let spawn = || {
        let mut command = tokio::process::Command::new(&config.command);
        command
            .args(&config.args)
            .current_dir(&config.cwd)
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
    let tools = service.list_all_tools().await.map_err(|error| error.to_string())?;
    Ok((service, tools))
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
