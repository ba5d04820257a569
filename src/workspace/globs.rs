//! Lists of patterns, as `where` and `tools.private` write them.

use std::{ffi::OsStr, fmt::Display, os::unix::ffi::OsStrExt};

use globset::{Glob, GlobBuilder, GlobSet};
use regex::bytes::{Regex, RegexBuilder};

use super::{RelPath, names::fold_case};
use crate::{Error, Result};

/// Patterns that ignore case, and match the name, or the whole path if they hold a `/`.
#[derive(Clone, Debug)]
pub(crate) struct Globs {
    names: Set,
    paths: Set,
}

#[derive(Clone, Debug)]
struct Set {
    globs: GlobSet,
    /// The patterns with a `?` or a `[`, which globset would match by bytes rather than characters.
    by_character: Vec<Regex>,
}

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let (mut names, mut paths) = (Vec::new(), Vec::new());
        for pattern in patterns {
            let trimmed = pattern.trim_end_matches('/');
            let globs = if trimmed.contains('/') { &mut paths } else { &mut names };
            let trimmed = trimmed.trim_start_matches("./").trim_start_matches('/');
            if trimmed.is_empty() {
                return Err(Error::invalid("a pattern is empty; \"*\" matches everything"));
            }
            // Folding both sides covers more than ASCII, and keeps globset's paths that need no regex.
            let folded = fold_case(trimmed.as_bytes());
            let folded = String::from_utf8_lossy(&folded);
            globs.push(GlobBuilder::new(&folded).literal_separator(true).build().map_err(bad)?);
            // `photo [1].jpg` is also the name of a file, and one that is excluded must stay so.
            if folded.contains(['[', '{']) {
                globs.push(Glob::new(&globset::escape(&folded)).map_err(bad)?);
            }
        }
        Ok(Self { names: Set::new(names)?, paths: Set::new(paths)? })
    }

    /// Whether a pattern with no `/` matches.
    pub fn matches_name(&self, name: &OsStr) -> bool {
        !self.names.is_empty() && self.names.matches(name.as_bytes())
    }

    /// Whether the entry called `name` matches. Its `path` is built only if a pattern needs it.
    pub fn matches(&self, name: &OsStr, path: impl FnOnce() -> RelPath) -> bool {
        self.matches_name(name) || (!self.paths.is_empty() && self.paths.matches(path().as_bytes()))
    }
}

/// globset's regex for a pattern, with the bytes that it spells out as `\xNN` made characters again.
fn by_character(regex: &str) -> String {
    let (mut rest, mut bytes) = (regex.trim_start_matches("(?-u)"), Vec::new());
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.as_bytes());
        let (escape, length) = match after
            .strip_prefix('x')
            .and_then(|hex| u8::from_str_radix(hex.get(..2)?, 16).ok())
        {
            Some(byte) => (vec![byte], 3),
            None => (
                b"\\".iter().chain(after.as_bytes().first()).copied().collect(),
                after.len().min(1),
            ),
        };
        bytes.extend(escape);
        rest = &after[length..];
    }
    String::from_utf8_lossy(&bytes).into_owned() + rest
}

impl Set {
    fn new(globs: Vec<Glob>) -> Result<Self> {
        let (marked, globs): (Vec<_>, Vec<_>) =
            globs.into_iter().partition(|glob| glob.glob().contains(['?', '[']));
        let regexes = marked.iter().map(|glob| {
            let regex = by_character(glob.regex());
            RegexBuilder::new(&regex).dot_matches_new_line(true).build().map_err(bad)
        });
        Ok(Self {
            by_character: regexes.collect::<Result<_>>()?,
            globs: GlobSet::new(globs).map_err(bad)?,
        })
    }

    fn matches(&self, text: &[u8]) -> bool {
        let text = fold_case(text);
        self.globs.is_match(OsStr::from_bytes(&text))
            || self
                .by_character
                .iter()
                .any(|regex| regex.is_match(String::from_utf8_lossy(&text).as_bytes()))
    }

    fn is_empty(&self) -> bool {
        self.globs.is_empty() && self.by_character.is_empty()
    }
}

fn bad(error: impl Display) -> Error {
    Error::invalid(error.to_string()).hint("write a pattern like \"*.jpg\" or \"docs/**\"")
}
