//! Copying files and folders with their modes, times, links and extended attributes.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::{fd::AsFd, unix::fs::FileExt},
};

use rayon::prelude::*;

use super::{
    disk::Disk,
    record::{Attributes, Place, Stamp},
    tree,
};
use crate::{
    Error, ErrorKind, Job, Result,
    workspace::{Entry, EntryKind, Stat},
};

/// How much is copied between looks at Ctrl-C.
const CHUNK: u64 = 16 << 20;
/// In a smaller file, looking for holes costs more than they could save.
const LEAST_SPARSE: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub(super) struct Copier<'a> {
    pub disk: &'a Disk<'a>,
    /// Read each copy back, because its original is about to go.
    pub verify: bool,
    /// Sync each file. Otherwise the caller syncs the volume.
    pub sync_each: bool,
}

/// One copy in the making: its source, and all inside that if it is a folder.
pub(super) struct Source<'a> {
    place: &'a Place,
    stat: Stat,
    inside: Vec<Entry>,
}

impl<'a> Source<'a> {
    /// Leaves out the running plan's own `scratch` folders.
    pub fn list(disk: &Disk<'_>, place: &'a Place, scratch: &[Place]) -> Result<Self> {
        let stat = disk.find(place)?.ok_or_else(|| Error::io(place, io::ErrorKind::NotFound))?;
        let top = Entry { path: place.path().clone(), stat };
        let mut inside =
            if stat.is_dir() { tree::list(disk.access_to(place), &top)? } else { Vec::new() };
        if let Some(name) = scratch.first().map(Place::name) {
            inside.retain(|entry| entry.path.names().all(|part| part != name));
        }
        Ok(Self { place, stat, inside })
    }
}

impl Copier<'_> {
    /// Copies `source` to `to`. `instead` replaces the attributes of the top file or folder.
    pub fn copy(&self, source: &Source<'_>, to: &Place, instead: Option<Attributes>) -> Result<()> {
        let top =
            (source.place.clone(), to.clone(), source.stat, instead.unwrap_or(source.stat.into()));
        let inside = source.inside.iter().map(|Entry { path, stat }| {
            let below = path.below(source.place.path()).unwrap_or_default();
            (
                source.place.with_path(path.clone()),
                to.with_path(to.path().join(&below)),
                *stat,
                (*stat).into(),
            )
        });
        let (folders, mut files): (Vec<_>, Vec<_>) =
            [top].into_iter().chain(inside).partition(|(.., stat, _)| stat.is_dir());
        let failed = |from: &Place, error| Error::io(format_args!("copying {from}"), error);

        for (from, to, ..) in &folders {
            self.disk.make_folder(to, 0o700).map_err(|error| failed(from, error))?;
        }
        let copy_one = |(from, to, stat, attributes): &(Place, Place, Stat, Attributes)| match stat
            .kind
        {
            EntryKind::File => {
                self.copy_file(from, to, stat, *attributes).map_err(|error| failed(from, error))
            }
            EntryKind::Link => self.copy_link(from, to, stat).map_err(|error| failed(from, error)),
            _ => Err(Error::new(
                ErrorKind::Unsupported,
                format!("{from} is a pipe, socket or device, and cannot be copied"),
            )),
        };
        files.sort_by_key(|(.., stat, _)| (stat.device, stat.inode));
        files.par_chunk_by(|a, b| a.2 == b.2 && a.2.has_hard_links).try_for_each(|names| {
            copy_one(&names[0])?;
            // A volume with no hard links gets a copy for each.
            names[1..].iter().try_for_each(|other| {
                self.disk.create_hard_link(&names[0].1, &other.1).or_else(|_| copy_one(other))
            })
        })?;
        // Last and deepest first, since filling a folder changes its time and may need its mode.
        folders.iter().rev().try_for_each(|(from, to, _, attributes)| {
            let finish = || {
                self.inherit(
                    &self.disk.folder(from)?.handle,
                    &self.disk.folder(to)?.handle,
                    *attributes,
                )
            };
            finish().map_err(|error| failed(from, error))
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

    fn copy_link(&self, from: &Place, to: &Place, stat: &Stat) -> io::Result<()> {
        let target = self.disk.folder(&from.parent())?.handle.read_link(from.name())?;
        self.disk.create_link(to, &target, Some(stat.modified))
    }

    fn copy_file(
        &self,
        from: &Place,
        to: &Place,
        stat: &Stat,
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
        if self.verify && !same_bytes(&original, &copy, stat.size, job)? {
            return Err(io::Error::other("the copy differs from the original"));
        }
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

fn same_bytes(a: &File, b: &File, size: u64, job: &Job) -> io::Result<bool> {
    const BLOCK: u64 = 128 << 10;
    let mut buffer = vec![0; 2 * size.min(BLOCK) as usize];
    for offset in (0..size).step_by(BLOCK as usize) {
        job.check()?;
        let length = (size - offset).min(BLOCK) as usize;
        let (left, right) = buffer[..2 * length].split_at_mut(length);
        a.read_exact_at(left, offset)?;
        b.read_exact_at(right, offset)?;
        if left != right {
            return Ok(false);
        }
    }
    Ok(Stat::of(b)?.size == size)
}
