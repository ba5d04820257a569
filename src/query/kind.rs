//! What a name's extension says of a file or folder.

use std::ffi::OsStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::workspace::{EntryKind, names::fold_case, stem_and_extension};

/// A sort of entry, as `where.kind` names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    #[default]
    File,
    #[serde(alias = "folder")]
    Directory,
    Link,
    Image,
    Video,
    Audio,
    Document,
    Archive,
}

impl Kind {
    /// The kind of file that `name` suggests, if it is a known one.
    pub(crate) fn by_extension(name: &OsStr) -> Option<Self> {
        let extension = fold_case(stem_and_extension(name).1);
        Some(match str::from_utf8(&extension).ok()? {
            "jpg" | "jpeg" | "png" | "gif" | "heic" | "heif" | "avif" | "webp" | "jxl" | "bmp"
            | "tif" | "tiff" | "svg" | "ico" | "psd" => Self::Image,
            _ if is_raw_photo(name) => Self::Image,
            "mp4" | "m4v" | "mov" | "mkv" | "avi" | "webm" | "wmv" | "flv" | "mpg" | "mpeg"
            | "3gp" | "m2ts" | "ogv" | "vob" => Self::Video,
            "mp3" | "m4a" | "m4b" | "aac" | "flac" | "wav" | "ogg" | "oga" | "opus" | "wma"
            | "aif" | "aiff" | "ape" | "mid" | "midi" => Self::Audio,
            "pdf" | "doc" | "docx" | "odt" | "rtf" | "txt" | "md" | "rst" | "tex" | "pages"
            | "xls" | "xlsx" | "xlsm" | "xlsb" | "ods" | "csv" | "tsv" | "numbers" | "ppt"
            | "pptx" | "odp" | "epub" | "mobi" | "html" | "htm" | "eml" => Self::Document,
            "zip" | "tar" | "gz" | "tgz" | "bz2" | "tbz2" | "xz" | "txz" | "zst" | "7z" | "rar" => {
                Self::Archive
            }
            _ => return None,
        })
    }

    /// The word for a file's kind in groups and templates.
    pub(crate) fn label_of(name: &OsStr) -> &'static str {
        Self::by_extension(name).map_or("other", Self::noun)
    }

    pub(crate) fn may_have_date_taken(name: &OsStr) -> bool {
        matches!(Self::by_extension(name), Some(Self::Image | Self::Video))
    }

    pub(crate) fn includes(self, name: &OsStr, kind: EntryKind) -> bool {
        match self {
            Self::File => kind == EntryKind::File,
            Self::Directory => kind == EntryKind::Directory,
            Self::Link => kind == EntryKind::Link,
            _ => kind == EntryKind::File && Self::by_extension(name) == Some(self),
        }
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::File => "file",
            Self::Directory => "folder",
            Self::Link => "link",
            Self::Image => "image",
            Self::Video => "video",
            Self::Audio => "audio",
            Self::Document => "document",
            Self::Archive => "archive",
        }
    }
}

pub(crate) fn has_extension(name: &OsStr, extensions: &[&str]) -> bool {
    let own = stem_and_extension(name).1;
    extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension.as_bytes()))
}

pub(crate) fn is_raw_photo(name: &OsStr) -> bool {
    has_extension(
        name,
        &["arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "raw", "rw2", "srw"],
    )
}

/// Whether a folder of this name is one document or program to the application that made it.
pub(crate) fn is_bundle(name: &OsStr) -> bool {
    const BUNDLES: &[&str] = &[
        "app",
        "aplibrary",
        "band",
        "bundle",
        "fcpbundle",
        "framework",
        "git",
        "imovielibrary",
        "key",
        "logicx",
        "lrdata",
        "lrlibrary",
        "musiclibrary",
        "numbers",
        "pages",
        "photolibrary",
        "photoslibrary",
        "pvm",
        "rtfd",
        "scriv",
        "sparsebundle",
        "tvlibrary",
        "utm",
        "vmwarevm",
        "xcodeproj",
        "xcworkspace",
    ];
    has_extension(name, BUNDLES)
}
