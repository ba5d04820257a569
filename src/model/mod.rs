//! Models: what one is asked, and what it replies.

mod filer;
pub(crate) mod http;
#[cfg(feature = "embedded")]
mod local;
mod message;
mod protocol;
mod providers;
mod remote;
pub(crate) mod spec;

use std::time::Duration;

#[cfg(feature = "embedded")]
pub use self::local::{Download, LocalFiler, LocalModel, LocalOptions};
pub use self::{
    filer::ModelFiler,
    message::{Call, Message, Reply, Usage},
    protocol::Protocol,
    providers::{PROVIDERS, Provider},
    remote::{RemoteModel, RemoteOptions},
    spec::{Field, Schema, Shape, ToolSpec},
};
use crate::{Error, Job, Result, workspace::Workspace};

/// Stands between a request and the text that was piped in with it.
pub(crate) const PIPED: &str = "\n\nPiped input:\n";

/// Something that reads a conversation and replies with an answer or with tool calls.
pub trait Model: Send + Sync {
    /// What is known of it without loading or contacting it.
    fn profile(&self) -> Profile;

    /// Whether it reads [`Request::system`], where the person's standing preferences are.
    fn follows_instructions(&self) -> bool {
        true
    }

    /// Gets ready for the first request, downloading or loading whatever that takes.
    ///
    /// Calling this is optional, and may overlap with [`reply`](Self::reply) on another thread.
    fn prepare(&self, _job: &Job) -> Result<()> {
        Ok(())
    }

    /// Replies to `request`, telling `listen` of the reply as it forms.
    fn reply(
        &self,
        request: &Request<'_>,
        listen: &mut dyn FnMut(Signal<'_>),
    ) -> Result<Reply, ModelError>;
}

/// Decides which folder each document belongs in, for `sort_files`.
pub trait Filer: Send + Sync {
    /// Names the model and its method, so that its decisions can be cached.
    fn identity(&self) -> String;

    /// Whether it pays any heed to `instructions`.
    fn follows_instructions(&self) -> bool {
        false
    }

    /// For each document, the index of its folder, or `None` where none fits.
    ///
    /// It is called with a few documents at a time and the same folders each time.
    fn file(
        &self,
        folders: &[FolderSample],
        documents: &[Excerpt],
        instructions: Option<&str>,
        job: &Job,
    ) -> Result<Vec<Option<usize>>>;
}

/// A folder to file into, with some of what it already holds.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct FolderSample {
    /// Its path from the root.
    pub name: String,
    /// Files in it. Empty for a folder that is new.
    pub examples: Vec<Excerpt>,
}

/// A file's name and how it begins.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Excerpt {
    /// The name, without its folder.
    pub name: String,
    /// The start of its text. Empty for a file that has none.
    pub text: String,
}

/// Facts about a [`Model`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    /// Its name.
    pub name: String,
    /// The URL that requests go to, or `None` for a model that runs in this process.
    pub server: Option<String>,
    /// How many tokens of conversation it can read.
    pub context_tokens: usize,
    /// Whether it errs often enough that even moving one file should be approved first.
    pub weak: bool,
}

/// One question to a [`Model`].
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The standing instructions, which stay the same through a conversation.
    pub system: &'a str,
    /// The conversation so far. Every call in it has its observation.
    pub messages: &'a [Message],
    /// The tools on offer. With none, the reply must be an answer.
    pub tools: &'a [ToolSpec],
    /// A tool that the reply must call.
    pub forced_tool: Option<&'a str>,
    /// The folder under discussion, for a model that keeps its choices to what exists.
    pub workspace: Option<&'a Workspace>,
    /// Cancellation and progress.
    pub job: &'a Job,
}

/// News of a reply that is still forming.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal<'a> {
    /// More of [`Reply::text`].
    Text(&'a str),
    /// More of [`Reply::reasoning`].
    Reasoning(&'a str),
    /// The attempt failed, and starts over after `wait`. Sent again as the wait runs down.
    Retry {
        /// What went wrong.
        reason: &'a str,
        /// The time until the next attempt.
        wait: Duration,
    },
    /// Something the person should know.
    Warning(&'a str),
}

/// Why a [`Model`] gave no reply.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// The conversation is too long; a shorter one may work.
    #[error("the conversation does not fit the model's context: {0}")]
    Overflow(String),
    /// Anything else, including an interruption.
    #[error(transparent)]
    Failed(#[from] Error),
}
