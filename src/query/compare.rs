//! Whether two files, or two folders, hold the same bytes.

use std::{collections::BTreeMap, fs::File, os::unix::fs::FileExt, path::PathBuf};

use rayon::prelude::*;

use super::{Access, Flow, Missed, Reach, duplicates::same_inode, walk};
use crate::{
    Error, ErrorKind, Job, Result, Unit,
    workspace::{Entry, EntryKind, RelPath},
};

const CHUNK: u64 = 256 * 1024;

/// How a path below two folders differs between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Difference {
    /// In its contents, its kind, or where it links to.
    Changed,
    OnlyLeft,
    OnlyRight,
}

#[derive(Debug, Default)]
pub(crate) struct Comparison {
    /// In path order. A folder that is on one side only stands for all that it holds.
    pub differences: Vec<(RelPath, EntryKind, Difference)>,
    pub identical_files: u64,
    pub missed: Missed,
}

/// The position of the first byte at which two files differ, counting from 0, if there is one.
pub(crate) fn first_difference(
    files: [&File; 2],
    sizes: [u64; 2],
    job: &Job,
) -> std::io::Result<Option<u64>> {
    let shared = sizes[0].min(sizes[1]);
    let mut buffer = vec![0; 2 * shared.min(CHUNK) as usize];
    for offset in (0..shared).step_by(CHUNK as usize) {
        let length = (shared - offset).min(CHUNK) as usize;
        let (left, right) = buffer[..2 * length].split_at_mut(length);
        files[0].read_exact_at(left, offset)?;
        files[1].read_exact_at(right, offset)?;
        if left != right {
            let same = left.iter().zip(right).take_while(|(left, right)| left == right).count();
            return Ok(Some(offset + same as u64));
        }
        job.advance(length as u64)?;
    }
    Ok((sizes[0] != sizes[1]).then_some(shared))
}

/// Compares everything below two folders. Times and modes do not count.
pub(crate) fn compare_folders(
    access: Access<'_>,
    left: &Entry,
    right: &Entry,
) -> Result<Comparison> {
    let mut comparison = Comparison::default();
    let mut sides = BTreeMap::<RelPath, [Option<Listed>; 2]>::new();
    for (side, folder) in [left, right].into_iter().enumerate() {
        let (lists, missed) = walk(
            access,
            std::slice::from_ref(folder),
            Reach::Everywhere,
            Vec::new,
            |list, item| {
                let target =
                    (item.kind == EntryKind::Link).then(|| item.read_link()).transpose()?;
                list.push(Box::new((item.entry()?, target)));
                Ok(Flow::Enter)
            },
        )?;
        comparison.missed.merge(missed);
        for listed in lists.into_iter().flatten() {
            let below = listed.0.path.below(&folder.path).unwrap_or_default();
            sides.entry(below).or_default()[side] = Some(listed);
        }
    }

    let mut same_size = Vec::new();
    for (path, pair) in &sides {
        if comparison.differences.last().is_some_and(|(above, ..)| path.is_within(above)) {
            continue;
        }
        let (kind, difference) = match pair.each_ref().map(Option::as_deref) {
            [Some((left, left_target)), Some((right, right_target))] => {
                let [a, b] = [left, right].map(|entry| (entry.stat.kind, entry.stat.size));
                if a == b && left_target == right_target {
                    same_size.extend(left.stat.is_file().then_some((path, left, right)));
                    continue;
                }
                (left.stat.kind, Difference::Changed)
            }
            [Some((only, _)), None] => (only.stat.kind, Difference::OnlyLeft),
            [None, Some((only, _))] => (only.stat.kind, Difference::OnlyRight),
            [None, None] => continue,
        };
        comparison.differences.push((path.clone(), kind, difference));
    }

    let bytes = same_size.iter().map(|(_, left, _)| left.stat.size).sum();
    access.job.begin("Comparing", Some(bytes), Unit::Bytes);
    let verdicts: Vec<_> =
        same_size.par_iter().map(|(_, left, right)| are_identical(access, left, right)).collect();
    access.job.check()?;
    for ((path, left, _), verdict) in same_size.into_iter().zip(verdicts) {
        match verdict {
            Ok(true) => comparison.identical_files += 1,
            Ok(false) => {
                comparison.differences.push((path.clone(), EntryKind::File, Difference::Changed))
            }
            // Even "the same" would tell what a private file holds, to whoever wrote the other.
            Err(error) if error.kind == ErrorKind::Private => comparison.missed.private += 1,
            Err(error) => comparison.missed.add_file(&left.path, &error),
        }
    }
    comparison.differences.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(comparison)
}

/// An entry, and where it leads if it is a link.
type Listed = Box<(Entry, Option<PathBuf>)>;

fn are_identical(access: Access<'_>, left: &Entry, right: &Entry) -> Result<bool> {
    access.job.check()?;
    if left.stat.size == 0 || same_inode(left, right) {
        return Ok(true);
    }
    let (a, b) =
        (access.workspace.open_file(&left.path)?, access.workspace.open_file(&right.path)?);
    let found = first_difference([&a.0, &b.0], [a.1.size, b.1.size], access.job);
    Ok(found.map_err(|error| Error::io(&left.path, error))?.is_none())
}
