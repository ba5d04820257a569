//! Putting things back after a failure, Ctrl-C or a crash.
//!
//! All three are handled alike: from the journal's record and what the disk shows. It is safe to
//! stop at any point and begin again, and work that was done since a crash is left as it is.

use std::collections::HashSet;

use super::{
    disk::Disk,
    journal::{Journal, Phase, Unfinished},
    layout::numbered,
    mounts::require_mounted,
    record::{FolderRecord, Place, Record, Route, Stamp},
    store::Turn,
    tree,
};
use crate::{
    Error, Job, Result,
    query::{Access, Sample},
    workspace::Entry,
};

/// Rolls back whatever is unfinished. Returns a sentence saying so, if anything was.
pub(super) fn settle(turn: &Turn<'_>, disk: &Disk<'_>) -> Result<Option<String>> {
    require_drives(turn, disk)?;
    settle_what_is_there(turn, disk)
}

/// Fails if an unfinished plan works on a drive that is not mounted.
pub(super) fn require_drives(turn: &Turn<'_>, disk: &Disk<'_>) -> Result<()> {
    let mut unfinished = turn.journal.unfinished()?.into_iter();
    unfinished.try_for_each(|Unfinished { plan, .. }| {
        require_mounted(disk, &turn.journal.record(plan)?.mounts)
    })
}

pub(super) fn settle_what_is_there(turn: &Turn<'_>, disk: &Disk<'_>) -> Result<Option<String>> {
    let unfinished = turn.journal.unfinished()?;
    let mut spared = Sample::default();
    for &plan in &unfinished {
        spared.merge(roll_back(disk, &turn.journal, plan)?);
    }
    if turn.is_busy() {
        let mut leftovers = Leftovers::default();
        for plan in turn.journal.latest_plans()? {
            leftovers.add(&turn.journal.record(plan)?);
        }
        // A folder that cannot be removed is hidden and holds only spare copies. It must not stop
        // every later change.
        if leftovers.sweep(disk).is_ok() {
            turn.set_busy(false)?;
        }
    }
    let spared = spared.note("path", |paths| format!(" Left {paths} that changed since"));
    let news = format!("Rolled back a change that was cut short.{}", spared.unwrap_or_default());
    Ok((!unfinished.is_empty()).then_some(news))
}

/// Returns the paths that were left alone for the sake of later work.
pub(super) fn roll_back(
    disk: &Disk<'_>,
    journal: &Journal<'_>,
    unfinished: Unfinished,
) -> Result<Sample> {
    let record = journal.record(unfinished.plan)?;
    let save = |phase| {
        disk.sync(false).and_then(|()| journal.save(unfinished.plan, unfinished.run, phase, None))
    };
    let mut spared = Sample::default();
    if unfinished.arriving {
        for index in (0..record.moves.len()).rev() {
            recall_arrival(disk, &record, index, &mut spared)?;
        }
        for folder in record.made.iter().rev() {
            disk.remove_if_empty(&Place::Root(folder.path.clone()))
                .map_err(|error| Error::io(&folder.path, error))?;
        }
        // From here on, an empty waiting place no longer means that its move has arrived.
        if !record.scratch.is_empty() {
            save(Phase::Departing)?;
        }
    }
    for index in (0..record.moves.len()).rev() {
        recall_departure(disk, &record, index, &mut spared)?;
    }
    for folder in &record.removed {
        let place = Place::Root(folder.path.clone());
        if disk.find(&place)?.is_none() {
            disk.make_folders(&place, 0o777).map_err(|error| Error::io(&place, error))?;
        }
    }
    // Originals have left the scratch folders by now, but that must be durable before they go.
    disk.sync(false)?;
    let mut leftovers = Leftovers::default();
    leftovers.add(&record);
    leftovers.sweep(disk)?;
    restore_attributes(disk, &record.removed)?;
    save(Phase::RolledBack)?;
    Ok(spared)
}

