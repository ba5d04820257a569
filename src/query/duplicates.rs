//! Which files hold the same bytes.
//!
//! Files are split by size, then by their first block. What is still together is almost always
//! identical, and comparing it outright is both exact and about twice as fast as hashing it.

use std::{collections::HashMap, fs::File, hash::Hash, io, os::unix::fs::FileExt};

use rayon::prelude::*;

use super::{Access, Missed, bytes::first_differences};
use crate::{Error, Result, Unit, workspace::Entry};

const FIRST_BLOCK: u64 = 4096;
/// How much is hashed between looks at Ctrl-C.
const CHUNK: u64 = 2 << 20;
/// The most files held open by one thread.
const COMPARED_AT_ONCE: usize = 16;

/// One file and its hard links.
type Inode<'a> = &'a [Entry];

/// The sets of identical files, each with the one to keep first: the oldest, then the shortest path.
///
/// Empty files are in no set, and hard links alone do not make one.
pub(crate) fn sets(
    access: Access<'_>,
    mut files: Vec<Entry>,
    missed: &mut Missed,
) -> Result<Vec<Vec<Entry>>> {
    files.retain(|file| file.stat.size > 0);
    files.par_sort_unstable_by_key(|file| (file.stat.size, file.stat.device, file.stat.inode));
    let by_size = files.chunk_by(|a, b| a.stat.size == b.stat.size);
    let by_size: Vec<Vec<Inode<'_>>> = by_size
        .map(|group| group.chunk_by(|a, b| a.stat.is_same_file(&b.stat)).collect::<Vec<_>>())
        .filter(|group| group.len() > 1)
        .collect();

    let comparer = Comparer { access, failures: std::sync::Mutex::default() };
    access.job.begin(
        "Sampling",
        Some(by_size.iter().map(|group| group.len() as u64).sum()),
        Unit::Items,
    );
    let alike: Vec<_> = by_size
        .into_par_iter()
        .flat_map(|group| comparer.split(group, |file| comparer.sample(file)))
        .collect();
    let bytes =
        alike.iter().map(|group| group[0][0].stat.size.saturating_mul(group.len() as u64 - 1));
    access.job.begin("Comparing", Some(bytes.fold(0, u64::saturating_add)), Unit::Bytes);
    let identical: Vec<_> =
        alike.into_par_iter().with_max_len(1).flat_map(|group| comparer.confirm(group)).collect();
    access.job.check()?;

    for error in comparer.failures.into_inner().unwrap_or_default() {
        missed.files.add(error);
    }
    let ordered = identical.into_iter().map(|group| {
        let mut set = group.concat();
        set.sort_by_cached_key(|file| {
            (file.stat.modified, file.path.as_bytes().len(), file.path.clone())
        });
        set
    });
    Ok(ordered.collect())
}

struct Comparer<'a> {
    access: Access<'a>,
    failures: std::sync::Mutex<Vec<Error>>,
}

impl Comparer<'_> {
    /// The groups of two or more that share a key. A file that cannot be read is in none.
    fn split<'f, K: Eq + Hash + Send>(
        &self,
        group: Vec<Inode<'f>>,
        key: impl Fn(&Entry) -> io::Result<K> + Sync,
    ) -> Vec<Vec<Inode<'f>>> {
        let keyed: Vec<_> = group
            .into_par_iter()
            .filter_map(|inode| Some((self.noting(&inode[0], key(&inode[0]))?, inode)))
            .collect();
        let mut groups = HashMap::<K, Vec<_>>::new();
        for (key, inode) in keyed {
            groups.entry(key).or_default().push(inode);
        }
        groups.into_values().filter(|group| group.len() > 1).collect()
    }

    fn sample(&self, file: &Entry) -> io::Result<blake3::Hash> {
        self.access.job.advance(1)?;
        let mut block = [0; FIRST_BLOCK as usize];
        let block = &mut block[..file.stat.size.min(FIRST_BLOCK) as usize];
        self.open(file)?.read_exact_at(block, 0)?;
        Ok(blake3::hash(block))
    }

    fn confirm<'f>(&self, group: Vec<Inode<'f>>) -> Vec<Vec<Inode<'f>>> {
        let (first, rest) = (group[0], &group[1..]);
        if first[0].stat.size <= FIRST_BLOCK {
            return vec![group];
        }
        let compared = rest.par_chunks(COMPARED_AT_ONCE).flat_map(|others| {
            // Whichever file failed, hashing them one by one will name it.
            self.compare(&first[0], others).unwrap_or_else(|_| vec![false; others.len()])
        });
        let (mut same, mut different) = (vec![first], Vec::new());
        for (inode, is_same) in rest.iter().zip(compared.collect::<Vec<_>>()) {
            if is_same { same.push(inode) } else { different.push(*inode) }
        }
        match different.as_slice() {
            [] => vec![same],
            // Comparing these in pairs could take quadratic time. The first stands in for its copies.
            _ => {
                different.push(first);
                let mut groups = self.split(different, |file| self.hash(file));
                match groups
                    .iter_mut()
                    .find(|group| group.iter().any(|inode| std::ptr::eq(*inode, first)))
                {
                    Some(group) => group.extend(&same[1..]),
                    None if same.len() > 1 => groups.push(same),
                    None => {}
                }
                groups
            }
        }
    }

    /// Whether each of `others` is the same as `first`.
    fn compare(&self, first: &Entry, others: &[Inode<'_>]) -> io::Result<Vec<bool>> {
        let open = others.iter().map(|inode| self.open(&inode[0]));
        let (original, others) = (self.open(first)?, open.collect::<io::Result<Vec<_>>>()?);
        let found = first_differences(&original, &others, first.stat.size, self.access.job)?;
        Ok(found.iter().map(Option::is_none).collect())
    }

    fn hash(&self, file: &Entry) -> io::Result<blake3::Hash> {
        let (mut hasher, opened) = (blake3::Hasher::new(), self.open(file)?);
        for _ in (0..file.stat.size).step_by(CHUNK as usize) {
            self.access.job.check()?;
            hasher.update_reader(io::Read::take(&opened, CHUNK))?;
        }
        Ok(hasher.finalize())
    }

    fn open(&self, file: &Entry) -> io::Result<File> {
        self.access.job.check()?;
        self.access.workspace.folder(&file.path.parent())?.open_file(file.path.name())
    }

    fn noting<T>(&self, file: &Entry, result: io::Result<T>) -> Option<T> {
        let note = |error| {
            self.failures.lock().map(|mut failures| failures.push(Error::io(&file.path, error)))
        };
        result.map_err(|error| drop(note(error))).ok()
    }
}
