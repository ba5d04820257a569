//! Taking stock of a folder that a plan treats as one thing.

use super::{
    disk::Disk,
    record::{Place, Stamp},
};
use crate::{
    Error, ErrorKind, Result,
    query::{Access, Flow, Item, Missed, Reach, in_path_order, walk},
    workspace::{Entry, RelPath, Stat},
};

/// The stamp of a file or folder. `also` sees everything inside a folder.
pub(super) fn survey(
    access: Access<'_>,
    top: &Entry,
    also: impl Fn(&Item<'_>) + Sync,
) -> Result<(Stamp, Missed)> {
    if !top.stat.is_dir() {
        return Ok((Stamp::of_file(&top.stat), Missed::default()));
    }
    let (sums, missed) =
        walk(access, std::slice::from_ref(top), Reach::Raw, Sums::default, |sums, item| {
            also(item);
            sums.add(&item.path().below(&top.path).unwrap_or_default(), &item.stat()?);
            Ok(Flow::Enter)
        })?;
    Ok((sums.into_iter().fold(Sums::default(), Sums::merge).into(), missed))
}

pub(super) fn stamp(access: Access<'_>, top: &Entry) -> Result<Stamp> {
    Ok(survey(access, top, |_| {})?.0)
}

/// The stamp of what is at `place`, if anything is.
pub(super) fn stamp_at(disk: &Disk<'_>, place: &Place) -> Result<Option<Stamp>> {
    let entry = disk.find(place)?.map(|stat| Entry { path: place.path().clone(), stat });
    entry.map(|entry| stamp(disk.access_to(place), &entry)).transpose()
}

/// Everything inside a folder, parents first. Unlike a question, this cannot do with a part.
pub(super) fn list(access: Access<'_>, top: &Entry) -> Result<Vec<Entry>> {
    let (lists, missed) =
        walk(access, std::slice::from_ref(top), Reach::Raw, Vec::new, |list, item| {
            list.push(item.entry()?);
            Ok(Flow::Enter)
        })?;
    require_complete(&top.path, &missed)?;
    Ok(in_path_order(lists))
}

pub(super) fn require_complete(folder: &RelPath, missed: &Missed) -> Result<()> {
    let unread = [&missed.folders, &missed.files].into_iter().find_map(|sample| sample.first());
    unread.map_or(Ok(()), |cause| {
        Err(Error::new(ErrorKind::Io, format!("cannot read all of {folder}: {cause}")))
    })
}

#[derive(Default)]
struct Sums {
    files: u64,
    bytes: u64,
    digest: u64,
}

impl Sums {
    /// The digest is a sum of hashes, so that it does not depend on the order of a walk.
    fn add(&mut self, path: &RelPath, stat: &Stat) {
        let mut hasher = blake3::Hasher::new();
        hasher.update(path.as_bytes());
        if !stat.is_dir()
            && let Stamp::File(size, seconds, nanos) = Stamp::of_file(stat)
        {
            hasher
                .update(&[0])
                .update(&size.to_le_bytes())
                .update(&seconds.to_le_bytes())
                .update(&nanos.to_le_bytes());
            self.files += 1;
            self.bytes = self.bytes.saturating_add(size);
        }
        let mut hash = [0; 8];
        hasher.finalize_xof().fill(&mut hash);
        self.digest = self.digest.wrapping_add(u64::from_le_bytes(hash));
    }

    fn merge(self, other: Self) -> Self {
        Self {
            files: self.files + other.files,
            bytes: self.bytes.saturating_add(other.bytes),
            digest: self.digest.wrapping_add(other.digest),
        }
    }
}

impl From<Sums> for Stamp {
    fn from(Sums { files, bytes, digest }: Sums) -> Self {
        Self::Folder { files, bytes, digest }
    }
}
