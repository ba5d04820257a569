//! Which folder each excerpt was given, kept so that an interrupted or previewed sort is not redone.
//!
//! There is one file for each model and set of folders, made of fixed-size rows. It holds hashes,
//! never text. A cache that cannot be read or written only costs time, so errors are ignored.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Write,
    path::Path,
};

use serde::Serialize;

use crate::{model::Excerpt, private_folder};

const KEY: usize = 14;
/// A key, then the folder's index as two bytes.
const ROW: usize = KEY + 2;
const NO_FOLDER: u16 = u16::MAX;
const FILES_KEPT: usize = 16;
const LARGEST_FILE: usize = 1_000_000 * ROW;

#[derive(Default)]
pub(super) struct Decisions {
    known: HashMap<[u8; KEY], u16>,
    file: Option<File>,
}

impl Decisions {
    /// The decisions made so far under the same `conditions`.
    pub fn open(cache: Option<&Path>, conditions: &impl Serialize) -> Self {
        let folder = cache
            .map(|cache| cache.join("sorting-1"))
            .filter(|folder| private_folder::create(folder).is_ok());
        let Some(folder) = folder else { return Self::default() };
        let path = folder.join(&hash(conditions).to_hex()[..32]);
        let mut stored = fs::read(&path).unwrap_or_default();
        stored.truncate(if stored.len() > LARGEST_FILE { 0 } else { stored.len() / ROW * ROW });
        let file = File::options().append(true).create(true).open(&path).ok();
        let file = file.filter(|file| file.set_len(stored.len() as u64).is_ok());
        forget_oldest(&folder);
        let rows = stored.as_chunks::<ROW>().0.iter();
        Self {
            known: rows
                .map(|&[key @ .., low, high]| (key, u16::from_le_bytes([low, high])))
                .collect(),
            file,
        }
    }

    /// `None` if undecided, and `Some(None)` if no folder fits.
    pub fn get(&self, excerpt: &Excerpt) -> Option<Option<usize>> {
        self.known.get(&key(excerpt)).map(|&folder| (folder != NO_FOLDER).then_some(folder.into()))
    }

    pub fn add<'a>(&mut self, decided: impl Iterator<Item = (&'a Excerpt, Option<usize>)>) {
        let mut rows = Vec::new();
        for (excerpt, folder) in decided {
            let (key, folder) =
                (key(excerpt), folder.and_then(|index| index.try_into().ok()).unwrap_or(NO_FOLDER));
            self.known.insert(key, folder);
            rows.extend(key.into_iter().chain(folder.to_le_bytes()));
        }
        self.file.take_if(|file| file.write_all(&rows).is_err());
    }
}

fn hash(value: &impl Serialize) -> blake3::Hash {
    blake3::hash(&serde_json::to_vec(value).unwrap_or_default())
}

fn key(excerpt: &Excerpt) -> [u8; KEY] {
    let hash = hash(excerpt);
    std::array::from_fn(|index| hash.as_bytes()[index])
}

fn forget_oldest(folder: &Path) {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = files
        .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path())))
        .collect();
    files.sort();
    for (_, path) in files.iter().rev().skip(FILES_KEPT) {
        let _ = fs::remove_file(path);
    }
}
