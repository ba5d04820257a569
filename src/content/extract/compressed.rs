//! One compressed text file or document, such as a rotated log.

use std::io::{Cursor, Read};

use super::{Details, Format, Reading, Request, Source, Want, broken};
use crate::{
    Result,
    content::{compression::Compression, decode},
};

pub(super) fn read(source: Source, compression: Compression) -> Result<Reading> {
    let request = source.request;
    let details = Details::of_format(&format!("{} archive", compression.name()));
    if request.want == Want::Details {
        return Ok(details.into());
    }
    let (mut decoder, mut bytes) = (compression.expand(source.bytes), Vec::new());
    decoder.by_ref().take(8192).read_to_end(&mut bytes).map_err(broken)?;
    let format = Format::of(&bytes, "".as_ref());
    if !format.is_text() && format != Format::Pdf {
        return Ok(details.into());
    }
    decoder.take(request.max_file_size).read_to_end(&mut bytes).map_err(broken)?;
    let inner = Source {
        size: bytes.len() as u64,
        bytes: &mut Cursor::new(&bytes),
        request: Request { format, ..request },
    };
    inner
        .check_size()
        .map_err(|error| error.hint("extract_archive unpacks it to a file of any size"))?;
    let text = if format == Format::Text {
        Some(decode(&bytes).into_owned())
    } else {
        super::read(inner)?.text
    };
    Ok(Reading { details, text })
}
