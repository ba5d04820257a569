//! Searching every file that a query selects, in memory that does not grow with the matches.

use std::{collections::BTreeMap, ops::ControlFlow};

use super::{
    Item, Missed, Query,
    text::{Hit, Needle, Searcher},
};
use crate::{Result, workspace::RelPath};

/// A line that holds the needle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Match {
    pub path: RelPath,
    pub line: u64,
    pub page: Option<u64>,
    pub text: String,
}

#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// All matching lines, and the files that hold them.
    pub lines: u64,
    pub files: u64,
    /// The files that had text to search, and those that had none, such as photos and archives.
    pub searched: u64,
    pub binary: u64,
    /// Some of the matches, by their rank within their file and then by path. The first of these
    /// name as many files as they can, so that one noisy file cannot hide the others.
    sample: BTreeMap<(u64, RelPath), Match>,
}

impl Findings {
    /// The kept matches, the most telling first.
    pub fn matches(&self) -> impl Iterator<Item = &Match> {
        self.sample.values()
    }

    fn add_file(
        &mut self,
        query: &Query<'_>,
        searcher: &mut Searcher,
        item: &Item<'_>,
        limit: usize,
    ) -> Result<()> {
        let (access, sample) = (query.access(), &mut self.sample);
        let (mut rank, mut wanted) = (0, true);
        let mut keep = |hit: Hit| {
            // If one line of a file does not make the sample, no later line will.
            if wanted {
                let key = (rank, item.path());
                wanted = sample.len() < limit
                    || sample.last_key_value().is_some_and(|(last, _)| key < *last);
                if wanted {
                    let found = Match {
                        path: item.path(),
                        line: hit.line,
                        page: hit.page,
                        text: hit.text(),
                    };
                    sample.insert(key, found);
                    trim(sample, limit);
                }
                rank += 1;
            }
            ControlFlow::Continue(())
        };
        match searcher.search(access.documents, &item.open()?, item.name, access.job, &mut keep)? {
            None => self.binary += 1,
            Some(lines) => {
                self.searched += 1;
                self.lines += lines;
                self.files += u64::from(lines > 0);
            }
        }
        Ok(())
    }
}

fn trim<K: Ord, V>(sample: &mut BTreeMap<K, V>, limit: usize) {
    while sample.len() > limit {
        sample.pop_last();
    }
}

/// Counts every match, and keeps up to `limit` of them.
pub(crate) fn search(
    query: &Query<'_>,
    needle: &Needle,
    limit: usize,
) -> Result<(Findings, Missed)> {
    let (parts, missed) = query.run(
        || (Findings::default(), needle.searcher()),
        |(findings, searcher), item| findings.add_file(query, searcher, item, limit),
    )?;
    let mut all = Findings::default();
    for (mut part, _) in parts {
        all.lines += part.lines;
        all.files += part.files;
        all.searched += part.searched;
        all.binary += part.binary;
        all.sample.append(&mut part.sample);
        trim(&mut all.sample, limit);
    }
    Ok((all, missed))
}
