//! `list_directory`: what a folder holds, a page at a time.

use std::collections::BinaryHeap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Context, Effect, Output, Tool, reply};
use crate::{
    Result, escape,
    query::{Flow, Item, Reach, walk},
    units::{Size, count},
    workspace::{EntryKind, LastLink, RelPath, Workspace},
};

pub(super) struct ListDirectory;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: Option<String>,
    recursive: Option<bool>,
    show_hidden: Option<bool>,
    offset: Option<usize>,
}

#[derive(Default)]
struct Listing {
    /// The entries that sort first, as many as could be needed.
    first: BinaryHeap<RelPath>,
    folders: u64,
    files: u64,
    hidden: u64,
}

#[derive(Serialize)]
struct Listed {
    path: String,
    kind: EntryKind,
    size: u64,
}

#[derive(Serialize)]
struct Data {
    total: u64,
    hidden: u64,
    entries: Vec<Listed>,
}

impl Tool for ListDirectory {
    type Arguments = Arguments;
    const NAME: &'static str = "list_directory";
    const DESCRIPTION: &'static str = "List what a folder holds.";
    const EFFECT: Effect = Effect::Reads;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let workspace = context.workspace();
        let base =
            workspace.existing(arguments.path.as_deref().unwrap_or("."), LastLink::Follow)?;
        let offset = arguments.offset.unwrap_or(0);
        // No row is shorter than this.
        let most = offset.saturating_add(context.max_output() / 8);
        let visit = |listing: &mut Listing, item: &Item<'_>| {
            if arguments.show_hidden != Some(true)
                && base.stat.is_dir()
                && item.name.as_encoded_bytes().starts_with(b".")
            {
                listing.hidden += 1;
                return Ok(Flow::Skip);
            }
            *if item.kind == EntryKind::Directory {
                &mut listing.folders
            } else {
                &mut listing.files
            } += 1;
            let path = item.path();
            if listing.first.len() < most {
                listing.first.push(path);
            } else if let Some(mut last) = listing.first.peek_mut().filter(|last| path < **last) {
                *last = path;
            }
            Ok(if arguments.recursive == Some(true) { Flow::Enter } else { Flow::Skip })
        };
        let (listings, missed) = walk(
            context.access(),
            std::slice::from_ref(&base),
            Reach::Everywhere,
            Listing::default,
            visit,
        )?;

        let sum = |part: fn(&Listing) -> u64| listings.iter().map(part).sum::<u64>();
        let (files, folders, hidden) = (
            sum(|listing| listing.files),
            sum(|listing| listing.folders),
            sum(|listing| listing.hidden),
        );
        let mut paths: Vec<_> = listings.into_iter().flat_map(|listing| listing.first).collect();
        paths.sort_unstable();
        let (rows, entries): (Vec<_>, Vec<_>) = paths
            .iter()
            .take(most)
            .skip(offset)
            .filter_map(|path| describe(workspace, path))
            .unzip();

        let name = if base.path.is_root() { "This folder".into() } else { base.path.to_string() };
        let head = match (files, folders) {
            _ if !base.stat.is_dir() => format!("{name} is not a folder:"),
            (0, 0) if hidden == 0 => format!("{name} is empty."),
            (_, 0) => format!("{name} holds {}:", count(files, "file")),
            _ => format!("{name} holds {} and {}:", count(files, "file"), count(folders, "folder")),
        };
        let mut notes = missed.notes();
        notes.extend(
            (hidden > 0)
                .then(|| format!("Not shown: {} (show_hidden).", count(hidden, "hidden entry"))),
        );
        let total = files + folders;
        let text = reply::fit(
            context.max_output(),
            head,
            rows,
            total.saturating_sub(offset as u64),
            reply::next_page(offset, total),
            &notes,
        );
        Ok(Output::new(text).with_data(Data { total, hidden, entries }).with_data(missed))
    }
}

/// Only the entries that may be shown are worth a `stat`. One that has just gone is left out.
fn describe(workspace: &Workspace, path: &RelPath) -> Option<(String, Listed)> {
    let folder = workspace.folder(&path.parent()).ok()?;
    let stat = folder.stat(path.name()).ok()?;
    let row = match stat.kind {
        EntryKind::Directory => format!("{path}/"),
        EntryKind::File => format!("{path}  ({})", Size(stat.size)),
        EntryKind::Link => format!(
            "{path} → {}",
            escape::line(&folder.read_link(path.name()).ok()?.to_string_lossy())
        ),
        EntryKind::Special => format!("{path}  (pipe, socket or device)"),
    };
    Some((row, Listed { path: path.to_text(), kind: stat.kind, size: stat.size }))
}
