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

use super::{Folder, Stat, names};
use crate::escape;

/// A folder that changed this recently may change again without its time showing it.
const SETTLING: Duration = Duration::from_millis(50);
const MOST_FOLDERS: usize = 4096;

/// A folder's names that do not look as they are spelt, by how they look. Most folders have none.
type Disguised = HashMap<String, Vec<OsString>>;

/// Remembers each folder until it changes, so that ten thousand new names cost one listing.
#[derive(Debug, Default)]
pub(super) struct Lookalikes(Mutex<HashMap<(u64, u64), (Timestamp, Disguised)>>);

impl Lookalikes {
    /// The entry called `typed`, else the only one that looks the same.
    pub fn find(&self, folder: &Folder, typed: &OsStr) -> io::Result<Option<(OsString, Stat)>> {
        match names::stored(folder, typed)? {
            None if typed
                .as_bytes()
                .iter()
                .any(|&byte| !byte.is_ascii_graphic() || byte == b'\\') => {}
            found => return Ok(found),
        }
        let wanted = appearance(typed);
        let mut alike = self.disguised_as(folder, &wanted)?;
        if folder.stat(wanted.as_ref()).is_ok() {
            alike.push(wanted.into());
        }
        if let [only] = alike.as_slice() { names::stored(folder, only) } else { Ok(None) }
    }

    fn disguised_as(&self, folder: &Folder, wanted: &str) -> io::Result<Vec<OsString>> {
        let (stat, now) = (Stat::of(folder)?, Timestamp::now());
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, disguised)) =
            known.get(&(stat.device, stat.inode)).filter(|(changed, _)| *changed == stat.changed)
        {
            return Ok(disguised.get(wanted).cloned().unwrap_or_default());
        }
        let mut disguised = Disguised::new();
        folder.scan(|name, _| {
            let looks = appearance(name);
            if *name != *looks {
                disguised.entry(looks).or_default().push(name.to_owned());
            }
            true
        })?;
        let alike = disguised.get(wanted).cloned().unwrap_or_default();
        if known.len() == MOST_FOLDERS {
            known.clear();
        }
        if now.duration_since(stat.changed).unsigned_abs() > SETTLING {
            known.insert((stat.device, stat.inode), (stat.changed, disguised));
        }
        Ok(alike)
    }
}

fn appearance(name: &OsStr) -> String {
    names::fold_forms(&escape::line(&escape::bytes(name.as_bytes())))
}
