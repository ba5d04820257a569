//! The plan that takes another back, worked out against the disk as it is now.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::{
    disk::Disk,
    layout::{Layout, Occupant},
    record::{Attributes, FolderRecord, Move, Place, Record, Route},
    rules,
    run::Run,
    stage::Supply,
    tree,
};
use crate::{
    Error, ErrorKind, Result,
    query::Sample,
    workspace::{Entry, RelPath},
};

/// Applies the opposite of `record`. Later work that is in the way stops it, unless `force` sends
/// that to the trash.
pub(super) fn take_back(run: &mut Run<'_>, record: Record, force: bool) -> Result<()> {
    let disk = run.disk;
    let mut inverse = Inverse {
        run,
        force,
        moves: Vec::with_capacity(record.moves.len()),
        supply: Supply::default(),
        gone: Sample::default(),
        restored: Vec::new(),
    };
    for step in record.moves {
        disk.access.job.check()?;
        inverse.add(step)?;
    }
    let mut removed = Vec::new();
    for FolderRecord { path, .. } in record.made {
        if let Some(stat) = disk.find(&Place::Root(path.clone()))?.filter(|stat| stat.is_dir()) {
            removed.push(FolderRecord { path, attributes: Some(stat.into()) });
        }
    }

    let sources = inverse
        .moves
        .iter()
        .filter_map(|step| Some((step.from.as_ref()?.visible()?.clone(), step.stamp.is_folder())));
    let leaving = sources.chain(removed.iter().map(|folder| (folder.path.clone(), false)));
    let leaving: HashMap<_, _> = leaving.collect();
    // Otherwise this undo would take away the very thing that it is meant to bring back.
    if let Some(path) = inverse.restored.iter().find(|path| leaving.contains_key(path)) {
        return Err(not_in_the_trash(path));
    }
    let mut layout = Layout::new(disk.access.workspace, leaving);
    for index in 0..inverse.moves.len() {
        if let Some(target) = inverse.moves[index].to.visible().cloned() {
            inverse.clear(&mut layout, &target, false)?;
            layout.claim(&target, index)?;
        }
    }
    let mut attributes = HashMap::new();
    for folder in record.removed {
        inverse.clear(&mut layout, &folder.path, true)?;
        attributes.insert(layout.claim_folder(&folder.path)?, folder.attributes);
    }
    let made = layout
        .into_made()
        .into_iter()
        .map(|path| FolderRecord { attributes: attributes.remove(&path).flatten(), path });

    let Inverse { run, moves, supply, gone, restored, .. } = inverse;
    let back = Sample::from_iter(restored);
    run.notes.extend(back.note("path", |paths| format!("Passed over {paths} already back")));
    run.notes.extend(gone.note("path", |paths| format!("Passed over {paths} no longer there")));
    let ages = trash_ages(disk, &moves)?;
    run.apply(Record { made: made.collect(), removed, moves, ..Record::default() }, &supply)?;
    for (folder, modified) in ages {
        let age = Attributes { mode: None, modified: Some(modified) };
        let kept = disk.folder(&folder).and_then(|open| disk.set_attributes(&open.handle, age));
        kept.map_err(|error| Error::io(&folder, error))?;
    }
    Ok(())
}

/// The times of the trash folders that `moves` only take from. Such a time is when the items that
/// stay were deleted, which `trash empty --older-than` goes by.
fn trash_ages(disk: &Disk<'_>, moves: &[Move]) -> Result<Vec<(Place, Timestamp)>> {
    let folder_of = |place: &Place| place.is_slot().then(|| place.parent());
    let [taken_from, added_to]: [HashSet<_>; 2] = [
        moves.iter().filter_map(|step| folder_of(step.from.as_ref()?)).collect(),
        moves.iter().filter_map(|step| folder_of(&step.to)).collect(),
    ];
    let mut ages = Vec::new();
    for folder in taken_from.difference(&added_to) {
        ages.extend(disk.find(folder)?.map(|stat| (folder.clone(), stat.modified)));
    }
    Ok(ages)
}

