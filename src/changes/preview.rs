//! A plan in words: one sentence, a listing that stays short at any size, and the listing in full.

use std::collections::{BTreeMap, HashMap};

use super::record::Stamp;
use crate::{
    escape,
    units::{Size, count, number},
    workspace::{RelPath, names::fold_case, stem_and_extension},
};

/// Up to this many rows are listed one by one, and up to this many groups otherwise.
const MOST_LINES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Verb {
    Create,
    Edit,
    Move,
    Copy,
    Restore,
    Delete,
    /// Sent to the trash for being in the way.
    Replace,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tense {
    Future,
    Past,
}

impl Verb {
    fn word(self, tense: Tense) -> &'static str {
        let words = match self {
            Self::Create => ["create", "created"],
            Self::Edit => ["change", "changed"],
            Self::Move => ["move", "moved"],
            Self::Copy => ["copy", "copied"],
            Self::Restore => ["restore", "restored"],
            Self::Delete => ["delete", "deleted"],
            Self::Replace => ["replace", "replaced"],
        };
        words[usize::from(tense == Tense::Past)]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub verb: Verb,
    pub path: &'a RelPath,
    /// The target of a move or copy, or the identical file that stays after a delete.
    pub other: Option<&'a RelPath>,
    pub stamp: Stamp,
}

impl Row<'_> {
    fn subject(&self) -> String {
        let (path, slash) = (self.path, if self.stamp.is_folder() { "/" } else { "" });
        let size = match self.stamp {
            Stamp::Folder { files: 0, .. } | Stamp::File(0, ..) => String::new(),
            Stamp::Folder { files, bytes, .. } => {
                format!(" ({}, {})", count(files, "file"), Size(bytes))
            }
            Stamp::File(..) if matches!(self.verb, Verb::Move | Verb::Copy) => String::new(),
            Stamp::File(bytes, ..) => format!(" ({})", Size(bytes)),
        };
        match (self.verb, self.other) {
            (Verb::Delete, Some(original)) => format!("{path}{size}, keeping {original}"),
            (_, Some(to)) => format!("{path}{slash} → {to}{slash}{size}"),
            (_, None) => format!("{path}{slash}{size}"),
        }
    }

    pub fn line(&self) -> String {
        format!("{:7} {}", self.verb.word(Tense::Future), self.subject())
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    files: u64,
    folders: u64,
    inside: u64,
    bytes: u64,
}

impl Tally {
    fn add(&mut self, stamp: Stamp) {
        self.bytes = self.bytes.saturating_add(stamp.bytes());
        if stamp.is_folder() {
            (self.folders, self.inside) = (self.folders + 1, self.inside + stamp.files());
        } else {
            self.files += 1;
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let holding = if self.inside > 0 {
            format!(" holding {}", count(self.inside, "file"))
        } else {
            String::new()
        };
        let files = (self.files > 0).then(|| count(self.files, "file"));
        let folders = (self.folders > 0).then(|| count(self.folders, "folder") + &holding);
        let things: Vec<_> = files.into_iter().chain(folders).collect();
        write!(f, "{}", things.join(" and "))?;
        if self.bytes > 0 { write!(f, " ({})", Size(self.bytes)) } else { Ok(()) }
    }
}

/// Such as "move 1,204 files (3.1 GB), replace a.txt (12 B)".
pub(super) fn summary<'a>(rows: impl Iterator<Item = Row<'a>>, tense: Tense) -> String {
    let mut tallies = BTreeMap::new();
    for row in rows {
        tallies.entry(row.verb).or_insert((Tally::default(), row)).0.add(row.stamp);
    }
    let clauses = tallies.into_iter().map(|(verb, (tally, first))| {
        let subject =
            if tally.files + tally.folders == 1 { first.subject() } else { tally.to_string() };
        format!("{} {subject}", verb.word(tense))
    });
    clauses.collect::<Vec<_>>().join(", ")
}

/// The lines that go under a [`summary`], and whether they leave rows out.
pub(super) fn listing<'a>(rows: impl Iterator<Item = Row<'a>> + Clone) -> (Vec<String>, bool) {
    let first: Vec<_> = rows.clone().take(MOST_LINES + 1).collect();
    match first.len() {
        ..=1 => return (Vec::new(), false),
        2..=MOST_LINES => return (first.iter().map(Row::line).collect(), false),
        _ => {}
    }
    let types = by_type(rows.clone());
    let mut groups = HashMap::<_, (Tally, Vec<Row<'_>>)>::new();
    for row in rows {
        let place = row.other.filter(|_| row.verb != Verb::Delete).unwrap_or(row.path);
        let (tally, examples) = groups.entry((row.verb, place.parent())).or_default();
        tally.add(row.stamp);
        // The largest say most about what is at stake. New files put nothing at stake.
        let position = examples.partition_point(|shown| shown.stamp.bytes() >= row.stamp.bytes());
        if position < 3 && row.verb != Verb::Create {
            examples.insert(position, row);
            examples.truncate(3);
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    // What goes to the trash comes first, so that no amount of moving pushes it out of sight.
    groups.sort_by_cached_key(|((verb, folder), (tally, _))| {
        (std::cmp::Reverse((*verb, tally.files + tally.inside + tally.folders)), folder.clone())
    });
    let examples_each = if groups.len() <= 3 { 3 } else { 1 };
    let mut lines = Vec::new();
    for ((verb, folder), (tally, examples)) in groups.iter().take(MOST_LINES) {
        let relation = if matches!(verb, Verb::Move | Verb::Copy) { "to" } else { "in" };
        lines.push(format!("{:7} {tally} {relation} {folder}/", verb.word(Tense::Future)));
        lines.extend(
            examples.iter().take(examples_each).map(|row| format!("          {}", row.subject())),
        );
    }
    if let Some(rest @ [_, ..]) = groups.get(MOST_LINES..) {
        let items: u64 = rest.iter().map(|(_, (tally, _))| tally.files + tally.folders).sum();
        lines.push(format!(
            "… and {} more in {}",
            number(items),
            count(rest.len(), "other folder")
        ));
    }
    lines.extend(types);
    (lines, true)
}

/// Such as "by type: 1,116 .gz, 22 .md", which shows at a glance that a filter took too much.
fn by_type<'a>(rows: impl Iterator<Item = Row<'a>>) -> Option<String> {
    const MOST_TYPES: usize = 8;

    let mut counts = HashMap::<_, u64>::new();
    for row in rows.filter(|row| !row.stamp.is_folder() && row.verb != Verb::Replace) {
        *counts.entry(fold_case(stem_and_extension(row.path.name()).1)).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    let named = counts.iter().take(MOST_TYPES).map(|(extension, files)| match &**extension {
        b"" => format!("{} with no extension", number(*files)),
        extension => format!("{} .{}", number(*files), escape::line(&escape::bytes(extension))),
    });
    let others: u64 = counts.iter().skip(MOST_TYPES).map(|(_, files)| files).sum();
    let all: Vec<_> = named.chain((others > 0).then(|| count(others, "other"))).collect();
    (!all.is_empty()).then(|| format!("by type: {}", all.join(", ")))
}
