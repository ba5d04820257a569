//! The text of documents that were read before, a file for each.
//!
//! The cache only saves time, so failing to use it is never an error. Failing to clear it is.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use jiff::{SignedDuration, Timestamp};

use crate::{Error, ErrorKind, Result, workspace::Stat};

/// Raise the number when the stored form changes, or a parser learns to read more.
const VERSION: &str = concat!("2-", env!("CARGO_PKG_VERSION"));
const CAPACITY: u64 = 256_000_000;
/// What even the smallest entry takes on disk.
const BLOCK: u64 = 4096;

/// A document's text, or the reason that it has none.
type Outcome = Result<Option<String>>;

pub(super) struct Cache {
    folder: PathBuf,
    capacity: u64,
    /// How much may be added before the folder is measured again.
    allowance: AtomicU64,
}

impl Cache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, capacity: CAPACITY, allowance: AtomicU64::new(0) }
    }

    /// Whether any further write must give the file a later time. One within the same tick of the
    /// file system's clock would not, and would go unnoticed.
    pub fn is_settled(stat: &Stat) -> bool {
        let counts_whole_seconds = stat.changed.subsec_nanosecond() == 0;
        let tick = SignedDuration::from_millis(if counts_whole_seconds { 2000 } else { 20 });
        Timestamp::now().duration_since(stat.changed) > tick
    }

    pub fn get(&self, stat: &Stat) -> Option<Outcome> {
        let entry = fs::read(self.path(stat)).ok()?;
        serde_json::from_slice(entry.strip_prefix(stamp(stat).as_bytes())?).ok()
    }

    /// Keeps `outcome`, unless it is a failure that another try might not meet.
    pub fn put(&self, stat: &Stat, outcome: &Outcome) {
        if outcome.as_ref().err().is_none_or(|error| error.kind == ErrorKind::Unsupported) {
            let _ = self.write(stat, outcome);
        }
    }

    pub fn clear(&self) -> Result<()> {
        self.allowance.store(0, Relaxed);
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::io(format_args!("the cache {}", self.folder.display()), error))
            }
            _ => Ok(()),
        }
    }

    /// A file has one entry, so its new text replaces its old.
    fn path(&self, stat: &Stat) -> PathBuf {
        self.folder.join(format!("{:x}-{:x}", stat.device, stat.inode))
    }

    fn write(&self, stat: &Stat, outcome: &Outcome) -> io::Result<()> {
        let mut entry = stamp(stat).into_bytes();
        serde_json::to_writer(&mut entry, outcome)?;
        let size = (entry.len() as u64).next_multiple_of(BLOCK);
        let reserve = self.capacity / 4;
        if size > reserve {
            return Ok(());
        }
        if self.allowance.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(size)).is_err() {
            crate::private_folder::create(&self.folder)?;
            self.shrink_to(self.capacity - reserve)?;
            self.allowance.store(reserve - size, Relaxed);
        }
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&entry)?;
        file.persist(self.path(stat))?;
        Ok(())
    }

    /// Removes the oldest entries until the rest take no more than `size`.
    fn shrink_to(&self, size: u64) -> io::Result<()> {
        let measure = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.file_name()))
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.folder)?.flatten().filter_map(measure).collect();
        entries.sort_unstable();
        let mut kept = 0;
        for (_, length, name) in entries.into_iter().rev() {
            kept += length.next_multiple_of(BLOCK);
            if kept > size {
                // Another process may have got there first.
                let _ = fs::remove_file(self.folder.join(name));
            }
        }
        Ok(())
    }
}

/// An entry's first line. It holds the time of change too, since programs can put back the other.
fn stamp(stat: &Stat) -> String {
    let (modified, changed) = (stat.modified.as_nanosecond(), stat.changed.as_nanosecond());
    format!("{VERSION} {} {modified} {changed}\n", stat.size)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn scratch() -> (tempfile::TempDir, Cache, Stat) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { capacity: 16 * BLOCK, ..Cache::new(folder.path().join("text")) };
        (folder, cache, Stat::of(tempfile::tempfile().unwrap()).unwrap())
    }

    #[test]
    fn a_changed_file_is_never_answered() {
        let (_folder, cache, stat) = scratch();
        cache.put(&stat, &Ok(Some("old".into())));
        assert_eq!(cache.get(&stat), Some(Ok(Some("old".into()))));
        let later = stat.changed + SignedDuration::from_nanos(1);
        assert_eq!(cache.get(&Stat { changed: later, ..stat }), None);
        assert_eq!(cache.get(&Stat { size: 1, ..stat }), None);
        assert!(!Cache::is_settled(&Stat { changed: Timestamp::MAX, ..stat }));
    }

    #[test]
    fn it_is_bounded_private_and_can_be_cleared() {
        let (_folder, cache, stat) = scratch();
        for inode in 0..100 {
            cache.put(&Stat { inode, ..stat }, &Ok(Some("text".into())));
            assert!(fs::read_dir(&cache.folder).unwrap().count() <= 16);
        }
        let newest = Stat { inode: 99, ..stat };
        for path in [cache.folder.clone(), cache.path(&newest)] {
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
        }
        cache.clear().unwrap();
        assert_eq!(cache.get(&newest), None);
    }

    #[test]
    fn a_timeout_is_not_remembered() {
        let (_folder, cache, stat) = scratch();
        cache.put(&stat, &Err(Error::new(ErrorKind::TooLarge, "timed out")));
        assert_eq!(cache.get(&stat), None);
    }
}
