//! A request's successful calls, kept as a TOML file. A recipe is only calls: it has no way to name
//! a root or to approve anything.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    config::{parse_toml, read_small_file},
    places::{Places, expand_home},
};
use crate::{Error, ErrorKind, Result, Transaction, agent::Step, private_folder};

const VERSION: u32 = 1;

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recipe {
    version: u32,
    /// What was asked, for the person who reads the file.
    #[serde(default)]
    pub request: String,
    pub calls: Vec<RecipeCall>,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecipeCall {
    pub tool: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

impl Recipe {
    pub fn of(request: &str, steps: &[Step]) -> Result<Self> {
        let kept = steps.iter().filter(|step| step.ok);
        // Replayed, it might take back another change, and without it the mistake would be repeated.
        if kept.clone().any(|step| step.tool == "undo_change") {
            return Err(Error::invalid("a request that undid something cannot be a recipe"));
        }
        let calls: Vec<_> = kept
            .map(|step| RecipeCall {
                tool: step.tool.clone(),
                arguments: without_nulls(&step.arguments),
            })
            .collect();
        if calls.is_empty() {
            return Err(Error::invalid("no call succeeded, so there is nothing to save"));
        }
        Ok(Self { version: VERSION, request: Transaction::abridge(request), calls })
    }

    /// A bare name is kept in the config folder; anything like a path is that path.
    pub fn path(places: &Places, name: &str) -> Result<PathBuf> {
        match name {
            "" | "." | ".." => Err(Error::invalid("a recipe needs a name")),
            path if path.contains('/') || path.ends_with(".toml") => Ok(expand_home(path)),
            name => Ok(Self::folder(places).join(format!("{name}.toml"))),
        }
    }

    pub fn folder(places: &Places) -> PathBuf {
        places.config.join("recipes")
    }

    pub fn load(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = read_small_file(path)?;
        match parse_toml::<Versioned>(path, &text)?.version {
            VERSION => parse_toml(path, &text),
            other => Err(Error::new(
                ErrorKind::Unsupported,
                format!(
                    "{} has version {other}, and this fileagent reads {VERSION}",
                    path.display()
                ),
            )),
        }
    }

    /// Refuses a path that holds anything but a recipe.
    pub fn check_target(path: &Path) -> Result<()> {
        if path.symlink_metadata().is_ok() && Self::load(path).is_err() {
            return Err(Error::new(
                ErrorKind::Exists,
                format!("{} exists, and is not a recipe", path.display()),
            ));
        }
        Ok(())
    }

    /// Writes it, and says so. An earlier recipe of that name is kept beside it.
    pub fn save(&self, path: &Path) -> Result<String> {
        Self::check_target(path)?;
        let failed = |error| Error::io(path.display(), error);
        let text = toml::to_string(self).map_err(|error| {
            Error::invalid(format!("these calls cannot be written as TOML: {error}"))
        })?;
        let folder = std::path::absolute(path)
            .map_err(failed)?
            .parent()
            .map(Path::to_owned)
            .unwrap_or_default();
        private_folder::create(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder).map_err(failed)?;
        std::io::Write::write_all(
            &mut file,
            format!("# Replay with `fileagent run`.\n{text}").as_bytes(),
        )
        .map_err(failed)?;
        file.as_file().sync_all().map_err(failed)?;
        let mut said = format!("Saved the recipe as {}.", path.display());
        if path.exists() {
            let free = (1..)
                .map(|number| path.with_added_extension(number.to_string()))
                .find(|earlier| earlier.symlink_metadata().is_err());
            let earlier = free.unwrap_or_default();
            std::fs::rename(path, &earlier).map_err(failed)?;
            said += &format!(" The earlier one is now {}.", earlier.display());
        }
        file.persist(path).map_err(|error| failed(error.error))?;
        Ok(said)
    }
}

/// TOML has no null, which means absent anyway.
fn without_nulls(arguments: &Value) -> Map<String, Value> {
    fn clean(value: &Value) -> Value {
        match value {
            Value::Object(_) => without_nulls(value).into(),
            Value::Array(items) => items.iter().map(clean).collect(),
            other => other.clone(),
        }
    }
    let fields = arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    fields.map(|(name, value)| (name.clone(), clean(value))).collect()
}
