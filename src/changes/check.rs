//! Checking a draft as a whole, so that whatever is wrong with it is found before anything moves.

use std::collections::{HashMap, HashSet};

use super::{
    draft::{Draft, Mode, OnConflict, Transfer},
    layout::{Layout, Occupant, not_a_folder, numbered},
    merge,
    plan::{Action, Plan, Step},
    record::{FolderRecord, Stamp},
    rules, sidecars,
};
use crate::{
    Error, ErrorKind, Result, Unit,
    query::{Missed, Sample},
    workspace::{Entry, RelPath},
};

/// The most steps in one plan, all of which are held in memory.
pub(crate) const LONGEST_PLAN: usize = 1_000_000;

pub(crate) fn check_length(steps: usize) -> Result<()> {
    if steps > LONGEST_PLAN {
        let message =
            format!("one change can have at most {}", crate::units::count(LONGEST_PLAN, "step"));
        return Err(
            Error::new(ErrorKind::TooLarge, message).hint("do one part of the folder at a time")
        );
    }
    Ok(())
}

/// Where the transfers go, once conflicts are settled.
struct Placement<'a> {
    layout: Layout<'a>,
    replaced: Vec<Entry>,
    skipped: Vec<usize>,
    renamed: Sample,
}

impl<'a> Draft<'a> {
    pub(super) fn check(mut self) -> Result<Plan<'a>> {
        let access = self.access;
        self.transfers
            .retain(|transfer| transfer.mode == Mode::Copy || transfer.to != transfer.from.path);
        let emptied;
        (self.transfers, emptied) = merge::expand(access, std::mem::take(&mut self.transfers))?;
        let length =
            self.transfers.len() + self.deletions.len() + self.files.len() + self.folders.len();
        check_length(length)?;

        let mut skipped = Sample::default();
        let Placement { mut layout, replaced, renamed, .. } = loop {
            let placement = self.place()?;
            if placement.skipped.is_empty() {
                break placement;
            }
            self.drop_skipped(placement.skipped, &mut skipped);
        };
        self.notes
            .extend(skipped.note("item", |items| format!("Skipped {items} whose target is taken")));
        self.notes.extend(
            renamed.note("item", |items| format!("Numbered {items} whose target was taken")),
        );
        self.check_replaced_whole(&replaced, &emptied)?;
        let named_folders = self.place_new(&mut layout)?;

        let (mut steps, mut missed) = (Vec::with_capacity(length), Missed::default());
        let mut to_trash = |from: Entry, original, replaced| {
            let (stamp, unread) = rules::check_deletion(access, &from)?;
            missed.merge(unread);
            steps.push(Step { stamp, action: Action::Trash { from, original, replaced } });
            access.job.check()
        };
        self.deletions
            .into_iter()
            .try_for_each(|deletion| to_trash(deletion.entry, deletion.original, false))?;
        replaced.into_iter().try_for_each(|entry| to_trash(entry, None, true))?;
        for Transfer { mode, from, to, sidecars, merged } in self.transfers {
            let followers: Vec<_> = sidecars
                .into_iter()
                .map(|sidecar| (sidecars::target(&sidecar, &from, &to), sidecar))
                .collect();
            for (to, from) in [(to, from)].into_iter().chain(followers) {
                let (stamp, unread) = rules::check_transfer(access, mode, &from, &to, merged)?;
                missed.merge(unread);
                steps.push(Step { stamp, action: Action::Transfer { mode, from, to } });
            }
            access.job.check()?;
        }
        for file in self.files {
            let stamp = Stamp::File(file.size.unwrap_or(0), 0, 0);
            steps.push(Step { stamp, action: Action::Create(file) });
        }
        self.notes.extend(missed.notes());

