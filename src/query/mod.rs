//! Questions about a tree of files.

pub(crate) mod text;
