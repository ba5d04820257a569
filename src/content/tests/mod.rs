//! Tests that cross this folder's files, on fixtures that are built here.

mod archives;
mod documents;
mod editing;
pub(crate) mod fixtures;
mod fuzz;
mod paging;

use std::{fs::File, io::Write};

/// An open file that holds `bytes`.
pub(crate) fn file_of(bytes: impl AsRef<[u8]>) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

/// `text` in each of the ways that a file of Western text is saved.
pub(crate) fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let forms = ["\n", "\r\n", "\r"].into_iter().flat_map(|line_end| {
        let text = text.replace('\n', line_end);
        let marked = format!("\u{feff}{text}");
        [
            encoding_rs::WINDOWS_1252.encode(&text).0.into_owned(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            marked.into_bytes(),
            text.into_bytes(),
        ]
    });
    forms.collect()
}
