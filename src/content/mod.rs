//! From a file's bytes to its text and details.
//!
//! Plain text is streamed in this process, in bounded memory. Everything that needs a parser goes
//! through [`Documents`], which caches the result and keeps the parser in a worker process.
//!
//! Nothing here knows a file's path, so errors speak of "the file" or "the document", and callers
//! put the path in front with [`about`].

pub(crate) mod archive;
mod blocks;
mod cache;
mod compression;
mod cursor;
mod details;
mod documents;
mod edit;
mod encoding;
mod extract;
mod format;
mod page;
mod plain;
mod pool;
#[cfg(test)]
pub(crate) mod tests;
mod worker;

use std::{fmt::Display, io};

pub(crate) use self::encoding::decode;
pub(crate) use self::{
    blocks::Blocks,
    details::Details,
    documents::Documents,
    edit::{Edit, Editable, Edited},
    encoding::literal_pattern,
    extract::{PAGE_BREAK, with_page_numbers},
    format::Format,
    page::{Extent, Page, Place},
    plain::{Counts, count_lines, encode_for_append, is_text, require_text},
};
pub use self::{pool::WorkerCommand, worker::serve_worker};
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
