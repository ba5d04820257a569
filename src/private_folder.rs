//! The folders that hold fileagent's state and caches, which only the user can enter.

use std::{fs::DirBuilder, os::unix::fs::DirBuilderExt, path::Path};

use crate::{Error, Result};

/// Makes the folder, and any above it that are missing.
pub(crate) fn create(path: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.map_err(|error| Error::io(path.display(), error))
}
