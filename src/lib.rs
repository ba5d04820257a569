//! A file agent that previews every change, destroys nothing and can undo it all.
//!
//! A [`Toolkit`](tools::Toolkit) holds sandboxed file tools over one folder. Call them yourself, or
//! let an [`Agent`](agent::Agent) call them for a [`Model`](model::Model).
//!
//! ```
//! use fileagent::{
//!     Decision, Job, Reversal,
//!     tools::{Settings, Toolkit},
//! };
//!
//! # let (root, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (root, state) = (root.path(), state.path());
//! let (toolkit, job) = (Toolkit::new(root, Settings::new(state))?, Job::default());
//! let request = toolkit.begin("greet", &Decision::Approved);
//! let arguments = serde_json::json!({"path": "hello.txt", "content": "Hello"});
//! toolkit.call(&request, "write_file", arguments, &job)?;
//! assert!(root.join("hello.txt").exists());
//!
//! toolkit.reverse(&request, Reversal::Undo(None), false, &job)?;
//! assert!(!root.join("hello.txt").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The library never prints or prompts: it asks an [`Approver`], and reports through a [`Job`] and
//! [`Event`](agent::Event)s. Every call blocks, so from async code use `spawn_blocking`. It needs a
//! Unix system.

pub mod agent;
mod changes;
#[doc(hidden)]
pub mod cli;
mod content;
mod error;
pub mod escape;
mod job;
mod mcp;
pub mod model;
mod private_folder;
mod query;
mod runtime;
pub mod tools;
pub mod units;
pub mod workspace;

pub use changes::{
    Approve, Approver, Change, Decision, Proposal, Receipt, Reversal, Transaction, Trashed,
};
pub use content::{WorkerCommand, serve_worker};
pub use error::{Error, ErrorKind, Result};
pub use job::{Cancel, Job, Progress, Unit};
