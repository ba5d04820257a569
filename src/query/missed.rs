//! What a walk could not or would not look at, so that no total is a silent guess.

use std::fmt;

use crate::{Error, units::count};

/// A count, and the first few of the things counted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub count: u64,
    first: Vec<String>,
}

impl Sample {
    const SHOWN: usize = 3;

    pub fn add(&mut self, example: impl fmt::Display) {
        self.merge(Self { count: 1, first: vec![example.to_string()] });
    }

    /// Keeps the examples that sort first, so that a reply does not depend on how threads ran.
    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.first.extend(other.first);
        self.first.sort();
        self.first.truncate(Self::SHOWN);
    }

    pub fn first(&self) -> Option<&str> {
        self.first.first().map(String::as_str)
    }

    /// `lead`, given the count as "2 `noun`s", then the examples. Nothing if the count is zero.
    pub fn note(&self, noun: &str, lead: impl FnOnce(String) -> String) -> Option<String> {
        let more = if self.count > self.first.len() as u64 { "; …" } else { "." };
        (self.count > 0)
            .then(|| format!("{}: {}{more}", lead(count(self.count, noun)), self.first.join("; ")))
    }
}

impl<T: fmt::Display> FromIterator<T> for Sample {
    fn from_iter<I: IntoIterator<Item = T>>(examples: I) -> Self {
        let mut sample = Self::default();
        examples.into_iter().for_each(|example| sample.add(example));
        sample
    }
}

#[derive(Clone, Debug, Default, serde::Serialize)]
pub(crate) struct Missed {
    #[serde(rename = "unreadable_folders", serialize_with = "just_count")]
    pub folders: Sample,
    #[serde(rename = "unreadable_files", serialize_with = "just_count")]
    pub files: Sample,
    /// Files that the policy forbids opening.
    #[serde(rename = "private_files", serialize_with = "just_count")]
    pub private: Sample,
    /// Hidden folders, repositories and bundles that a change did not enter.
    #[serde(skip)]
    pub kept_whole: Sample,
}

impl Missed {
    pub fn add_file(&mut self, path: impl fmt::Display, error: &Error) {
        let path = path.to_string();
        if error.message.starts_with(&path) {
            self.files.add(error);
        } else {
            self.files.add(format_args!("{path}: {error}"));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.folders.merge(other.folders);
        self.files.merge(other.files);
        self.kept_whole.merge(other.kept_whole);
        self.private.merge(other.private);
    }

    /// A sentence for each way in which the answer is incomplete.
    pub fn notes(&self) -> Vec<String> {
        [
            self.folders.note("folder", |n| format!("Not counted, {n} that could not be read")),
            self.files.note("file", |n| format!("Not counted, {n} that could not be read")),
            self.private.note("private or disallowed file", |n| format!("Did not look inside {n}")),
            self.kept_whole
                .note("folder", |n| format!("Left out {n}, which only where.everywhere enters")),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

fn just_count<S: serde::Serializer>(sample: &Sample, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_u64(sample.count)
}
