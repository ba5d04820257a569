//! Copying files and folders with their modes, times, links and extended attributes.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::fd::AsFd,
};

use rayon::prelude::*;

use super::{
    disk::Disk,
    record::{Attributes, Place, Stamp},
    tree,
};
use crate::{
    Error, ErrorKind, Job, Result,
    query::first_difference,
    workspace::{Entry, EntryKind, Stat},
};

/// How much is copied between looks at Ctrl-C.
const CHUNK: u64 = 16 << 20;
/// In a smaller file, looking for holes costs more than they could save.
const LEAST_SPARSE: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub(super) struct Copier<'a> {
    pub disk: &'a Disk<'a>,
    /// Sync each file. Otherwise the caller syncs the volume.
    pub sync_each: bool,
}

/// One copy in the making.
pub(super) struct Source<'a> {
    place: &'a Place,
    /// What is at `place`, then all inside that, parents first.
    entries: Vec<Entry>,
}

impl<'a> Source<'a> {
    /// Leaves out the running plan's own `scratch` folders.
    pub fn list(disk: &Disk<'_>, place: &'a Place, scratch: &[Place]) -> Result<Self> {
        let stat = disk.find(place)?.ok_or_else(|| Error::io(place, io::ErrorKind::NotFound))?;
        let top = Entry { path: place.path().clone(), stat };
        if !stat.is_dir() {
            return Ok(Self { place, entries: vec![top] });
        }
        let mut entries = tree::list(disk.access_to(place), &top)?;
        if let Some(name) = scratch.first().map(Place::name) {
            entries.retain(|entry| entry.path.names().all(|part| part != name));
        }
        entries.insert(0, top);
        Ok(Self { place, entries })
    }

    fn piece(&self, Entry { path, stat }: &Entry, to: &Place) -> Piece {
        let below = path.below(self.place.path()).unwrap_or_default();
        let (from, to) = (self.place.with_path(path.clone()), to.with_path(to.path().join(&below)));
        Piece { from, to, stat: *stat }
    }
}

/// One file, link or folder of a [`Source`], and where it goes.
struct Piece {
    from: Place,
    to: Place,
    stat: Stat,
}

impl Piece {
    fn failed(&self, error: io::Error) -> Error {
        if error.kind() == io::ErrorKind::AlreadyExists {
            let message =
                format!("the other drive cannot tell {} from a name beside it", self.from);
            return Error::new(ErrorKind::Conflict, message)
                .hint("it may ignore case; rename one of them");
        }
        Error::io(format_args!("copying {}", self.from), error)
    }
}

