//! Spreadsheets, as each sheet's name followed by its rows.

use calamine::{
    Data, ExcelDateTime, Ods, OdsError, Reader, Sheets, Xls, XlsError, Xlsb, XlsbError, Xlsx,
    XlsxError,
};

use super::{Bytes, Reading, Want, broken, locked, prose::Prose};
use crate::{
    Error, Result,
    content::{Details, details, unreadable},
    units,
};

/// As many as Excel has.
const MOST_COLUMNS: u32 = 16_384;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Xls,
    Xlsx,
    Xlsb,
    Ods,
}

type Book<'a> = Sheets<&'a mut dyn Bytes>;

pub(super) fn read(bytes: &mut dyn Bytes, kind: Kind, want: Want) -> Result<Reading> {
    bytes.rewind().map_err(unreadable)?;
    let mut book = open(bytes, kind).map_err(failure)?;
    let (names, stated) = (book.sheet_names(), book.workbook_properties().unwrap_or_default());
    let details = Details {
        title: stated.title.and_then(details::value),
        author: stated.creator.and_then(details::value),
        sheets: Some(names.iter().filter_map(details::value).collect()),
        ..Details::of_format("spreadsheet")
    };
    want.reading(details, || {
        let mut prose = Prose::default();
        let kinds: Vec<_> = book.sheets_metadata().iter().map(|sheet| sheet.typ).collect();
        for (name, kind) in names.iter().zip(kinds) {
            prose.line(&format!("\n# {name}"));
            if kind == calamine::SheetType::WorkSheet {
                add_sheet(&mut book, name, &mut prose).map_err(failure)?;
            }
            prose.end_line();
        }
        prose.finish()
    })
}

fn open(bytes: &mut dyn Bytes, kind: Kind) -> Result<Book<'_>, calamine::Error> {
    Ok(match kind {
        Kind::Xls => Sheets::Xls(Xls::new(bytes)?),
        Kind::Xlsx => Sheets::Xlsx(Xlsx::new(bytes)?),
        Kind::Xlsb => Sheets::Xlsb(Xlsb::new(bytes)?),
        Kind::Ods => Sheets::Ods(Ods::new(bytes)?),
    })
}

fn failure(error: calamine::Error) -> Error {
    match error {
        calamine::Error::Xls(XlsError::Password)
        | calamine::Error::Xlsx(XlsxError::Password)
        | calamine::Error::Xlsb(XlsbError::Password)
        | calamine::Error::Ods(OdsError::Password) => locked(),
        error => broken(error),
    }
}

fn add_sheet(book: &mut Book, name: &str, prose: &mut Prose) -> Result<(), calamine::Error> {
    let mut rows = Rows { prose, row: 0, column: 0 };
    // Read cell by cell, a sheet with one stray value in a far corner needs no vast grid.
    if let Sheets::Xlsx(book) = book {
        let mut cells = book.worksheet_cells_reader(name)?;
        while let Some(cell) = cells.next_cell()?.filter(|_| !rows.prose.is_full()) {
            rows.add(cell.get_position(), &cell.get_value().clone().into());
        }
        return Ok(());
    }
    let grid = book.worksheet_range(name)?;
    let (top, left) = grid.start().unwrap_or_default();
    for (row, column, value) in grid.used_cells() {
        rows.add((top + row as u32, left + column as u32), value);
    }
    Ok(())
}

/// Lays cells out so that each keeps its column. Empty rows are left out.
struct Rows<'a> {
    prose: &'a mut Prose,
    row: u32,
    column: u32,
}

impl Rows<'_> {
    fn add(&mut self, (row, column): (u32, u32), value: &Data) {
        let text = match value {
            Data::Empty => return,
            Data::Float(number) => number_text(*number),
            Data::DateTime(time) => time_text(time),
            Data::DurationIso(text) => match text.parse::<jiff::SignedDuration>() {
                Ok(duration) => units::clock(duration.as_secs()),
                Err(_) => text.clone(),
            },
            Data::String(text) => text.replace(['\n', '\t'], " "),
            Data::Bool(value) => value.to_string().to_uppercase(),
            other => other.to_string(),
        };
        if row != self.row {
            self.prose.end_line();
            (self.row, self.column) = (row, 0);
        }
        let gap = column.saturating_sub(self.column).min(MOST_COLUMNS);
        self.prose.push(&"\t".repeat(gap as usize));
        self.prose.push(&text);
        self.column = column;
    }
}

/// To the 15 digits that spreadsheets show, so that 0.1 + 0.2 is found as 0.3.
fn number_text(number: f64) -> String {
    format!("{number:.14e}").parse().unwrap_or(number).to_string()
}

fn time_text(time: &ExcelDateTime) -> String {
    let days = time.as_f64();
    if time.is_duration() || (0.0..1.0).contains(&days) {
        return units::clock((days * 86_400.0).round() as i64);
    }
    // Outside the years 1900 to 9999 a spreadsheet shows no date either.
    if !(1.0..2_958_466.0).contains(&days) {
        return number_text(days);
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    match (hour, minute, second) {
        (0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}"),
    }
}
