//! Documents that are zip files inside: telling them apart, and reading their parts.

use std::io::Read;

use zip::{ZipArchive, result::ZipError};

use super::{Bytes, Reading, Source, broken, epub, locked, office, opendocument, sheets};
use crate::{
    Error, ErrorKind, Result,
    content::{Details, decode, unsupported},
    units::Size,
};

/// The most that one part may expand to.
const LARGEST_PART: u64 = 500_000_000;

/// The kinds of document that are packages.
enum Kind {
    Word(String),
    Slides(String),
    Sheets(sheets::Kind),
    OpenDocument(&'static str),
    Epub,
}

pub(super) fn read(source: Source) -> Result<Reading> {
    let (want, size_check) = (source.request.want, source.check_size());
    let zip = ZipArchive::new(source.bytes)
        .map_err(|error| unsupported(format!("the document or archive is broken ({error})")))?;
    let mut package = Package(zip);
    let Some(kind) = package.kind()? else {
        return Ok(Details::of_format("zip archive").into());
    };
    size_check?;
    match kind {
        Kind::Word(main) => office::read_word(&mut package, &main, want),
        Kind::Slides(main) => office::read_slides(&mut package, &main, want),
        Kind::Sheets(kind) => sheets::read(package.0.into_inner(), kind, want),
        Kind::OpenDocument(format) => opendocument::read(&mut package, format, want),
        Kind::Epub => epub::read(&mut package, want),
    }
}

pub(super) struct Package<'a>(ZipArchive<&'a mut dyn Bytes>);

impl Package<'_> {
    fn kind(&mut self) -> Result<Option<Kind>> {
        // An archive that is locked, or oddly compressed, is an archive all the same.
        let stated = self.optional("mimetype").unwrap_or_default();
        let open_kind = stated.trim().strip_prefix("application/vnd.oasis.opendocument.");
        match open_kind.and_then(|kind| kind.split('-').next()) {
            Some("text") => return Ok(Some(Kind::OpenDocument("OpenDocument text"))),
            Some("presentation") => return Ok(Some(Kind::OpenDocument("OpenDocument slides"))),
            Some("graphics") => return Ok(Some(Kind::OpenDocument("OpenDocument drawing"))),
            Some("spreadsheet") => return Ok(Some(Kind::Sheets(sheets::Kind::Ods))),
            _ => {}
        }
        if self.index("META-INF/container.xml").is_some() && stated.contains("epub") {
            return Ok(Some(Kind::Epub));
        }
        if self.index("[Content_Types].xml").is_none() {
            return Ok(None);
        }
        let Some(main) = office::main_part(self)? else { return Ok(None) };
        Ok(match main.to_ascii_lowercase().split('/').next() {
            Some("word") => Some(Kind::Word(main)),
            Some("ppt") => Some(Kind::Slides(main)),
            Some("xl") if main.ends_with(".bin") => Some(Kind::Sheets(sheets::Kind::Xlsb)),
            Some("xl") => Some(Kind::Sheets(sheets::Kind::Xlsx)),
            _ => return Err(unsupported("this kind of Office document is not supported")),
        })
    }

    /// The text of a part that the document needs.
    pub fn part(&mut self, name: &str) -> Result<String> {
        let index = self.index(name).ok_or_else(|| broken(format_args!("{name} is missing")))?;
        let part = self.0.by_index(index).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => locked(),
            error => broken(error),
        })?;
        let mut bytes = Vec::new();
        let stated = part.size();
        if stated > LARGEST_PART {
            let message = format!("the document expands to more than {}", Size(LARGEST_PART));
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        // One byte more, so that the reader reaches the end and checks its sum.
        part.take(stated + 1).read_to_end(&mut bytes).map_err(broken)?;
        Ok(decode(&bytes).into_owned())
    }

    /// The text of a part, which is empty if there is no such part.
    pub fn optional(&mut self, name: &str) -> Result<String> {
        self.index(name).map_or(Ok(String::new()), |_| self.part(name))
    }

    /// Some writers differ from their own references in case, or use backslashes.
    fn index(&self, name: &str) -> Option<usize> {
        let plain = |byte: &u8| if *byte == b'\\' { b'/' } else { byte.to_ascii_lowercase() };
        let alike = |stored: &[u8]| stored.iter().map(plain).eq(name.as_bytes().iter().map(plain));
        self.0.index_for_name(name).or_else(|| self.0.file_names_raw().position(alike))
    }
}

/// The name of the part that `reference`, a relative URL, leads to from the part called `base`.
pub(super) fn resolve(base: &str, reference: &str) -> String {
    let reference = percent_encoding::percent_decode_str(reference).decode_utf8_lossy();
    let mut names: Vec<_> = base.split('/').filter(|_| !reference.starts_with('/')).collect();
    names.pop();
    for name in reference.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    names.join("/")
}
