//! A file agent that previews every change, destroys nothing and can undo it all.

pub mod agent;
mod changes;
#[doc(hidden)]
pub mod cli;
pub mod content;
mod error;
pub mod escape;
mod job;
mod mcp;
pub mod model;
mod query;
pub mod runtime;
pub mod tools;
pub mod units;
pub mod workspace;

pub use changes::{
    Approve, Approver, Change, Decision, Proposal, Receipt, Reversal, Transaction, Trashed,
};
pub use error::{Error, ErrorKind, Result};
pub use job::{Cancel, Job, Progress, Unit};
