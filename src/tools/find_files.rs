//! `find_files`: counts, sums, rankings and groups, worked out here rather than by the model.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Context, Effect, Output, Tool, reply};
use crate::{
    Result, escape,
    query::{
        Kind, Where,
        totals::{GroupBy, Ranked, Sort, Sum, Totals, Wanted, totals},
    },
    units::{Size, count, number},
};

const DEFAULT_LIMIT: usize = 50;
/// Groups are few unless they are names, and scripts want them all.
const DEFAULT_GROUP_LIMIT: usize = 1000;

pub(super) struct FindFiles;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    path: Option<String>,
    r#where: Option<Where>,
    sort: Option<Sort>,
    /// How many to list; totals always count all
    limit: Option<usize>,
    offset: Option<usize>,
    /// folder gives disk usage
    group_by: Option<GroupBy>,
    count_lines: Option<bool>,
}

#[derive(Serialize)]
struct Data<'a> {
    total: u64,
    bytes: u64,
    lines: Option<u64>,
    entries: Vec<Found>,
    groups: Vec<Group<'a>>,
    kept_whole: u64,
}

#[derive(Serialize)]
struct Found {
    path: String,
    size: u64,
    modified: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<u64>,
}

#[derive(Serialize)]
struct Group<'a> {
    key: &'a str,
    #[serde(flatten)]
    sum: Sum,
}

impl Tool for FindFiles {
    type Arguments = Arguments;
    const NAME: &'static str = "find_files";
    const DESCRIPTION: &'static str =
        "Find, count, total, rank or group the files under a folder, at any depth.";
    const EFFECT: Effect = Effect::Reads;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        // Nobody goes on from a summary of a whole folder to change all that it counted.
        let is_summary = arguments.group_by.is_some() && arguments.r#where.is_none();
        let query = context.question(arguments.path, arguments.r#where)?;
        let offset = arguments.offset.unwrap_or(0);
        let wanted = Wanted {
            sort: arguments.sort.unwrap_or_default(),
            top: offset.saturating_add(arguments.limit.unwrap_or(DEFAULT_LIMIT)),
            group_by: arguments.group_by,
            count_lines: arguments.count_lines == Some(true),
        };
        let mut totals = totals(&query, wanted)?;
        let Totals { all, kept_whole, .. } = totals;
        let noun = if query.kind() == Kind::Audio { "audio file" } else { query.kind().noun() };
        let lines = wanted.count_lines.then(|| all.lines.unwrap_or(0));

        let mut head = match all.count {
            0 => format!("No matches: {}", count(0, noun)),
            _ => format!("{}, {}", count(all.count, noun), Size(all.bytes).exact()),
        };
        head.extend(lines.map(|lines| format!(", {}", count(lines, "line"))));
        let mut notes = totals.missed.notes();
        if kept_whole > 0 && !is_summary {
            let matches = count(kept_whole, "match");
            notes.push(format!(
                "A change would leave {matches} in hidden folders, repositories or bundles."
            ));
        }
        let all_groups = std::mem::take(&mut totals.groups);
        let groups = page(&all_groups, offset, arguments.limit.unwrap_or(DEFAULT_GROUP_LIMIT));
        let top = page(&totals.top, offset, usize::MAX);

        let (mut bars, mut listed) = (Vec::new(), all.count);
        let rows: Vec<_> = if let Some(by) = wanted.group_by {
            // Of names, the question is which ones repeat.
            let repeated = all_groups.iter().filter(|(_, sum)| sum.count > 1).count();
            let only_repeated = by == GroupBy::Name && repeated > 0;
            listed = if only_repeated { repeated } else { all_groups.len() } as u64;
            head += &format!(", in {}", count(all_groups.len(), "group"));
            head.extend(
                (by == GroupBy::Name)
                    .then(|| format!("; {} used more than once", count(repeated, "name"))),
            );
            let shown = groups.iter().filter(|(_, sum)| !only_repeated || sum.count > 1);
            let largest = all_groups.iter().map(|(_, sum)| sum.bytes).max().unwrap_or(0).max(1);
            bars = shown
                .clone()
                .enumerate()
                .map(|(row, (_, sum))| (row + 1, sum.bytes as f64 / largest as f64))
                .collect();
            shown.map(|(key, sum)| group_row(key, sum, noun)).collect()
        } else {
            top.iter().map(|found| entry_row(context, found, wanted.sort, query.kind())).collect()
        };
        head += match wanted.sort {
            _ if rows.is_empty() => ".",
            _ if wanted.group_by.is_some() => ":",
            Sort::Name => ":",
            Sort::Largest => ". The largest:",
            Sort::Smallest => ". The smallest:",
            Sort::Newest => ". The newest:",
            Sort::Oldest => ". The oldest:",
        };
        // Whoever asks for the top five does not need telling that there are more.
        let asked = arguments.limit.map_or(u64::MAX, |limit| limit as u64);
        let expected = listed.saturating_sub(offset as u64).min(asked);
        let text = reply::fit(
            context.max_output(),
            head,
            rows,
            expected,
            reply::next_page(offset, listed),
            &notes,
        );
        bars.truncate(
            text.lines()
                .count()
                .saturating_sub(1 + notes.len() + usize::from(text.contains("\n… and "))),
        );

        let entries = top.iter().map(|found| Found {
            path: found.path.to_text(),
            size: found.size,
            modified: found.modified,
            lines: found.lines,
        });
        let groups = groups.iter().map(|(key, sum)| Group { key, sum: *sum }).collect();
        let data = Data {
            total: all.count,
            bytes: all.bytes,
            lines,
            entries: entries.collect(),
            groups,
            kept_whole,
        };
        Ok(Output { bars, ..Output::new(text) }.with_data(data).with_data(&totals.missed))
    }
}

fn page<T>(all: &[T], offset: usize, limit: usize) -> &[T] {
    let rest = all.get(offset..).unwrap_or_default();
    &rest[..limit.min(rest.len())]
}

fn group_row(key: &str, sum: &Sum, noun: &str) -> String {
    let lines = sum.lines.map(|lines| format!(", {}", count(lines, "line"))).unwrap_or_default();
    format!("{:>9}  {}  ({}{lines})", Size(sum.bytes), escape::line(key), count(sum.count, noun))
}

fn entry_row(context: &Context<'_>, found: &Ranked, sort: Sort, kind: Kind) -> String {
    let format = if matches!(sort, Sort::Newest | Sort::Oldest) { "%F %R" } else { "%F" };
    let modified = context.zone().to_datetime(found.modified).strftime(format);
    let slash = if kind == Kind::Directory { "/" } else { "" };
    let lines = found.lines.map(|lines| format!("  ({} lines)", number(lines))).unwrap_or_default();
    format!("{:>9}  {modified}  {}{slash}{lines}", Size(found.size), found.path)
}
