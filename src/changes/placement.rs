//! Where each move and copy ends up, once `on_conflict` has had its say.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use rayon::prelude::*;

use super::{
    arrivals::{self, conflict_notes},
    draft::{Draft, Mode, OnConflict, Transfer},
    layout::{Layout, Occupant},
    sidecars, tree,
};
use crate::{
    Error, ErrorKind, Result, Unit,
    query::{Access, Sample, compare::compare_folders, first_difference},
    units::count,
    workspace::{Entry, EntryKind, RelPath},
};

struct Placement<'a> {
    layout: Layout<'a>,
    replaced: Vec<Entry>,
    skipped: Vec<usize>,
    renamed: Sample,
}

impl<'a> Draft<'a> {
    /// Gives each transfer a free target. Returns the tree that results, and what is replaced in it.
    pub(super) fn settle_conflicts(&mut self) -> Result<(Layout<'a>, Vec<Entry>)> {
        let mut skipped = Sample::default();
        let Placement { layout, mut replaced, renamed, .. } = loop {
            let placement = self.place()?;
            if placement.skipped.is_empty() {
                break placement;
            }
            self.drop_skipped(placement.skipped, &mut skipped);
        };
        self.notes.extend(conflict_notes(&skipped, &renamed));
        self.drop_copies_made_before(&mut replaced)?;
        Ok((layout, replaced))
    }

    /// Keeps a backup that is made again from filling the trash with files that have not changed.
    fn drop_copies_made_before(&mut self, replaced: &mut Vec<Entry>) -> Result<()> {
        if replaced.is_empty() {
            return Ok(());
        }
        let (access, old) = (self.access, replaced.iter().map(|old| (&old.path, old)));
        let old: HashMap<_, _> = old.collect();
        let is_current = |Transfer { from, to, sidecars, .. }: &Transfer| {
            let followers = sidecars.iter().map(|file| (sidecars::target(file, from, to), file));
            let (targets, files): (Vec<_>, Vec<_>) =
                [(to.clone(), from)].into_iter().chain(followers).unzip();
            let is_copied = |(to, file)| old.get(to).is_some_and(|old| is_copy(access, old, file));
            targets.iter().zip(files).all(is_copied).then_some(targets)
        };
        access.job.begin("Comparing", None, Unit::Bytes);
        let copies = self.transfers.par_iter().filter(|transfer| transfer.mode == Mode::Copy);
        let current: HashSet<_> = copies.filter_map(is_current).flatten().collect();
        access.job.check()?;
        self.transfers.retain(|transfer| !current.contains(&transfer.to));
        replaced.retain(|old| !current.contains(&old.path));
        self.notes.extend((!current.is_empty()).then(|| {
            format!("Left {} at the target, already the same.", count(current.len(), "item"))
        }));
        Ok(())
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
                        (stored, occupant) => taken.push((from, stored, occupant)),
                    }
                }
                if taken.is_empty() || self.on_conflict != OnConflict::Rename {
                    break taken;
                }
                to = placement.layout.next_name(&transfer.to, transfer.from.stat.is_dir());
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
                    true if !from.stat.is_dir() => Err(arrivals::file_over_folder(&old.path)),
                    _ => Ok(old),
                }
            }
            Occupant::Existing(old) => Err(arrivals::taken(&old.path)),
            _ => conflict(format!("{target} is needed both for {} and as a folder", from.path)),
        }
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
}

/// Whether `copy` is all that copying `original` again would make it. In doubt, it is not.
fn is_copy(access: Access<'_>, copy: &Entry, original: &Entry) -> bool {
    let (a, b, workspace) = (&copy.stat, &original.stat, access.workspace);
    // Another volume may keep no modes, and times only to two seconds.
    let looks_alike = match a.device == b.device {
        true => (a.mode, a.modified) == (b.mode, b.modified),
        false => a.modified.duration_since(b.modified).unsigned_abs() <= Duration::from_secs(2),
    };
    let is_same = || match a.kind {
        EntryKind::File if looks_alike => {
            let [left, right] = [copy, original].map(|file| workspace.open_unchanged(file).ok());
            Some(first_difference([&left?, &right?], [a.size; 2], access.job).ok()?.is_none())
        }
        EntryKind::Link => {
            let [left, right] = [copy, original].map(|Entry { path, .. }| {
                workspace.folder(&path.parent()).ok()?.read_link(path.name()).ok()
            });
            Some(left? == right?)
        }
        // A repository or bundle. Its private files are judged by their sizes and times alone.
        EntryKind::Directory
            if tree::stamp(access, copy).ok()? == tree::stamp(access, original).ok()? =>
        {
            let found = compare_folders(access, copy, original).ok()?;
            Some(
                found.differences.is_empty()
                    && tree::require_complete(&copy.path, &found.missed).is_ok(),
            )
        }
        _ => None,
    };
    (a.kind, a.size) == (b.kind, b.size) && is_same() == Some(true)
}
