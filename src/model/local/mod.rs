//! The embedded model: a small language model that runs in this process.

mod engine;
mod filer;
mod store;

use std::{path::PathBuf, sync::Arc};

pub use self::filer::LocalFiler;
use self::store::Store;
use super::{Model, ModelError, Profile, Reply, Request, Signal};
use crate::Job;

/// The language model that is used unless another is named.
const DEFAULT: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
/// The model that turns sentences into vectors, to file documents and to find similar requests.
const EMBEDDER: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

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
    /// The model's name on the hub, or two names joined by "and".
    pub model: String,
    /// How much is still to be fetched.
    pub bytes: u64,
}

/// A [`Model`] that runs in this process, so that nothing leaves the machine.
pub struct LocalModel {
    options: LocalOptions,
}

impl LocalModel {
    /// A model that is fetched and loaded when it is first needed.
    pub fn new(options: LocalOptions) -> Self {
        Self { options }
    }

    /// Whether it is prepared on disk, so that loading it asks nothing and takes little time.
    pub fn is_ready(&self) -> bool {
        let store = Store::new(&self.options);
        [self.name(), EMBEDDER].iter().all(|model| store.find(model).is_some())
    }

    fn name(&self) -> &str {
        self.options.model.as_deref().unwrap_or(DEFAULT)
    }
}

impl Model for LocalModel {
    fn profile(&self) -> Profile {
        Profile { name: self.name().into(), server: None, context_tokens: 8192, weak: true }
    }

    fn prepare(&self, job: &Job) -> crate::Result<()> {
        Store::new(&self.options).prepare([self.name(), EMBEDDER], job).map(drop)
    }

    fn reply(
        &self,
        request: &Request<'_>,
        _listen: &mut dyn FnMut(Signal<'_>),
    ) -> Result<Reply, ModelError> {
        use engine::{Decoder, Role, Session, Vocabulary};
        let [pack, _] = Store::new(&self.options).prepare([self.name(), EMBEDDER], request.job)?;
        let (vocabulary, mut session) =
            (Vocabulary::new(&pack)?, Session::new(Decoder::new(&pack)?));
        let Some(super::Message::User { text }) = request.messages.last() else {
            return Ok(Reply::default());
        };
        let prompt = vocabulary.chat(&[(Role::User, text), (Role::Assistant, "")])?;
        let (mut odds, mut tokens) = (session.read(&prompt, request.job)?, Vec::new());
        while let token = odds.likeliest(|_| 0.0)
            && token != vocabulary.end_of_turn()?
            && tokens.len() < 64
        {
            tokens.push(token);
            odds = session.branch(&[(odds.after, &[token])])?.remove(0);
        }
        Ok(Reply { text: vocabulary.decode(&tokens)?, ..Reply::default() })
    }
}
