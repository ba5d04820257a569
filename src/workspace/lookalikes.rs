//! Finding the name that a person means when none is spelt exactly as they typed it.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    io,
    os::unix::ffi::OsStrExt,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use jiff::Timestamp;

use super::{
    Folder, Stat,
    names::{fold_case, fold_forms, in_other_case},
};
use crate::escape;

/// A folder that changed this recently may change again without its time showing it.
const SETTLING: Duration = Duration::from_millis(50);
const MOST_FOLDERS: usize = 4096;

/// Finds the stored name for a typed one.
#[derive(Debug, Default)]
pub(crate) struct Lookalikes {
    /// The names that do not look as they are spelt, by how they look. Most folders have none.
    by_appearance: Index,
    /// Needed only where the file system ignores case.
    by_case: Index,
}

impl Lookalikes {
    /// The entry called `typed`, else the only one that looks the same.
    pub fn find(&self, folder: &Folder, typed: &OsStr) -> io::Result<Option<(OsString, Stat)>> {
        let is_plain = typed.as_bytes().iter().all(|&b| b.is_ascii_graphic() && b != b'\\');
        match self.stored(folder, typed)? {
            None if !is_plain => {}
            found => return Ok(found),
        }
        let wanted = appearance(typed);
        let disguise = |name: &OsStr| Some(appearance(name)).filter(|looks| *name != **looks);
        let mut alike = self
            .by_appearance
            .get(folder, wanted.as_bytes(), |name| disguise(name).map(String::into_bytes))?;
        if folder.stat(wanted.as_ref()).is_ok() {
            alike.push(wanted.into());
        }
        if let [only] = alike.as_slice() { self.stored(folder, only) } else { Ok(None) }
    }

    /// Some volumes' times are too coarse, or missing, to show that a folder has changed.
    pub fn forget(&self) {
        for index in [&self.by_appearance, &self.by_case] {
            index.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
    }

    /// The entry that the file system itself takes `name` for, under the name it is stored by.
    ///
    /// Inode numbers cannot tell this, since some FUSE volumes give each spelling its own.
    pub fn stored(&self, folder: &Folder, name: &OsStr) -> io::Result<Option<(OsString, Stat)>> {
        let Some(stat) = folder.find(name)? else { return Ok(None) };
        let mut spellings = Vec::new();
        if in_other_case(name).is_some_and(|other| folder.stat(&other).is_ok()) {
            let folded = |name: &OsStr| Some(fold_case(name.as_bytes()).into_owned());
            spellings = self.by_case.get(folder, &fold_case(name.as_bytes()), folded)?;
        }
        let other = spellings.last().filter(|_| spellings.iter().all(|listed| listed != name));
        Ok(Some((other.map_or(name, OsString::as_os_str).to_owned(), stat)))
    }
}

type Names = HashMap<Vec<u8>, Vec<OsString>>;

/// Folders' names by some key. Each folder is remembered until it changes, so that ten thousand
/// typed names cost one listing.
#[derive(Debug, Default)]
struct Index(Mutex<HashMap<(u64, u64), (Stat, Names)>>);

impl Index {
    fn get(
        &self,
        folder: &Folder,
        wanted: &[u8],
        key: impl Fn(&OsStr) -> Option<Vec<u8>>,
    ) -> io::Result<Vec<OsString>> {
        let (stat, now) = (Stat::of(folder)?, Timestamp::now());
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let remembered = known.get(&(stat.device, stat.inode));
        if let Some((_, names)) = remembered.filter(|(then, _)| stat.is_unchanged_since(then)) {
            return Ok(names.get(wanted).cloned().unwrap_or_default());
        }
        let mut names = Names::new();
        folder.scan(|name, _| {
            if let Some(key) = key(name) {
                names.entry(key).or_default().push(name.to_owned());
            }
            true
        })?;
        let found = names.get(wanted).cloned().unwrap_or_default();
        if known.len() == MOST_FOLDERS {
            known.clear();
        }
        if now.duration_since(stat.changed).unsigned_abs() > SETTLING {
            known.insert((stat.device, stat.inode), (stat, names));
        }
        Ok(found)
    }
}

fn appearance(name: &OsStr) -> String {
    fold_forms(&escape::line(&escape::bytes(name.as_bytes())))
}