struct Inverse<'r, 'a> {
    run: &'r mut Run<'a>,
    force: bool,
    moves: Vec<Move>,
    supply: Supply<'static>,
    gone: Sample,
    /// What has come back from the trash already, just as it was.
    restored: Vec<RelPath>,
}

impl Inverse<'_, '_> {
    fn add(&mut self, Move { from, to: source, stamp, route }: Move) -> Result<()> {
        let disk = self.run.disk;
        let home = from.as_ref().and_then(Place::visible);
        let Some(stat) = disk.find(&source)? else {
            return match (source.visible(), home) {
                (None, Some(home)) => {
                    if tree::stamp_at(disk, &Place::Root(home.clone()))? != Some(stamp) {
                        return Err(not_in_the_trash(home));
                    }
                    if !self.force {
                        let message = format!("{home} has come back from the trash already");
                        return Err(Error::new(ErrorKind::Conflict, message)
                            .hint("the command with --force goes on without it"));
                    }
                    self.restored.push(home.clone());
                    Ok(())
                }
                (_, Some(_)) if !self.force => {
                    Err(Error::new(ErrorKind::NotFound, format!("{source} is no longer there"))
                        .hint("the command with --force goes on without it"))
                }
                _ => {
                    self.gone.add(&source);
                    Ok(())
                }
            };
        };
        let entry = Entry { path: source.path().clone(), stat };
        let now = match home.filter(|_| source.visible().is_some() && !self.force) {
            Some(home) => rules::check_stays_private(disk.access, &entry, home)?.0,
            None => tree::stamp(disk.access_to(&source), &entry)?,
        };
        // Moving a file back takes later edits along, but the trash would put them out of sight.
        if home.is_none() && now != stamp && !self.force {
            return Err(in_the_way(format!("{source} was changed since")));
        }
        if let (Route::Carried { original, .. }, true) = (route, now == stamp) {
            self.supply.attributes.insert(self.moves.len(), *original);
        }
        // Going back to its old slot keeps true the record of the change that first trashed it.
        let to = match from {
            Some(place)
                if place.visible().is_some()
                    || place.is_slot()
                    || disk.folder(&place.parent()).is_ok() =>
            {
                place
            }
            _ => self.run.slot_for(source.path())?,
        };
        self.moves.push(Move { from: Some(source), to, stamp: now, route: Route::Direct });
        Ok(())
    }

    /// Makes sure that nothing stands at `target`, other than a folder if that is what is wanted.
    fn clear(
        &mut self,
        layout: &mut Layout<'_>,
        target: &RelPath,
        wants_folder: bool,
    ) -> Result<()> {
        let access = self.run.disk.access;
        let occupant = match layout.obstacle(target)? {
            Some(above) => above,
            None => match layout.probe(target)?.1 {
                Occupant::Existing(entry) if !(wants_folder && entry.stat.is_dir()) => entry,
                _ => return Ok(()),
            },
        };
        if !self.force {
            return Err(in_the_way(format!("{} is in the way", occupant.path)));
        }
        rules::check_not_own(access.workspace, &occupant.path)?;
        let stamp = tree::stamp(access, &occupant)?;
        let to = self.run.slot_for(&occupant.path)?;
        layout.evict(occupant.path.clone());
        self.moves.push(Move {
            from: Some(Place::Root(occupant.path)),
            to,
            stamp,
            route: Route::Direct,
        });
        Ok(())
    }
}

fn not_in_the_trash(path: &RelPath) -> Error {
    let message = format!("{path} is no longer in the trash, which was emptied or restored from");
    Error::new(ErrorKind::NotFound, message).hint("other changes can still be undone by their ids")
}

fn in_the_way(message: String) -> Error {
    Error::new(ErrorKind::Conflict, message).hint("the command with --force moves it to the trash")
}
