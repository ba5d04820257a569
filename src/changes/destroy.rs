//! The one operation that loses anything. It is only for scratch folders, and for emptying the trash.

use std::io;

use rustix::{fs::AtFlags, io::Errno};

use super::{
    disk::{Disk, Volume, is_any, raw_mode, set_mode},
    record::Place,
};
use crate::workspace::EntryKind;

impl Disk<'_> {
    /// Destroys `place` and all in it.
    pub fn destroy(&self, place: &Place) -> io::Result<()> {
        self.forget_within(place);
        let top = match self.writing_beside(place) {
            Err(error) if is_any(&error, &[Errno::NOENT, Errno::NOTDIR]) => return Ok(()),
            top => top?,
        };
        let Some(stat) = top.handle.find(place.name())? else { return Ok(()) };
        // Each level is a folder, and its entries that are still to go.
        let mut levels =
            vec![(top.handle.open(".".as_ref())?, vec![(place.name().to_owned(), stat.kind)])];
        while let Some((folder, entries)) = levels.last_mut() {
            let Some((name, kind)) = entries.last() else {
                levels.pop();
                continue;
            };
            self.faults.point()?;
            let flags =
                if *kind == EntryKind::Directory { AtFlags::REMOVEDIR } else { AtFlags::empty() };
            match rustix::fs::unlinkat(&*folder, name, flags) {
                Err(Errno::NOTEMPTY | Errno::EXIST) => {
                    let inner = folder.open(name).or_else(|_| {
                        rustix::fs::chmodat(&*folder, name, raw_mode(0o700), AtFlags::empty())?;
                        folder.open(name)
                    })?;
                    let inside = inner.entries()?;
                    // What is mounted inside a folder was never part of it.
                    if inside.is_empty() || Volume::of(&inner)? != Volume::of(&top.handle)? {
                        return Err(Errno::BUSY.into());
                    }
                    // If this fails and was needed, the next removal says so.
                    let _ = set_mode(&inner, 0o700);
                    levels.push((inner, inside));
                }
                removed => removed.map(|()| drop(entries.pop()))?,
            }
        }
        Ok(())
    }
}
