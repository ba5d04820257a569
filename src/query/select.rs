//! Finding everything under a path that matches a `where`.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use rayon::slice::ParallelSliceMut;

use super::{Access, Flow, Item, Kind, Missed, Reach, Where, duplicates, filter::Filter, walk};
use crate::{
    Error, Result,
    workspace::{Entry, EntryKind, LastLink, RelPath},
};

/// What a [`Query`] is for, which decides how far it reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Sees everything.
    Question,
    /// Sees everything but `.git`.
    Search,
    /// Keeps hidden folders, repositories and bundles whole, and does not look into a match.
    Change,
}

pub(crate) struct Query<'a> {
    access: Access<'a>,
    base: Entry,
    filter: Filter,
    purpose: Purpose,
    reach: Reach,
    /// For each field that asks about copies: whether it wants them, and each copy's original.
    copies: Vec<(bool, HashMap<RelPath, Entry>)>,
    /// What each folder holds in all, where the query is for folders and sizes matter.
    folder_sizes: Option<HashMap<RelPath, u64>>,
    /// What the passes before the main one could not read, and it would not notice.
    missed_earlier: Missed,
}

impl<'a> Query<'a> {
    /// Checks `written`, and does the passes that it needs before any entry can be judged.
    pub fn new(access: Access<'a>, base: Entry, written: &Where, purpose: Purpose) -> Result<Self> {
        let keep_whole = purpose == Purpose::Change && written.everywhere != Some(true);
        let mut query = Self {
            access,
            filter: Filter::new(written, base.path.clone(), access)?,
            base,
            purpose,
            reach: if keep_whole { Reach::KeepWhole } else { Reach::Everywhere },
            copies: Vec::new(),
            folder_sizes: None,
            missed_earlier: Missed::default(),
        };
        if let Some(wanted) = written.duplicate {
            let copies = query.find_copies(None)?;
            query.copies.push((wanted, copies));
        }
        if let Some(folder) = &written.duplicate_of {
            if folder.trim().is_empty() {
                return Err(Error::invalid(
                    "where.duplicate_of is empty; name the folder that holds the originals",
                ));
            }
            let originals = access.workspace.existing(folder, LastLink::Follow)?;
            let copies = query.find_copies(Some(originals))?;
            query.copies.push((true, copies));
        }
        if query.filter.kind == Kind::Directory
            && (purpose == Purpose::Question || query.filter.limits_size())
        {
            query.folder_sizes = Some(query.measure_folders()?);
        }
        Ok(query)
    }

