//! Listing, restoring from and emptying the trash. Only the person does these; no tool can.

use std::collections::HashSet;

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::{
    approval::Proposal,
    disk::Disk,
    invert::take_back,
    journal::{Journal, Outcome},
    preview::{self, Row, Tense, Verb},
    record::{Move, Place, Record, Route, Stamp},
    run::all_or_nothing,
    store::{Store, require_writable},
    transaction::{Transaction, previewed},
    tree,
};
use crate::{
    Error, ErrorKind, Result, Unit,
    query::Access,
    units::{Size, count, sentence},
    workspace::{LastLink, RelPath, names::fold_forms},
};

/// Starts the name of a trash folder that is being destroyed, so that no undo finds half of it.
const EMPTYING: &str = "emptying-";
const NOTHING_TO_REMOVE: &str = "There is nothing to remove from the trash.";

/// One file or folder in the trash.
#[derive(Clone, Debug, Serialize)]
pub struct Trashed {
    /// Where it was.
    #[serde(serialize_with = "as_text")]
    pub path: RelPath,
    /// When it was put in the trash.
    pub time: Timestamp,
    /// Its size, with all that is inside a folder.
    pub bytes: u64,
    /// Whether it is a folder.
    pub folder: bool,
    #[serde(skip)]
    place: Place,
    #[serde(skip)]
    stamp: Stamp,
}

impl Trashed {
    fn row(&self, verb: Verb) -> Row<'_> {
        Row { verb, path: &self.path, other: None, stamp: self.stamp }
    }
}

fn as_text<S: serde::Serializer>(path: &RelPath, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_text())
}

impl Store {
    /// What the trash holds, newest first.
    pub fn trashed(&self, access: Access<'_>) -> Result<Vec<Trashed>> {
        let Some(turn) = self.look(access.job)? else { return Ok(Vec::new()) };
        let disk = turn.disk(access);
        let mut items = list(&turn.journal, &disk)?;
        // Part of a folder may have been restored since its size was recorded.
        items.par_iter_mut().filter(|item| item.folder).try_for_each(|item| {
            item.stamp = tree::stamp_at(&disk, &item.place)?.unwrap_or(item.stamp);
            item.bytes = item.stamp.bytes();
            Ok::<_, Error>(())
        })?;
        Ok(items)
    }
}

impl Transaction<'_> {
    /// Brings back what was last at `typed`; failing that, all that was deleted from inside it.
    pub(crate) fn restore(
        &self,
        store: &Store,
        access: Access<'_>,
        typed: &str,
        force: bool,
    ) -> Result<String> {
        require_writable(access.workspace)?;
        let (wanted, _) = access.workspace.resolve(typed, LastLink::Keep)?;
        let chosen = match store.look(access.job)? {
            Some(turn) => {
                choose(&turn.disk(access), list(&turn.journal, &turn.disk(access))?, &wanted)?
            }
            None => Vec::new(),
        };
        if chosen.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, format!("{wanted} is not in the trash"))
                .hint("`fileagent trash` lists what is"));
        }
        let rows = chosen.iter().map(|item| item.row(Verb::Restore));
        let in_words = |tense| preview::summary(rows.clone(), tense);
        let listed = |summary: &str| Proposal::of_rows(sentence(summary), rows.clone());
        if self.dry_run {
            return Ok(previewed(&listed(&in_words(Tense::Future))));
        }
        let summary = in_words(Tense::Past);
        let mut text = vec![listed(&summary).to_string()];
        let deletions = chosen.into_iter().map(|Trashed { path, place, stamp, .. }| Move {
            from: Some(Place::Root(path)),
            to: place,
            stamp,
            route: Route::Direct,
        });
        let record = Record { moves: deletions.collect(), ..Record::default() };
        let outcome = Outcome::Made { extends: None, request: self.request(), summary: &summary };
        let (change, notes) = store.change(access, &mut text, |turn, disk| {
            all_or_nothing(turn, disk, outcome, |run| take_back(run, record, force))
        })?;
        self.record(|receipt| receipt.change = Some(change));
        text.extend(notes);
        Ok(text.join("\n"))
    }

    /// Destroys what was put in the trash before `before`, once the person approves.
    pub(crate) fn empty_trash(
        &self,
        store: &Store,
        access: Access<'_>,
        before: Option<Timestamp>,
    ) -> Result<String> {
        require_writable(access.workspace)?;
        let mut doomed = store.trashed(access)?;
        doomed.retain(|item| before.is_none_or(|before| item.time < before));
        if !doomed.is_empty() {
            let rows = doomed.iter().map(|item| item.row(Verb::Delete));
            let mut proposal = Proposal::of_rows(
                format!("Destroy {} in the trash, for good.", amount(&doomed)),
                rows.clone(),
            );
            proposal.lines.extend(rows.filter(|_| doomed.len() == 1).map(|only| only.line()));
            proposal
                .notes
                .push("The changes that put them there can then no longer be undone.".into());
            if self.dry_run {
                return Ok(previewed(&proposal));
            }
            self.ask(&proposal, access.job)?;
        } else if self.dry_run || store.look(access.job)?.is_none() {
            return Ok(NOTHING_TO_REMOVE.into());
        }

        let mut text = Vec::new();
        let destroyed =
            store.change(access, &mut text, |turn, disk| destroy(&turn.journal, disk, doomed))?;
        text.insert(
            0,
            match destroyed.as_slice() {
                [] => NOTHING_TO_REMOVE.into(),
                items => format!("Destroyed {}.", amount(items)),
            },
        );
        Ok(text.join("\n"))
    }
}

