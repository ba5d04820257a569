//! The few operations from which every change is made. None of them replaces anything.

use std::{
    collections::HashMap,
    fs::File,
    io,
    os::fd::AsFd,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rustix::{
    fs::{AtFlags, Mode, OFlags, RenameFlags, Timespec, Timestamps},
    io::Errno,
};

use super::{
    faults::Faults,
    record::{Attributes, Place},
};
use crate::{
    Error, Result,
    query::Access,
    workspace::{Folder, Stat, Workspace},
};

/// Past this many files or folders, one sync of the file system beats one sync for each.
pub(super) const FEW: usize = 16;
const MOST_OPEN: usize = 128;

/// A mounted file system. A rename works only within one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Volume {
    device: u64,
    /// Tells bind mounts of one device apart, where the system reports it.
    mount: u64,
}

impl Volume {
    pub fn of(folder: &Folder) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let mount =
            rustix::fs::statx(folder, "", AtFlags::EMPTY_PATH, rustix::fs::StatxFlags::MNT_ID)
                .map_or(0, |stat| stat.stx_mnt_id);
        #[cfg(not(target_os = "linux"))]
        let mount = 0;
        Ok(Self { device: Stat::of(folder)?.device, mount })
    }
}

pub(super) struct Open {
    pub handle: Folder,
    pub volume: Volume,
}

impl Open {
    pub fn is_writable(&self) -> bool {
        rustix::fs::accessat(&self.handle, ".", rustix::fs::Access::WRITE_OK, AtFlags::empty())
            .is_ok()
    }
}

#[derive(Default)]
struct Handles {
    open: HashMap<Place, Arc<Open>>,
    /// Folders written to since the last sync. Past [`FEW`], only one for each further volume.
    dirty: Vec<Arc<Open>>,
}

pub(super) struct Disk<'a> {
    pub access: Access<'a>,
    trash: &'a Workspace,
    pub faults: &'a Faults,
    handles: Mutex<Handles>,
}

impl<'a> Disk<'a> {
    pub fn new(access: Access<'a>, trash: &'a Workspace, faults: &'a Faults) -> Self {
        Self { access, trash, faults, handles: Mutex::default() }
    }

