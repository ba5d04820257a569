//! Microsoft's compound files: old spreadsheets, and knowing the rest for what they are.

use super::{Reading, Source, Want, broken, locked, sheets};
use crate::{
    Result,
    content::{Details, unsupported},
};

/// A stream that marks a format for which there is no parser, its name, and what to save it as.
const UNSUPPORTED: [(&str, &str, &str); 3] = [
    ("WordDocument", "Word 97-2003 document", "docx"),
    ("PowerPoint Document", "PowerPoint 97-2003 presentation", "pptx"),
    ("__properties_version1.0", "mail message from Outlook", "eml"),
];

pub(super) fn read(source: Source) -> Result<Reading> {
    let (want, size_check) = (source.request.want, source.check_size());
    let compound = match cfb::CompoundFile::open(&mut *source.bytes) {
        Ok(compound) => compound,
        // The spreadsheet reader puts up with the faults of more writers.
        Err(error) => {
            size_check?;
            return sheets::read(source.bytes, sheets::Kind::Xls, want).map_err(|_| broken(error));
        }
    };
    if compound.exists("EncryptedPackage") {
        return Err(locked());
    }
    if compound.exists("Workbook") || compound.exists("Book") {
        size_check?;
        return sheets::read(compound.into_inner(), sheets::Kind::Xls, want);
    }
    match UNSUPPORTED.iter().find(|(stream, ..)| compound.exists(stream)) {
        Some((_, format, _)) if want == Want::Details => Ok(Details::of_format(format).into()),
        Some((_, format, better)) => {
            Err(unsupported(format!("a {format} is not supported; save it as .{better}")))
        }
        None => Ok(Details::default().into()),
    }
}
