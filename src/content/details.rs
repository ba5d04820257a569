//! What a document, photo, video or song says of itself.

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use crate::units;

/// Each field is there only if the file states it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Details {
    /// The format in words, such as "PDF document".
    pub format: Option<String>,
    /// Pages or slides.
    pub pages: Option<u64>,
    pub sheets: Option<Vec<String>>,
    pub title: Option<String>,
    pub author: Option<String>,
    /// By the camera's own clock.
    pub taken: Option<DateTime>,
    pub camera: Option<String>,
    pub width: Option<u64>,
    pub height: Option<u64>,
    /// Playing time.
    pub seconds: Option<u64>,
    pub artist: Option<String>,
    pub album: Option<String>,
}

impl Details {
    pub(super) fn of_format(format: &str) -> Self {
        Self { format: Some(format.to_owned()), ..Self::default() }
    }
}

/// A stated value as one short line, unless it is blank.
pub(super) fn value(stated: impl AsRef<str>) -> Option<String> {
    let words = stated.as_ref().split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    (!line.is_empty()).then(|| units::clip(&line, 300))
}