    /// The access with which to walk `place`.
    pub fn access_to(&self, place: &Place) -> Access<'a> {
        match place {
            Place::Root(_) => self.access,
            Place::Trash(_) => Access { workspace: self.trash, ..self.access },
        }
    }

    pub fn folder(&self, place: &Place) -> io::Result<Arc<Open>> {
        if let Some(open) = self.handles().open.get(place) {
            return Ok(open.clone());
        }
        let handle = self.access_to(place).workspace.folder(place.path())?;
        let volume = Volume::of(&handle)?;
        #[cfg(test)]
        let volume = match (&self.faults.mounted, place) {
            (Some(mounted), Place::Root(path)) if path.is_within(mounted) => {
                Volume { mount: u64::MAX, ..volume }
            }
            _ => volume,
        };
        let open = Arc::new(Open { volume, handle });
        let mut handles = self.handles();
        if handles.open.len() == MOST_OPEN {
            handles.open.clear();
        }
        handles.open.insert(place.clone(), open.clone());
        Ok(open)
    }

    /// What is at `place`, if anything. Nothing is below a file or a link.
    pub fn find(&self, place: &Place) -> Result<Option<Stat>> {
        match self.folder(&place.parent()).and_then(|parent| parent.handle.find(place.name())) {
            Err(error) if is_any(&error, &[Errno::NOENT, Errno::NOTDIR, Errno::LOOP]) => Ok(None),
            found => found.map_err(|error| Error::io(place, error)),
        }
    }

    pub fn open_file(&self, place: &Place) -> io::Result<File> {
        self.folder(&place.parent())?.handle.open_file(place.name())
    }

    pub fn rename(&self, from: &Place, to: &Place, is_folder: bool) -> io::Result<()> {
        let (old, new) = (self.writing_beside(from)?, self.writing_beside(to)?);
        let rename = || rename_without_replacing(&old.handle, from, &new.handle, to);
        if !is_folder {
            return rename();
        }
        self.forget_within(from);
        match rename() {
            // Giving a folder a new parent writes to the folder itself, which a read-only one forbids.
            Err(denied) if denied.kind() == io::ErrorKind::PermissionDenied => {
                let folder = old.handle.open(from.name())?;
                let mode = Stat::of(&folder)?.mode;
                if mode & 0o200 != 0 || set_mode(&folder, mode | 0o200).is_err() {
                    return Err(denied);
                }
                let renamed = rename();
                set_mode(&folder, mode).and(renamed)
            }
            renamed => renamed,
        }
    }

    pub fn create_folder(&self, place: &Place, mode: u32) -> io::Result<()> {
        Ok(rustix::fs::mkdirat(&self.writing_beside(place)?.handle, place.name(), raw_mode(mode))?)
    }

    /// The same, but succeeds if the folder is there already.
    pub fn make_folder(&self, place: &Place, mode: u32) -> io::Result<()> {
        let is_there =
            || self.find(place).is_ok_and(|found| found.is_some_and(|stat| stat.is_dir()));
        match self.create_folder(place, mode) {
            Err(error) if is_any(&error, &[Errno::EXIST]) && is_there() => Ok(()),
            made => made,
        }
    }

    /// Makes `place` and any folders above it that are missing.
    pub fn make_folders(&self, place: &Place, mode: u32) -> io::Result<()> {
        let upwards = std::iter::once(place.path().clone()).chain(place.path().ancestors());
        let missing: Vec<_> = upwards
            .map(|path| place.with_path(path))
            .take_while(|place| self.folder(place).is_err())
            .collect();
        missing.iter().rev().try_for_each(|place| self.make_folder(place, mode))
    }

    /// Removes a folder that is empty. Returns false if it holds something or is not a folder.
    pub fn remove_if_empty(&self, place: &Place) -> io::Result<bool> {
        self.handles().open.remove(place);
        let remove = |parent: Arc<Open>| {
            Ok(rustix::fs::unlinkat(&parent.handle, place.name(), AtFlags::REMOVEDIR)?)
        };
        match self.writing_beside(place).and_then(remove) {
            Err(error)
                if is_any(&error, &[Errno::NOTEMPTY, Errno::EXIST, Errno::NOTDIR, Errno::BUSY]) =>
            {
                Ok(false)
            }
            Err(error) if !is_any(&error, &[Errno::NOENT]) => Err(error),
            _ => Ok(true),
        }
    }

    /// A new file, which only its owner can read if `private`.
    pub fn create_file(&self, place: &Place, private: bool) -> io::Result<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mode = raw_mode(if private { 0o600 } else { 0o666 });
        Ok(rustix::fs::openat(&self.writing_beside(place)?.handle, place.name(), flags, mode)?
            .into())
    }

    pub fn create_link(
        &self,
        place: &Place,
        target: &Path,
        modified: Option<jiff::Timestamp>,
    ) -> io::Result<()> {
        let parent = self.writing_beside(place)?;
        rustix::fs::symlinkat(target, &parent.handle, place.name())?;
        if let Some(modified) = modified {
            let set = rustix::fs::utimensat(
                &parent.handle,
                place.name(),
                &times(modified),
                AtFlags::SYMLINK_NOFOLLOW,
            );
            where_supported(set.map_err(Into::into))?;
        }
        Ok(())
    }

    pub fn create_hard_link(&self, existing: &Place, place: &Place) -> io::Result<()> {
        let (old, new) = (self.folder(&existing.parent())?, self.writing_beside(place)?);
        Ok(rustix::fs::linkat(
            &old.handle,
            existing.name(),
            &new.handle,
            place.name(),
            AtFlags::empty(),
        )?)
    }

    pub fn set_attributes(&self, handle: impl AsFd, attributes: Attributes) -> io::Result<()> {
        self.faults.point()?;
        if let Some(modified) = attributes.modified {
            where_supported(rustix::fs::futimens(&handle, &times(modified)).map_err(Into::into))?;
        }
        attributes.mode.map_or(Ok(()), |mode| where_supported(set_mode(handle, mode)))
    }

    /// Makes what was done so far survive a power cut. With `whole_volumes`, file contents too.
    pub fn sync(&self, whole_volumes: bool) -> Result<()> {
        let mut dirty = std::mem::take(&mut self.handles().dirty);
        let synced = self.faults.point().and_then(|()| {
            if !whole_volumes && dirty.len() <= FEW {
                return dirty.iter().try_for_each(|open| match rustix::fs::fsync(&open.handle) {
                    // FUSE and NFS say this of a folder that the plan has removed since.
                    Err(Errno::NOENT | Errno::STALE) => Ok(()),
                    synced => where_supported(synced.map_err(Into::into)),
                });
            }
            dirty.sort_by_key(|open| open.volume.device);
            dirty.dedup_by_key(|open| open.volume.device);
            dirty.iter().try_for_each(|open| sync_volume(&open.handle))
        });
        synced.map_err(|error| Error::io("writing to the disk", error))
    }

    /// Drops the handles that would no longer be of the folders that their places name.
    pub fn forget_within(&self, folder: &Place) {
        self.handles().open.retain(|place, _| !place.path().is_within(folder.path()));
    }

    /// The folder that holds `place`, which the next sync then covers.
    pub fn writing_beside(&self, place: &Place) -> io::Result<Arc<Open>> {
        self.faults.point()?;
        let parent = self.folder(&place.parent())?;
        let dirty = &mut self.handles().dirty;
        let many = dirty.len() > FEW;
        if !dirty
            .iter()
            .any(|known| Arc::ptr_eq(known, &parent) || (many && known.volume == parent.volume))
        {
            dirty.push(parent.clone());
        }
        Ok(parent)
    }

    fn handles(&self) -> MutexGuard<'_, Handles> {
        self.handles.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn rename_without_replacing(
    old: &Folder,
    from: &Place,
    new: &Folder,
    to: &Place,
) -> io::Result<()> {
    match rustix::fs::renameat_with(old, from.name(), new, to.name(), RenameFlags::NOREPLACE) {
        // exFAT, network and FUSE volumes may lack the flag. Looking first is the best they allow.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match new.find(to.name())? {
            Some(_) => Err(Errno::EXIST.into()),
            None => Ok(rustix::fs::renameat(old, from.name(), new, to.name())?),
        },
        renamed => Ok(renamed?),
    }
}

