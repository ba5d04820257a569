//! Questions about many files: walking, filtering, totals, search, duplicates and name templates.

mod bytes;
pub(crate) mod compare;
pub(crate) mod duplicates;
mod filter;
mod item;
mod kind;
mod missed;
mod replacement;
pub(crate) mod search;
mod select;
pub(crate) mod template;
#[cfg(test)]
mod tests;
pub(crate) mod text;
pub(crate) mod totals;
mod walk;

use jiff::tz::TimeZone;

pub(crate) use self::{
    bytes::first_difference,
    filter::{Where, moment},
    item::Item,
    kind::{Kind, has_extension, is_bundle, is_raw_photo},
    missed::{Missed, Sample},
    replacement::replacement,
    select::{Purpose, Query, in_path_order, joined},
    walk::{Flow, Reach, walk},
};
use crate::{Job, content::Documents, workspace::Workspace};

/// What every question is asked with.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    pub workspace: &'a Workspace,
    pub documents: &'a Documents,
    /// The zone in which dates are read and shown.
    pub zone: &'a TimeZone,
    pub job: &'a Job,
}
