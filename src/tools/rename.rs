//! `replace`: a change to the text of each name.

use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
};

use regex::bytes::{Captures, NoExpand, Regex};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Error, Result,
    query::replacement,
    workspace::{RelPath, names::fold_forms},
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Replace {
    old: String,
    new: String,
    /// Then `new` takes $1, and a leading \L or \U sets its case
    regex: Option<bool>,
}

type Recase = fn(&str) -> String;

pub(super) struct Renamer {
    recase: Option<Recase>,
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
        let (recase, new): (Option<Recase>, _) =
            match new.split_at_checked(2).filter(|_| expands_groups) {
                Some((r"\L", rest)) => (Some(str::to_lowercase), rest.to_owned()),
                Some((r"\U", rest)) => (Some(str::to_uppercase), rest.to_owned()),
                _ => (None, new),
            };
        let new = if expands_groups { replacement(&new, pattern.capture_names())? } else { new };
        Ok(Self { recase, pattern, new, expands_groups })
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
            true => self.pattern.replace_all(name, |groups: &Captures<'_>| {
                let mut new = Vec::new();
                groups.expand(self.new.as_bytes(), &mut new);
                self.recase
                    .zip(str::from_utf8(&new).ok())
                    .map(|(recase, text)| recase(text).into_bytes())
                    .unwrap_or(new)
            }),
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