#[cfg(target_os = "linux")]
fn sync_volume(folder: &Folder) -> io::Result<()> {
    Ok(rustix::fs::syncfs(folder)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_volume(_: &Folder) -> io::Result<()> {
    rustix::fs::sync();
    Ok(())
}

pub(super) fn set_mode(handle: impl AsFd, mode: u32) -> io::Result<()> {
    Ok(rustix::fs::fchmod(handle, raw_mode(mode))?)
}

pub(super) fn raw_mode(mode: u32) -> Mode {
    Mode::from_raw_mode(mode as rustix::fs::RawMode)
}

fn times(modified: jiff::Timestamp) -> Timestamps {
    let nanos = modified.as_nanosecond();
    Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_OMIT },
        last_modification: Timespec {
            tv_sec: nanos.div_euclid(1_000_000_000) as i64,
            tv_nsec: nanos.rem_euclid(1_000_000_000) as _,
        },
    }
}

/// Passes over the ways in which a volume such as exFAT says that it has no such thing.
fn where_supported(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if is_any(&error, &[Errno::PERM, Errno::NOTSUP, Errno::NOSYS, Errno::INVAL]) => {
            Ok(())
        }
        result => result,
    }
}

pub(super) fn is_any(error: &io::Error, codes: &[Errno]) -> bool {
    Errno::from_io_error(error).is_some_and(|code| codes.contains(&code))
}
