//! Every change to the disk: drafted, checked as a whole, approved, journaled, then applied all or
//! nothing.
//!
//! A tool fills a `Draft` and hands it to the request's [`Transaction`]. `check` makes it a `Plan`;
//! once approved, that becomes a `Record`, which `run` journals and carries out. Undo, redo and
//! restoring from the trash build the opposite record in `invert`, and take the same way from there.

mod approval;
mod arrivals;
mod check;
mod copy;
mod destroy;
mod disk;
mod draft;
mod faults;
mod invert;
mod journal;
mod layout;
mod merge;
mod mounts;
mod overlay;
mod placement;
mod plan;
mod preview;
mod record;
mod rollback;
mod route;
mod rules;
mod run;
mod sidecars;
mod stage;
mod store;
#[cfg(test)]
pub(crate) mod tests;
mod transaction;
mod trash;
mod tree;
mod undo;

pub use self::{
    approval::{Approver, Decision, Proposal},
    journal::Change,
    transaction::{Approve, Receipt, Transaction},
    trash::Trashed,
    undo::Reversal,
};
pub(crate) use self::{
    arrivals::Arrivals,
    check::{LONGEST_PLAN, check_length},
    copy::copy_bytes,
    draft::{Draft, Mode, NewFile, OnConflict},
    record::Attributes,
    rules::may_change,
    sidecars::Sidecars,
    stage::{Stage, Ticket},
    store::{Store, require_writable},
    transaction::{Report, previewed},
};
