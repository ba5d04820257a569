//! Counts, sums, groups and the top few of a query's matches, in memory that does not grow with them.

use std::{
    borrow::Cow,
    collections::{BinaryHeap, HashMap},
};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Access, Item, Kind, Missed, Query};
use crate::{
    Result, content, escape,
    workspace::{EntryKind, RelPath, names::fold_case, natural_order, stem_and_extension},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sort {
    Largest,
    Smallest,
    Newest,
    Oldest,
    #[default]
    Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GroupBy {
    Extension,
    Kind,
    Folder,
    Year,
    Month,
    Name,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wanted {
    pub sort: Sort,
    /// How many matches to keep.
    pub top: usize,
    pub group_by: Option<GroupBy>,
    pub count_lines: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Sum {
    pub count: u64,
    pub bytes: u64,
    /// Absent until a text file's lines are counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<u64>,
}

impl std::ops::AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.lines = [self.lines, other.lines].into_iter().flatten().reduce(u64::saturating_add);
    }
}

/// A match. Those that sort first are the ones wanted.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ranked {
    rank: i128,
    pub path: RelPath,
    pub size: u64,
    pub modified: Timestamp,
    pub lines: Option<u64>,
}

#[derive(Debug, Default)]
pub(crate) struct Totals {
    pub all: Sum,
    /// Matches that a bulk change would leave where they are.
    pub kept_whole: u64,
    pub top: Vec<Ranked>,
    pub groups: Vec<(String, Sum)>,
    pub missed: Missed,
}

#[derive(Default)]
struct Tally {
    all: Sum,
    kept_whole: u64,
    top: BinaryHeap<Ranked>,
    groups: HashMap<Box<[u8]>, Sum>,
    buffer: Vec<u8>,
    uncounted: Missed,
}

pub(crate) fn totals(query: &Query<'_>, wanted: Wanted) -> Result<Totals> {
    let (tallies, missed) =
        query.run(Tally::default, |tally, item| tally.add(query, wanted, item))?;
    let mut totals = Totals { missed, ..Totals::default() };
    let mut groups = HashMap::<_, Sum>::new();
    for tally in tallies {
        totals.all += tally.all;
        totals.kept_whole += tally.kept_whole;
        totals.top.extend(tally.top);
        totals.missed.merge(tally.uncounted);
        for (key, sum) in tally.groups {
            *groups.entry(key).or_default() += sum;
        }
    }
    totals.top.sort_unstable();
    totals.top.truncate(wanted.top);

    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_unstable_by(|(a_key, a), (b_key, b)| {
        let first = match (wanted.group_by, wanted.sort) {
            (_, Sort::Smallest) => a.bytes.cmp(&b.bytes),
            (Some(GroupBy::Year | GroupBy::Month), Sort::Newest) => b_key.cmp(a_key),
            (Some(GroupBy::Year | GroupBy::Month), Sort::Name | Sort::Oldest) => a_key.cmp(b_key),
            (Some(GroupBy::Name), Sort::Name) => b.count.cmp(&a.count),
            _ => b.bytes.cmp(&a.bytes),
        };
        first.then_with(|| natural_order(a_key, b_key))
    });
    totals.groups =
        groups.into_iter().map(|(key, sum)| (escape::bytes(&key).into_owned(), sum)).collect();
    Ok(totals)
}

impl Tally {
    fn add(&mut self, query: &Query<'_>, wanted: Wanted, item: &Item<'_>) -> Result<()> {
        let (size, modified) = (query.size_of(item)?, item.stat()?.modified);
        let lines = if wanted.count_lines { self.count_lines(query, item) } else { None };
        // A folder inside a matching folder has had its bytes counted with that one.
        let sum = Sum { count: 1, bytes: if item.is_marked() { 0 } else { size }, lines };
        self.all += sum;
        self.kept_whole += u64::from(item.is_kept_whole());

        if let Some(by) = wanted.group_by {
            let key = group_key(query, by, item, modified);
            match self.groups.get_mut(&*key) {
                Some(group) => *group += sum,
                None => drop(self.groups.insert(key.into(), sum)),
            }
        }
        let rank = match wanted.sort {
            Sort::Largest => -i128::from(size),
            Sort::Smallest => i128::from(size),
            Sort::Newest => -modified.as_nanosecond(),
            Sort::Oldest => modified.as_nanosecond(),
            Sort::Name => 0,
        };
        let ranked = || Ranked { rank, path: item.path(), size, modified, lines };
        if self.top.len() < wanted.top {
            self.top.push(ranked());
        } else if let Some(mut worst) = self.top.peek_mut().filter(|worst| rank <= worst.rank)
            && let Some(better) = Some(ranked()).filter(|candidate| *candidate < *worst)
        {
            *worst = better;
        }
        Ok(())
    }

    /// A file whose lines cannot be counted is still a match.
    fn count_lines(&mut self, query: &Query<'_>, item: &Item<'_>) -> Option<u64> {
        if !item.is_readable() {
            if item.kind == EntryKind::File {
                self.uncounted.private.add(item.path());
            }
            return None;
        }
        let lines = item
            .open()
            .and_then(|file| content::count_lines(&file, &mut self.buffer, query.access().job));
        lines.map_err(|error| self.uncounted.add_file(item.path(), &error)).ok()?
    }
}

fn group_key<'a>(
    query: &Query<'_>,
    by: GroupBy,
    item: &Item<'a>,
    modified: Timestamp,
) -> Cow<'a, [u8]> {
    // A question about photos or films means the date that a template would sort them by.
    let date = |format| {
        let Access { documents, job, zone, .. } = query.access();
        let details = matches!(query.kind(), Kind::Image | Kind::Video)
            .then(|| documents.details(&item.open()?, job));
        let date = details
            .and_then(|details| details.ok()?.taken)
            .unwrap_or_else(|| zone.to_datetime(modified));
        date.strftime(format).to_string().into_bytes().into()
    };
    match by {
        GroupBy::Extension => match stem_and_extension(item.name).1 {
            b"" => b"(none)".into(),
            extension => fold_case(extension),
        },
        GroupBy::Kind => Kind::label_of(item.name).as_bytes().into(),
        GroupBy::Name => fold_case(item.name.as_encoded_bytes()),
        GroupBy::Year => date("%Y"),
        GroupBy::Month => date("%Y-%m"),
        // The folder directly under the base, which is how disk usage is read.
        GroupBy::Folder => {
            let folder = item.folder().as_bytes();
            let start = folder.len().min(query.base().as_bytes().len() + 1);
            let end =
                memchr::memchr(b'/', &folder[start..]).map_or(folder.len(), |slash| start + slash);
            if folder.is_empty() { b".".into() } else { folder[..end].into() }
        }
    }
}
