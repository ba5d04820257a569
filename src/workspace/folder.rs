//! An open folder. Every access names one entry of one, and none follows a link, so nothing that is
//! swapped in during a call can lead elsewhere.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::OsStringExt,
    },
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rustix::fs::{AtFlags, Mode, OFlags};
use walkdir::cursor::{Dir, ReadDirBuffer};

use super::{EntryKind, RelPath, Stat, Workspace};

/// The trash of a root that is not on the user's own file system.
pub(crate) const ROOT_TRASH: &str = ".fileagent-trash";
/// Starts the name of a folder in which a running plan keeps unfinished work.
pub(crate) const SCRATCH_PREFIX: &str = ".fileagent-tmp-";

/// Whether `name` is one of fileagent's own folders, which tools do not see.
pub(crate) fn is_reserved(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    let starts_with = |prefix: &str| {
        name.get(..prefix.len()).is_some_and(|s| s.eq_ignore_ascii_case(prefix.as_bytes()))
    };
    starts_with(SCRATCH_PREFIX) || name.eq_ignore_ascii_case(ROOT_TRASH.as_bytes())
}

const AS_FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

#[derive(Debug)]
pub(crate) struct Folder {
    handle: OwnedFd,
    /// A listing moves the handle's position, so only the first can use the handle itself.
    was_listed: AtomicBool,
}

impl Folder {
    fn new(handle: OwnedFd) -> Self {
        Self { handle, was_listed: AtomicBool::new(false) }
    }

    /// Opens a folder that the caller, not a model, has named.
    pub fn open_ambient(path: &Path) -> io::Result<Self> {
        Ok(Self::new(rustix::fs::open(path, AS_FOLDER, Mode::empty())?))
    }

    pub fn open(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self::new(rustix::fs::openat(self, name, AS_FOLDER | OFlags::NOFOLLOW, Mode::empty())?))
    }

    pub fn descend(&self, path: &RelPath) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(folder) = self.descend_in_the_kernel(path.as_bytes()) {
            return Ok(folder);
        }
        let mut names = path.names();
        let first = self.open(names.next().unwrap_or(".".as_ref()))?;
        names.try_fold(first, |folder, name| folder.open(name))
    }

    /// The same in a call for each 4,000 bytes. The slow way names the cause of any failure, and
    /// serves kernels that lack this call.
    #[cfg(target_os = "linux")]
    fn descend_in_the_kernel(&self, path: &[u8]) -> Option<Self> {
        use rustix::fs::{ResolveFlags, openat2};

        let end =
            path.get(..4000).map_or(Some(path.len()), |start| memchr::memrchr(b'/', start))?;
        let within = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        let folder = Self::new(openat2(self, &path[..end], AS_FOLDER, Mode::empty(), within).ok()?);
        match path.get(end + 1..) {
            Some(rest) => folder.descend_in_the_kernel(rest),
            None => Some(folder),
        }
    }

    /// Opens an entry that was just seen to be a regular file. Should a pipe have taken its place,
    /// this does not wait for a writer.
    pub fn open_file(&self, name: &OsStr) -> io::Result<File> {
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(self, name, flags, Mode::empty())?.into())
    }

    pub fn stat(&self, name: &OsStr) -> io::Result<Stat> {
        Ok(rustix::fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    /// Like [`stat`](Self::stat), where absence is an answer.
    pub fn find(&self, name: &OsStr) -> io::Result<Option<Stat>> {
        match self.stat(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    pub fn read_link(&self, name: &OsStr) -> io::Result<PathBuf> {
        Ok(OsString::from_vec(rustix::fs::readlinkat(self, name, Vec::new())?.into_bytes()).into())
    }

    /// Calls `visit` for each entry, in the file system's order, until it returns false.
    pub fn scan(&self, mut visit: impl FnMut(&OsStr, EntryKind) -> bool) -> io::Result<()> {
        let handle = if self.was_listed.swap(true, Relaxed) {
            self.open(".".as_ref())?.handle
        } else {
            self.handle.try_clone()?
        };
        let mut entries = Dir::from(handle).read_dir(ReadDirBuffer::new())?;
        while let Some(entry) = entries.next() {
            let entry = entry?;
            let (name, listed) = (entry.file_name(), entry.file_type());
            let kind = if listed.is_file() {
                EntryKind::File
            } else if listed.is_dir() {
                EntryKind::Directory
            } else {
                // Some file systems list no kinds at all.
                let Some(stat) = self.find(name)? else { continue };
                stat.kind
            };
            if !visit(name, kind) {
                break;
            }
        }
        Ok(())
    }

    pub fn entries(&self) -> io::Result<Vec<(OsString, EntryKind)>> {
        let mut entries = Vec::new();
        self.scan(|name, kind| {
            entries.push((name.to_owned(), kind));
            true
        })?;
        Ok(entries)
    }

    pub fn is_empty(&self) -> io::Result<bool> {
        let mut empty = true;
        self.scan(|_, _| {
            empty = false;
            false
        })?;
        Ok(empty)
    }
}

/// Keeps a folder open for as long as the same one is asked for.
#[derive(Default)]
pub(crate) struct LastFolder(Option<(RelPath, Folder)>);

impl LastFolder {
    pub fn open(&mut self, workspace: &Workspace, path: &RelPath) -> io::Result<&Folder> {
        let opened = match self.0.take() {
            Some(last) if last.0 == *path => last,
            _ => (path.clone(), workspace.folder(path)?),
        };
        Ok(&self.0.insert(opened).1)
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.handle.as_fd()
    }
}
