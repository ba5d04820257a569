//! `search_text`: the lines that hold some text, in plain files and documents alike.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Context, Effect, Output, Tool, reply};
use crate::{
    Result, escape,
    query::{
        Purpose, Query, Where,
        search::{Match, search},
        text::{Needle, Options},
    },
    units::{count, number},
    workspace::LastLink,
};

const DEFAULT_LIMIT: usize = 50;
/// Every match that is listed is held in memory.
const HIGHEST_LIMIT: usize = 100_000;

pub(super) struct SearchText;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    pattern: String,
    path: Option<String>,
    r#where: Option<Where>,
    regex: Option<bool>,
    case_sensitive: Option<bool>,
    whole_word: Option<bool>,
    /// How many lines to list; totals always count all
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Data<'a> {
    total: u64,
    files: u64,
    searched_files: u64,
    binary_files: u64,
    matches: Vec<Found<'a>>,
}

#[derive(Serialize)]
struct Found<'a> {
    path: String,
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<u64>,
    text: &'a str,
}

impl Tool for SearchText {
    type Arguments = Arguments;
    const NAME: &'static str = "search_text";
    const DESCRIPTION: &'static str =
        "Find the lines that hold some text, in all files and documents under a folder.";
    const EFFECT: Effect = Effect::Reads;

    fn run(&self, context: &Context<'_>, arguments: Arguments) -> Result<Output> {
        let options = Options {
            regex: arguments.regex == Some(true),
            case_sensitive: arguments.case_sensitive == Some(true),
            whole_word: arguments.whole_word == Some(true),
        };
        let needle = Needle::new(&arguments.pattern, options)?;
        let base = context
            .workspace()
            .existing(arguments.path.as_deref().unwrap_or("."), LastLink::Follow)?;
        if !base.stat.is_dir() {
            // Asked for by name, a file that may not be opened is an error rather than a footnote.
            context.workspace().open_file(&base.path)?;
        }
        let query = Query::new(
            context.access(),
            base,
            &arguments.r#where.unwrap_or_default(),
            Purpose::Search,
        )?;
        let limit = arguments.limit.unwrap_or(DEFAULT_LIMIT).min(HIGHEST_LIMIT);
        let (findings, missed) = search(&query, &needle, limit)?;

        let head = match findings.lines {
            0 => format!("No matches in {}.", count(findings.searched, "file")),
            lines => {
                format!("{} in {}:", count(lines, "matching line"), count(findings.files, "file"))
            }
        };
        let mut notes = missed.notes();
        if findings.binary > 0 {
            notes.push(format!(
                "Passed over {} with no text, such as photos and archives.",
                count(findings.binary, "file")
            ));
        }
        // What does not fit is dropped by rank, and only then is the rest put in order.
        let mut room = reply::room(context.max_output(), &head, &notes);
        let fits = |found: &&Match| {
            room.checked_sub(reply::length(&row(found))).map(|left| room = left).is_some()
        };
        let rows = in_order(findings.matches().take_while(fits)).into_iter().map(row);
        let rest = |shown| {
            let more = number(findings.lines - shown as u64);
            let advice = if shown < limit {
                "narrow path, where or pattern"
            } else {
                "raise limit, or narrow the search"
            };
            format!("… and {more} more; {advice}.")
        };
        let text = reply::fit(context.max_output(), head, rows, findings.lines, rest, &notes);

        let matches =
            in_order(findings.matches()).into_iter().map(|Match { path, line, page, text }| {
                Found { path: path.to_text(), line: *line, page: *page, text }
            });
        let data = Data {
            total: findings.lines,
            files: findings.files,
            searched_files: findings.searched,
            binary_files: findings.binary,
            matches: matches.collect(),
        };
        Ok(Output::new(text).with_data(data).with_data(&missed))
    }
}

fn in_order<'a>(matches: impl Iterator<Item = &'a Match>) -> Vec<&'a Match> {
    let mut matches: Vec<_> = matches.collect();
    matches.sort_by_key(|found| (&found.path, found.line));
    matches
}

fn row(found: &Match) -> String {
    let page = found.page.map(|page| format!(" (page {page})")).unwrap_or_default();
    format!("{}:{}{page}: {}", found.path, found.line, escape::text(&found.text))
}
