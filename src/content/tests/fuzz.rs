//! Damaged files must give a result or an error, never a panic.
//!
//! `cargo test` runs a few seeded rounds. For a long run, optionally on a folder of real files too:
//! `FUZZ_ROUNDS=200000 FUZZ_FOLDER=... cargo test --lib fuzz`.

use std::{collections::BTreeSet, env, fs, io::Read, path::Path};

use fastrand::Rng;

use super::{archives, file_of, fixtures, saved_forms};
use crate::{
    Job,
    content::{Blocks, Documents, Edit, Editable, Extent, Format, Page},
    query::text::{Needle, Options},
};

/// Pieces that steer a mutation towards the edges of the formats.
const PIECES: [&str; 16] = [
    "<",
    "/>",
    "</w:tc>",
    "<w:tc>",
    "</text:p>",
    "&#0;",
    "&#xc;",
    "&",
    "\r",
    "\r\n",
    "-\n",
    "../",
    "%",
    "é",
    "99999999999999999999",
    "-1",
];

fn mutate(random: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..random.usize(1..6) {
        let start = random.usize(..=bytes.len());
        let span = start..bytes.len().min(start + random.usize(..40));
        let new: Vec<u8> = match random.u8(..5) {
            0 => Vec::new(),
            1 => bytes[span.clone()].repeat(random.usize(2..9)),
            2 => bytes[span.clone()]
                .iter()
                .map(|&byte| if random.u8(..8) == 0 { random.u8(..) } else { byte })
                .collect(),
            3 => bytes[random.usize(..=start)..].iter().take(span.len()).copied().collect(),
            _ => [PIECES[random.usize(..PIECES.len())].as_bytes(), &bytes[span.clone()]].concat(),
        };
        bytes.splice(span, new);
    }
}

/// The parts of a zip file. Damage to its own bytes seldom gets past their checksums.
fn parts(bytes: &[u8]) -> Option<Vec<(String, Vec<u8>)>> {
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(bytes)).ok()?;
    let parts = (0..zip.len()).map(|index| {
        let (mut part, mut bytes) = (zip.by_index(index).ok()?, Vec::new());
        part.read_to_end(&mut bytes).ok()?;
        Some((part.name().ok()?.into_owned(), bytes))
    });
    parts.collect::<Option<Vec<_>>>().filter(|parts| !parts.is_empty())
}

fn files_under(path: &Path) -> Vec<Vec<u8>> {
    let Ok(entries) = fs::read_dir(path) else { return vec![fs::read(path).unwrap()] };
    let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.iter().flat_map(|path| files_under(path)).collect()
}

fn fuzz(mut seeds: Vec<Vec<u8>>, check: impl Fn(&[u8])) {
    if let Some(folder) = env::var_os("FUZZ_FOLDER") {
        seeds.extend(files_under(folder.as_ref()));
    }
    for round in 0..env::var("FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap()) {
        let mut random = Rng::with_seed(round);
        let mut bytes = seeds[random.usize(..seeds.len())].clone();
        match parts(&bytes).filter(|_| random.u8(..4) > 0) {
            Some(mut parts) => {
                let chosen = random.usize(..parts.len());
                mutate(&mut random, &mut parts[chosen].1);
                bytes = fixtures::zip(&parts);
            }
            None => mutate(&mut random, &mut bytes),
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&bytes)));
        assert!(outcome.is_ok(), "round {round}");
    }
}

#[test]
fn documents() {
    use fixtures::*;

    let pdf = pdf(&[&["a hyphen-", "ated word"], &["two"]], "");
    let seeds = [pdf, docx(), pptx(), xlsx(), odt(""), epub(), HTML.into(), eml(), jpeg(), wav()];
    let (documents, job) = (Documents::new(None, None, u64::MAX), Job::default());
    fuzz(seeds.into(), |bytes| {
        let file = file_of(bytes);
        let text = documents.text(&file, Format::of(bytes, "".as_ref()), &job);
        for error in [text.err(), documents.details(&file, &job).err()].into_iter().flatten() {
            assert!(!error.message.contains("gave up"), "{error}");
        }
    });
}

#[test]
fn archives() {
    let seeds = archives::PACKINGS.map(archives::packed).into_iter();
    fuzz(seeds.chain(archives::COMPRESSED.map(Vec::from)).collect(), |bytes| {
        for (member, contents) in archives::unpack(bytes).unwrap_or_default() {
            assert_eq!(member.size, contents.len() as u64);
        }
    });
}

#[test]
fn plain_text() {
    let (documents, job) = (Documents::new(None, None, u64::MAX), Job::default());
    let needle = Needle::new("e", Options::default()).unwrap();
    let edit = Edit::pattern("e+|\n".parse().unwrap(), "<>");
    fuzz(saved_forms("Crème brûlée;3,50 €\n\nCafé à emporter;2 €\n"), |bytes| {
        let Ok(editable) = Editable::new(bytes) else { return };
        let (file, most) = (file_of(bytes), Extent { lines: u64::MAX, chars: usize::MAX });
        let page =
            Page::tail(Blocks::open(&file, &mut Vec::new()).unwrap(), 0, most, &job).unwrap();
        // A byte-order mark that was written twice may be dropped once or twice.
        let [paged, whole] =
            [&page.text, editable.text()].map(|text| text.trim_start_matches('\u{feff}'));
        assert_eq!(paged, whole);
        if Format::of(bytes, "".as_ref()) == Format::Text {
            let found = needle.searcher().contains(&documents, &file, "".as_ref(), &job);
            assert_eq!(found.map(|found| found == Some(true)), Ok(page.text.contains(['e', 'E'])));
        }
        if let Ok(edited) = edit.apply(&editable, u64::MAX) {
            assert!(!edited.text.contains(['e', '\n']));
        }
    });
}
