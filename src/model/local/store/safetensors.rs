//! Converts a Hugging Face checkpoint: a folder of settings, tokenizer and safetensors files.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use candle_core::{
    Device,
    safetensors::{Load, SliceSafetensors},
};
use serde::Deserialize;

use super::convert::{check_family, invalid, write_tensor};
use crate::{
    Error, Job, Result, Unit,
    model::local::engine::{Pack, PackWriter, map, pieces},
};

/// Whether a repository's file is one that [`convert`] reads.
pub fn is_needed(name: &str) -> bool {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    [Pack::SETTINGS, Pack::TOKENIZER].contains(&name)
        || plain && name.starts_with("model") && name.ends_with(".safetensors")
}

/// The checkpoint's files, if they are all there: settings, tokenizer, then weights.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).map_err(|error| Error::io(folder.display(), error))?;
    // The name of each shard ends in how many there are: `model-00001-of-00002.safetensors`.
    let shards = entries.flatten().find_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        name.strip_prefix("model-")?.strip_suffix(".safetensors")?.rsplit('-').next()?.parse().ok()
    });
    let weights: Vec<_> = match shards {
        Some(all @ 1..1000_u32) => {
            (1..=all).map(|shard| format!("model-{shard:05}-of-{all:05}.safetensors")).collect()
        }
        _ => vec!["model.safetensors".into()],
    };
    let names = [Pack::SETTINGS, Pack::TOKENIZER].into_iter().chain(weights.iter().map(|n| &n[..]));
    let present = |path: PathBuf| match path.metadata() {
        Ok(_) => Ok(path),
        Err(error) => Err(Error::io(path.display(), error)),
    };
    names.map(|name| present(folder.join(name))).collect()
}

pub fn convert(folder: &Path, pack: &mut PackWriter<impl Write>, job: &Job) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Settings {
        model_type: String,
    }

    let files = files(folder)?;
    let settings = fs::read(&files[0])?;
    let parsed: Settings = serde_json::from_slice(&settings).map_err(invalid(&files[0]))?;
    check_family(&parsed.model_type)?;
    pack.bytes(Pack::SETTINGS, &settings)?;
    if parsed.model_type == "bert" {
        pieces::write(&fs::read(&files[1])?, pack)?;
    } else {
        let tokenizer = tokenizers::canonicalize_file(&files[1]).map_err(invalid(&files[1]))?;
        pack.bytes(Pack::TOKENIZER, tokenizer.as_bytes())?;
    }

    let total = files[2..].iter().flat_map(fs::metadata).map(|file| file.len()).sum();
    job.begin("Preparing the model", Some(total), Unit::Bytes);
    for path in &files[2..] {
        let bytes = map(path)?;
        let file = SliceSafetensors::new(&bytes).map_err(invalid(path))?;
        let mut tensors = file.tensors();
        tensors.sort_by_key(|(_, view)| view.data().as_ptr());
        for (name, view) in tensors {
            write_tensor(pack, &name, view.load(&Device::Cpu), path)?;
            job.advance(view.data().len() as u64)?;
        }
    }
    Ok(())
}
