//! From a file's bytes to its text and details.
//!
//! Plain text is streamed in this process, in bounded memory. Everything that needs a parser goes
//! through [`Documents`], which caches the result and keeps the parser in a worker process.
//!
//! Nothing here knows a file's path, so errors speak of "the file" or "the document", and callers
//! put the path in front with [`about`].

mod blocks;
mod cache;
mod cursor;
mod details;
mod documents;
mod encoding;
mod extract;
mod format;
mod plain;
mod pool;
mod worker;

use std::{fmt::Display, io};

pub(crate) use self::{
    blocks::Blocks,
    details::Details,
    documents::Documents,
    encoding::literal_pattern,
    extract::PAGE_BREAK,
    format::Format,
    plain::{count_lines, encode_for_append, is_text},
};
pub use self::{encoding::decode, pool::WorkerCommand, worker::serve_worker};
use crate::{Error, ErrorKind};

/// Names the file that an error from this module is about.
pub(crate) fn about(path: impl Display) -> impl Fn(Error) -> Error {
    move |error| match error.kind {
        ErrorKind::Interrupted => error,
        kind => Error::new(kind, format!("{path}: {error}")),
    }
}

fn unreadable(cause: io::Error) -> Error {
    Error::io("the file cannot be read", cause)
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}
