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

    /// Prepares whichever of `models` are not yet, asking once for all that must be downloaded.
    pub fn prepare<const N: usize>(&self, models: [&str; N], job: &Job) -> Result<[Pack; N]> {
        let missing = || models.into_iter().filter(|model| self.find(model).is_none());
        if missing().next().is_some() {
            let sources = missing().map(|model| Ok((model, Source::of(model)?)));
            let mut sources = sources.collect::<Result<Vec<_>>>()?;
            let shelf = self.models.lock(job)?;
            sources.retain(|(model, _)| self.find(model).is_none());
            self.download(&sources, job)?;
            for (_, source) in sources {
                let (key, origin) = (source.key()?, self.origin(&source));
                let download = self.downloads.path(&key);
                let origin = origin.as_ref().unwrap_or(&download);
                shelf.write(&key, |out| {
                    let mut pack = PackWriter::new(out);
                    match origin.is_dir() {
                        true => safetensors::convert(origin, &mut pack, job)?,
                        false => gguf::convert(origin, &mut pack, job)?,
                    }
                    pack.finish()
                })?;
                let _ = fs::remove_dir_all(download);
            }
        }
        let packs: Vec<_> = models.iter().filter_map(|model| self.find(model)).collect();
        packs.try_into().map_err(|_| {
            Error::new(ErrorKind::Conflict, "the model changed while it was being prepared")
        })
    }

    /// Where the model's own files are, unless they must be downloaded.
    fn origin(&self, source: &Source<'_>) -> Option<PathBuf> {
        match source {
            Source::Hub(name) => hub::snapshot(&self.options.hub_cache, name),
            Source::Disk(path) => Some(path.clone()),
        }
    }

    fn download(&self, sources: &[(&str, Source<'_>)], job: &Job) -> Result<()> {
        let wanted: Vec<_> =
            sources.iter().filter(|(_, from)| self.origin(from).is_none()).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let hub = Hub::new(self.options, job)?;
        let mut files = Vec::new();
        for (model, source) in &wanted {
            let folder = self.downloads.path(&source.key()?);
            files.extend(hub.list(model)?.into_iter().map(|file| (*model, file, folder.clone())));
        }
        let sizes = files.iter().map(|(_, file, folder)| file.size - file.present(folder));
        let bytes = sizes.fold(0, u64::saturating_add);
        let model = wanted.iter().map(|(model, _)| *model).collect::<Vec<_>>().join(" and ");
        if bytes > 0 && !(self.options.allow_download)(&Download { model: model.clone(), bytes }) {
            let message = format!("{model} was not downloaded");
            return Err(Error::new(ErrorKind::Declined, message).hint(hub::WAYS));
        }
        let shelf = self.downloads.lock(job)?;
        job.begin("Downloading the model", Some(bytes), Unit::Bytes);
        let outcome = files.iter().try_for_each(|(model, file, to)| hub.download(model, file, to));
        shelf.trim();
        outcome
    }
}
