//! `move_file` and `copy_file`, which differ only in whether the source stays.

use std::{borrow::Cow, collections::HashSet, ffi::OsStr};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Context, Effect, Output, Tool,
    destination::{self, Pattern},
    rename::{Renamer, Replace},
    selection::Selection,
};
use crate::{
    Error, Result, Unit,
    changes::{Draft, Mode, OnConflict, Sidecars, check_length},
    query::{Purpose, Query, Where},
    units::count,
    workspace::{Entry, LastLink, RelPath},
};

pub(super) struct MoveFile;
pub(super) struct CopyFile;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: Option<String>,
    /// From the root: a new path, or a folder to go into
    to: Option<String>,
    r#where: Option<Where>,
    on_conflict: Option<OnConflict>,
    replace: Option<Replace>,
    moves: Option<Vec<Pair>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Pair {
    path: String,
    to: String,
}

impl Tool for MoveFile {
    type Arguments = Arguments;
    const NAME: &'static str = "move_file";
    const DESCRIPTION: &'static str = "Move or rename a file or folder; with `where` ({} is every file), all that matches \
        under `path`. Then `to` may hold {name} {stem} {ext} {dir} {parent} {kind} {n} {n:3} {year} {month} {day} {camera} {artist} \
        {album} {title}, as in photos/{year}/ or ep/{n:2}.{ext}. `replace` with no `to` renames in place. Or give `moves` alone.";
    const EFFECT: Effect = Effect::Changes;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        transfer(context, arguments, Mode::Move)
    }
}

impl Tool for CopyFile {
    type Arguments = Arguments;
    const NAME: &'static str = "copy_file";
    const DESCRIPTION: &'static str = "Copy a file or folder. Takes the same arguments as move_file; on_conflict replace brings a backup up to date.";
    const EFFECT: Effect = Effect::Changes;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        transfer(context, arguments, Mode::Copy)
    }
}

fn transfer(context: &Context<'_>, arguments: Arguments, mode: Mode) -> Result<Output> {
    let Arguments { path, to, r#where: filter, on_conflict, replace, moves } = arguments;
    let renamer = replace.map(Renamer::new).transpose()?;
    let mut draft = context.draft();
    draft.on_conflict = on_conflict.unwrap_or_default();
    let (pairs, sidecars) = match (path, moves.filter(|moves| !moves.is_empty())) {
        (None, Some(moves)) if to.is_none() && filter.is_none() && renamer.is_none() => {
            let named = moves.into_iter().map(|Pair { path, to }| (path, Some(to)));
            named_pairs(context, named.collect(), None, mode)?
        }
        (Some(path), None) if to.is_some() || renamer.is_some() => match filter {
            None => named_pairs(context, vec![(path, to)], renamer.as_ref(), mode)?,
            Some(filter) => matching_pairs(
                context,
                &path,
                to.as_deref(),
                &filter,
                renamer.as_ref(),
                mode,
                &mut draft.notes,
            )?,
        },
        _ => return Err(Error::invalid("give path with to or replace, or else moves alone")),
    };
    add_all(&mut draft, mode, pairs, sidecars);
    context.apply(draft)
}

/// Adds each pair to the draft, with the sidecars that follow it.
pub(super) fn add_all(
    draft: &mut Draft<'_>,
    mode: Mode,
    pairs: Vec<(Entry, RelPath)>,
    sidecars: Sidecars,
) {
    let going = pairs
        .iter()
        .filter(|(from, to)| mode == Mode::Copy || from.path != *to)
        .map(|(from, _)| &from.path);
    let mut followers = sidecars.following(going, mode == Mode::Copy, &mut draft.notes);
    for (from, to) in pairs {
        let sidecars = if followers.is_empty() { None } else { followers.remove(&from.path) };
        draft.transfer(mode, from, to, sidecars.unwrap_or_default());
    }
}

fn new_name<'a>(entry: &'a Entry, renamer: Option<&Renamer>) -> Result<Cow<'a, OsStr>> {
    renamer.map_or(Ok(entry.path.name().into()), |renamer| renamer.apply(&entry.path))
}

