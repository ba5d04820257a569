//! Gets a model from wherever it is to a prepared file in the cache, once.

mod cache;
mod convert;
mod gguf;
mod hub;
mod safetensors;
#[cfg(test)]
mod tests;

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

pub(super) use self::cache::{Shelf, key};
use self::hub::Hub;
use super::{
    Download, LocalOptions,
    engine::{Pack, PackWriter},
};
use crate::{Error, ErrorKind, Job, Result, Unit};

/// Where a model comes from.
enum Source<'a> {
    Hub(&'a str),
    Disk(PathBuf),
}

impl<'a> Source<'a> {
    fn of(model: &'a str) -> Result<Self> {
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let on_hub =
            model.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name));
        // What looks like a hub name is one even if such a folder is here: the current folder is
        // often the one being managed, which is not trusted to supply the model.
        if on_hub && !model.ends_with(".gguf") {
            return Ok(Self::Hub(model));
        }
        Path::new(model).canonicalize().map(Self::Disk).map_err(|error| {
            Error::io(format_args!("the model {model}"), error).hint(
                "give a hub name like HuggingFaceTB/SmolLM2-1.7B-Instruct, a folder or a GGUF \
                 file, or name a server with --base-url",
            )
        })
    }

    /// Names the prepared file. For a model on disk, the name changes when the model does.
    fn key(&self) -> Result<String> {
        let files = match self {
            Self::Hub(name) => return Ok(name.replace('/', "--")),
            Self::Disk(path) if path.is_dir() => safetensors::files(path)?,
            Self::Disk(path) => vec![path.clone()],
        };
        let stamp = |path: &PathBuf| {
            let stamp = path.metadata().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
            format!("{path:?} {:?}", stamp.ok())
        };
        Ok(key([files.iter().map(stamp).collect::<String>().as_bytes()]))
    }
}

/// The prepared models, and the means to add to them.
pub(super) struct Store<'a> {
    options: &'a LocalOptions,
    models: Shelf,
    downloads: Shelf,
}

impl<'a> Store<'a> {
    pub fn new(options: &'a LocalOptions) -> Self {
        let shelf = |name, keep| Shelf::new(options.cache_dir.join(name), keep);
        Self { options, models: shelf("models", 4), downloads: shelf("downloads", 2) }
    }

    /// `model`, if it is prepared.
    pub fn find(&self, model: &str) -> Option<Pack> {
        let key = Source::of(model).and_then(|source| source.key()).ok()?;
        self.models.open(&key).and_then(|_| Pack::open(&self.models.path(&key)))
    }

    /// `model`, prepared now if it was not before.
    pub fn prepare(&self, model: &str, job: &Job) -> Result<Pack> {
        if let Some(pack) = self.find(model) {
            return Ok(pack);
        }
        let source = Source::of(model)?;
        let (key, shelf) = (source.key()?, self.models.lock(job)?);
        // Whoever held the lock may have been preparing the same.
        if let Some(pack) = self.find(model) {
            return Ok(pack);
        }
        let download = self.downloads.path(&key);
        let origin = match source {
            Source::Disk(path) => path,
            Source::Hub(name) => match hub::snapshot(&self.options.hub_cache, name) {
                Some(snapshot) => snapshot,
                None => self.download(name, &download, job).map(|()| download.clone())?,
            },
        };
        shelf.write(&key, |out| {
            let mut pack = PackWriter::new(out);
            match origin.is_dir() {
                true => safetensors::convert(&origin, &mut pack, job)?,
                false => gguf::convert(&origin, &mut pack, job)?,
            }
            pack.finish()
        })?;
        // The originals are twice the size, and never read again.
        let _ = fs::remove_dir_all(download);
        self.find(model).ok_or_else(|| {
            Error::new(ErrorKind::Conflict, format!("{model} changed while it was being prepared"))
        })
    }

    fn download(&self, model: &str, folder: &Path, job: &Job) -> Result<()> {
        let hub = Hub::new(self.options, job)?;
        let files = hub.list(model)?;
        let bytes =
            files.iter().map(|file| file.size - file.present(folder)).fold(0, u64::saturating_add);
        if bytes > 0 && !(self.options.allow_download)(&Download { model: model.into(), bytes }) {
            let message = format!("{model} was not downloaded");
            return Err(Error::new(ErrorKind::Declined, message).hint(hub::WAYS));
        }
        let shelf = self.downloads.lock(job)?;
        job.begin("Downloading the model", Some(bytes), Unit::Bytes);
        let outcome = files.iter().try_for_each(|file| {
            hub.download(model, file, folder)?;
            // A model that cannot run is refused before its gigabytes are fetched.
            if file.path == Pack::SETTINGS {
                safetensors::settings(folder)?;
            }
            Ok(())
        });
        shelf.trim();
        outcome
    }
}