        let mut attributes: HashMap<_, _> =
            self.folders.into_iter().map(|folder| (folder.path, folder.attributes)).collect();
        let made = layout
            .into_made()
            .into_iter()
            .map(|path| FolderRecord { attributes: attributes.remove(&path).flatten(), path });
        let Self { guards, producer, diff, notes, .. } = self;
        Ok(Plan {
            steps,
            made: made.collect(),
            named_folders,
            emptied,
            guards,
            producer,
            diff,
            notes,
        })
    }

    /// All that the plan takes away from where it is, and whether each is a folder.
    fn leaving(&mut self) -> Result<HashMap<RelPath, bool>> {
        for Transfer { from, to, sidecars, mode, .. } in &mut self.transfers {
            sidecars.retain(|sidecar| {
                *mode == Mode::Copy || sidecars::target(sidecar, from, to) != sidecar.path
            });
        }
        let moved = self.transfers.iter().filter(|transfer| transfer.mode == Mode::Move);
        let sources = moved.flat_map(|transfer| transfer.sidecars.iter().chain([&transfer.from]));
        let sources = sources.chain(self.deletions.iter().map(|deletion| &deletion.entry));
        let sources = sources.chain(self.files.iter().filter_map(|file| file.replaces.as_deref()));
        let conflict = |message| Err(Error::new(ErrorKind::Conflict, message));

        let mut leaving = HashMap::with_capacity(self.transfers.len() + self.deletions.len());
        for source in sources {
            if leaving.insert(source.path.clone(), source.stat.is_dir()).is_some() {
                return conflict(format!("{} is named twice", source.path));
            }
        }
        if leaving.values().any(|is_folder| *is_folder) {
            let nested = |path: &RelPath| {
                Some((path.clone(), path.ancestors().find(|above| leaving.contains_key(above))?))
            };
            if let Some((inner, outer)) = leaving.keys().find_map(nested) {
                return conflict(format!(
                    "{inner} is inside {outer}, which the same plan moves; do it in two calls"
                ));
            }
        }
        if let Some(guard) = self.guards.iter().find(|guard| leaving.contains_key(&guard.path)) {
            return conflict(format!(
                "{} has to stay, but the same plan takes it away",
                guard.path
            ));
        }
        Ok(leaving)
    }

    fn place(&mut self) -> Result<Placement<'a>> {
        let layout = Layout::new(self.access.workspace, self.leaving()?);
        let mut placement = Placement {
            layout,
            replaced: Vec::new(),
            skipped: Vec::new(),
            renamed: Sample::default(),
        };
        // Ten thousand files that want one name must not each count up from 2.
        let mut last_number = HashMap::<RelPath, usize>::new();
        self.access.job.begin("Checking", Some(self.transfers.len() as u64), Unit::Items);

        for index in 0..self.transfers.len() {
            self.access.job.advance(1)?;
            let transfer = &self.transfers[index];
            let mut to = transfer.to.clone();
            let taken = loop {
                let mut taken = Vec::new();
                let followers: Vec<_> = transfer
                    .sidecars
                    .iter()
                    .map(|sidecar| (sidecar, sidecars::target(sidecar, &transfer.from, &to)))
                    .collect();
                for (from, target) in [(&transfer.from, to.clone())].into_iter().chain(followers) {
                    match placement.layout.probe(&target)? {
                        (stored, Occupant::Nothing) if from.path == transfer.from.path => {
                            to = stored
                        }
                        (_, Occupant::Nothing) => {}
                        (stored, Occupant::Existing(above))
                            if above.path.parent() != stored.parent() =>
                        {
                            return Err(not_a_folder(&above.path));
                        }
                        (stored, occupant) => taken.push((from, stored, occupant)),
                    }
                }
                if taken.is_empty() || self.on_conflict != OnConflict::Rename {
                    break taken;
                }
                let number = last_number
                    .entry(transfer.to.clone())
                    .and_modify(|number| *number += 1)
                    .or_insert(2);
                to = to.parent().child(&numbered(
                    transfer.to.name(),
                    transfer.from.stat.is_dir(),
                    *number,
                ));
            };
            if !taken.is_empty() && self.on_conflict == OnConflict::Skip {
                placement.skipped.push(index);
                continue;
            }
            for (from, target, occupant) in taken {
                let old = self.replaceable(from, &target, occupant)?;
                placement.layout.evict(old.path.clone());
                placement.replaced.push(old);
            }
            placement.layout.claim(&to, index)?;
            for sidecar in &transfer.sidecars {
                placement.layout.claim(&sidecars::target(sidecar, &transfer.from, &to), index)?;
            }
            if to.name() != transfer.to.name() {
                placement.renamed.add(&to);
            }
            self.transfers[index].to = to;
        }
        Ok(placement)
    }

    /// The occupant of a target, if `from` may replace it; else why the plan is refused.
    fn replaceable(&self, from: &Entry, target: &RelPath, occupant: Occupant) -> Result<Entry> {
        let conflict = |message| Err(Error::new(ErrorKind::Conflict, message));
        match occupant {
            Occupant::Planned(Some(earlier)) => {
                let (first, second) = (&self.transfers[earlier].from.path, &from.path);
                conflict(format!(
                    "{first} and {second} would both become {target}; on_conflict \"rename\" keeps both"
                ))
            }
            Occupant::Existing(old) if self.on_conflict == OnConflict::Replace => {
                match old.stat.is_dir() {
                    _ if from.path.is_within(&old.path) => {
                        conflict(format!("{} cannot replace {}", from.path, old.path))
                    }
                    true if !from.stat.is_dir() => {
                        conflict(format!("{} is a folder, which a file never replaces", old.path))
                    }
                    _ => Ok(old),
                }
            }
            Occupant::Existing(old) => {
                Err(Error::new(ErrorKind::Exists, format!("{} already exists", old.path))
                    .hint("choose another name, or set on_conflict to rename, skip or replace"))
            }
            _ => conflict(format!("{target} is needed both for {} and as a folder", from.path)),
        }
    }

    /// A folder that is replaced goes to the trash whole, so nothing else may happen in it.
    fn check_replaced_whole(&self, replaced: &[Entry], emptied: &[FolderRecord]) -> Result<()> {
        let folders: HashSet<_> =
            replaced.iter().filter(|old| old.stat.is_dir()).map(|old| &old.path).collect();
        if folders.is_empty() {
            return Ok(());
        }
        let ends = self.transfers.iter().flat_map(|transfer| [&transfer.from.path, &transfer.to]);
        let mut used = ends
            .flat_map(RelPath::ancestors)
            .chain(emptied.iter().map(|folder| folder.path.clone()));
        used.find(|folder| folders.contains(folder)).map_or(Ok(()), |folder| {
            let message = format!(
                "{folder} cannot be replaced while the same plan works in it; do it in two calls"
            );
            Err(Error::new(ErrorKind::Conflict, message))
        })
    }

    /// A file that is skipped keeps its name, so whatever was to take that is skipped in turn.
    fn drop_skipped(&mut self, mut pending: Vec<usize>, skipped: &mut Sample) {
        let mut wanted: HashMap<_, _> =
            self.transfers.iter().enumerate().map(|(index, t)| (&t.to, index)).collect();
        let mut stays = vec![false; self.transfers.len()];
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut stays[index], true) {
                let from = &self.transfers[index].from.path;
                skipped.add(from);
                pending.extend(wanted.remove(from));
            }
        }
        // A sidecar that a skipped file shares stays with it.
        let skipped = self.transfers.iter().zip(&stays).filter(|(_, stays)| **stays);
        let stems: HashSet<_> =
            skipped.map(|(transfer, _)| sidecars::stem_path(&transfer.from.path)).collect();
        for transfer in self.transfers.iter_mut().filter(|transfer| transfer.mode == Mode::Move) {
            transfer
                .sidecars
                .retain(|sidecar| !stems.contains(&sidecars::stem_path(&sidecar.path)));
        }
        let mut stays = stays.into_iter();
        self.transfers.retain(|_| stays.next() == Some(false));
    }

    /// Claims the new files and folders. Returns those of the folders that do not exist yet.
    fn place_new(&mut self, layout: &mut Layout<'_>) -> Result<Vec<RelPath>> {
        let workspace = self.access.workspace;
        let check = |layout: &mut Layout<'_>, path: &RelPath, is_folder| match self.unpacks {
            true => {
                rules::check_unpacked(workspace, path, is_folder, |folder| layout.exists(folder))
            }
            false => rules::check_path(workspace, path, is_folder),
        };
        let mut named = Vec::new();
        for folder in &mut self.folders {
            if !layout.exists(&folder.path)? {
                check(layout, &folder.path, true)?;
                folder.path = layout.claim_folder(&folder.path)?;
                named.push(folder.path.clone());
            }
        }
        for file in &mut self.files {
            self.access.job.check()?;
            check(layout, &file.path, false)?;
            file.path = match layout.probe(&file.path)? {
                (stored, Occupant::Nothing | Occupant::Planned(_)) => stored,
                (stored, Occupant::Existing(above)) if above.path.parent() != stored.parent() => {
                    return Err(not_a_folder(&above.path));
                }
                (_, Occupant::Existing(old)) => {
                    return Err(Error::io(old.path, std::io::ErrorKind::AlreadyExists));
                }
            };
            layout.claim(&file.path, 0)?;
        }
        Ok(named)
    }
}
