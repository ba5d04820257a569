//! `compare_paths`: whether two files or two folders are the same, and how they differ.

use std::{fs::File, io::Read};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Context, Effect, Output, Tool, diff, reply};
use crate::{
    Error, ErrorKind, Result, Unit,
    content::{self, Blocks, Format},
    query::{
        compare::{Difference, compare_folders},
        first_difference,
    },
    units::{Size, count, number},
    workspace::{Entry, EntryKind, LastLink},
};

/// Differences listed in the data for programs.
const MOST_LISTED: usize = 1000;

pub(super) struct ComparePaths;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    left: String,
    right: String,
}

#[derive(Default, Serialize)]
struct Data {
    /// True only if every byte was seen to be the same.
    same: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    differences: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    path: String,
    difference: Difference,
}

impl Tool for ComparePaths {
    type Arguments = Arguments;
    const NAME: &'static str = "compare_paths";
    const DESCRIPTION: &'static str = "Show how two files, or two folders, differ.";
    const EFFECT: Effect = Effect::Reads;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let left = context.workspace().existing(&arguments.left, LastLink::Follow)?;
        let right = context.workspace().existing(&arguments.right, LastLink::Follow)?;
        match (left.stat.is_dir(), right.stat.is_dir()) {
            (true, true) => folders(context, &left, &right),
            (false, false) => files(context, &left, &right),
            (left_is_folder, _) => {
                let (folder, file) = if left_is_folder { (left, right) } else { (right, left) };
                Err(Error::invalid(format!("{} is a folder and {} is not", folder.path, file.path))
                    .hint("give two files or two folders"))
            }
        }
    }
}

fn folders(context: &Context<'_>, left: &Entry, right: &Entry) -> Result<Output> {
    let comparison = compare_folders(context.access(), left, right)?;
    let (differences, notes) = (&comparison.differences, comparison.missed.notes());
    let (left, right, identical) =
        (&left.path, &right.path, count(comparison.identical_files, "identical file"));
    let label = |difference| match difference {
        Difference::Changed => "different".to_owned(),
        Difference::OnlyLeft => format!("only in {left}"),
        Difference::OnlyRight => format!("only in {right}"),
    };
    let same = differences.is_empty() && notes.is_empty();
    let head = if same {
        format!("{left} and {right} are the same: {identical}.")
    } else if differences.is_empty() {
        format!(
            "{left} and {right} could not be compared in full; the rest is the same: {identical}."
        )
    } else {
        let tallies =
            [Difference::Changed, Difference::OnlyLeft, Difference::OnlyRight].map(|kind| {
                let tally =
                    differences.iter().filter(|(.., difference)| *difference == kind).count()
                        as u64;
                if tally == 0 {
                    String::new()
                } else {
                    format!("{} {}, ", number(tally), label(kind))
                }
            });
        format!("{left} and {right} differ: {}{identical}.", tallies.concat())
    };
    let rows = differences.iter().map(|(path, kind, difference)| {
        format!(
            "{}: {path}{}",
            label(*difference),
            if *kind == EntryKind::Directory { "/" } else { "" }
        )
    });
    let rest = |shown| {
        format!(
            "… and {} more; compare a smaller folder.",
            number((differences.len() - shown) as u64)
        )
    };
    let text = reply::fit(context.max_output(), head, rows, differences.len() as u64, rest, &notes);
    let listed = differences
        .iter()
        .take(MOST_LISTED)
        .map(|(path, _, difference)| Listed { path: path.to_text(), difference: *difference });
    Ok(Output::new(text)
        .with_data(Data { same, differences: listed.collect() })
        .with_data(&comparison.missed))
}

fn files(context: &Context<'_>, left: &Entry, right: &Entry) -> Result<Output> {
    let (workspace, job) = (context.workspace(), context.job());
    let (left_file, left_stat) = workspace.open_file(&left.path)?;
    let (right_file, right_stat) = workspace.open_file(&right.path)?;
    let (both, sizes) =
        (format!("{} and {}", left.path, right.path), [left_stat.size, right_stat.size]);
    job.begin("Comparing", Some(sizes[0].min(sizes[1])), Unit::Bytes);
    let first = first_difference([&left_file, &right_file], sizes, job)
        .map_err(|error| Error::io(&both, error))?;
    let Some(first) = first else {
        let text = format!("{both} are identical ({}).", Size(sizes[0]));
        return Ok(Output::new(text).with_data(Data { same: true, ..Data::default() }));
    };

    let texts = text_of(context, left, &left_file)
        .and_then(|old| Ok(old.zip(text_of(context, right, &right_file)?)));
    let [left_size, right_size] = sizes.map(|size| Size(size).exact());
    let in_bytes = format!(
        "{both} differ from byte {} on. They are {left_size} and {right_size}.",
        number(first + 1)
    );
    let text = match texts {
        Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
        Err(error) => format!("{in_bytes}\nTheir text was not compared: {error}."),
        Ok(None) => in_bytes,
        Ok(Some((old, new))) if old == new => {
            format!(
                "{both} have the same text, but not the same bytes: their encoding, line ends or formatting differ."
            )
        }
        Ok(Some((old, new))) => {
            let diff = diff::unified(&left.path.to_string(), &old, &right.path.to_string(), &new);
            let [added, removed] = ['+', '-']
                .map(|sign| diff.lines().skip(2).filter(|line| line.starts_with(sign)).count());
            let head = format!(
                "{both} differ: {} added, {} removed.",
                count(added, "line"),
                number(removed as u64)
            );
            let (rows, total) = (diff.lines().map(str::to_owned), diff.lines().count());
            let rest = |shown| {
                format!(
                    "… and {} of the diff; read_file shows either side.",
                    count(total - shown, "more line")
                )
            };
            reply::fit(context.max_output(), head, rows, total as u64, rest, &[])
        }
    };
    Ok(Output::new(text).with_data(Data::default()))
}

/// The text to compare, with each line ending in `\n`. Web pages are compared as source.
fn text_of(context: &Context<'_>, entry: &Entry, file: &File) -> Result<Option<String>> {
    let check_size = |size| match size <= diff::LARGEST {
        true => Ok(()),
        false => Err(Error::new(
            ErrorKind::TooLarge,
            format!("a diff takes at most {} of text", Size(diff::LARGEST)),
        )),
    };
    let read = || match Blocks::open(file, &mut Vec::new())?.format(entry.path.name()) {
        Format::Text | Format::Html => {
            check_size(entry.stat.size)?;
            let mut bytes = Vec::new();
            file.take(diff::LARGEST)
                .read_to_end(&mut bytes)
                .map_err(|error| Error::io("reading it", error))?;
            let text = content::Editable::new(&bytes)?;
            Ok(Some(text.text().lines().flat_map(|line| [line, "\n"]).collect()))
        }
        format => {
            let text = context.access().documents.text(file, format, context.job())?;
            check_size(text.as_ref().map_or(0, String::len) as u64)?;
            Ok(text.map(|text| content::with_page_numbers(&text).into_owned()))
        }
    };
    read().map_err(content::about(&entry.path))
}
