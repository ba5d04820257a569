//! One entry met in a walk. It is examined and opened only on demand, through its folder's handle.

use std::{cell::OnceCell, ffi::OsStr, fs::File, sync::OnceLock};

use super::kind::is_bundle;
use crate::{
    Error, ErrorKind, Result,
    workspace::{Entry, EntryKind, Folder, RelPath, Stat, Workspace},
};

/// What a folder passes down to everything below it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Inherited {
    /// 1 for the entries of the folder where the walk began.
    pub depth: usize,
    pub private: bool,
    pub kept_whole: bool,
    pub marked: bool,
}

/// A folder whose entries are being visited.
pub(super) struct OpenFolder {
    pub handle: Folder,
    pub path: RelPath,
    pub inherited: Inherited,
    /// Known for free once the whole listing has been seen.
    pub holds_git: OnceLock<bool>,
}

impl OpenFolder {
    /// Why a bulk change should not reach into this folder, if it should not.
    pub fn reason_to_keep_whole(&self) -> Option<&'static str> {
        let name = self.path.name();
        if self.inherited.depth == 1 {
            None
        } else if name.as_encoded_bytes().starts_with(b".") {
            Some("hidden")
        } else if is_bundle(name) {
            Some("bundle")
        } else {
            let holds_git = || self.handle.stat(".git".as_ref()).is_ok();
            self.holds_git.get_or_init(holds_git).then_some("repository")
        }
    }
}

pub(crate) struct Item<'a> {
    pub name: &'a OsStr,
    pub kind: EntryKind,
    workspace: &'a Workspace,
    folder: &'a OpenFolder,
    kept_whole: bool,
    stat: OnceCell<Stat>,
}

impl<'a> Item<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        folder: &'a OpenFolder,
        kept_whole: bool,
        name: &'a OsStr,
        kind: EntryKind,
    ) -> Self {
        Self { name, kind, workspace, folder, kept_whole, stat: OnceCell::new() }
    }

    /// The folder that it is in.
    pub fn folder(&self) -> &'a RelPath {
        &self.folder.path
    }

    pub fn path(&self) -> RelPath {
        self.folder.path.child(self.name)
    }

    /// 1 for an entry of the folder where the walk began.
    pub fn depth(&self) -> usize {
        self.folder.inherited.depth
    }

    pub fn is_private(&self) -> bool {
        self.folder.inherited.private
            || self.workspace.is_private_entry(&self.folder.path, self.name)
    }

    /// Whether it is a regular file that the policy allows opening.
    pub fn is_readable(&self) -> bool {
        self.kind == EntryKind::File
            && !self.is_private()
            && self.workspace.allows_extension(self.name)
    }

    /// Whether it lies in a hidden folder, repository or bundle below where the walk began.
    pub fn is_kept_whole(&self) -> bool {
        self.kept_whole
    }

    /// Whether it lies in a folder that was entered with [`Flow::Mark`](super::Flow::Mark).
    pub fn is_marked(&self) -> bool {
        self.folder.inherited.marked
    }

    pub fn stat(&self) -> Result<Stat> {
        if let Some(stat) = self.stat.get() {
            return Ok(*stat);
        }
        let stat =
            self.folder.handle.stat(self.name).map_err(|error| Error::io(self.path(), error))?;
        Ok(*self.stat.get_or_init(|| stat))
    }

    pub fn entry(&self) -> Result<Entry> {
        Ok(Entry { path: self.path(), stat: self.stat()? })
    }

    /// A walk counts this error, and goes on.
    pub fn require_readable(&self) -> Result<()> {
        match self.is_readable() {
            true => Ok(()),
            false => {
                Err(Error::new(ErrorKind::Private, format!("{} may not be opened", self.path())))
            }
        }
    }

    pub fn open(&self) -> Result<File> {
        self.require_readable()?;
        self.folder.handle.open_file(self.name).map_err(|error| Error::io(self.path(), error))
    }

    pub fn read_link(&self) -> Result<std::path::PathBuf> {
        self.folder.handle.read_link(self.name).map_err(|error| Error::io(self.path(), error))
    }

    /// Whether it is a file with no bytes or a folder with no entries.
    pub fn is_empty(&self) -> Result<bool> {
        if self.kind != EntryKind::Directory {
            return Ok(self.stat()?.size == 0);
        }
        let empty = self.folder.handle.open(self.name).and_then(|folder| folder.is_empty());
        empty.map_err(|error| Error::io(self.path(), error))
    }
}
