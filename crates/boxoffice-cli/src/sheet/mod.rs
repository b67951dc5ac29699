//! Reads a table from a file as people save it: in any encoding that they name, with any common
//! separator, under a title, and among empty rows.

pub(crate) mod cell;
mod header;
mod lines;
pub(crate) mod number;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub(crate) use self::header::Column;
use self::header::Header;
use self::lines::Lines;
use crate::output::progress::Progress;

/// How far into a file its header may be.
const HEAD_BYTES: u64 = 256 * 1024;
const BUFFER_BYTES: usize = 64 * 1024;
/// A row put after the file's last. A quote that is never closed swallows it.
const END: &str = "\0end of file";
/// How xlsx and xls files start.
const WORKBOOKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];
const NAME_THE_ENCODING: &str = "name the file's encoding, as in --encoding gbk";

/// How a file's bytes become text.
#[derive(clap::Args)]
pub(crate) struct Text {
    /// The file's encoding, such as gbk [default: UTF-8, or what its byte-order mark says]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("encodings have names like gbk, gb18030, big5, shift_jis, latin1 and utf-16le")
}

/// An open file, as UTF-8.
pub(crate) struct Source {
    name: String,
    head: Vec<u8>,
    rest: Box<dyn Read>,
    progress: Progress,
    is_transcoded: bool,
}

impl Source {
    /// Opens a file, or for `-` standard input.
    pub(crate) fn open(path: &Path, text: &Text) -> Result<Self> {
        let name = path.display().to_string();
        let (mut head, failed) = (Vec::new(), || format!("cannot read {name}"));
        // Until the rows are read, the terminal may be showing other work.
        let progress = Progress::new("reading the file", 0).hidden();
        let bytes: Box<dyn Read> = if path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            let file = File::open(path).with_context(failed)?;
            progress.0.set_length(file.metadata()?.len());
            Box::new(progress.0.wrap_read(file))
        };
        let mut rest = DecodeReaderBytesBuilder::new()
            .encoding(text.encoding)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(BufReader::with_capacity(BUFFER_BYTES, bytes));
        let read = (&mut rest).take(HEAD_BYTES).read_to_end(&mut head);
        read.with_context(failed)?;
        ensure!(!head.trim_ascii().is_empty(), "{name} is empty");
        ensure!(
            !WORKBOOKS.iter().any(|magic| head.starts_with(magic)),
            "{name} is a workbook or an archive: save it as CSV"
        );
        ensure!(
            !head.contains(&0),
            "{name} is not text, or is UTF-16 with no byte-order mark: try --encoding utf-16le"
        );
        Ok(Self {
            rest: Box::new(rest),
            is_transcoded: text.encoding.is_some(),
            name,
            head,
            progress,
        })
    }

    pub(crate) fn is_json(&self) -> bool {
        self.head.trim_ascii_start().starts_with(b"{")
    }

    pub(crate) fn into_reader(self) -> impl BufRead {
        self.progress.reveal();
        BufReader::with_capacity(BUFFER_BYTES, Cursor::new(self.head).chain(self.rest))
    }

    /// The rows under the first one that has every required column.
    pub(crate) fn table(self, columns: &[Column]) -> Result<Sheet> {
        match Header::find(&self.head, columns).with_context(|| self.name.clone())? {
            Some(header) => Ok(self.under(header)),
            None => bail!("{}: {}", self.name, header::why_none(&self.head, columns)),
        }
    }

    /// The same, or if there is no such row, a list of one column.
    pub(crate) fn table_or_list(self, column: &[Column; 1]) -> Result<Sheet> {
        let header = Header::find(&self.head, column).with_context(|| self.name.clone())?;
        match header.or_else(|| Header::of_a_list(&self.head)) {
            Some(header) => Ok(self.under(header)),
            None => self.table(column),
        }
    }

    fn under(self, header: Header) -> Sheet {
        let end = Cursor::new(format!("\n{END}\n"));
        let all: Box<dyn Read> = Box::new(Cursor::new(self.head).chain(self.rest).chain(end));
        Sheet {
            reader: header::reader(header.separator, Lines::new(all)),
            record: StringRecord::new(),
            is_transcoded: self.is_transcoded,
            name: self.name,
            progress: Some(self.progress),
            header,
        }
    }
}

/// The rows of a table, one at a time.
pub(crate) struct Sheet {
    name: String,
    reader: csv::Reader<Lines<Box<dyn Read>>>,
    header: Header,
    record: StringRecord,
    progress: Option<Progress>,
    is_transcoded: bool,
}

impl Sheet {
    /// The next row that is neither empty nor a heading.
    pub(crate) fn next(&mut self) -> Result<Option<Row<'_>>> {
        if let Some(progress) = self.progress.take() {
            progress.reveal();
        }
        loop {
            let start = self.reader.position().clone();
            let read = self.reader.read_record(&mut self.record);
            let inner_breaks = self.record.as_slice().matches('\n').count() as u64;
            let line = (self.reader.position().line() - 1 - inner_breaks).max(start.line());
            let fault = |what: &str| anyhow!("{}, line {line}: {what}", self.name);
            match read {
                Err(error) if error.is_io_error() => bail!("cannot read {}: {error}", self.name),
                Err(_) => return Err(fault(&format!("this is not UTF-8: {NAME_THE_ENCODING}"))),
                Ok(false) => return Ok(None),
                Ok(true) if self.record.as_slice() == END => return Ok(None),
                Ok(true) if inner_breaks > 0 && self.record.as_slice().contains(END) => {
                    return Err(fault("a quote is never closed"));
                }
                Ok(true) => {}
            }
            let is_filled = |cell: &str| !cell.trim().is_empty();
            if start.record() < self.header.rows
                || !is_filled(self.record.as_slice())
                || self.header.is_repeated_by(&self.record)
            {
                continue;
            }
            if self.record.iter().skip(self.header.width).any(is_filled) {
                return Err(fault(
                    "there are more cells than headings: quote a cell that has a separator in it",
                ));
            }
            if self.is_transcoded && self.record.as_slice().contains(char::REPLACEMENT_CHARACTER) {
                return Err(fault("this is not in the encoding that --encoding names"));
            }
            return Ok(Some(Row { sheet: self, line }));
        }
    }
}

pub(crate) struct Row<'a> {
    sheet: &'a Sheet,
    pub(crate) line: u64,
}

impl<'a> Row<'a> {
    /// The cell under one of the columns that were asked for, if the file has that column.
    pub(crate) fn get(&self, column: usize) -> Option<&'a str> {
        let place = (*self.sheet.header.places.get(column)?)?;
        Some(self.sheet.record.get(place).unwrap_or_default())
    }

    pub(crate) fn place(&self) -> String {
        format!("{}, line {}", self.sheet.name, self.line)
    }
}
