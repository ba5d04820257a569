//! `replace`: a change to the text of each name.

use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
};

use regex::bytes::{NoExpand, Regex};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Error, Result,
    query::replacement,
    workspace::{RelPath, names::fold_forms},
};

/// Rewrites each name
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Replace {
    old: String,
    new: String,
    regex: Option<bool>,
}

pub(super) struct Renamer {
    pattern: Regex,
    new: String,
    expands_groups: bool,
}

impl Renamer {
    pub fn new(Replace { old, new, regex }: Replace) -> Result<Self> {
        if old.is_empty() {
            return Err(Error::invalid("replace.old is empty")
                .hint("to add to every name, use a template such as \"new {name}\" in to"));
        }
        let expands_groups = regex == Some(true);
        let pattern = Regex::new(&if expands_groups { old } else { regex::escape(&old) }).map_err(
            |error| {
                Error::invalid(format!("replace.old is not a regex like \"IMG_(\\d+)\": {error}"))
            },
        )?;
        let new = if expands_groups { replacement(&new, pattern.capture_names())? } else { new };
        Ok(Self { pattern, new, expands_groups })
    }

    pub fn apply<'a>(&self, path: &'a RelPath) -> Result<Cow<'a, OsStr>> {
        // A name that macOS stored in pieces, or with a narrow space, matches as it reads.
        let folded = path.name().to_str().map(fold_forms);
        let forms =
            [path.name().as_bytes()].into_iter().chain(folded.as_ref().map(String::as_bytes));
        let Some(name) = { forms }.find(|name| self.pattern.is_match(name)) else {
            return Ok(path.name().into());
        };
        let renamed = match self.expands_groups {
            true => self.pattern.replace_all(name, self.new.as_bytes()),
            false => self.pattern.replace_all(name, NoExpand(self.new.as_bytes())),
        };
        if matches!(&*renamed, b"" | b"." | b"..")
            || renamed.contains(&b'/')
            || renamed.contains(&0)
        {
            let renamed = String::from_utf8_lossy(&renamed);
            return Err(Error::invalid(format!(
                "replace would turn {path} into {renamed:?}, which is not a name"
            )));
        }
        Ok(OsString::from_vec(renamed.into_owned()).into())
    }
}
