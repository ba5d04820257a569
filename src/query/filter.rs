//! `where`, as it is written and as it is applied to one entry.

use std::path::Path;

use jiff::{Timestamp, civil, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Access, Item, Kind,
    text::{Needle, Options, Searcher},
};
use crate::{
    Error, ErrorKind, Result,
    units::{self, Size},
    workspace::{Globs, RelPath},
};

/// Selects what lies under `path`, at any depth. All given fields must hold.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Where {
    /// Name patterns such as *.pdf, any case; one with a / matches the path below `path`
    pub glob: Option<Vec<String>>,
    /// Patterns to leave out; such a folder is not entered
    pub exclude: Option<Vec<String>>,
    /// Default file
    pub kind: Option<Kind>,
    /// Such as 500, 10KB or 2MiB
    pub min_size: Option<String>,
    pub max_size: Option<String>,
    /// Modified before: an age such as 90d, 2h or 5min, or a date
    pub older_than: Option<String>,
    pub newer_than: Option<String>,
    /// The same, for when a photo or video was taken
    pub taken_before: Option<String>,
    pub taken_after: Option<String>,
    /// Text inside, documents too
    pub containing: Option<String>,
    pub not_containing: Option<String>,
    /// No bytes, or no entries
    pub empty: Option<bool>,
    /// Each identical copy but the oldest
    pub duplicate: Option<bool>,
    /// Has an identical copy in this folder
    pub duplicate_of: Option<String>,
    /// 1 is only the entries of `path` itself
    pub max_depth: Option<usize>,
    /// Let a change enter hidden folders, repositories and bundles
    pub everywhere: Option<bool>,
}

impl Where {
    /// Whether it would match every file. What only widens or says "file" does not count.
    pub fn sets_nothing(&self) -> bool {
        let narrowing = Self {
            exclude: self.exclude.clone().filter(|patterns| !patterns.is_empty()),
            kind: self.kind.filter(|kind| *kind != Kind::File),
            everywhere: None,
            ..self.clone()
        };
        narrowing == Self::default()
    }
}

/// The fields of a [`Where`] that can be judged from one entry alone, ready to apply.
pub(super) struct Filter {
    base: RelPath,
    glob: Option<Globs>,
    exclude: Globs,
    pub kind: Kind,
    pub min_size: Option<u64>,
    pub max_size: Option<u64>,
    older_than: Option<Timestamp>,
    newer_than: Option<Timestamp>,
    taken_before: Option<civil::DateTime>,
    taken_after: Option<civil::DateTime>,
    /// Each text, and whether a match holds it or lacks it.
    texts: Vec<(Needle, bool)>,
    empty: Option<bool>,
    pub max_depth: usize,
}