impl Copier<'_> {
    /// Copies `source` to `to`. `instead` replaces the attributes of the top file or folder.
    pub fn copy(&self, source: &Source<'_>, to: &Place, instead: Option<Attributes>) -> Result<()> {
        let attributes = |entry: &Entry| {
            instead.filter(|_| entry.path == *source.place.path()).unwrap_or(entry.stat.into())
        };
        let (folders, mut files): (Vec<_>, Vec<_>) =
            source.entries.iter().partition(|entry| entry.stat.is_dir());
        for folder in &folders {
            let piece = source.piece(folder, to);
            self.disk.create_folder(&piece.to, 0o700).map_err(|error| piece.failed(error))?;
        }
        let copy_one = |entry: &Entry| {
            let piece = source.piece(entry, to);
            let copied = match entry.stat.kind {
                EntryKind::File => self.copy_file(&piece, attributes(entry)),
                EntryKind::Link => self.copy_link(&piece),
                _ => {
                    let message =
                        format!("{} is a pipe, socket or device, and cannot be copied", piece.from);
                    return Err(Error::new(ErrorKind::Unsupported, message));
                }
            };
            copied.map_err(|error| piece.failed(error))
        };
        // Brings the names of one file together, and leaves the others folder by folder.
        let link_key = |entry: &Entry| {
            entry.stat.has_hard_links.then_some((entry.stat.device, entry.stat.inode))
        };
        files.sort_by_key(|entry| link_key(entry));
        files
            .par_chunk_by(|a, b| a.stat.is_same_file(&b.stat) && a.stat.has_hard_links)
            .try_for_each(|names| {
                copy_one(names[0])?;
                // A volume with no hard links gets a copy for each.
                names[1..].iter().try_for_each(|other| {
                    let [first, link] = [names[0], other].map(|entry| source.piece(entry, to).to);
                    self.disk.create_hard_link(&first, &link).or_else(|_| copy_one(other))
                })
            })?;
        // Last and deepest first, since filling a folder changes its time and may need its mode.
        folders.iter().rev().try_for_each(|folder| {
            let piece = source.piece(folder, to);
            let finish = || {
                let (old, new) = (self.disk.folder(&piece.from)?, self.disk.folder(&piece.to)?);
                self.inherit(&old.handle, &new.handle, attributes(folder))
            };
            finish().map_err(|error| piece.failed(error))
        })
    }

    /// Reads back from the disk a copy that was synced, because its original is about to go.
    pub fn verify(&self, source: &Source<'_>, to: &Place) -> Result<()> {
        let is_faithful = |Piece { from, to, stat }: &Piece| {
            let (original, copy) = (self.disk.open_file(from)?, self.disk.open_file(to)?);
            forget_cached(&copy);
            let sizes = [stat.size, Stat::of(&copy)?.size];
            match first_difference([&original, &copy], sizes, self.disk.access.job)? {
                None => Ok(()),
                Some(_) => Err(io::Error::other("the copy differs from the original")),
            }
        };
        source.entries.par_iter().filter(|entry| entry.stat.is_file()).try_for_each(|entry| {
            let piece = source.piece(entry, to);
            is_faithful(&piece).map_err(|error| piece.failed(error))
        })
    }

    /// Gives `new` the owner and extended attributes of `old` as far as the system allows, then
    /// `attributes`.
    pub fn inherit(
        &self,
        old: impl AsFd,
        new: impl AsFd,
        mut attributes: Attributes,
    ) -> io::Result<()> {
        use rustix::fs::{Gid, Uid, XattrFlags, fchown, fgetxattr, flistxattr, fsetxattr, fstat};

        let owner = fstat(&old)?;
        let group = Some(Gid::from_raw(owner.st_gid));
        if fchown(&new, Some(Uid::from_raw(owner.st_uid)), group).is_err() {
            let _ = fchown(&new, None, group);
            // Set-user-ID under another owner would be a new power.
            attributes.mode = attributes.mode.map(|mode| mode & !0o4000);
        }
        if let Ok(length @ 1..) = flistxattr(&old, &mut [0_u8; 0]) {
            let (mut names, mut value) = (vec![0_u8; length], vec![0_u8; 1 << 16]);
            let length = flistxattr(&old, &mut names[..]).unwrap_or(0);
            for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
                if let Ok(length) = fgetxattr(&old, name, &mut value[..]) {
                    let _ = fsetxattr(&new, name, &value[..length], XattrFlags::empty());
                }
            }
        }
        self.disk.set_attributes(new, attributes)
    }

    fn copy_link(&self, Piece { from, to, stat }: &Piece) -> io::Result<()> {
        let target = self.disk.folder(&from.parent())?.handle.read_link(from.name())?;
        self.disk.create_link(to, &target, Some(stat.modified))
    }

    fn copy_file(
        &self,
        Piece { from, to, stat }: &Piece,
        attributes: Attributes,
    ) -> io::Result<()> {
        let job = self.disk.access.job;
        let (original, copy) = (self.disk.open_file(from)?, self.disk.create_file(to, true)?);
        copy_bytes(&original, &copy, stat.size, job)?;
        if Stamp::of_file(&Stat::of(&original)?) != Stamp::of_file(stat) {
            return Err(Error::new(
                ErrorKind::Conflict,
                format!("{from} changed while it was being copied"),
            )
            .into());
        }
        self.disk.faults.garble(&copy)?;
        self.inherit(&original, &copy, attributes)?;
        if self.sync_each { copy.sync_all() } else { Ok(()) }
    }
}

/// Copies in the kernel, which shares blocks where the volume can, and keeps a large file's holes.
pub(crate) fn copy_bytes(mut from: &File, mut to: &File, size: u64, job: &Job) -> io::Result<()> {
    use rustix::fs::SeekFrom::{Data, Hole};

    let mut position = 0;
    from.rewind()?;
    while position < size {
        let (mut start, mut end) = (position, size);
        if size >= LEAST_SPARSE {
            (start, end) = match rustix::fs::seek(from, Data(position)) {
                Ok(data) => (data.min(size), rustix::fs::seek(from, Hole(data))?.min(size)),
                Err(rustix::io::Errno::NXIO) => (size, size),
                Err(_) => (start, end),
            };
            to.set_len(start)?;
            from.seek(SeekFrom::Start(start))?;
            to.seek(SeekFrom::Start(start))?;
        }
        let length = end.saturating_sub(start).min(CHUNK);
        if io::copy(&mut from.take(length), &mut to)? < length || start + length == position {
            return Err(io::Error::other("it shrank while it was being copied"));
        }
        job.advance(start + length - position)?;
        position = start + length;
    }
    Ok(())
}

/// Makes the next read of a synced file come from the disk.
fn forget_cached(file: &File) {
    // Where this fails or is lacking, the cached bytes are compared instead.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
    #[cfg(target_os = "macos")]
    let _ = rustix::fs::fcntl_nocache(file, true);
}
