//! Which model answers, and which key it may be sent, from flags, then the environment, then the file.

use std::sync::Arc;

use super::{args::ModelFlags, config::ModelTable, places::Places, screen::Screen};
use crate::{
    Error, Result,
    model::{Filer, Model, ModelFiler, PROVIDERS, Provider, RemoteModel, RemoteOptions},
};

const OPENAI_KEY: &str = "OPENAI_API_KEY";

pub(super) enum ModelChoice {
    /// The embedded model, or the one named in its place.
    Local(Option<String>),
    Remote(RemoteOptions),
}

impl ModelChoice {
    pub fn new(
        flags: &ModelFlags,
        file: &ModelTable,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let from_flags = Server::named(flags.provider.as_deref(), flags.base_url.clone());
        let from_environment =
            variable("OPENAI_BASE_URL").and_then(|url| Server::named(None, Some(url)));
        let from_file = Server::named(
            file.provider.as_ref().map(|name| name.get_ref().as_str()),
            file.base_url.clone(),
        );
        // A key in the environment must not send a hub model's work to OpenAI.
        let looks_local = flags
            .model
            .as_ref()
            .or(file.name.as_ref())
            .is_some_and(|name| name.contains('/') || name.ends_with(".gguf"));
        let implied = variable(OPENAI_KEY)
            .filter(|_| !looks_local)
            .and_then(|_| Server::named(Some("openai"), None));
        let server = [&from_flags, &from_environment, &from_file, &implied]
            .into_iter()
            .find_map(Option::as_ref);

        // What the file says of its own server says nothing of another.
        let own =
            from_file.as_ref().is_none_or(|named| Some(named.url()) == server.map(Server::url));
        let from_own = |value: &Option<String>| value.clone().filter(|_| own);
        let Some(Server::Remote { url, provider }) = server else {
            return Ok(Self::Local(flags.model.clone().or_else(|| from_own(&file.name))));
        };

        let openai_home = from_environment
            .as_ref()
            .and_then(Server::url)
            .or(Provider::named("openai").map(|openai| openai.url));
        let provider_key =
            provider.and_then(|provider| provider.key_variable).filter(|name| *name != OPENAI_KEY);
        let named = flags.api_key_env.clone().or_else(|| from_own(&file.api_key_env));
        let key_variable = named
            .clone()
            .or(provider_key.map(Into::into))
            .or((openai_home == Some(url)).then(|| OPENAI_KEY.into()));
        let api_key = key_variable.as_deref().and_then(variable);
        let is_hosted =
            provider.is_some_and(|provider| provider.key_variable.is_some() && provider.url == url);
        match key_variable {
            // Not repeated unless it looks like a name, in case it is the key itself.
            Some(name)
                if api_key.is_none()
                    && !name
                        .bytes()
                        .all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_') =>
            {
                return Err(Error::invalid(
                    "api_key_env names a variable that is not set; it takes a name, not the key",
                ));
            }
            Some(name) if api_key.is_none() && (is_hosted || named.is_some()) => {
                return Err(Error::invalid(format!(
                    "{name} is not set, and this server needs a key"
                )));
            }
            None if is_hosted => {
                return Err(Error::invalid(
                    "OPENAI_API_KEY belongs to OPENAI_BASE_URL; name OpenAI's key with --api-key-env",
                ));
            }
            _ => {}
        }
        let defaults = RemoteOptions::new(url)?;
        Ok(Self::Remote(RemoteOptions {
            model: flags
                .model
                .clone()
                .or_else(|| variable("OPENAI_MODEL"))
                .or_else(|| from_own(&file.name)),
            api_key,
            protocol: flags.protocol.or(file.protocol.filter(|_| own)).unwrap_or_default(),
            temperature: file.temperature.unwrap_or(defaults.temperature),
            context_tokens: file.context_tokens.map_or(defaults.context_tokens, Into::into),
            timeout: file.timeout.map_or(defaults.timeout, |written| written.0),
            ..defaults
        }))
    }

    /// Loads and contacts nothing.
    pub fn build(self, places: &Places, screen: &Arc<Screen>, yes: bool) -> Result<Models> {
        match self {
            Self::Local(name) => embedded::build(name, places, screen, yes),
            Self::Remote(options) => {
                let model: Arc<dyn Model> = Arc::new(RemoteModel::new(options));
                Ok(Models {
                    filer: Arc::new(ModelFiler::new(model.clone())),
                    model,
                    is_ready: Arc::new(|| true),
                })
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Models {
    pub model: Arc<dyn Model>,
    pub filer: Arc<dyn Filer>,
    /// Whether the model can be readied with no download, and so with no question.
    pub is_ready: Arc<dyn Fn() -> bool + Send + Sync>,
}

enum Server {
    Local,
    Remote { url: String, provider: Option<&'static Provider> },
}

impl Server {
    fn named(provider: Option<&str>, url: Option<String>) -> Option<Self> {
        if provider == Some("local") {
            return Some(Self::Local);
        }
        let provider = provider.and_then(Provider::named);
        let url =
            url.or(provider.map(|provider| provider.url.into()))?.trim_end_matches('/').to_owned();
        // The same server under its address is still the one that its key was set for.
        Some(Self::Remote {
            provider: provider.or_else(|| PROVIDERS.iter().find(|known| known.url == url)),
            url,
        })
    }

    fn url(&self) -> Option<&str> {
        match self {
            Self::Local => None,
            Self::Remote { url, .. } => Some(url),
        }
    }
}

#[cfg(feature = "embedded")]
mod embedded {
    use super::{Arc, Models, Places, Result, Screen};
    use crate::{
        cli::{
            places::{expand_home, variable},
            question::{Terminal, is_yes},
        },
        model::{Download, LocalFiler, LocalModel, LocalOptions},
        units::Size,
    };

    pub fn build(
        name: Option<String>,
        places: &Places,
        screen: &Arc<Screen>,
        yes: bool,
    ) -> Result<Models> {
        let cache_home =
            variable("XDG_CACHE_HOME").map_or_else(|| expand_home("~/.cache"), Into::into);
        let hub_home =
            variable("HF_HOME").map_or_else(|| cache_home.join("huggingface"), expand_home);
        let screen = screen.clone();
        let allow_download = move |Download { model, bytes }: &Download| {
            screen.notice(&format!(
                "The embedded model needs one download of {}: {model}.",
                Size(*bytes)
            ));
            yes || Terminal::open(&screen)
                .is_none_or(|mut terminal| is_yes(&terminal.ask("Download it?")))
        };
        let options = LocalOptions {
            model: name.map(|name| expand_home(name).to_string_lossy().into()),
            cache_dir: places.cache.clone(),
            hub_cache: variable("HF_HUB_CACHE").map_or_else(|| hub_home.join("hub"), expand_home),
            hub_endpoint: variable("HF_ENDPOINT")
                .unwrap_or_else(|| "https://huggingface.co".into()),
            hub_token: variable("HF_TOKEN"),
            allow_download: Arc::new(allow_download),
        };
        let model = Arc::new(LocalModel::new(options.clone()));
        Ok(Models {
            model: model.clone(),
            filer: Arc::new(LocalFiler::new(options)),
            is_ready: Arc::new(move || model.is_ready()),
        })
    }
}

#[cfg(not(feature = "embedded"))]
mod embedded {
    use super::{Arc, Error, Models, Places, Result, Screen};

    pub fn build(_: Option<String>, _: &Places, _: &Arc<Screen>, _: bool) -> Result<Models> {
        Err(Error::invalid(
            "this build has no embedded model; name a server with --provider or --base-url",
        ))
    }
}
