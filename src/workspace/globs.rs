//! Lists of patterns, as `where` and `tools.private` write them.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{RelPath, names::fold_case};
use crate::{Error, Result};

/// Patterns that ignore case, and match the name, or the whole path if they hold a `/`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Globs {
    names: GlobSet,
    paths: GlobSet,
}

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let bad = |error: globset::Error| {
            Error::invalid(error.to_string()).hint("write a pattern like \"*.jpg\" or \"docs/**\"")
        };
        let (mut names, mut paths) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for pattern in patterns {
            let trimmed = pattern.trim_end_matches('/');
            let set = if trimmed.contains('/') { &mut paths } else { &mut names };
            let trimmed = trimmed.trim_start_matches("./").trim_start_matches('/');
            if trimmed.is_empty() {
                return Err(Error::invalid("a pattern is empty; \"*\" matches everything"));
            }
            // Folding both sides covers more than ASCII, and keeps globset's paths that need no regex.
            let folded = fold_case(trimmed.as_bytes());
            let folded = String::from_utf8_lossy(&folded);
            set.add(GlobBuilder::new(&folded).literal_separator(true).build().map_err(bad)?);
            // `photo [1].jpg` is also the name of a file, and one that is excluded must stay so.
            if folded.contains(['[', '{']) {
                set.add(GlobBuilder::new(&globset::escape(&folded)).build().map_err(bad)?);
            }
        }
        Ok(Self { names: names.build().map_err(bad)?, paths: paths.build().map_err(bad)? })
    }

    /// Whether the entry called `name` matches. Its `path` is built only if a pattern needs it.
    pub fn matches(&self, name: &OsStr, path: impl FnOnce() -> RelPath) -> bool {
        let is_match =
            |set: &GlobSet, text: &[u8]| set.is_match(OsStr::from_bytes(&fold_case(text)));
        (!self.names.is_empty() && is_match(&self.names, name.as_bytes()))
            || (!self.paths.is_empty() && is_match(&self.paths, path().as_bytes()))
    }
}
