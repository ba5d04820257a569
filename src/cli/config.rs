//! The config file. `config.example.toml` documents every key.

use std::{collections::BTreeMap, num::NonZeroUsize, path::Path, time::Duration};

use serde::Deserialize;
use toml::Spanned;

use crate::{
    Approve, Error, Result,
    agent::OnStepLimit,
    content,
    mcp::ServerConfig,
    model::{PROVIDERS, Protocol},
    tools,
    units::{self, Size},
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Config {
    pub root: Option<String>,
    pub model: ModelTable,
    pub agent: AgentTable,
    pub tools: ToolsTable,
    pub mcp: BTreeMap<String, ServerConfig>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ModelTable {
    pub provider: Option<Spanned<String>>,
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub protocol: Option<Protocol>,
    pub temperature: Option<f64>,
    pub context_tokens: Option<NonZeroUsize>,
    pub timeout: Option<Written<Duration>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentTable {
    pub max_steps: Option<NonZeroUsize>,
    pub on_step_limit: OnStepLimit,
    pub approve: Approve,
    pub instructions: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ToolsTable {
    pub enabled: Option<Vec<Spanned<String>>>,
    pub allowed_extensions: Vec<String>,
    pub private: Vec<String>,
    pub return_direct: Vec<Spanned<String>>,
    pub max_file_size: Option<Written<Size>>,
    pub max_output: Option<Spanned<usize>>,
    pub timeout: Option<Written<Duration>>,
}

/// A quantity written with its unit, or as a bare number of bytes or seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value", bound = "Self: TryFrom<toml::Value, Error = Error>")]
pub(super) struct Written<T>(pub T);

impl TryFrom<toml::Value> for Written<Size> {
    type Error = Error;

    fn try_from(value: toml::Value) -> Result<Self> {
        value.as_str().map_or_else(|| value.to_string(), str::to_owned).parse().map(Self)
    }
}

impl TryFrom<toml::Value> for Written<Duration> {
    type Error = Error;

    fn try_from(value: toml::Value) -> Result<Self> {
        let time = units::duration(
            &value.as_str().map_or_else(|| format!("{value}s"), str::to_owned),
            true,
        );
        let bad = || {
            Error::invalid(format!(
                "{value} is not a length of time; write it like \"90s\" or \"10m\""
            ))
        };
        time.filter(|time| !time.is_zero()).map(Self).ok_or_else(bad)
    }
}

impl Config {
    /// Reads the file at `path`, which may be absent unless it was `asked_for` by name.
    pub fn load(path: &Path, asked_for: bool) -> Result<Self> {
        let text = match read_small_file(path) {
            Err(error) if error.kind == crate::ErrorKind::NotFound && !asked_for => {
                return Ok(Self::default());
            }
            text => text?,
        };
        let mut config: Self = parse_toml(path, &text)?;
        // The current folder is often the root, which is not trusted, and python and npx run what they find there.
        let beside =
            |folder| std::path::absolute(path).unwrap_or_default().with_file_name(".").join(folder);
        for server in config.mcp.values_mut() {
            server.cwd = beside(super::places::expand_home(&server.cwd));
        }
        let bad = |start: usize, message: String| Err(at_line(path, &text, start, &message));

        let built_in = tools::built_in();
        for name in config.tools.enabled.iter().flatten().chain(&config.tools.return_direct) {
            let is_outside = name
                .get_ref()
                .split_once("__")
                .is_some_and(|(server, _)| config.mcp.contains_key(server));
            if !is_outside && !built_in.iter().any(|tool| tool.name() == name.get_ref()) {
                let known: Vec<_> = built_in.iter().map(|tool| tool.name()).collect();
                return bad(
                    name.span().start,
                    format!(
                        "there is no tool {:?}; the tools are {}",
                        name.get_ref(),
                        known.join(", ")
                    ),
                );
            }
        }
        if let Some(name) = &config.model.provider
            && name.get_ref() != "local"
            && !PROVIDERS.iter().any(|provider| provider.name == name.get_ref())
        {
            let known: Vec<_> = PROVIDERS.iter().map(|provider| provider.name).collect();
            return bad(
                name.span().start,
                format!(
                    "there is no provider {:?}; use local, {}",
                    name.get_ref(),
                    known.join(", ")
                ),
            );
        }
        if let Some(limit) = config.tools.max_output.as_ref().filter(|limit| *limit.get_ref() < 200)
        {
            return bad(limit.span().start, "max_output must be at least 200".into());
        }
        Ok(config)
    }
}

/// The text of a config file or a recipe, however it was saved.
pub(super) fn read_small_file(path: &Path) -> Result<String> {
    use std::io::Read;

    const LARGEST: u64 = 16 << 20;
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes));
    if read.map_err(|error| Error::io(path.display(), error))? as u64 > LARGEST {
        return Err(Error::new(
            crate::ErrorKind::TooLarge,
            format!("{} is larger than 16 MiB", path.display()),
        ));
    }
    // TOML has no use for a bare carriage return, so one can only be a line end.
    Ok(content::decode(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

pub(super) fn parse_toml<T: serde::de::DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        at_line(
            path,
            text,
            error.span().map_or(0, |span| span.start),
            &error.message().replace(" field `", " key `"),
        )
    })
}

fn at_line(path: &Path, text: &str, offset: usize, message: &str) -> Error {
    let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
    let error = Error::invalid(format!("{}, line {line}: {}", path.display(), message.trim_end()));
    // What comes of pasting from elsewhere looks right, so the parser's words alone mislead.
    let written = text.lines().nth(line - 1).unwrap_or_default();
    let quoted = written.split_once('=').and_then(|(_, value)| value.split('"').nth(1));
    if written.contains('\u{a0}') {
        error.hint("the line holds a no-break space, where TOML needs a plain one")
    } else if written.contains(['“', '”', '‘', '’']) {
        error.hint("the line holds curly quotes, where TOML needs straight ones")
    } else if written.starts_with("```") {
        error.hint("that is a Markdown fence, and the file must be plain TOML")
    } else if quoted
        .is_some_and(|value| value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok())
    {
        error.hint("write the value without quotes")
    } else {
        error
    }
}
