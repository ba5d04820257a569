//! Zip files, tars and compressed files, as streams of members. Nothing here touches the disk by name.

mod read;
mod write;

use jiff::Timestamp;

pub(crate) use self::{
    read::{Archive, Contents},
    write::{Packing, Writer},
};
use crate::{escape, units};

/// A stored name or target, made safe and short enough to show.
pub(crate) fn shown(name: &[u8]) -> String {
    units::clip(&escape::line(&escape::bytes(name)), 300)
}

/// One entry of an archive.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Member {
    /// As stored, with `/` between names. It may be absolute or hold `..`.
    pub name: Vec<u8>,
    pub kind: MemberKind,
    /// The length of a file; otherwise 0.
    pub size: u64,
    /// Permission bits, without set-user-ID and the like.
    pub mode: Option<u32>,
    pub modified: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum MemberKind {
    File,
    Folder,
    /// A symbolic link, and its target.
    Link(Vec<u8>),
    /// Another name for the earlier member of this name.
    HardLink(Vec<u8>),
    /// A pipe or a device.
    Special,
}