fn recall_arrival(
    disk: &Disk<'_>,
    record: &Record,
    index: usize,
    spared: &mut Sample,
) -> Result<()> {
    let Some((from, to)) = record.arrival(index) else { return Ok(()) };
    let step = &record.moves[index];
    let Some(stat) = disk.find(to)? else { return Ok(()) };
    // What is at the target of a graft that never arrived is someone else's.
    if let Route::New { via } = step.route
        && let Some(built) = record.in_nursery(via, to.path())
        && disk.find(&built)?.is_some()
    {
        return Ok(());
    }
    if disk.find(&from)?.is_some() {
        // Either it never left, or it did and something new has taken its old name.
        if step.route.is_direct() && Stamp::of_file(&stat) == step.stamp {
            spared.add(to);
        }
        return Ok(());
    }
    let is_written = matches!(step.route, Route::New { .. } | Route::Carried { .. });
    if is_written {
        // A rollback runs to its end, even after Ctrl-C.
        let access = Access { job: &Job::default(), ..disk.access_to(to) };
        let untouched =
            tree::stamp(access, &Entry { path: to.path().clone(), stat })? == step.stamp;
        let is_spare = record
            .departure(index)
            .map_or(Ok(true), |(_, parked)| disk.find(&parked).map(|found| found.is_some()))?;
        if !untouched || !is_spare {
            spared.add(to);
            return Ok(());
        }
    }
    move_back(disk, to, &from, stat.is_dir())?;
    // At once, since on a full disk the journal needs the room.
    if is_written { disk.destroy(&from).map_err(|error| Error::io(to, error)) } else { Ok(()) }
}

fn recall_departure(
    disk: &Disk<'_>,
    record: &Record,
    index: usize,
    spared: &mut Sample,
) -> Result<()> {
    let Some((from, to)) = record.departure(index) else { return Ok(()) };
    if let Some(stat) = disk.find(&to)? {
        let home = free_name(disk, from, stat.is_dir())?;
        if home != *from {
            spared.add(format_args!("{from} (the earlier one is now {home})"));
        }
        return move_back(disk, &to, &home, stat.is_dir());
    }
    // A copy whose original is nowhere to be found is the only one, and must not be swept away.
    if let (Route::Carried { .. }, Some(copy)) =
        (&record.moves[index].route, record.waiting_place(index))
        && disk.find(from)?.is_none()
        && let Some(stat) = disk.find(&copy)?
    {
        let home = free_name(disk, &record.moves[index].to, stat.is_dir())?;
        spared.add(format_args!("{from} (gone; its copy, which may be partial, is in {home})"));
        return move_back(disk, &copy, &home, stat.is_dir());
    }
    Ok(())
}

fn free_name(disk: &Disk<'_>, wanted: &Place, is_folder: bool) -> Result<Place> {
    let (mut place, mut number) = (wanted.clone(), 1);
    while disk.find(&place)?.is_some() {
        number += 1;
        place = wanted.parent().child(numbered(wanted.name(), is_folder, number));
    }
    Ok(place)
}

fn move_back(disk: &Disk<'_>, from: &Place, to: &Place, is_folder: bool) -> Result<()> {
    let mode = if to.visible().is_some() { 0o777 } else { 0o700 };
    let moved =
        disk.make_folders(&to.parent(), mode).and_then(|()| disk.rename(from, to, is_folder));
    moved.map_err(|error| Error::io(format_args!("putting back {to}"), error))
}

/// Gives folders their recorded modes and times, deepest first.
pub(super) fn restore_attributes(disk: &Disk<'_>, folders: &[FolderRecord]) -> Result<()> {
    for FolderRecord { path, attributes } in folders.iter().rev() {
        if let Some(attributes) = attributes
            && let Ok(open) = disk.folder(&Place::Root(path.clone()))
        {
            disk.set_attributes(&open.handle, *attributes)
                .map_err(|error| Error::io(path, error))?;
        }
    }
    Ok(())
}

/// The folders that plans made for their own use.
#[derive(Default)]
pub(super) struct Leftovers {
    scratch: Vec<Place>,
    in_trash: HashSet<Place>,
}

impl Leftovers {
    pub fn add(&mut self, record: &Record) {
        self.scratch.extend_from_slice(&record.scratch);
        let ends = record.moves.iter().flat_map(|step| step.from.iter().chain([&step.to]));
        self.in_trash.extend(ends.filter(|place| place.is_slot()).map(Place::parent));
    }

    /// Only once every plan added is committed or rolled back is what they hold spare.
    pub fn sweep(&self, disk: &Disk<'_>) -> Result<()> {
        for folder in &self.scratch {
            disk.destroy(folder).map_err(|error| Error::io(folder, error))?;
        }
        let root_trash = Place::root_trash();
        let in_root = self.in_trash.iter().any(|folder| folder.parent() == root_trash);
        for folder in self.in_trash.iter().chain(in_root.then_some(&root_trash)) {
            disk.remove_if_empty(folder).map_err(|error| Error::io(folder, error))?;
        }
        Ok(())
    }
}
