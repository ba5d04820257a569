//! The folder being managed, and the rules for what may be read in it.
//!
//! Everything is reached from the root's open handle, one name at a time. This module only reads;
//! the code that writes is in `changes`.

mod folder;
mod globs;
mod lookalikes;
pub(crate) mod names;
mod path;
mod private;
mod resolve;
mod stat;

use std::{
    ffi::OsStr,
    fmt::Display,
    fs::File,
    io,
    path::{Path, PathBuf},
};

pub(crate) use self::{
    folder::{Folder, LastFolder, ROOT_TRASH, SCRATCH_PREFIX, is_reserved},
    globs::Globs,
    path::{natural_order, stem_and_extension},
    private::is_secret_name,
};
pub use self::{
    path::RelPath,
    resolve::LastLink,
    stat::{EntryKind, Stat},
};
use crate::{Error, ErrorKind, Result, units::Size};

/// What may be done in a [`Workspace`].
#[derive(Clone, Debug)]
pub struct Policy {
    /// Refuse every change.
    pub read_only: bool,
    /// Patterns for private paths, beyond the built-in ones.
    pub private: Vec<String>,
    /// Absolute paths that are private and unchangeable should they lie under the root.
    pub protected: Vec<PathBuf>,
    /// If not empty, only files with one of these extensions are read or changed.
    pub allowed_extensions: Vec<String>,
    /// The most bytes that are written, edited or parsed as one document.
    pub max_file_size: u64,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            read_only: false,
            private: Vec::new(),
            protected: Vec::new(),
            allowed_extensions: Vec::new(),
            max_file_size: 256_000_000,
        }
    }
}

/// Something that exists under the root.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Where it is.
    pub path: RelPath,
    /// What it was when it was looked at.
    pub stat: Stat,
}

impl Entry {
    /// Fails if `file`, which was opened from this entry, has changed since the entry was looked at.
    pub(crate) fn require_unchanged(&self, file: &File) -> Result<()> {
        match Stat::of(file)
            .map_err(|error| Error::io(&self.path, error))?
            .is_unchanged_since(&self.stat)
        {
            true => Ok(()),
            false => Err(Error::new(
                ErrorKind::Conflict,
                format!("{} changed while it was being used", self.path),
            )),
        }
    }
}

/// An open root folder and its [`Policy`].
#[derive(Debug)]
pub struct Workspace {
    root: Folder,
    location: PathBuf,
    location_as_given: PathBuf,
    privacy: private::Privacy,
    pub(crate) lookalikes: lookalikes::Lookalikes,
    policy: Policy,
}

impl Workspace {
    /// Opens the folder at `root`.
    pub fn open(root: &Path, policy: Policy) -> Result<Self> {
        let failed = |error| Error::io(format_args!("the root {}", root.display()), error);
        let location = root.canonicalize().map_err(failed)?;
        Ok(Self {
            root: Folder::open_ambient(&location).map_err(failed)?,
            location_as_given: std::path::absolute(root).map_err(failed)?,
            privacy: private::Privacy::new(&location, &policy.private, &policy.protected)?,
            lookalikes: Default::default(),
            location,
            policy,
        })
    }

    /// The root's absolute path, with no links in it.
    pub fn location(&self) -> &Path {
        &self.location
    }

    /// The rules in force.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub(crate) fn set_read_only(&mut self, read_only: bool) {
        self.policy.read_only = read_only;
    }

    /// Whether the contents of `path` must never be shown.
    pub fn is_private(&self, path: &RelPath) -> bool {
        self.privacy.covers(path)
    }

    /// Opens a regular file for reading, if the policy allows it.
    pub fn open_file(&self, path: &RelPath) -> Result<(File, Stat)> {
        if self.is_private(path) {
            return Err(Error::new(
                ErrorKind::Private,
                format!("{path} is private; its contents are never shown"),
            ));
        }
        let failed = |error| Error::io(path, error);
        let require_file = |stat: Stat| match stat.kind {
            EntryKind::File => Ok(stat),
            EntryKind::Directory => Err(Error::invalid(format!("{path} is a folder, not a file"))),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                format!("{path} is not a regular file, so it is never opened"),
            )),
        };
        // Merely opening a device can act on it, so look first, and again at what was opened.
        let folder = self.folder(&path.parent()).map_err(failed)?;
        let stat = if path.is_root() { Stat::of(&folder) } else { folder.stat(path.name()) };
        require_file(stat.map_err(failed)?)?;
        self.check_extension(path)?;
        let file = folder.open_file(path.name()).map_err(failed)?;
        let stat = require_file(Stat::of(&file).map_err(failed)?)?;
        Ok((file, stat))
    }

    /// Opens a file that must still be as `entry` says.
    pub(crate) fn open_unchanged(&self, entry: &Entry) -> Result<File> {
        let (file, _) = self.open_file(&entry.path)?;
        entry.require_unchanged(&file)?;
        Ok(file)
    }

    /// Refuses `size` bytes of `what` if that is past `max_file_size`.
    pub fn check_size(&self, what: impl Display, size: u64) -> Result<()> {
        let limit = self.policy.max_file_size;
        if size <= limit {
            return Ok(());
        }
        let message = format!(
            "{what} is {}, over the limit of {} (tools.max_file_size)",
            Size(size),
            Size(limit)
        );
        Err(Error::new(ErrorKind::TooLarge, message))
    }

    pub(crate) fn check_extension(&self, path: &RelPath) -> Result<()> {
        if self.allows_extension(path.name()) {
            return Ok(());
        }
        let allowed = self.policy.allowed_extensions.join(", ");
        let message = format!(
            "{path} does not have an allowed extension (tools.allowed_extensions: {allowed})"
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    pub(crate) fn allows_extension(&self, name: &OsStr) -> bool {
        let (name, allowed) = (name.as_encoded_bytes(), &self.policy.allowed_extensions);
        allowed.is_empty()
            || allowed.iter().any(|extension| {
                let extension = extension.trim_start_matches(['*', '.']).as_bytes();
                let dot = name.len().checked_sub(extension.len() + 1);
                dot.is_some_and(|dot| {
                    name[dot] == b'.' && name[dot + 1..].eq_ignore_ascii_case(extension)
                })
            })
    }

    /// Whether an entry of a folder that is not private is private itself. For walks.
    pub(crate) fn is_private_entry(&self, folder: &RelPath, name: &OsStr) -> bool {
        self.privacy.covers_entry(folder, name)
    }

    /// Whether `path` is, holds or lies in fileagent's own config or state.
    pub(crate) fn overlaps_protected(&self, path: &RelPath) -> bool {
        self.privacy.unchangeable().iter().any(|own| own.is_within(path) || path.is_within(own))
    }

    pub(crate) fn folder(&self, path: &RelPath) -> io::Result<Folder> {
        self.root.descend(path)
    }

    pub(crate) fn stat(&self, path: &RelPath) -> io::Result<Stat> {
        if path.is_root() {
            Stat::of(&self.root)
        } else {
            self.folder(&path.parent())?.stat(path.name())
        }
    }
}