impl Filter {
    pub fn new(written: &Where, base: RelPath, access: Access<'_>) -> Result<Self> {
        let (zone, absolute_base) = (access.zone, access.workspace.location().join(base.as_path()));
        // An absolute path inside the root is accepted here as anywhere.
        let globs = |patterns: &[String]| {
            let below = |pattern: &String| {
                Some(format!(
                    "./{}",
                    Path::new(pattern).strip_prefix(&absolute_base).ok()?.display()
                ))
            };
            Globs::new(
                &patterns
                    .iter()
                    .map(|pattern| below(pattern).unwrap_or_else(|| pattern.clone()))
                    .collect::<Vec<_>>(),
            )
        };
        if written.glob.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::invalid("where.glob is empty; [\"*\"] matches everything"));
        }
        let mut texts = Vec::new();
        for (field, text, wanted) in [
            ("containing", &written.containing, true),
            ("not_containing", &written.not_containing, false),
        ] {
            match text.as_deref() {
                Some("") => {
                    let message = format!("where.{field} is empty; give the text to look for");
                    return Err(Error::invalid(message));
                }
                Some(text) => texts.push((Needle::new(text, Options::default())?, wanted)),
                None => {}
            }
        }
        if written.max_depth == Some(0) {
            return Err(Error::invalid("where.max_depth starts at 1, the entries of path itself"));
        }
        let size = |text: &Option<String>| {
            text.as_deref().map(|text| text.parse().map(|Size(bytes)| bytes)).transpose()
        };
        let time =
            |text: &Option<String>| text.as_deref().map(|text| moment(text, zone)).transpose();
        let clock_time = |text| Ok::<_, Error>(time(text)?.map(|moment| zone.to_datetime(moment)));
        Ok(Self {
            base,
            glob: written.glob.as_deref().map(globs).transpose()?,
            exclude: globs(written.exclude.as_deref().unwrap_or_default())?,
            kind: written.kind.unwrap_or_default(),
            min_size: size(&written.min_size)?,
            max_size: size(&written.max_size)?,
            older_than: time(&written.older_than)?,
            newer_than: time(&written.newer_than)?,
            taken_before: clock_time(&written.taken_before)?,
            taken_after: clock_time(&written.taken_after)?,
            texts,
            empty: written.empty,
            max_depth: written.max_depth.unwrap_or(usize::MAX),
        })
    }

    pub fn excludes(&self, item: &Item<'_>) -> bool {
        self.exclude.matches(item.name, || self.below_base(item))
    }

    /// The same, for a path that no walk has come by.
    pub fn excludes_path(&self, path: &RelPath) -> bool {
        self.exclude.matches(path.name(), || path.below(&self.base).unwrap_or_default())
    }

    /// Judges all but size and contents, asking the disk only when the name does not decide.
    pub fn accepts_entry(&self, item: &Item<'_>) -> Result<bool> {
        let named = |glob: &Globs| glob.matches(item.name, || self.below_base(item));
        if !self.kind.includes(item.name, item.kind) || !self.glob.as_ref().is_none_or(named) {
            return Ok(false);
        }
        if (self.older_than, self.newer_than) != (None, None)
            && !is_between(item.stat()?.modified, self.newer_than, self.older_than)
        {
            return Ok(false);
        }
        self.empty.map_or(Ok(true), |wanted| Ok(item.is_empty()? == wanted))
    }

    pub fn limits_size(&self) -> bool {
        self.min_size.is_some() || self.max_size.is_some()
    }

    pub fn accepts_size(&self, size: u64) -> bool {
        (self.min_size.unwrap_or(0)..=self.max_size.unwrap_or(u64::MAX)).contains(&size)
    }

    /// What one thread needs for [`accepts_contents`](Self::accepts_contents).
    pub fn searchers(&self) -> Vec<Searcher> {
        self.texts.iter().map(|(needle, _)| needle.searcher()).collect()
    }

    pub fn accepts_contents(
        &self,
        access: Access<'_>,
        searchers: &mut [Searcher],
        item: &Item<'_>,
    ) -> Result<bool> {
        let by_date_taken = (self.taken_before, self.taken_after) != (None, None);
        if !by_date_taken && searchers.is_empty() {
            return Ok(true);
        }
        if item.kind != crate::workspace::EntryKind::File {
            return Ok(false);
        }
        if by_date_taken {
            let is_media = Kind::may_have_date_taken(item.name);
            let taken = if is_media {
                access.documents.details(&item.open()?, access.job)?.taken
            } else {
                None
            };
            if !taken.is_some_and(|taken| is_between(taken, self.taken_after, self.taken_before)) {
                return Ok(false);
            }
        }
        for (searcher, (_, wanted)) in searchers.iter_mut().zip(&self.texts) {
            match searcher.contains(access.documents, &item.open()?, item.name, access.job)? {
                Some(holds) if holds == *wanted => {}
                // A photo or a scan is not known to lack the text. The walk counts it, and goes on.
                None if !wanted => {
                    return Err(Error::new(ErrorKind::Unsupported, "it has no text"));
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn below_base(&self, item: &Item<'_>) -> RelPath {
        item.folder().below(&self.base).unwrap_or_default().child(item.name)
    }
}

/// From `start` up to but not including `end`, so that adjacent ranges share nothing.
fn is_between<T: Ord>(value: T, start: Option<T>, end: Option<T>) -> bool {
    start.is_none_or(|start| value >= start) && end.is_none_or(|end| value < end)
}

/// Reads an age, counted back from now, or a date, which means its first moment in `zone`.
pub(crate) fn moment(text: &str, zone: &TimeZone) -> Result<Timestamp> {
    let text = text.trim();
    let age = || {
        let age = units::duration(text.trim_end_matches(" ago"), false)?;
        Some(Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN))
    };
    let date = || {
        let date = ["", "-01", "-01-01"]
            .iter()
            .find_map(|rest| format!("{text}{rest}").parse::<civil::DateTime>().ok());
        zone.to_timestamp(date?).ok()
    };
    let named_day = || {
        let today = zone.to_datetime(Timestamp::now()).date();
        let day = match text.to_ascii_lowercase().as_str() {
            "today" => today,
            "yesterday" => today.yesterday().ok()?,
            _ => return None,
        };
        zone.to_timestamp(day.into()).ok()
    };
    age().or_else(|| text.parse().ok()).or_else(date).or_else(named_day).ok_or_else(|| {
        Error::invalid(format!("{text:?} is not an age or a date"))
            .hint("write it like \"90d\", \"2h\", \"5min\", \"6mo\", \"today\" or \"2024-01-31\"")
    })
}