fn amount(items: &[Trashed]) -> String {
    let bytes = items.iter().map(|item| item.bytes).fold(0, u64::saturating_add);
    format!("{} ({})", count(items.len(), "item"), Size(bytes))
}

/// Destroys the folders that hold `approved`, and what an earlier emptying left half done. Returns
/// the items that went: a folder stays if an undo or a redo has added to it since the preview.
fn destroy(
    journal: &Journal<'_>,
    disk: &Disk<'_>,
    mut approved: Vec<Trashed>,
) -> Result<Vec<Trashed>> {
    let mut present: HashSet<_> = list(journal, disk)?.into_iter().map(|item| item.place).collect();
    approved.retain(|item| present.remove(&item.place));
    let spared: HashSet<_> = present.iter().map(Place::parent).collect();
    approved.retain(|item| !spared.contains(&item.place.parent()));
    if !approved.is_empty() {
        disk.access.documents.forget_all()?;
    }
    let failed = |error| Error::io("emptying the trash", error);
    for folder in approved.iter().map(|item| item.place.parent()).collect::<HashSet<_>>() {
        let renamed = folder.parent().child(format!("{EMPTYING}{}", folder.name().display()));
        disk.rename(&folder, &renamed, true).map_err(failed)?;
    }
    disk.sync(false)?;
    let mut folders = trash_folders(disk)?;
    folders.retain(|folder| folder.name().as_encoded_bytes().starts_with(EMPTYING.as_bytes()));
    disk.access.job.begin("Emptying", Some(folders.len() as u64), Unit::Items);
    folders.par_iter().try_for_each(|folder| {
        disk.destroy(folder).map_err(failed)?;
        disk.access.job.advance(1)
    })?;
    // It may well be absent, or not yet empty.
    let _ = disk.remove_if_empty(&Place::root_trash());
    Ok(approved)
}

/// The folders in both trashes. Each holds what one plan put there.
fn trash_folders(disk: &Disk<'_>) -> Result<Vec<Place>> {
    let mut folders = Vec::new();
    for trash in [Place::Trash(RelPath::root()), Place::root_trash()] {
        match disk.folder(&trash).and_then(|open| open.handle.entries()) {
            Ok(entries) => folders.extend(entries.into_iter().map(|(name, _)| trash.child(name))),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => return Err(Error::io(trash, error)),
        }
    }
    Ok(folders)
}

fn list(journal: &Journal<'_>, disk: &Disk<'_>) -> Result<Vec<Trashed>> {
    let mut items = Vec::new();
    for folder in trash_folders(disk)? {
        disk.access.job.check()?;
        let plan =
            folder.name().to_str().and_then(|name| name.split('-').next()?.parse::<i64>().ok());
        let (Some(plan), Some(stat)) = (plan, disk.find(&folder)?) else { continue };
        for Move { from, to: place, stamp, .. } in journal.record(plan)?.moves {
            if let Some(Place::Root(path)) = from
                && place.parent() == folder
                && let Some(now) = disk.find(&place)?
            {
                let stamp = if now.is_dir() { stamp } else { Stamp::of_file(&now) };
                let item = Trashed {
                    path,
                    time: stat.modified,
                    bytes: stamp.bytes(),
                    folder: stamp.is_folder(),
                    place,
                    stamp,
                };
                items.push((plan, item));
            }
        }
    }
    items.sort_by(|(a_plan, a), (b_plan, b)| {
        (b.time, b_plan).cmp(&(a.time, a_plan)).then_with(|| a.path.cmp(&b.path))
    });
    Ok(items.into_iter().map(|(_, item)| item).collect())
}

fn choose(disk: &Disk<'_>, items: Vec<Trashed>, wanted: &RelPath) -> Result<Vec<Trashed>> {
    for item in &items {
        let below = if item.folder { wanted.below(&item.path) } else { None };
        if let Some(below) = below.filter(|below| !below.is_root()) {
            let place = item.place.with_path(item.place.path().join(&below));
            if let Some(stamp) = tree::stamp_at(disk, &place)? {
                return Ok(vec![Trashed { path: wanted.clone(), place, stamp, ..item.clone() }]);
            }
        } else if item.path == *wanted {
            return Ok(vec![item.clone()]);
        }
    }
    let appearance = |path: &RelPath| fold_forms(&path.to_string());
    if let Some(alike) = items.iter().find(|item| appearance(&item.path) == appearance(wanted)) {
        return Ok(vec![alike.clone()]);
    }
    // Old versions of files that are still there are not what was meant.
    let mut seen = HashSet::new();
    let mut inside = Vec::new();
    for item in items {
        if item.path.is_within(wanted)
            && disk.find(&Place::Root(item.path.clone()))?.is_none()
            && seen.insert(item.path.clone())
        {
            inside.push(item);
        }
    }
    inside.retain(|item| !item.path.ancestors().any(|above| seen.contains(&above)));
    Ok(inside)
}
