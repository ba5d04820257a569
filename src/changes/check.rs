//! Checking a draft as a whole, so that whatever is wrong with it is found before anything moves.

use std::collections::{HashMap, HashSet};

use super::{
    draft::{Draft, Mode, Transfer},
    layout::{Layout, Occupant},
    merge,
    plan::{Action, Plan, Step},
    record::{FolderRecord, Stamp},
    rules, sidecars,
};
use crate::{
    Error, ErrorKind, Result,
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

        let (mut layout, replaced) = self.settle_conflicts()?;
        self.check_replaced_whole(&replaced, &emptied)?;
        let named_folders = self.place_new(&mut layout)?;

        self.note_left_empty(&layout, &emptied);

        let (mut steps, mut missed) = (Vec::with_capacity(length), Missed::default());
        let mut to_trash = |from: Entry, original, replaced| {
            let (stamp, unread) = rules::check_deletion(access, &from)?;
            missed.merge(unread);
            steps.push(Step { stamp, action: Action::Trash { from, original, replaced } });
            access.job.check()
        };
        self.deletions.into_iter().try_for_each(|deletion| {
            rules::check_source(access.workspace, &deletion.entry, false)?;
            to_trash(deletion.entry, deletion.original, deletion.replaced)
        })?;
        // Whether these may change is judged below, as the targets of their transfers.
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
        let mut linked = Sample::default();
        for file in self.files {
            if file.replaces.as_ref().is_some_and(|old| old.stat.has_hard_links) {
                linked.add(&file.path);
            }
            let stamp = Stamp::File(file.size.unwrap_or(0), 0, 0);
            steps.push(Step { stamp, action: Action::Create(file) });
        }
        self.notes.extend(missed.notes());
        self.notes.extend(
            linked
                .note("file", |files| format!("Other hard links keep the old content of {files}")),
        );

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

    /// Folders stay when their files go, unless they were `merged` into another.
    fn note_left_empty(&mut self, layout: &Layout<'_>, merged: &[FolderRecord]) {
        let merged: HashSet<_> = merged.iter().map(|folder| &folder.path).collect();
        let empty: Sample =
            layout.left_empty().iter().filter(|path| !merged.contains(path)).collect();
        self.notes.extend(empty.note("folder", |folders| format!("That leaves {folders} empty")));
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
                (_, Occupant::Existing(old)) => {
                    return Err(Error::io(old.path, std::io::ErrorKind::AlreadyExists));
                }
            };
            layout.claim(&file.path, 0)?;
        }
        Ok(named)
    }
}
