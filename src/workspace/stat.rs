//! What the file system says of one entry.

use std::{io, os::fd::AsFd};

use jiff::Timestamp;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

/// What an entry is. A link is a link, whatever it points at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Directory,
    /// A symbolic link.
    Link,
    /// A pipe, socket or device: listed, but never opened.
    Special,
}

/// An entry's metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    /// What it is.
    pub kind: EntryKind,
    /// Its length in bytes; 0 for a folder.
    pub size: u64,
    /// Its permission bits.
    pub mode: u32,
    /// When its contents last changed.
    pub modified: Timestamp,
    /// When it last changed in any way. Unlike `modified`, programs cannot set this.
    pub changed: Timestamp,
    /// The device that holds it.
    pub device: u64,
    /// Its number on that device, which its hard links share.
    pub inode: u64,
    /// Whether it has more than one name.
    pub has_hard_links: bool,
}

impl Stat {
    /// The metadata of an open file or folder.
    pub fn of(handle: impl AsFd) -> io::Result<Self> {
        Ok(rustix::fs::fstat(handle)?.into())
    }

    /// Whether nothing was done to the entry between `earlier` and this. Inodes are not compared,
    /// since FUSE volumes hand out new numbers as their caches expire.
    pub(crate) fn is_unchanged_since(&self, earlier: &Self) -> bool {
        let state = |stat: &Self| (stat.kind, stat.size, stat.modified, stat.changed);
        state(self) == state(earlier)
    }

    /// Whether both are names of one file. Some network volumes give two files one number, so all
    /// else must agree too.
    pub(crate) fn is_same_file(&self, other: &Self) -> bool {
        self == other
    }

    /// Whether this is a folder.
    pub fn is_dir(&self) -> bool {
        self.kind == EntryKind::Directory
    }

    /// Whether this is a regular file.
    pub fn is_file(&self) -> bool {
        self.kind == EntryKind::File
    }
}

impl From<rustix::fs::Stat> for Stat {
    #[allow(clippy::unnecessary_cast, reason = "these fields differ in type between systems")]
    fn from(raw: rustix::fs::Stat) -> Self {
        let time = |seconds, nanos| Timestamp::new(seconds, nanos).unwrap_or_default();
        let kind = match FileType::from_raw_mode(raw.st_mode) {
            FileType::RegularFile => EntryKind::File,
            FileType::Directory => EntryKind::Directory,
            FileType::Symlink => EntryKind::Link,
            _ => EntryKind::Special,
        };
        Self {
            kind,
            size: if kind == EntryKind::Directory { 0 } else { raw.st_size as u64 },
            mode: raw.st_mode as u32 & 0o7777,
            modified: time(raw.st_mtime as i64, raw.st_mtime_nsec as i32),
            changed: time(raw.st_ctime as i64, raw.st_ctime_nsec as i32),
            device: raw.st_dev as u64,
            inode: raw.st_ino as u64,
            has_hard_links: kind == EntryKind::File && raw.st_nlink > 1,
        }
    }
}
