//! The tools of outside MCP servers, as tools of the toolkit.

use std::{collections::HashSet, ffi::OsString, sync::Arc, time::Duration};

use rmcp::model::{CallToolRequestParams, ContentBlock, ResourceContents, Tool};
use serde_json::Value;

use super::connection::{Connection, ServerConfig};
use crate::{
    Error, ErrorKind, Job, Proposal, Result, escape,
    model::{
        Schema, Shape, ToolSpec,
        spec::{LONGEST_NAME, valid_name},
    },
    runtime,
    tools::{AnyTool, Context, Effect, Output, Toolkit, arguments},
    units::clip,
};

/// Time enough for `npx` to fetch a package.
const STARTING: Duration = Duration::from_secs(20);

/// Starts `servers` side by side, each with `environment` and its own `env`, and adds their tools.
/// Returns an error for each one that could not be used.
pub(crate) fn connect(
    toolkit: &mut Toolkit,
    servers: Vec<(&String, &ServerConfig)>,
    environment: &[(OsString, OsString)],
    job: &Job,
) -> Vec<Error> {
    let patience = STARTING.min(toolkit.settings.timeout);
    let starts = servers
        .into_iter()
        .map(|(name, config)| Connection::open(name, config, environment, patience));
    let started = runtime::block_on(job.unless_stopped(futures_util::future::join_all(starts)))
        .unwrap_or_default();
    let (mut errors, mut taken) = (Vec::new(), HashSet::new());
    for server in started {
        match server {
            Ok((server, tools)) => {
                let server = Arc::new(server);
                for tool in tools {
                    let name = free_name(&format!("{}__{}", server.name, tool.name), &mut taken);
                    toolkit.add_any(Box::new(OutsideTool::new(server.clone(), name, tool)));
                }
            }
            Err(error) => errors.push(error),
        }
    }
    errors
}

/// Names that differ only in what model servers do not allow are numbered, so that none hides another.
fn free_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let (plain, mut number) = (valid_name(wanted), 1);
    let mut name = plain.clone();
    while !taken.insert(name.clone()) {
        number += 1;
        let mark = format!("_{number}");
        name = plain[..plain.len().min(LONGEST_NAME - mark.len())].to_owned() + &mark;
    }
    name
}

struct OutsideTool {
    server: Arc<Connection>,
    own_name: String,
    spec: ToolSpec,
}

impl OutsideTool {
    fn new(server: Arc<Connection>, name: String, tool: Tool) -> Self {
        let mut parameters = Schema::from_json(&tool.schema_as_json_value());
        if !matches!(parameters.shape, Shape::Object(_)) {
            parameters.shape = Shape::Object(Vec::new());
        }
        let spec = ToolSpec {
            name,
            description: clip(tool.description.as_deref().unwrap_or_default(), 1000),
            parameters,
            read_only: tool.annotations.is_some_and(|hints| hints.read_only_hint == Some(true)),
        };
        Self { server, own_name: tool.name.into(), spec }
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
        let Connection { name: server, trusted, .. } = &*self.server;
        mend_text(&mut given, &self.spec.parameters);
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

        let params = CallToolRequestParams::new(self.own_name.clone()).with_arguments(given);
        let result = self.server.call(params, context.job())?;
        let texts = result.content.iter().map(text_of);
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

/// Gives their types to values that were written as text, as the XML protocol writes all. Other
/// values stay, since the schema was reduced for the model and may not say all that is allowed.
fn mend_text(value: &mut Value, schema: &Schema) {
    match (&mut *value, &schema.shape) {
        (Value::String(_), _) => arguments::conform(value, schema),
        (Value::Array(items), Shape::Array(item)) => {
            items.iter_mut().for_each(|value| mend_text(value, item));
        }
        (Value::Object(given), Shape::Object(fields)) => {
            for field in fields {
                given
                    .get_mut(&field.name)
                    .into_iter()
                    .for_each(|value| mend_text(value, &field.schema));
            }
        }
        _ => {}
    }
}

fn text_of(block: &ContentBlock) -> &str {
    match block {
        ContentBlock::Text(text) => &text.text,
        ContentBlock::ResourceLink(link) => &link.uri,
        ContentBlock::Resource(embedded)
            if let ResourceContents::TextResourceContents { text, .. } = &embedded.resource =>
        {
            text
        }
        _ => "[not text]",
    }
}
