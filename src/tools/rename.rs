//! `replace`: a change to the text of each name.

use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
};

use regex::bytes::{Captures, Regex};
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
    /// Then `new` takes $1, ${1:2} pads with zeros, a leading \L or \U sets case
    regex: Option<bool>,
}

type Recase = fn(&str) -> String;

pub(super) struct Renamer {
    recase: Option<Recase>,
    pattern: Regex,
    new: Vec<Piece>,
}

/// Part of the new text, as the regex crate expands it, and the width to which zeros pad it.
struct Piece(String, usize);

impl Piece {
    fn split(new: &str, pattern: &Regex) -> Result<Vec<Self>> {
        let padded = regex::Regex::new(r"\$\$|\$\{(\w+):([0-9]{1,2})\}").expect("it is valid");
        let piece =
            |text: &str, width| Ok(Self(replacement(text, pattern.capture_names())?, width));
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in padded.captures_iter(new) {
            if let (Some(group), Some(width)) = (found.get(1), found.get(2)) {
                pieces.push(piece(&new[done..found.get_match().start()], 0));
                let width = width.as_str().parse().unwrap_or(0);
                pieces.push(piece(&format!("${{{}}}", group.as_str()), width));
                done = found.get_match().end();
            }
        }
        pieces.into_iter().chain([piece(&new[done..], 0)]).collect()
    }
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
        let new = match expands_groups {
            true => Piece::split(&new, &pattern)?,
            false => vec![Piece(new.replace('$', "$$"), 0)],
        };
        Ok(Self { recase, pattern, new })
    }

    pub fn apply<'a>(&self, path: &'a RelPath) -> Result<Cow<'a, OsStr>> {
        // A name that macOS stored in pieces, or with a narrow space, matches as it reads.
        let folded = path.name().to_str().map(fold_forms);
        let forms =
            [path.name().as_bytes()].into_iter().chain(folded.as_ref().map(String::as_bytes));
        let Some(name) = { forms }.find(|name| self.pattern.is_match(name)) else {
            return Ok(path.name().into());
        };
        let renamed = self.pattern.replace_all(name, |groups: &Captures<'_>| self.expand(groups));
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

    fn expand(&self, groups: &Captures<'_>) -> Vec<u8> {
        let mut new = Vec::new();
        for Piece(text, width) in &self.new {
            let start = new.len();
            groups.expand(text.as_bytes(), &mut new);
            let zeros = (start + width).saturating_sub(new.len());
            new.splice(start..start, std::iter::repeat_n(b'0', zeros));
        }
        let recased = self.recase.zip(str::from_utf8(&new).ok()).map(|(recase, text)| recase(text));
        recased.map_or(new, String::into_bytes)
    }
}
