//! The embedded model: a small language model that runs in this process.

mod engine;
mod filer;
#[cfg(test)]
mod fixtures;
mod harness;
#[cfg(test)]
mod real_model;
mod runner;
mod store;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

pub use self::filer::LocalFiler;
use self::{harness::Harness, runner::Runner, store::Store};
use super::{Model, ModelError, Profile, Reply, Request, Signal};
use crate::{Error, ErrorKind, Job};

/// The language model that is used unless another is named.
const DEFAULT: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

/// Which model runs in process, and where it comes from and is kept.
#[derive(Clone)]
pub struct LocalOptions {
    /// A name on the hub, a folder or a GGUF file. `None` is the default model.
    pub model: Option<String>,
    /// fileagent's own cache folder.
    pub cache_dir: PathBuf,
    /// The cache that Hugging Face's tools share. It is only read.
    pub hub_cache: PathBuf,
    /// The hub's address, such as `https://huggingface.co`.
    pub hub_endpoint: String,
    /// The token for gated models.
    pub hub_token: Option<String>,
    /// Asked once before a download, which goes ahead only if it returns true.
    pub allow_download: Arc<dyn Fn(&Download) -> bool + Send + Sync>,
}

/// A download that is about to start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Download {
    /// The model's name on the hub.
    pub model: String,
    /// How much is still to be fetched.
    pub bytes: u64,
}

/// A [`Model`] that runs in this process, so that nothing leaves the machine.
pub struct LocalModel {
    options: LocalOptions,
    loaded: Mutex<Option<Harness>>,
}

impl LocalModel {
    /// A model that is fetched and loaded when it is first needed.
    pub fn new(options: LocalOptions) -> Self {
        Self { options, loaded: Mutex::default() }
    }

    /// Whether it is prepared on disk, so that loading it asks nothing and takes little time.
    pub fn is_ready(&self) -> bool {
        Store::new(&self.options).find(self.name()).is_some()
    }

    fn name(&self) -> &str {
        self.options.model.as_deref().unwrap_or(DEFAULT)
    }

    fn with<T>(
        &self,
        job: &Job,
        work: impl FnOnce(&mut Harness) -> Result<T, ModelError>,
    ) -> Result<T, ModelError> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        let harness = match &mut *loaded {
            Some(harness) => harness,
            empty => {
                empty.insert(Harness::new(Runner::load(&self.options, self.name(), job)?, job)?)
            }
        };
        work(harness)
    }
}

impl Model for LocalModel {
    fn profile(&self) -> Profile {
        Profile {
            name: self.name().into(),
            server: None,
            context_tokens: engine::LONGEST,
            weak: true,
        }
    }

    fn follows_instructions(&self) -> bool {
        false
    }

    fn prepare(&self, job: &Job) -> crate::Result<()> {
        self.with(job, |_| Ok(())).map_err(|error| match error {
            ModelError::Failed(error) => error,
            overflow => Error::new(ErrorKind::TooLarge, overflow.to_string()),
        })
    }

    fn reply(
        &self,
        request: &Request<'_>,
        listen: &mut dyn FnMut(Signal<'_>),
    ) -> Result<Reply, ModelError> {
        let reply = self.with(request.job, |harness| harness.reply(request, listen))?;
        Ok(Reply { author: self.name().into(), ..reply })
    }
}
