//! The rows of a table, without what stands above, between and under them.

use std::mem;

use anyhow::Result;

use super::header::Header;
use super::margins;
use super::records::{Record, Records};
use crate::output::progress::Progress;
use crate::output::remark;

/// How many of the lines that were passed over are named.
const NAMED_LINES: usize = 10;

/// The rows of a table, one at a time.
pub(crate) struct Sheet {
    records: Records,
    header: Header,
    record: Record,
    /// A record that was read to judge the one before it.
    ahead: Option<Record>,
    /// The first few lines that were taken for notes or a summary, and how many there are.
    passed: (Vec<String>, usize),
    progress: Option<Progress>,
}

impl Sheet {
    /// Reads past the title and the headings.
    pub(super) fn new(mut records: Records, header: Header, progress: Progress) -> Result<Self> {
        let mut record = Record::default();
        for row in 1..=header.rows {
            records.read(&mut record)?;
            if row < header.rows && margins::could_be_a_row(&record, &header) {
                let what = "this could be a row, but the headings come after it: move them to \
                            the top, or remove this line if it is a title";
                return Err(records.fault(record.line, what));
            }
        }
        Ok(Self {
            records,
            header,
            record,
            ahead: None,
            passed: Default::default(),
            progress: Some(progress),
        })
    }

    /// The next row that is not empty, a heading, a note or a summary.
    pub(crate) fn next(&mut self) -> Result<Option<Row<'_>>> {
        if let Some(progress) = self.progress.take() {
            progress.reveal();
        }
        while self.advance()? {
            let (record, header) = (&self.record, &self.header);
            let fault = |what| Err(self.records.fault(record.line, what));
            if header.is_repeated_by(&record.cells) {
                continue;
            } else if margins::has_swallowed_rows(record, header) {
                return fault(
                    "a quote opens here and takes in lines that look like rows: remove the stray \
                     quote, or the line breaks in that cell",
                );
            } else if record.width() > header.width {
                return fault(
                    "there are more cells than headings: quote a cell that has a separator in it",
                );
            } else if margins::is_note(record, header) || self.passes_summary()? {
                self.pass(self.record.line);
            } else {
                let line = self.record.line;
                return Ok(Some(Row { sheet: self, line }));
            }
        }
        self.tell_passed();
        Ok(None)
    }

    /// Moves to the next record that is not empty.
    fn advance(&mut self) -> Result<bool> {
        if let Some(ahead) = self.ahead.take() {
            self.record = ahead;
            return Ok(true);
        }
        while self.records.read(&mut self.record)? {
            if !self.record.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// If a summary starts here, moves on to its figures.
    fn passes_summary(&mut self) -> Result<bool> {
        if !margins::could_head_a_summary(&self.record, &self.header) {
            return Ok(false);
        }
        let headings = mem::take(&mut self.record);
        let has_more = self.advance()?;
        if has_more && margins::are_figures_under(&self.record, &headings) {
            self.pass(headings.line);
            return Ok(true);
        }
        self.ahead = Some(mem::replace(&mut self.record, headings)).filter(|_| has_more);
        Ok(false)
    }

    fn pass(&mut self, line: u64) {
        let (named, count) = &mut self.passed;
        named.extend((*count < NAMED_LINES).then(|| line.to_string()));
        *count += 1;
    }

    fn tell_passed(&mut self) {
        let (named, count) = mem::take(&mut self.passed);
        if count > 0 {
            let (name, lines) = (&self.records.name, named.join(", "));
            let more = if count > NAMED_LINES { ", …" } else { "" };
            remark(format_args!(
                "{name}: passed over notes and summaries, at line {lines}{more}"
            ));
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.records.name
    }

    /// How the file heads one of the columns that were asked for.
    pub(crate) fn heading(&self, column: usize) -> Option<String> {
        self.header.heading(column)
    }
}

pub(crate) struct Row<'a> {
    sheet: &'a Sheet,
    pub(crate) line: u64,
}

impl<'a> Row<'a> {
    /// The cell under one of the columns that were asked for, if the file has that column.
    pub(crate) fn get(&self, column: usize) -> Option<&'a str> {
        let position = (*self.sheet.header.positions.get(column)?)?;
        Some(self.sheet.record.cells.get(position).unwrap_or_default())
    }

    /// The cells under the columns that were not asked for.
    pub(crate) fn others(&self) -> impl Iterator<Item = &'a str> {
        let Sheet { header, record, .. } = self.sheet;
        let cells = record.cells.iter().enumerate();
        cells.filter_map(|(position, cell)| {
            (!header.positions.contains(&Some(position))).then_some(cell)
        })
    }

    pub(crate) fn location(&self) -> String {
        format!("{}, line {}", self.sheet.name(), self.line)
    }
}
