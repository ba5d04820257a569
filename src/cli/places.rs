//! Where fileagent keeps things for this user, and the user's time zone.

use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;

use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Places {
    /// `config.toml` and recipes.
    pub config: PathBuf,
    /// Journals, trash and conversations.
    pub data: PathBuf,
    /// What can be made again: models, extracted text and sorting decisions.
    pub cache: PathBuf,
}

impl Places {
    pub fn of_user() -> Result<Self> {
        let ours = |base: Option<PathBuf>| {
            base.map(|base| base.join("fileagent"))
                .ok_or_else(|| Error::invalid("there is no home folder; set HOME"))
        };
        Ok(Self {
            config: ours(dirs::config_dir())?,
            data: ours(dirs::data_dir())?,
            cache: ours(dirs::cache_dir())?,
        })
    }
}

/// Expands a leading `~`, which no shell has done for a path in a file or after `--root=`.
pub(super) fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    match (path.as_ref().strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.as_ref().to_owned(),
    }
}

/// The same for a pattern, which is matched against paths that hold no links.
pub(super) fn expand_home_in_pattern(pattern: &str) -> String {
    match (pattern.strip_prefix("~/"), expand_home("~").canonicalize()) {
        (Some(rest), Ok(home)) => format!("{}/{rest}", globset::escape(&home.to_string_lossy())),
        _ => pattern.into(),
    }
}

/// A variable's value, taking an empty one for unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn time_zone() -> TimeZone {
    // jiff first lists the whole zone database, which takes longer than most commands do.
    let file = match variable("TZ") {
        Some(name) => Path::new("/usr/share/zoneinfo").join(name.trim_start_matches(':')),
        None => PathBuf::from("/etc/localtime"),
    };
    let rules = file.is_file().then(|| std::fs::read(file).ok()).flatten();
    rules.and_then(|rules| TimeZone::tzif("local", &rules).ok()).unwrap_or_else(TimeZone::system)
}
