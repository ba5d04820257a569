//! Fetches a model's files from the Hugging Face hub, or finds them in the hub's own cache.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use reqwest::{Client, Response, StatusCode, header::RANGE};
use ring::digest;
use serde::Deserialize;

use super::{cache, safetensors};
use crate::{
    Error, ErrorKind, Job, Result,
    model::{LocalOptions, http},
    private_folder, runtime,
};

/// How long the hub may stay silent. A mirror may first have to fetch the file itself.
const PATIENCE: Duration = Duration::from_secs(300);
/// How often a download may break off without having gained a byte.
const ATTEMPTS: usize = 3;

/// The folder in which another program has already put the whole of `model`.
pub fn snapshot(hub_cache: &Path, model: &str) -> Option<PathBuf> {
    let repository = hub_cache.join(format!("models--{}", model.replace('/', "--")));
    let revision = fs::read_to_string(repository.join("refs/main")).ok()?;
    let folder = repository.join("snapshots").join(revision.trim());
    safetensors::files(&folder).is_ok().then_some(folder)
}

/// A file of a model on the hub.
#[derive(Deserialize)]
pub struct Listed {
    pub path: String,
    /// Git's name for its contents.
    #[serde(default)]
    oid: String,
    #[serde(default)]
    pub size: u64,
    lfs: Option<Large>,
}

#[derive(Deserialize)]
struct Large {
    #[serde(rename = "oid")]
    sha256: String,
}

impl Listed {
    /// Where it is kept until it is whole. A new revision never goes on from an old one's bytes.
    fn partial(&self, folder: &Path) -> PathBuf {
        folder.join(cache::key([self.path.as_bytes(), self.oid.as_bytes()]))
    }

    /// How much of it an earlier attempt left in `folder`.
    pub fn present(&self, folder: &Path) -> u64 {
        fs::metadata(self.partial(folder)).map_or(0, |file| file.len()).min(self.size)
    }
}

pub struct Hub<'a> {
    options: &'a LocalOptions,
    client: Client,
    job: &'a Job,
}

impl<'a> Hub<'a> {
    pub fn new(options: &'a LocalOptions, job: &'a Job) -> Result<Self> {
        Ok(Self { options, client: http::client(&options.hub_endpoint, PATIENCE, true)?, job })
    }

    /// The files that it takes to run `model`, the smallest first.
    pub fn list(&self, model: &str) -> Result<Vec<Listed>> {
        let response = self.get(model, &format!("api/models/{model}/tree/main"), 0)?;
        let mut files: Vec<Listed> = self.wait(model, response.json())?;
        files.retain(|file| safetensors::is_needed(&file.path));
        if !files.iter().any(|file| file.path.ends_with(".safetensors")) {
            let message = format!("{model} has no weights in the safetensors format");
            return Err(Error::new(ErrorKind::Unsupported, message)
                .hint("for a GGUF file, download it and give its path to --model"));
        }
        files.sort_by_key(|file| file.size);
        Ok(files)
    }

    /// Puts `file` in `folder` under its own name, going on from what is there.
    pub fn download(&self, model: &str, file: &Listed, folder: &Path) -> Result<()> {
        let partial = file.partial(folder);
        let failed = |error| Error::io(partial.display(), error);
        private_folder::create(folder)?;
        let mut out = cache::open_private(&partial).map_err(failed)?;
        let mut fruitless = 0;
        while let before = file.present(folder)
            && before < file.size
        {
            let outcome = self.fetch(model, file, before, &mut out);
            fruitless = if file.present(folder) > before { 0 } else { fruitless + 1 };
            self.job.check()?;
            if fruitless == ATTEMPTS {
                let cut_short =
                    Error::new(ErrorKind::Io, format!("the hub cut {} short", file.path));
                return Err(outcome.err().unwrap_or(cut_short).hint("running again resumes it"));
            }
        }
        if !self.is_intact(file, &partial).map_err(failed)? {
            fs::remove_file(&partial).map_err(failed)?;
            let message = format!("{} of {model} arrived damaged", file.path);
            return Err(Error::new(ErrorKind::Io, message).hint("run again to fetch it afresh"));
        }
        let named = folder.join(&file.path);
        let _ = fs::remove_file(&named);
        std::os::unix::fs::symlink(partial.file_name().unwrap_or_default(), named).map_err(failed)
    }

    fn fetch(&self, model: &str, file: &Listed, from: u64, out: &mut File) -> Result<()> {
        let mut response = self.get(model, &format!("{model}/resolve/main/{}", file.path), from)?;
        // A server that ignores the range sends what we have again.
        let mut at = if response.status() == StatusCode::PARTIAL_CONTENT { from } else { 0 };
        while at < file.size
            && let Some(chunk) = self.wait(model, response.chunk())?
        {
            let fresh = chunk.get(from.saturating_sub(at) as usize..).unwrap_or_default();
            out.write_all(fresh).map_err(|error| Error::io(&file.path, error))?;
            at += chunk.len() as u64;
            self.job.advance(fresh.len() as u64)?;
        }
        Ok(())
    }

    fn is_intact(&self, file: &Listed, path: &Path) -> io::Result<bool> {
        let mut bytes = File::open(path)?;
        let right_size = bytes.metadata()?.len() == file.size;
        let (mut hash, expected) = match &file.lfs {
            Some(Large { sha256 }) => (digest::Context::new(&digest::SHA256), sha256),
            None if file.oid.len() == 2 * digest::SHA1_OUTPUT_LEN => {
                let mut hash = digest::Context::new(&digest::SHA1_FOR_LEGACY_USE_ONLY);
                hash.update(format!("blob {}\0", file.size).as_bytes());
                (hash, &file.oid)
            }
            None => return Ok(right_size),
        };
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = bytes.read(&mut buffer)? {
            hash.update(&buffer[..length]);
            self.job.check()?;
        }
        Ok(right_size && hex(hash.finish()) == *expected)
    }

    fn get(&self, model: &str, path: &str, from: u64) -> Result<Response> {
        let endpoint = self.options.hub_endpoint.trim_end_matches('/');
        let mut request = self.client.get(format!("{endpoint}/{path}"));
        if let Some(token) = &self.options.hub_token {
            // The client drops this header when it is redirected to another host.
            request = request.bearer_auth(token);
        }
        if from > 0 {
            request = request.header(RANGE, format!("bytes={from}-"));
        }
        let response = self.wait(model, async { request.send().await })?;
        let refusal = format!("{endpoint} answered {} for {model}", response.status());
        match response.status().as_u16() {
            200..300 => Ok(response),
            401 | 403 | 404 => Err(Error::new(ErrorKind::NotFound, refusal)
                .hint("check the name, and set HF_TOKEN if the model is gated")),
            _ => Err(Error::new(ErrorKind::Io, refusal).hint(WAYS)),
        }
    }

    fn wait<T>(&self, model: &str, work: impl Future<Output = reqwest::Result<T>>) -> Result<T> {
        runtime::block_on(self.job.unless_stopped(work))?.map_err(|error| {
            let (hub, cause) = (&self.options.hub_endpoint, http::cause(&error));
            Error::new(ErrorKind::Io, format!("cannot download {model} from {hub}: {cause}"))
                .hint(WAYS)
        })
    }
}

pub fn hex(hash: digest::Digest) -> String {
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The ways to get a model, for every error that leaves the person without one.
pub const WAYS: &str = "to get a model, go online once to download it, set HF_ENDPOINT to a mirror, \
    give --model a folder or GGUF file, or name a server with --base-url or OPENAI_BASE_URL";
