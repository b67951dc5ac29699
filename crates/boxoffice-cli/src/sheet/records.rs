//! Splits text into records, and knows the line on which each starts.

use std::io::{Cursor, Read};

use anyhow::{Error, Result, anyhow, bail};
use csv::StringRecord;

use super::lines::Lines;

/// A row put after the file's last. A quote that is never closed swallows it.
const END: &str = "\0end of file";
pub(super) const NAME_THE_ENCODING: &str = "name the file's encoding, as in --encoding gbk";

pub(super) fn reader<R: Read>(separator: u8, text: R) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false);
    builder.flexible(true).from_reader(text)
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) cells: StringRecord,
    pub(super) line: u64,
    /// Some cell has a line break in it.
    pub(super) spans_lines: bool,
}

impl Record {
    pub(super) fn is_empty(&self) -> bool {
        self.cells.as_slice().trim().is_empty()
    }

    /// How many cells there are, up to the last that is filled.
    pub(super) fn width(&self) -> usize {
        let last = (0..self.cells.len()).rfind(|&position| !self.cells[position].trim().is_empty());
        last.map_or(0, |last| last + 1)
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(|cell| !cell.trim().is_empty())
    }
}

pub(super) struct Records {
    pub(super) name: String,
    reader: csv::Reader<Lines<Box<dyn Read>>>,
    is_transcoded: bool,
}

impl Records {
    pub(super) fn new(
        name: String,
        text: Box<dyn Read>,
        separator: u8,
        is_transcoded: bool,
    ) -> Self {
        let all: Box<dyn Read> = Box::new(text.chain(Cursor::new(format!("\n{END}\n"))));
        Self {
            name,
            reader: reader(separator, Lines::new(all)),
            is_transcoded,
        }
    }

    /// Reads the next record, if there is one.
    pub(super) fn read(&mut self, record: &mut Record) -> Result<bool> {
        let start = self.reader.position().line();
        let read = self.reader.read_record(&mut record.cells);
        let text = record.cells.as_slice();
        let inner_breaks = text.matches('\n').count() as u64;
        record.line = (self.reader.position().line() - 1 - inner_breaks).max(start);
        record.spans_lines = inner_breaks > 0;
        let fault = |what: &str| Err(self.fault(record.line, what));
        match read {
            Err(error) if error.is_io_error() => bail!("cannot read {}: {error}", self.name),
            Err(_) => fault(&format!("this is not UTF-8: {NAME_THE_ENCODING}")),
            Ok(_) if record.spans_lines && text.contains(END) => fault("a quote is never closed"),
            Ok(_) if self.is_transcoded && text.contains(char::REPLACEMENT_CHARACTER) => {
                fault("this is not in the encoding that --encoding names")
            }
            Ok(is_read) => Ok(is_read && text != END),
        }
    }

    pub(super) fn fault(&self, line: u64, what: &str) -> Error {
        anyhow!("{}, line {line}: {what}", self.name)
    }
}
