//! Which paths show their names but never their contents.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use super::{Globs, RelPath, names::fold_case, stem_and_extension};
use crate::Result;

#[derive(Debug)]
pub(super) struct Privacy {
    patterns: Globs,
    /// fileagent's own config and state, where they lie under the root.
    protected: Vec<RelPath>,
    root_name: Box<OsStr>,
    /// Pointing the root at `~/.ssh` does not make the keys in it public.
    root_is_private: bool,
}

impl Privacy {
    pub fn new(root: &Path, patterns: &[String], protected: &[impl AsRef<Path>]) -> Result<Self> {
        let name = |path: &Path| path.file_name().unwrap_or_default().to_owned();
        let protected = protected.iter().filter_map(|path| {
            let path = real_path(path.as_ref());
            if root.starts_with(&path) {
                return Some(RelPath::root());
            }
            RelPath::new(path.strip_prefix(root).ok()?)
        });
        Ok(Self {
            patterns: Globs::new(patterns).map_err(|error| error.hint("see tools.private"))?,
            protected: protected.collect(),
            root_name: name(root).into(),
            root_is_private: root.ancestors().any(|folder| {
                folder.parent().is_some_and(|parent| holds_secrets(&name(parent), &name(folder)))
            }),
        })
    }

    pub fn covers(&self, path: &RelPath) -> bool {
        self.root_is_private
            || self.protected.iter().any(|own| path.is_within(own))
            || (!path.is_root() && self.covers_entry(&path.parent(), path.name()))
            || path.ancestors().any(|folder| self.covers_entry(&folder.parent(), folder.name()))
    }

    /// Whether an entry is private by its own name, whatever the folders above it are.
    pub fn covers_entry(&self, folder: &RelPath, name: &OsStr) -> bool {
        holds_secrets(if folder.is_root() { &self.root_name } else { folder.name() }, name)
            || self.patterns.matches(name, || folder.child(name))
            || self.protected.iter().any(|own| own.name() == name && own.is_child_of(folder))
    }

    pub fn protected(&self) -> &[RelPath] {
        &self.protected
    }
}

/// Resolves the links in a path that may not exist yet.
fn real_path(path: &Path) -> std::path::PathBuf {
    let resolved = path
        .ancestors()
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    resolved.unwrap_or_else(|| path.to_owned())
}

/// The names under which programs keep keys, tokens and passwords.
fn holds_secrets(parent: &OsStr, name: &OsStr) -> bool {
    let name = fold_case(name.as_bytes());
    // Compressed text is read like any other.
    let name = name.strip_suffix(b".gz").unwrap_or(&name);
    let (stem, extension) = stem_and_extension(OsStr::from_bytes(name));
    let inside = |folder: &str| parent.eq_ignore_ascii_case(folder);
    let is_ssh_key = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
        .iter()
        .any(|key| stem.starts_with(key.as_bytes()));
    match name {
        b".env" | b".envrc" | b".ssh" | b".aws" | b".azure" | b".gnupg" | b".kube" | b".docker"
        | b".password-store" | b".netrc" | b"_netrc" | b".npmrc" | b".pypirc" | b".pgpass"
        | b".my.cnf" | b".htpasswd" | b".s3cfg" | b".vault-token" | b".git-credentials"
        | b".bash_history" | b".zsh_history" | b".pem" => true,
        b"config" => inside(".git"),
        b"credentials" | b"credentials.toml" => inside(".cargo") || inside(".gem"),
        b"gcloud" | b"gh" | b"rclone" => inside(".config"),
        b"token" | b"stored_tokens" => inside("huggingface"),
        b"keyrings" => inside("share"),
        b"keychains" => inside("Library"),
        _ => {
            name.starts_with(b".env.")
                || matches!(
                    extension,
                    b"pem" | b"env" | b"p12" | b"pfx" | b"ppk" | b"jks" | b"kdbx"
                )
                || (is_ssh_key && extension != b"pub")
        }
    }
}