fn named_pairs(
    context: &Context<'_>,
    named: Vec<(String, Option<String>)>,
    renamer: Option<&Renamer>,
    mode: Mode,
) -> Result<(Vec<(Entry, RelPath)>, Sidecars)> {
    check_length(named.len())?;
    let workspace = context.workspace();
    let source =
        |path: &str| context.job().check().and_then(|()| workspace.existing(path, LastLink::Keep));
    let sources = named.iter().map(|(path, _)| source(path)).collect::<Result<Vec<_>>>()?;
    let mut sidecars = Sidecars::beside(workspace, sources.iter())?;
    let leaving: HashSet<_> =
        sources.iter().filter(|_| mode == Mode::Move).map(|source| source.path.clone()).collect();
    let mut pairs = Vec::with_capacity(named.len());
    for (from, (_, to)) in sources.into_iter().zip(named) {
        if from.path.is_root() {
            return Err(Error::invalid("the root itself cannot be moved or copied")
                .hint("where {} selects every file in it"));
        }
        sidecars.release(&from.path);
        let name = new_name(&from, renamer)?;
        let target = match to {
            Some(to) => {
                destination::single(workspace, &from, &name, &to, |path| leaving.contains(path))?
            }
            None => from.path.parent().child(&name),
        };
        pairs.push((from, target));
    }
    Ok((pairs, sidecars))
}

fn matching_pairs(
    context: &Context<'_>,
    path: &str,
    to: Option<&str>,
    filter: &Where,
    renamer: Option<&Renamer>,
    mode: Mode,
    notes: &mut Vec<String>,
) -> Result<(Vec<(Entry, RelPath)>, Sidecars)> {
    let (access, base) = (context.access(), context.workspace().existing(path, LastLink::Follow)?);
    let folder = if base.stat.is_dir() { base.path.clone() } else { base.path.parent() };
    let pattern = to.map(|to| Pattern::new(access.workspace, to, folder)).transpose()?;
    let query = Query::new(access, base, filter, Purpose::Change)?;
    let mut selection = Selection::of(&query)?;
    if mode == Mode::Move {
        selection.spare_needed_copies(&query, filter)?;
    }
    let sidecars = selection.separate_sidecars(&query, filter)?;
    let Selection { mut entries, notes: left_out } = selection;

    let matched = entries.len();
    entries.retain(|entry| !pattern.as_ref().is_some_and(|pattern| pattern.already_holds(entry)));
    access.job.begin("Reading details", Some(entries.len() as u64), Unit::Items);
    let grain = if pattern.as_ref().is_some_and(Pattern::reads_files) { 1 } else { 1024 };
    let targets = entries.par_iter().with_min_len(grain).enumerate().map(|(index, entry)| {
        let name = new_name(entry, renamer)?;
        let target = match &pattern {
            Some(pattern) => pattern.target(access, entry, &name, index + 1)?,
            None => Some(entry.path.parent().child(&name)),
        };
        Ok(target.filter(|target| *target != entry.path))
    });
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let pairs: Vec<_> = entries
        .into_iter()
        .zip(targets)
        .filter_map(|(entry, target)| Some((entry, target?)))
        .collect();

    notes.extend(left_out);
    if let Some(undated @ 1..) = pattern.map(|pattern| pattern.undated()) {
        notes.push(format!(
            "The date modified stands in for {} with no date taken.",
            count(undated, "file")
        ));
    }
    match (matched - pairs.len(), to) {
        (0, _) => {}
        (stayed, Some(_)) => notes.push(format!(
            "{} already in place, or in a destination folder below path.",
            count(stayed, "match")
        )),
        (stayed, None) => {
            notes.push(format!("replace changes nothing in {}.", count(stayed, "name")))
        }
    }
    Ok((pairs, sidecars))
}
