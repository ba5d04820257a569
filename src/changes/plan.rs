//! A draft that has passed every check, and its way onto the disk.

use rayon::prelude::*;

use super::{
    disk::Disk,
    draft::{Mode, NewFile},
    preview::{Row, Verb},
    record::{FolderRecord, Move, Place, Record, Route, Stamp},
    run::Run,
    stage::{Producer, Supply},
    tree,
};
use crate::{
    Error, ErrorKind, Result,
    workspace::{Entry, RelPath},
};

pub(super) struct Step {
    pub action: Action,
    /// What the source was, or held, when it was checked.
    pub stamp: Stamp,
}

pub(super) enum Action {
    Transfer {
        mode: Mode,
        from: Entry,
        to: RelPath,
    },
    Trash {
        from: Entry,
        original: Option<RelPath>,
        replaced: bool,
    },
    /// These come in the order of their tickets.
    Create(NewFile),
}

#[must_use]
pub(super) struct Plan<'a> {
    pub steps: Vec<Step>,
    pub made: Vec<FolderRecord>,
    /// Those of `made` that were asked for, and are not merely on the way to something.
    pub named_folders: Vec<RelPath>,
    pub emptied: Vec<FolderRecord>,
    pub guards: Vec<Entry>,
    pub producer: Option<Producer<'a>>,
    pub diff: Option<String>,
    pub notes: Vec<String>,
}

impl Plan<'_> {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.made.is_empty() && self.emptied.is_empty()
    }

    /// The files and folders that it names, without those that are merely in its way.
    pub fn count(&self) -> usize {
        let named = self.rows().filter(|row| row.verb != Verb::Replace).count();
        if named == 0 { self.emptied.len().min(1) } else { named }
    }

    /// Whether it is slight enough to go unasked: one new file or folder, or one file moved or copied.
    pub fn is_slight(&self, trust_transfers: bool) -> bool {
        let mut rows = self.rows();
        let (Some(only), None) = (rows.next(), rows.next()) else { return false };
        let is_harmless = match only.verb {
            Verb::Create => true,
            Verb::Move | Verb::Copy => {
                trust_transfers && !only.stamp.is_folder() && self.emptied.is_empty()
            }
            _ => false,
        };
        is_harmless && !only.path.is_hidden() && !only.other.is_some_and(RelPath::is_hidden)
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> + Clone {
        const EMPTY: Stamp = Stamp::Folder { files: 0, bytes: 0, digest: 0 };
        let folders = self.named_folders.iter().map(|path| Row {
            verb: Verb::Create,
            path,
            other: None,
            stamp: EMPTY,
        });
        folders.chain(self.steps.iter().map(|Step { action, stamp }| {
            let (verb, path, other) = match action {
                Action::Transfer { mode: Mode::Move, from, to } => {
                    (Verb::Move, &from.path, Some(to))
                }
                Action::Transfer { mode: Mode::Copy, from, to } => {
                    (Verb::Copy, &from.path, Some(to))
                }
                Action::Trash { from, replaced: true, .. } => (Verb::Replace, &from.path, None),
                Action::Trash { from, original, .. } => {
                    (Verb::Delete, &from.path, original.as_ref())
                }
                Action::Create(NewFile { path, replaces: None, .. }) => (Verb::Create, path, None),
                Action::Create(NewFile { path, .. }) => (Verb::Edit, path, None),
            };
            Row { verb, path, other, stamp: *stamp }
        }))
    }

    /// Applies it, unless something that it depends on has changed since it was checked.
    pub fn apply(self, run: &mut Run<'_>) -> Result<()> {
        self.check_unchanged(run.disk)?;
        let mut made = Vec::new();
        for folder in self.made {
            // Another process may have made it meanwhile, and then undo must not remove it.
            if !run.disk.find(&Place::Root(folder.path.clone()))?.is_some_and(|stat| stat.is_dir())
            {
                made.push(folder);
            }
        }
        let mut moves = Vec::with_capacity(self.steps.len());
        let mut supply = Supply { producer: self.producer, ..Supply::default() };
        for Step { action, stamp } in self.steps {
            let mut push = |from: Option<RelPath>, to, stamp| {
                moves.push(Move { from: from.map(Place::Root), to, stamp, route: Route::Direct });
                moves.len() - 1
            };
            match action {
                Action::Transfer { mode: Mode::Move, from, to } => {
                    _ = push(Some(from.path), Place::Root(to), stamp)
                }
                Action::Transfer { mode: Mode::Copy, from, to } => {
                    supply
                        .copies
                        .insert(push(None, Place::Root(to), stamp), Place::Root(from.path));
                }
                Action::Trash { from, .. } => {
                    let slot = run.slot_for(&from.path)?;
                    push(Some(from.path), slot, stamp);
                }
                Action::Create(NewFile { path, replaces, .. }) => {
                    if let Some(old) = &replaces {
                        push(
                            Some(old.path.clone()),
                            run.slot_for(&old.path)?,
                            Stamp::of_file(&old.stat),
                        );
                    }
                    supply.expected_bytes = supply.expected_bytes.saturating_add(stamp.bytes());
                    supply.tickets.push((push(None, Place::Root(path), Stamp::UNKNOWN), replaces));
                }
            }
        }
        run.apply(Record { made, removed: self.emptied, moves, ..Record::default() }, &supply)?;
        // Copying to another drive can take long, and the original of a duplicate must outlast it.
        self.guards.iter().try_for_each(|Entry { path, stat }| {
            let now = run.disk.find(&Place::Root(path.clone()))?.map(|now| Stamp::of_file(&now));
            if now == Some(Stamp::of_file(stat)) { Ok(()) } else { Err(changed(path)) }
        })
    }

    fn check_unchanged(&self, disk: &Disk<'_>) -> Result<()> {
        let check = |entry: &Entry, stamp: Option<Stamp>| {
            disk.access.job.check()?;
            let then = &entry.stat;
            let unchanged = match disk.find(&Place::Root(entry.path.clone()))? {
                None => false,
                Some(now) if now.is_dir() && then.is_dir() => stamp.map_or(Ok(true), |stamp| {
                    tree::stamp(disk.access, entry).map(|now| now == stamp)
                })?,
                Some(now) => now.is_unchanged_since(then),
            };
            if unchanged { Ok(()) } else { Err(changed(&entry.path)) }
        };
        self.guards.iter().try_for_each(|guard| check(guard, None))?;
        self.steps.par_iter().with_min_len(512).try_for_each(
            |Step { action, stamp }| match action {
                Action::Transfer { from, .. } | Action::Trash { from, .. } => {
                    check(from, Some(*stamp))
                }
                Action::Create(file) => {
                    file.replaces.as_ref().map_or(Ok(()), |old| check(old, None))
                }
            },
        )
    }
}

fn changed(path: &RelPath) -> Error {
    Error::new(ErrorKind::Conflict, format!("{path} changed since the preview"))
}
