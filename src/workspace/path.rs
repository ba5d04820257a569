//! A path below the root.

use std::{cmp::Ordering, ffi::OsStr, fmt, os::unix::ffi::OsStrExt, path::Path};

use serde::{Deserialize, Serialize};

use crate::escape;

/// A path relative to the root, with no `.`, `..` or empty parts. The root itself is empty.
///
/// It keeps a name's bytes whatever they are, shows them escaped, and sorts as people do:
/// `ep2` before `ep10`, and a folder right before its contents.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct RelPath(Box<[u8]>);

impl RelPath {
    /// The root.
    pub fn root() -> Self {
        Self::default()
    }

    /// Reads `/`-separated names. Gives `None` for a path that is absolute or holds `..` or NUL.
    pub fn new(path: impl AsRef<OsStr>) -> Option<Self> {
        let bytes = path.as_ref().as_bytes();
        let names: Vec<_> =
            bytes.split(|&b| b == b'/').filter(|n| !matches!(*n, b"" | b".")).collect();
        let escapes = bytes.starts_with(b"/") || names.contains(&&b".."[..]) || bytes.contains(&0);
        (!escapes).then(|| Self(names.join(&b'/').into()))
    }

    /// Whether this is the root.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The entry called `name` in this folder. `name` must be a single name, as a listing gives it.
    pub(crate) fn child(&self, name: &OsStr) -> Self {
        debug_assert!(
            !matches!(name.as_bytes(), b"" | b"." | b"..") && !name.as_bytes().contains(&b'/')
        );
        self.with_suffix(name.as_bytes())
    }

    /// The path `below` this folder.
    #[must_use]
    pub fn join(&self, below: &Self) -> Self {
        self.with_suffix(&below.0)
    }

    fn with_suffix(&self, suffix: &[u8]) -> Self {
        let slash: &[u8] = if self.is_root() || suffix.is_empty() { b"" } else { b"/" };
        Self([&self.0, slash, suffix].concat().into())
    }

    /// The folder that holds this. The root is its own parent.
    #[must_use]
    pub fn parent(&self) -> Self {
        Self(self.split().0.into())
    }

    /// The last name, which is empty for the root.
    pub fn name(&self) -> &OsStr {
        OsStr::from_bytes(self.split().1)
    }

    /// Whether this lies directly in `folder`.
    pub fn is_child_of(&self, folder: &Self) -> bool {
        !self.is_root() && *self.split().0 == *folder.0
    }

    fn split(&self) -> (&[u8], &[u8]) {
        match memchr::memrchr(b'/', &self.0) {
            Some(slash) => (&self.0[..slash], &self.0[slash + 1..]),
            None => (b"", &self.0),
        }
    }

    /// Each name, from the top down.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &OsStr> {
        self.0.split(|&b| b == b'/').filter(|name| !name.is_empty()).map(OsStr::from_bytes)
    }

    /// The folders above this, nearest first, without the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        memchr::memrchr_iter(b'/', &self.0).map(|slash| Self(self.0[..slash].into()))
    }

    /// Whether this is `folder` or lies anywhere in it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.rest_after(folder).is_some()
    }

    /// This path as seen from `folder`, if it is within it.
    pub fn below(&self, folder: &Self) -> Option<Self> {
        self.rest_after(folder).map(|rest| Self(rest.into()))
    }

    fn rest_after(&self, folder: &Self) -> Option<&[u8]> {
        let rest = self.0.strip_prefix(&*folder.0)?;
        if rest.is_empty() || folder.is_root() { Some(rest) } else { rest.strip_prefix(b"/") }
    }

    /// Whether any of its names starts with a dot.
    pub fn is_hidden(&self) -> bool {
        self.names().any(|name| name.as_bytes().starts_with(b"."))
    }

    /// The names joined by `/`.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The same, as a standard path.
    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    /// The path for JSON output, in which only bytes that are not UTF-8 need escaping.
    pub fn to_text(&self) -> String {
        if self.is_root() { ".".into() } else { escape::bytes(&self.0).into() }
    }
}

/// Splits a name at its last dot. A leading dot starts a hidden name, not an extension.
pub fn stem_and_extension(name: &OsStr) -> (&[u8], &[u8]) {
    let name = name.as_bytes();
    match memchr::memrchr(b'.', name) {
        Some(dot) if dot > 0 && dot + 1 < name.len() => (&name[..dot], &name[dot + 1..]),
        _ => (name, b""),
    }
}

/// Compares names or paths byte by byte, except that runs of digits compare as numbers.
pub fn natural_order(a: &[u8], b: &[u8]) -> Ordering {
    fn digits(text: &[u8]) -> (usize, &[u8], usize) {
        let run = text.iter().take_while(|b| b.is_ascii_digit()).count();
        let zeros = text[..run].iter().take_while(|&&b| b == b'0').count();
        (run - zeros, &text[zeros..run], zeros)
    }

    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let number_start = a[..shared].iter().rposition(|b| !b.is_ascii_digit()).map_or(0, |at| at + 1);
    let (left, right) = (&a[number_start..], &b[number_start..]);
    let both_numbers =
        [left, right].iter().all(|rest| rest.first().is_some_and(u8::is_ascii_digit));
    let by_number = if both_numbers { digits(left).cmp(&digits(right)) } else { Ordering::Equal };
    let rank = |text: &[u8]| text.get(shared).map(|&byte| if byte == b'/' { 0 } else { byte });
    by_number.then_with(|| rank(a).cmp(&rank(b)))
}

impl Ord for RelPath {
    fn cmp(&self, other: &Self) -> Ordering {
        natural_order(&self.0, &other.0)
    }
}

impl PartialOrd for RelPath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&escape::line(&self.to_text()))
    }
}

impl fmt::Debug for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

/// Stored without loss: as a string, or as an array of bytes where it is not UTF-8.
impl Serialize for RelPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.serialize_bytes(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for RelPath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = std::ffi::CString::deserialize(deserializer)?;
        Self::new(OsStr::from_bytes(bytes.as_bytes()))
            .ok_or_else(|| serde::de::Error::custom("a stored path leads out of the root"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        RelPath::new(text).unwrap()
    }

    #[test]
    fn sorts_as_people_do() {
        let sorted =
            ["a", "a/z", "a b", "ep1", "ep01", "ep2", "ep2/x", "ep2.txt", "ep10", "epx"].map(path);
        for (i, left) in sorted.iter().enumerate() {
            for (j, right) in sorted.iter().enumerate() {
                assert_eq!(left.cmp(right), i.cmp(&j), "{left} and {right}");
            }
        }
    }

    #[test]
    fn a_name_that_merely_starts_alike_is_not_inside() {
        assert!(!path("root-other/a").is_within(&path("root")));
        assert_eq!(path("root/a/b").below(&path("root")), Some(path("a/b")));
        assert_eq!(RelPath::new("a/../../b"), None);
    }

    #[test]
    fn any_bytes_survive_storage() {
        for bytes in [&b"d/caf\xe9"[..], b"new\nline \"x\"", b""] {
            let path = RelPath::new(OsStr::from_bytes(bytes)).unwrap();
            let stored = serde_json::to_vec(&path).unwrap();
            assert_eq!(serde_json::from_slice::<RelPath>(&stored).unwrap(), path);
        }
    }
}