    pub fn access(&self) -> Access<'a> {
        self.access
    }

    pub fn base(&self) -> &RelPath {
        &self.base.path
    }

    pub fn base_entry(&self) -> &Entry {
        &self.base
    }

    pub fn kind(&self) -> Kind {
        self.filter.kind
    }

    /// Whether `exclude` names a file that lies beside a match.
    pub fn excludes(&self, path: &RelPath) -> bool {
        self.filter.excludes_path(path)
    }

    /// A file's length, or all that a folder holds.
    pub fn size_of(&self, item: &Item<'_>) -> Result<u64> {
        match &self.folder_sizes {
            Some(sizes) => Ok(sizes.get(&item.path()).copied().unwrap_or(0)),
            None => Ok(item.stat()?.size),
        }
    }

    /// The file that a match was found to be a copy of; the one in `duplicate_of`, if there are two.
    pub fn original_of(&self, copy: &RelPath) -> Option<&Entry> {
        self.copies.iter().rev().find_map(|(_, copies)| copies.get(copy))
    }

    /// Calls `on_match` for each match, on many threads, each with a state from `new_state`.
    pub fn run<S: Send>(
        &self,
        new_state: impl Fn() -> S + Sync,
        on_match: impl Fn(&mut S, &Item<'_>) -> Result<()> + Sync,
    ) -> Result<(Vec<S>, Missed)> {
        let new_state = || (new_state(), self.filter.searchers());
        let (states, mut missed) = self.walk_in_scope(new_state, |(state, searchers), item| {
            let matches = self.filter.accepts_entry(item)?
                && (!self.filter.limits_size() || self.filter.accepts_size(self.size_of(item)?))
                && self
                    .copies
                    .iter()
                    .all(|(wanted, copies)| copies.contains_key(&item.path()) == *wanted)
                && self.filter.accepts_contents(self.access, searchers, item)?;
            if !matches {
                return Ok(Flow::Enter);
            }
            on_match(state, item)?;
            Ok(if self.purpose == Purpose::Change { Flow::Skip } else { Flow::Mark })
        })?;
        missed.merge(self.missed_earlier.clone());
        Ok((states.into_iter().map(|(state, _)| state).collect(), missed))
    }

    /// The matches that are `wanted`, in path order. Of more than `most`, some `most + 1` are kept.
    pub fn collect(
        &self,
        most: usize,
        wanted: impl Fn(&Item<'_>) -> bool + Sync,
    ) -> Result<(Vec<Entry>, Missed)> {
        let found = AtomicUsize::new(0);
        let (lists, missed) = self.run(Vec::new, |list, item| {
            if wanted(item) && found.fetch_add(1, Relaxed) <= most {
                list.push(item.entry()?);
            }
            Ok(())
        })?;
        Ok((in_path_order(lists), missed))
    }

    /// Walks what `exclude`, `max_depth` and the purpose leave.
    fn walk_in_scope<S: Send>(
        &self,
        new_state: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Item<'_>) -> Result<Flow> + Sync,
    ) -> Result<(Vec<S>, Missed)> {
        walk(self.access, std::slice::from_ref(&self.base), self.reach, new_state, |state, item| {
            let is_git =
                self.purpose != Purpose::Question && item.name.eq_ignore_ascii_case(".git");
            if is_git || self.filter.excludes(item) {
                return Ok(Flow::Skip);
            }
            match visit(state, item) {
                // An error would otherwise enter the folder, to have it reported as unreadable.
                Err(_)
                    if item.kind == EntryKind::Directory
                        && item.depth() >= self.filter.max_depth =>
                {
                    Ok(Flow::Skip)
                }
                Ok(_) if item.depth() >= self.filter.max_depth => Ok(Flow::Skip),
                flow => flow,
            }
        })
    }

    /// Maps each copy to the file that stays: one in `originals`, or else the first of its set.
    ///
    /// Only what the query can reach is considered, so the copy that stays is never one in a cache
    /// folder or an excluded one.
    fn find_copies(&mut self, originals: Option<Entry>) -> Result<HashMap<RelPath, Entry>> {
        let keep_if_comparable = |list: &mut Vec<Entry>, item: &Item<'_>| {
            if item.is_readable() && self.filter.accepts_size(item.stat()?.size) {
                list.push(item.entry()?);
            }
            Ok(Flow::Enter)
        };
        let is_original =
            |path: &RelPath| originals.as_ref().is_some_and(|folder| path.is_within(&folder.path));
        let mut sizes_wanted = HashSet::new();
        let mut files = Vec::new();
        let (states, _) =
            self.walk_in_scope(<(Vec<Entry>, Vec<u64>)>::default, |(list, sizes), item| {
                if is_original(&item.path()) {
                    return Ok(Flow::Skip);
                }
                if self.filter.accepts_entry(item)? {
                    sizes.push(item.stat()?.size);
                }
                keep_if_comparable(list, item)
            })?;
        for (list, sizes) in states {
            files.extend(list);
            sizes_wanted.extend(sizes);
        }
        let mut missed = Missed::default();
        if let Some(folder) = &originals {
            let lists;
            (lists, missed) = walk(
                self.access,
                std::slice::from_ref(folder),
                Reach::Everywhere,
                Vec::new,
                keep_if_comparable,
            )?;
            files.extend(lists.into_iter().flatten());
        }
        files.retain(|file| sizes_wanted.contains(&file.stat.size));

        let mut copies = HashMap::new();
        for set in duplicates::sets(self.access, files, &mut missed)? {
            let stays = set.iter().find(|file| originals.is_none() || is_original(&file.path));
            let Some(stays) = stays else { continue };
            let is_copy =
                |file: &&Entry| !is_original(&file.path) && !file.stat.is_same_file(&stays.stat);
            copies
                .extend(set.iter().filter(is_copy).map(|file| (file.path.clone(), stays.clone())));
        }
        self.missed_earlier.merge(missed);
        Ok(copies)
    }

    /// Sizes the folders that match by all but size, and nothing else.
    fn measure_folders(&mut self) -> Result<HashMap<RelPath, u64>> {
        let (outermost, _) = self.walk_in_scope(Vec::new, |list, item| {
            if !self.filter.accepts_entry(item)? {
                return Ok(Flow::Enter);
            }
            list.push(item.entry()?);
            Ok(Flow::Skip)
        })?;
        let (sums, missed) = walk(
            self.access,
            &in_path_order(outermost),
            Reach::Everywhere,
            Vec::new,
            |sums: &mut Vec<(RelPath, u64)>, item| {
                if item.kind == EntryKind::File {
                    let size = item.stat()?.size;
                    match sums.last_mut() {
                        Some((folder, sum)) if folder == item.folder() => *sum += size,
                        _ => sums.push((item.folder().clone(), size)),
                    }
                }
                Ok(Flow::Enter)
            },
        )?;
        // The main pass meets the same unreadable folders, unless it stops short of them.
        if self.purpose == Purpose::Change || self.filter.max_depth != usize::MAX {
            self.missed_earlier.merge(missed);
        }
        // A path is longer than its parent's, so by length each folder is complete before its turn.
        let mut pending = std::collections::BTreeMap::<_, u64>::new();
        let mut sizes = HashMap::new();
        for (folder, sum) in sums.into_iter().flatten() {
            *pending.entry((folder.as_bytes().len(), folder)).or_default() += sum;
        }
        while let Some(((_, folder), sum)) =
            pending.pop_last().filter(|((length, _), _)| *length > 0)
        {
            let parent = folder.parent();
            *pending.entry((parent.as_bytes().len(), parent)).or_default() += sum;
            sizes.insert(folder, sum);
        }
        Ok(sizes)
    }
}

/// Joins what the threads of a walk found.
pub(crate) fn joined<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let all = lists.into_iter().reduce(|mut all, list| {
        all.extend(list);
        all
    });
    all.unwrap_or_default()
}

pub(crate) fn in_path_order(lists: Vec<Vec<Entry>>) -> Vec<Entry> {
    let mut entries = joined(lists);
    entries.par_sort_unstable_by(|a, b| a.path.cmp(&b.path));
    entries
}
