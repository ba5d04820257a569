//! Exit statuses.

use crate::{Error, ErrorKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Declined = 3,
    StepLimit = 4,
    Interrupted = 130,
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Declined => Self::Declined,
            ErrorKind::Interrupted => Self::Interrupted,
            ErrorKind::UnknownTool => Self::Usage,
            _ => Self::Failed,
        }
    }
}

/// An error that ends the program.
#[derive(Debug)]
pub(super) struct Failure {
    pub exit: Exit,
    pub error: Error,
}

impl Failure {
    /// The command line or the config is at fault.
    pub fn usage(error: Error) -> Self {
        Self { exit: Exit::Usage, error }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { exit: error.kind.into(), error }
    }
}
