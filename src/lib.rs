//! A file agent that previews every change, destroys nothing and can undo it all.

pub mod content;
mod error;
pub mod escape;
mod job;
pub mod model;
mod query;
pub mod runtime;
pub mod units;
pub mod workspace;

pub use error::{Error, ErrorKind, Result};
pub use job::{Cancel, Job, Progress, Unit};
