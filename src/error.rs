//! The error that tools and commands share: a kind for programs, a sentence for people and models.

use std::{fmt::Display, io};

use serde::Serialize;

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a model is told when the person turns a plan down.
pub(crate) const REFUSED: &str =
    "the person said no, so nothing was changed; do not try it another way";

/// Why something failed. The serialised names are part of the `--json` contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// A path or a change does not exist.
    NotFound,
    /// A target is already there.
    Exists,
    /// A path leads out of the root.
    OutsideRoot,
    /// A path's contents may not be shown or changed.
    Private,
    /// A change was asked of a read-only workspace.
    ReadOnly,
    /// The arguments do not make sense.
    InvalidArguments,
    /// A plan contradicts itself, or the disk changed under it.
    Conflict,
    /// A file is not of a kind that can be used this way.
    Unsupported,
    /// A limit of size or time was passed.
    TooLarge,
    /// The operating system refused.
    Io,
    /// The person did not approve.
    Declined,
    /// No tool has that name.
    UnknownTool,
    /// The person stopped the work. Scripts tell this from a refusal by the exit status.
    #[serde(rename(serialize = "declined"))]
    Interrupted,
}

/// A failure that names its cause and, where there is one, what to try instead.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What sort of failure this is.
    pub kind: ErrorKind,
    /// One sentence, in lower case.
    pub message: String,
}

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// An [`ErrorKind::InvalidArguments`] error.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArguments, message)
    }

    /// An [`ErrorKind::Interrupted`] error.
    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// An operating-system error about `subject`, which is usually a path.
    ///
    /// An [`Error`] that travelled through a reader or writer inside `cause` comes out unchanged.
    pub fn io(subject: impl Display, cause: impl Into<io::Error>) -> Self {
        let cause = match cause.into().downcast::<Self>() {
            Ok(ours) => return ours,
            Err(cause) => cause,
        };
        match cause.kind() {
            io::ErrorKind::NotFound => {
                Self::new(ErrorKind::NotFound, format!("{subject} does not exist"))
            }
            io::ErrorKind::AlreadyExists => {
                Self::new(ErrorKind::Exists, format!("{subject} already exists"))
            }
            _ => {
                let reason = cause.to_string();
                let reason = reason.split(" (os error").next().unwrap_or_default();
                Self::new(ErrorKind::Io, format!("{subject}: {reason}"))
            }
        }
    }

    /// Adds what to try, or what followed, after a semicolon.
    #[must_use]
    pub fn hint(mut self, hint: impl Display) -> Self {
        self.message = format!("{}; {hint}", self.message);
        self
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
