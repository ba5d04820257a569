//! From a path as it was typed to the place that it names.
//!
//! Links are followed here, by reading them, and nowhere else. The result holds no links, so privacy
//! is judged on where a path really leads, and opening it later never needs to follow one.

use std::{
    ffi::{OsStr, OsString},
    path::{Component, Path},
};

use super::{Entry, EntryKind, Folder, RelPath, Stat, Workspace, folder::is_reserved, names};
use crate::{Error, ErrorKind, Result, escape, units};

/// As many links as Linux follows before it reports a loop.
pub(super) const MOST_LINKS: usize = 40;
/// Several times the longest path that any system takes in one call.
const LONGEST_PATH: usize = 32 * 1024;

/// What to do when the last name of a path is a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LastLink {
    /// Go to what it points at, as reading does.
    Follow,
    /// Mean the link itself, as moving and deleting do.
    Keep,
}

impl Workspace {
    /// The place that `typed` names, and what is there, if anything.
    pub fn resolve(&self, typed: &str, last: LastLink) -> Result<(RelPath, Option<Stat>)> {
        let shown = units::clip(&escape::line(typed), 200);
        let failed = |error| Error::io(&shown, error);
        let outside = || {
            Error::new(ErrorKind::OutsideRoot, format!("{shown} is outside the root"))
                .hint("paths are relative to the root, which is \".\", and have no / in front")
        };
        if typed.contains('\0') || typed.len() > LONGEST_PATH {
            return Err(Error::invalid(format!("{shown} is not a valid path")));
        }
        // Taken literally, this would make a folder called `~`, which is a trap in any shell.
        if typed.split('/').next() == Some("~") && self.root.stat("~".as_ref()).is_err() {
            return Err(outside());
        }

        let mut pending = Vec::new();
        self.queue(Path::new(typed), &mut pending).ok_or_else(outside)?;
        let mut path = RelPath::root();
        // The folder at `path`, if that is one and there are names left to look up in it.
        let mut folder = Some(self.folder(&path).map_err(failed)?);
        let mut stat = Some(Stat::of(&self.root).map_err(failed)?);
        let mut links = 0;

        while let Some(name) = pending.pop() {
            if stat.is_some_and(|stat| !stat.is_dir()) {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    format!("{path} is a file, not a folder"),
                ));
            }
            if is_reserved(&name) {
                return Err(Error::new(ErrorKind::Private, format!("{shown} is fileagent's own")));
            }
            if name == ".." {
                if path.is_root() {
                    return Err(outside());
                }
                path = path.parent();
                (folder, stat) = self.reopen(&path).map_err(failed)?;
                continue;
            }
            let found =
                folder.as_ref().map(|folder| self.lookalikes.find(folder, &name)).transpose();
            let (Some(parent), Some((name, found))) = (&folder, found.map_err(failed)?.flatten())
            else {
                (path, folder, stat) = (path.child(&name), None, None);
                continue;
            };
            if found.kind == EntryKind::Link && (last == LastLink::Follow || !pending.is_empty()) {
                links += 1;
                if links > MOST_LINKS {
                    return Err(failed(rustix::io::Errno::LOOP.into()));
                }
                // A private name keeps its contents private, wherever they are really kept.
                let apparent = pending
                    .iter()
                    .rev()
                    .take_while(|name| *name != "..")
                    .fold(path.child(&name), |path, name| path.child(name));
                if self.is_private(&apparent) {
                    return Err(Error::new(ErrorKind::Private, format!("{shown} is private")));
                }
                let target = parent.read_link(&name).map_err(failed)?;
                self.queue(&target, &mut pending).ok_or_else(outside)?;
                if target.is_absolute() {
                    path = RelPath::root();
                    (folder, stat) = self.reopen(&path).map_err(failed)?;
                }
                continue;
            }
            let enter = found.is_dir() && !pending.is_empty();
            folder = enter.then(|| parent.open(&name)).transpose().map_err(failed)?;
            (path, stat) = (path.child(&name), Some(found));
        }
        Ok((path, stat))
    }

    /// The entry that `typed` names. If there is none, the error offers the nearest names.
    pub fn existing(&self, typed: &str, last: LastLink) -> Result<Entry> {
        match self.resolve(typed, last)? {
            (path, Some(stat)) => Ok(Entry { path, stat }),
            (path, None) => Err(self.missing(&path)),
        }
    }

    /// Puts the names of `path` on top of `pending`, unless it is absolute and starts outside the root.
    fn queue(&self, path: &Path, pending: &mut Vec<OsString>) -> Option<()> {
        let path = if path.is_absolute() {
            [&self.location, &self.location_as_given]
                .iter()
                .find_map(|root| path.strip_prefix(root).ok())?
        } else {
            path
        };
        let names = path.components().rev().filter(|part| *part != Component::CurDir);
        pending.extend(names.map(|part| part.as_os_str().to_owned()));
        Some(())
    }

    fn reopen(&self, path: &RelPath) -> std::io::Result<(Option<Folder>, Option<Stat>)> {
        match self.folder(path) {
            Ok(folder) => Stat::of(&folder).map(|stat| (Some(folder), Some(stat))),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok((None, None)),
            Err(error) => Err(error),
        }
    }

    fn missing(&self, path: &RelPath) -> Error {
        let error = Error::new(
            ErrorKind::NotFound,
            format!("{} does not exist", units::clip(&path.to_string(), 200)),
        );
        if path.as_bytes().contains(&b'*') {
            return error.hint(
                "paths are literal, so give the folder as path and the pattern in where.glob",
            );
        }
        let (mut above, mut typed) = (RelPath::root(), OsStr::new(""));
        let mut folder = self.folder(&above).ok();
        for name in path.names() {
            typed = name;
            let Some(next) = folder.as_ref().and_then(|folder| folder.open(name).ok()) else {
                break;
            };
            (above, folder) = (above.child(name), Some(next));
        }
        let near = folder.map(|folder| names::nearest(&folder, typed)).unwrap_or_default();
        let near: Vec<_> = near.iter().map(|name| above.child(name).to_string()).collect();
        if near.is_empty() {
            error
        } else {
            error.hint(format!("did you mean {}?", near.join(" or ")))
        }
    }
}
