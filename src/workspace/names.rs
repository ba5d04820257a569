//! Names as people type them, and as file systems that ignore case store them.

use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    os::unix::ffi::{OsStrExt, OsStringExt},
};

use unicode_normalization::UnicodeNormalization;

use super::{Folder, folder::is_reserved};

/// Drops the differences that nobody can see: Unicode forms, and kinds of space.
pub(crate) fn fold_forms(text: &str) -> String {
    text.nfc().map(|c| if c.is_whitespace() && !c.is_control() { ' ' } else { c }).collect()
}

/// Drops case as well.
pub(crate) fn fold_case(name: &[u8]) -> Cow<'_, [u8]> {
    if !name.is_ascii()
        && let Ok(text) = str::from_utf8(name)
    {
        fold_forms(text).to_lowercase().into_bytes().into()
    } else if name.iter().any(u8::is_ascii_uppercase) {
        name.to_ascii_lowercase().into()
    } else {
        name.into()
    }
}

/// `name` with its letters in the other case, if that makes a different name.
pub(crate) fn in_other_case(name: &OsStr) -> Option<OsString> {
    let flipped: Vec<u8> = match name.to_str() {
        Some(text) if text.chars().any(char::is_uppercase) => text.to_lowercase().into(),
        Some(text) if !text.bytes().any(|b| b.is_ascii_lowercase()) => text.to_uppercase().into(),
        _ => name.as_bytes().to_ascii_uppercase(),
    };
    (flipped != name.as_bytes()).then(|| OsString::from_vec(flipped))
}

/// Up to three names in `folder` that `typed` may be a slip for, nearest first.
pub(super) fn nearest(folder: &Folder, typed: &OsStr) -> Vec<OsString> {
    const LEAST_LIKENESS: f64 = 0.6;
    /// Keeps the error quick in an enormous folder.
    const MOST_COMPARED: usize = 50_000;

    let lower = |name: &OsStr| fold_forms(&name.to_string_lossy()).to_lowercase();
    let (wanted, mut near, mut compared) = (lower(typed), Vec::new(), 0);
    // A folder that cannot be listed simply offers no names.
    let _ = folder.scan(|name, _| {
        let listed = lower(name);
        let mut likeness = strsim::normalized_damerau_levenshtein(&wanted, &listed);
        if wanted.len() >= 3 && listed.contains(&wanted) {
            likeness = likeness.max(LEAST_LIKENESS);
        }
        if likeness >= LEAST_LIKENESS && !is_reserved(name) {
            near.push((likeness, name.to_owned()));
        }
        compared += 1;
        compared < MOST_COMPARED
    });
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    near.into_iter().take(3).map(|(_, name)| name).collect()
}
