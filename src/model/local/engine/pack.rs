//! A prepared model: one file that holds its settings, its tokenizer and its quantised weights.
//!
//! The parts come first, then an index of them in JSON, then the index's length and [`MAGIC`]. A
//! file that was cut short therefore never opens.

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs::File,
    io::{self, Write},
    ops::Range,
    path::Path,
    sync::Arc,
};

use memmap2::Mmap;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::matrix::{self, Matrix};
use crate::{Error, ErrorKind, Result};

/// Ends every file, and carries the format's version.
const MAGIC: &[u8; 8] = b"fapack02";
const IDENTITY: &str = "identity";
/// Parts start on a cache line.
const ALIGNMENT: usize = 64;

type Index = BTreeMap<String, Range<usize>>;

/// Maps a model's file into memory.
#[allow(unsafe_code, reason = "reading gigabytes of weights would take longer than a request")]
pub fn map(path: &Path) -> io::Result<Mmap> {
    // SAFETY: prepared files are replaced by renaming and never written in place. Checkpoints are
    // mapped only while they are converted, and are not ours to guard from their owner.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// Writes a [`Pack`] part by part.
pub struct PackWriter<W> {
    out: W,
    written: usize,
    hash: blake3::Hasher,
    index: Index,
}

impl<W: Write> PackWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, written: 0, hash: blake3::Hasher::new(), index: Index::new() }
    }

    pub fn bytes(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        let (start, padded) = (self.written, bytes.len().next_multiple_of(ALIGNMENT));
        self.index.insert(name.into(), start..start + bytes.len());
        self.written += padded;
        self.hash.update(bytes);
        self.out.write_all(bytes)?;
        self.out.write_all(&[0; ALIGNMENT][..padded - bytes.len()])
    }

    pub fn vector(&mut self, name: &str, values: &[f32]) -> io::Result<()> {
        self.bytes(name, bytemuck::cast_slice(values))
    }

    pub fn matrix(&mut self, name: &str, weights: &[f32], columns: usize) -> io::Result<()> {
        let (bytes, scales) = matrix::pack(weights, columns);
        self.vector(&format!("{name}.scales"), &scales)?;
        self.bytes(name, &bytes)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.bytes(IDENTITY, self.hash.finalize().as_bytes())?;
        let index = serde_json::to_vec(&self.index)?;
        self.out.write_all(&[&index, &(index.len() as u64).to_le_bytes()[..], MAGIC].concat())?;
        self.out.flush()
    }
}

/// An open prepared model. Parts go by the names that Hugging Face checkpoints use.
#[derive(Clone)]
pub struct Pack {
    file: Arc<Mmap>,
    index: Index,
}

impl Pack {
    pub const SETTINGS: &str = "config.json";
    pub const TOKENIZER: &str = "tokenizer.json";

    /// `None` if the file is missing, damaged or of another version.
    pub fn open(path: &Path) -> Option<Self> {
        let file = map(path).ok()?;
        let (rest, length) = file.strip_suffix(MAGIC)?.split_last_chunk()?;
        let start = rest.len().checked_sub(u64::from_le_bytes(*length).try_into().ok()?)?;
        let index: Index = serde_json::from_slice(&rest[start..]).ok()?;
        let whole = index.values().all(|part| rest.get(part.clone()).is_some());
        whole.then(|| Self { file: file.into(), index })
    }

    /// A hash of all that it holds.
    pub fn identity(&self) -> Result<&[u8]> {
        self.bytes(IDENTITY)
    }

    /// Asks the system to map every page now, which is quicker than one fault after another.
    pub fn populate(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.file.advise(memmap2::Advice::PopulateRead);
    }

    pub fn has(&self, name: &str) -> bool {
        self.index.contains_key(name)
    }

    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        Ok(&self.file[self.part(name)?])
    }

    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(self.bytes(Self::SETTINGS)?)
            .map_err(|error| unusable(format_args!("its {}: {error}", Self::SETTINGS)))
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let values = self.numbers(name)?;
        if values.len() == length { Ok(values) } else { Err(misshapen(name)) }
    }

    /// The layer `name`, with its biases if it has any. `rows` is checked if it is given.
    pub(super) fn matrix(&self, name: &str, rows: Option<usize>, columns: usize) -> Result<Matrix> {
        let bytes = self.part(&format!("{name}.weight"))?;
        let scales = self.numbers(&format!("{name}.weight.scales"))?;
        let rows = rows.unwrap_or(scales.len());
        if scales.len() != rows
            || bytes.is_empty()
            || bytes.len() != matrix::packed_size(rows, columns)
        {
            return Err(misshapen(name));
        }
        let bias = format!("{name}.bias");
        let biases = if self.has(&bias) { self.vector(&bias, rows)? } else { Vec::new() };
        Ok(Matrix { file: self.file.clone(), bytes, columns, scales, biases })
    }

    fn numbers(&self, name: &str) -> Result<Vec<f32>> {
        Ok(self.bytes(name)?.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect())
    }

    fn part(&self, name: &str) -> Result<Range<usize>> {
        self.index.get(name).cloned().ok_or_else(|| unusable(format_args!("it has no {name}")))
    }
}

/// A size from a model's settings: not zero, and small enough to multiply by another.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Dimension(std::num::NonZeroU16);

impl Dimension {
    pub fn get(self) -> usize {
        self.0.get().into()
    }
}

pub fn unusable(why: impl Display) -> Error {
    Error::new(ErrorKind::Unsupported, format!("the model cannot be used: {why}"))
}

fn misshapen(name: &str) -> Error {
    unusable(format_args!("{name} is not of the size that its settings give"))
}
