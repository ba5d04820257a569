//! The one code path that changes the tree: journal, stage, depart, arrive, commit.

use std::{collections::HashSet, io};

use super::{
    disk::Disk,
    journal::{Change, Journal, Outcome, Phase},
    overlay,
    record::{Move, NURSERY, Place, Record, Route, Stamp},
    rollback,
    route::{self, Wanted},
    stage::{self, Supply},
    store::Turn,
    tree,
};
use crate::{Error, ErrorKind, Result, Unit, workspace::RelPath};

/// One or more plans that take effect together or not at all.
pub(super) struct Run<'a> {
    pub disk: &'a Disk<'a>,
    pub journal: &'a Journal<'a>,
    id: i64,
    /// The number of the plan being built.
    plan: i64,
    /// Tells this run's folders from those of another journal that shares the volume.
    salt: i32,
    trash_folder: Option<Place>,
    trashed: usize,
    /// Folders to sweep away at the end.
    leftovers: rollback::Leftovers,
    /// What the person should know of how it went.
    pub notes: Vec<String>,
}

/// Applies the plans that `work` gives to a [`Run`], and commits them. On any failure, rolls back.
pub(super) fn all_or_nothing(
    turn: &Turn<'_>,
    disk: &Disk<'_>,
    outcome: Outcome<'_>,
    work: impl FnOnce(&mut Run<'_>) -> Result<()>,
) -> Result<(Change, Vec<String>)> {
    let journal = &turn.journal;
    let id = journal.next_plan()?;
    let salt = jiff::Timestamp::now().subsec_nanosecond();
    let mut run = Run {
        disk,
        journal,
        id,
        plan: id,
        salt,
        trash_folder: None,
        trashed: 0,
        leftovers: Default::default(),
        notes: Vec::new(),
    };
    turn.set_busy(true)?;
    let committed = work(&mut run)
        .and_then(|()| disk.access.job.check())
        .and_then(|()| journal.commit(id, outcome));
    match committed {
        Ok(change) => {
            // The change stands. If this fails, the root stays marked and the next start tries again.
            match run.leftovers.sweep(disk) {
                Ok(()) => turn.set_busy(false)?,
                Err(error) => {
                    run.notes.push(format!("Could not remove a temporary folder: {error}."))
                }
            }
            Ok((change, run.notes))
        }
        Err(error) => Err(match rollback::settle(turn, disk) {
            Ok(_) => error.hint("nothing was changed"),
            Err(second) => error.hint(format!(
                "putting things back failed too ({second}), and is tried again at the next start"
            )),
        }),
    }
}

impl Run<'_> {
    /// A place in the trash for `path`, as part of the plan being built.
    pub fn slot_for(&mut self, path: &RelPath) -> Result<Place> {
        let folder = match self.trash_folder.take() {
            Some(folder) => folder,
            None => self.trash()?.child(self.tag()),
        };
        // The name is there for a person who looks into the trash by hand.
        let name = path.name().to_str().unwrap_or_default();
        let name = format!(
            "{}-{}",
            self.trashed,
            &name[name.ceil_char_boundary(name.len().saturating_sub(100))..]
        );
        self.trashed += 1;
        let portable = name.replace(|c: char| c.is_control() || "\\:*?\"<>|".contains(c), "_");
        Ok(self.trash_folder.insert(folder).child(portable.trim_end_matches(['.', ' '])))
    }

    /// The trash that a rename from the root can reach.
    fn trash(&self) -> Result<Place> {
        let (home, root) = (Place::Trash(RelPath::root()), Place::Root(RelPath::root()));
        let open = |place| self.disk.folder(place).map_err(|error| Error::io(place, error));
        let top = open(&root)?;
        let apart = top.volume != open(&home)?.volume;
        Ok(if apart && top.is_writable() { Place::root_trash() } else { home })
    }

    fn tag(&self) -> String {
        format!("{}-{:x}", self.plan, self.salt)
    }

    /// Carries out one plan. It is not final until the run is committed.
    pub fn apply(&mut self, mut record: Record, supply: &Supply<'_>) -> Result<()> {
        let mut refused_rename = false;
        let result = self.next_plan(&mut record, supply, &mut refused_rename);
        if !refused_rename {
            return result;
        }
        if let Some(&refused) = self.journal.unfinished()?.first() {
            rollback::roll_back(self.disk, self.journal, refused)?;
        }
        let folders = record.moves.iter().filter(|step| step.stamp.is_folder());
        for folder in folders.filter_map(|step| step.from.as_ref()?.visible()) {
            for mut plan in overlay::rebuild(self.disk.access, folder, self.salt)? {
                self.next_plan(&mut plan, &Supply::default(), &mut refused_rename)?;
            }
        }
        // The trash finds an item's record by the plan that its folder is named for.
        for step in record.moves.iter_mut().filter(|step| step.to.is_slot()) {
            step.to = self.slot_for(step.from.as_ref().unwrap_or(&step.to).path())?;
        }
        self.next_plan(&mut record, supply, &mut refused_rename)
    }

    fn next_plan(
        &mut self,
        record: &mut Record,
        supply: &Supply<'_>,
        refused_rename: &mut bool,
    ) -> Result<()> {
        let result = self.attempt(record, supply, refused_rename);
        self.leftovers.add(record);
        (self.plan, self.trash_folder) = (self.plan + 1, None);
        result
    }

    fn attempt(
        &mut self,
        record: &mut Record,
        supply: &Supply<'_>,
        refused_rename: &mut bool,
    ) -> Result<()> {
        let (disk, job) = (self.disk, self.disk.access.job);
        route::assign(record, disk, &self.tag())?;
        let in_two_halves = !record.scratch.is_empty();
        let phase = if in_two_halves { Phase::Departing } else { Phase::Arriving };
        self.journal.save(self.plan, self.id, phase, Some(record))?;

        let trash_folders: HashSet<_> = record
            .moves
            .iter()
            .filter(|step| step.to.visible().is_none())
            .map(|step| step.to.parent())
            .collect();
        for folder in record.scratch.iter().chain(&trash_folders) {
            disk.make_folders(folder, 0o700).map_err(|error| {
                Error::io(format_args!("writing in {}", folder.parent()), error)
            })?;
        }
        let before: Vec<_> =
            superseded(record).map(|index| (index, record.moves[index].stamp)).collect();
        if in_two_halves {
            stage::fill(disk, record, supply)?;
        }

        job.begin("Applying", Some(record.moves.len() as u64), Unit::Items);
        let mut rename = |from: &Place, to: &Place, index: usize| {
            let step = &record.moves[index];
            disk.rename(from, to, step.stamp.is_folder()).map_err(|error| {
                *refused_rename = error.kind() == io::ErrorKind::CrossesDevices;
                match (error.kind(), &step.from) {
                    (io::ErrorKind::AlreadyExists, _) | (_, None) => Error::io(&step.to, error),
                    (io::ErrorKind::NotFound, Some(from)) => Error::io(from, error),
                    (_, Some(from)) => {
                        Error::io(format_args!("moving {from} to {}", step.to), error)
                    }
                }
            })?;
            job.advance(u64::from(*to == step.to))
        };
        for index in 0..record.moves.len() {
            record.departure(index).map_or(Ok(()), |(from, to)| rename(from, &to, index))?;
        }
        for (index, stamp) in before {
            self.check_parked(record, index, stamp)?;
        }
        let (mut early, mut late) = (Vec::new(), Vec::new());
        if !record.removed.is_empty() {
            let wanted = Wanted::by(record);
            (early, late) = record
                .removed
                .iter()
                .rev()
                .map(|folder| &folder.path)
                .partition(|path| wanted.blocks(path, record));
        }
        self.remove_folders(&early)?;
        if in_two_halves {
            disk.sync(false)?;
            let stamps_changed = record
                .moves
                .iter()
                .any(|step| !matches!(step.route, Route::Direct | Route::Lifted { .. }));
            self.journal.save(
                self.plan,
                self.id,
                Phase::Arriving,
                stamps_changed.then_some(record),
            )?;
        }

        self.make_folders(record)?;
        for index in 0..record.moves.len() {
            record.arrival(index).map_or(Ok(()), |(from, to)| rename(&from, to, index))?;
        }
        // Gone now, so that the run's next plan finds the tree as it was left.
        for scratch in &record.scratch {
            let nursery = (!record.grafts.is_empty()).then(|| scratch.child(NURSERY));
            for folder in nursery.iter().chain([scratch]) {
                disk.remove_if_empty(folder).map_err(|error| Error::io(folder, error))?;
            }
        }
        self.remove_folders(&late)?;
        rollback::restore_attributes(disk, &record.made)?;
        disk.sync(false)
    }

    /// The folders inside a graft come with it, and making them again does nothing.
    fn make_folders(&self, record: &Record) -> Result<()> {
        record.made.iter().try_for_each(|folder| {
            self.disk.access.job.check()?;
            let (place, via) = (Place::Root(folder.path.clone()), record.grafts.get(&folder.path));
            let made = match via.and_then(|&via| record.in_nursery(via, &folder.path)) {
                Some(built) => self.disk.rename(&built, &place, true),
                None => self.disk.make_folder(&place, folder.first_mode()),
            };
            made.map_err(|error| Error::io(&folder.path, error))
        })
    }

    /// Makes sure that nobody wrote to an original while what takes its place was being written.
    fn check_parked(&self, record: &Record, index: usize, expected: Stamp) -> Result<()> {
        let Some((from, parked)) = record.departure(index) else { return Ok(()) };
        if tree::stamp_at(self.disk, &parked)? == Some(expected) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Conflict, format!("{from} changed while it was being worked on")))
    }

    fn remove_folders(&mut self, deepest_first: &[&RelPath]) -> Result<()> {
        let mut kept = crate::query::Sample::default();
        for &path in deepest_first {
            if !self
                .disk
                .remove_if_empty(&Place::Root(path.clone()))
                .map_err(|error| Error::io(path, error))?
            {
                kept.add(path);
            }
        }
        self.notes.extend(
            kept.note("folder", |folders| format!("Kept {folders} with other files inside")),
        );
        Ok(())
    }
}

/// The moves whose originals give way to content that the plan writes.
fn superseded(record: &Record) -> impl Iterator<Item = usize> {
    let writes = record.moves.iter().any(|step| matches!(step.route, Route::New { .. }));
    (0..record.moves.len()).filter(move |&index| {
        let Move { route, to, .. } = &record.moves[index];
        matches!(route, Route::Carried { .. }) || (writes && to.visible().is_none())
    })
}
