//! Which paths show their names but never their contents, and which may never change.

use std::{
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use super::{Globs, RelPath, names::fold_case, resolve::MOST_LINKS, stem_and_extension};
use crate::Result;

/// Names that are private wherever they are.
const SECRET_NAMES: &[&str] = &[
    ".aws",
    ".azure",
    ".bash_history",
    ".docker",
    ".env",
    ".envrc",
    ".git-credentials",
    ".gnupg",
    ".htpasswd",
    ".kube",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pem",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".ssh",
    ".vault-token",
    ".zsh_history",
    "_netrc",
];

#[derive(Debug)]
pub(super) struct Privacy {
    patterns: Globs,
    /// Those that start with `/` once more, to be matched against whole paths.
    absolute_patterns: Globs,
    /// The root, as seen from `/`.
    root: RelPath,
    /// fileagent's own config and state, and the links by which they are reached.
    unchangeable: Vec<RelPath>,
    /// That config and state, and what private links in the root point at, as with dotfiles that
    /// are kept in a repository.
    places: Vec<RelPath>,
    /// Pointing the root at `~/.ssh` does not make the keys in it public.
    root_is_private: bool,
}

impl Privacy {
    pub fn new(root: &Path, patterns: &[String], protected: &[PathBuf]) -> Result<Self> {
        let within_root = |path: &Path| RelPath::new(path.strip_prefix(root).ok()?);
        let (mut unchangeable, mut places) = (Vec::new(), Vec::new());
        for (links, end) in protected.iter().map(|path| trace(path)) {
            let end =
                if root.starts_with(&end) { Some(RelPath::root()) } else { within_root(&end) };
            unchangeable
                .extend(links.iter().filter_map(|link| within_root(link)).chain(end.clone()));
            places.extend(end);
        }
        let linked =
            SECRET_NAMES.iter().map(|name| root.join(name)).filter(|path| path.is_symlink());
        places.extend(
            linked
                .filter_map(|link| within_root(&trace(&link).1))
                .filter(|target| !target.is_root()),
        );

        let compile = |patterns: &[String]| {
            Globs::new(patterns).map_err(|error| error.hint("see tools.private"))
        };
        let absolute: Vec<_> =
            patterns.iter().filter(|pattern| pattern.starts_with('/')).cloned().collect();
        let (patterns, absolute_patterns) = (compile(patterns)?, compile(&absolute)?);
        let root = root.strip_prefix("/").ok().and_then(RelPath::new).unwrap_or_default();
        let is_private = |folder: RelPath| {
            holds_secrets(&folder.parent(), folder.name())
                || absolute_patterns.matches(folder.name(), || folder.clone())
        };
        let root_is_private = root.ancestors().chain([root.clone()]).any(is_private)
            || patterns.matches_name(root.name());
        Ok(Self { patterns, absolute_patterns, root, unchangeable, places, root_is_private })
    }

    pub fn covers(&self, path: &RelPath) -> bool {
        self.root_is_private
            || self.places.iter().any(|place| path.is_within(place))
            || (!path.is_root() && self.covers_entry(&path.parent(), path.name()))
            || path.ancestors().any(|folder| self.covers_entry(&folder.parent(), folder.name()))
    }

    /// Whether an entry is private by its own name, whatever the folders above it are.
    pub fn covers_entry(&self, folder: &RelPath, name: &OsStr) -> bool {
        let is_listed = |name: &OsStr| {
            self.patterns.matches(name, || folder.child(name))
                || self.absolute_patterns.matches(name, || self.root.join(folder).child(name))
        };
        holds_secrets(if folder.is_root() { &self.root } else { folder }, name)
            || with_originals(name).any(is_listed)
            || self.places.iter().any(|place| place.name() == name && place.is_child_of(folder))
    }

    pub fn unchangeable(&self) -> &[RelPath] {
        &self.unchangeable
    }
}

/// The links that `path` goes through, and where it ends, which need not exist yet.
fn trace(path: &Path) -> (Vec<PathBuf>, PathBuf) {
    let (mut links, mut reached) = (Vec::new(), PathBuf::new());
    let mut rest = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return (links, reached) };
        let mut after = parts.as_path().to_owned();
        if part == Component::ParentDir {
            _ = reached.pop()
        } else {
            reached.push(part)
        }
        if links.len() < MOST_LINKS
            && let Ok(target) = reached.read_link()
        {
            links.push(reached.clone());
            reached.pop();
            after = target.join(after);
        }
        rest = after;
    }
}

/// Whether `name` is private wherever it is, for a file that has no path.
pub(crate) fn is_secret_name(name: &OsStr) -> bool {
    holds_secrets(&RelPath::root(), name)
}

/// The name of the file that this is a backup or a compressed copy of, and so holds the same as.
fn original_of(name: &OsStr) -> Option<&OsStr> {
    const ENDINGS: &[&str] = &["backup", "bak", "bz2", "gz", "old", "orig", "save", "xz", "zst"];
    let (stem, ending) = stem_and_extension(name);
    let is_copy = ending.first().is_some_and(|_| ending.iter().all(u8::is_ascii_digit))
        || ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known.as_bytes()));
    let original = name.as_bytes().strip_suffix(b"~").or(is_copy.then_some(stem));
    original.filter(|name| !matches!(*name, b"" | b"." | b"..")).map(OsStr::from_bytes)
}

/// `name`, and each name that it is a copy of: `a.pem.1.gz`, `a.pem.1`, `a.pem`.
fn with_originals(name: &OsStr) -> impl Iterator<Item = &OsStr> {
    std::iter::successors(Some(name), |name| original_of(name))
}

/// The names under which programs keep keys, tokens and passwords.
fn holds_secrets(folder: &RelPath, name: &OsStr) -> bool {
    let name = &*fold_case(with_originals(name).last().unwrap_or(name).as_bytes());
    let (stem, extension) = stem_and_extension(OsStr::from_bytes(name));
    let inside = |parent: &str| folder.name().eq_ignore_ascii_case(parent);
    match (name, extension) {
        (b"config", _) => folder.names().any(|above| above.eq_ignore_ascii_case(".git")),
        (b"credentials" | b"credentials.toml", _) => inside(".cargo") || inside(".gem"),
        (b"gcloud" | b"gh" | b"rclone", _) => inside(".config"),
        (b"token" | b"stored_tokens", _) => inside("huggingface"),
        (b"keyrings", _) => inside("share"),
        (b"keychains", _) => inside("Library"),
        (_, b"pem" | b"env" | b"p12" | b"pfx" | b"ppk" | b"jks" | b"kdbx") => true,
        // Keynote uses this ending too, but people do not name a talk like a host or a certificate.
        (_, b"key") => {
            stem.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
                && is_key_name(stem)
        }
        ([b'.', b'e', b'n', b'v', next, ..], _) if !next.is_ascii_alphabetic() => true,
        ([b'.' | b'_', ..], _) => SECRET_NAMES.iter().any(|secret| secret.as_bytes() == name),
        _ => {
            extension != b"pub"
                && ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
                    .iter()
                    .any(|key| stem.starts_with(key.as_bytes()))
        }
    }
}

fn is_key_name(stem: &[u8]) -> bool {
    const WORDS: &[&str] = &[
        "api",
        "ca",
        "cert",
        "client",
        "host",
        "localhost",
        "master",
        "private",
        "privkey",
        "rsa",
        "secret",
        "server",
        "ssl",
        "tls",
    ];
    stem.contains(&b'.')
        || stem
            .split(|byte| b"_-".contains(byte))
            .any(|word| WORDS.iter().any(|known| known.as_bytes() == word))
}
