//! Converts a Hugging Face checkpoint: a folder of settings, tokenizer and safetensors files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use candle_core::{
    Device,
    safetensors::{Load, SliceSafetensors},
};
use serde::{Deserialize, de::IgnoredAny};

use super::convert::{check_family, invalid, unsupported, write_tensor};
use crate::{
    Error, Job, Result, Unit,
    model::local::engine::{Pack, PackWriter, map, pieces},
};

const WEIGHTS: &str = "model.safetensors";
/// Names the files of weights, where there are several.
const SHARDS: &str = "model.safetensors.index.json";

#[derive(Deserialize)]
pub struct Settings {
    model_type: String,
    quantization_config: Option<IgnoredAny>,
}

/// Whether a repository's file is one that [`convert`] may read.
pub fn is_needed(name: &str) -> bool {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    [Pack::SETTINGS, Pack::TOKENIZER, SHARDS].contains(&name)
        || plain && name.starts_with("model") && name.ends_with(".safetensors")
}

/// The checkpoint's files, if they are all there: settings, tokenizer, then weights.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Shards {
        weight_map: BTreeMap<String, String>,
    }

    let weights: BTreeSet<_> = match fs::read(folder.join(SHARDS)) {
        Ok(index) if !folder.join(WEIGHTS).exists() => {
            let shards: Shards =
                serde_json::from_slice(&index).map_err(invalid(&folder.join(SHARDS)))?;
            shards.weight_map.into_values().filter(|name| !name.contains('/')).collect()
        }
        _ => [WEIGHTS.into()].into(),
    };
    let names = [Pack::SETTINGS, Pack::TOKENIZER].into_iter().chain(weights.iter().map(|n| &n[..]));
    let present = |path: PathBuf| match path.metadata() {
        Ok(_) => Ok(path),
        Err(error) => Err(Error::io(path.display(), error)),
    };
    names.map(|name| present(folder.join(name))).collect()
}

/// The checkpoint's settings, if they are those of a model that can run.
pub fn settings(folder: &Path) -> Result<Settings> {
    let path = folder.join(Pack::SETTINGS);
    let bytes = fs::read(&path).map_err(|error| Error::io(path.display(), error))?;
    let settings: Settings = serde_json::from_slice(&bytes).map_err(invalid(&path))?;
    check_family(&settings.model_type)?;
    match settings.quantization_config {
        // Its numbers mean nothing without scales that are kept in a way of its own.
        Some(_) => Err(unsupported("a quantised checkpoint cannot run in process")),
        None => Ok(settings),
    }
}

pub fn convert(folder: &Path, pack: &mut PackWriter<impl Write>, job: &Job) -> io::Result<()> {
    let (files, settings) = (files(folder)?, settings(folder)?);
    pack.bytes(Pack::SETTINGS, &fs::read(&files[0])?)?;
    if settings.model_type == "bert" {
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
