//! Tells a table's rows from its titles, notes and summaries, by shape and not by vendor.
//!
//! Whatever could be a row is never passed over: it is read, or is an error that names its line.

use super::cell;
use super::header::{Header, Shape};
use super::records::Record;

/// For a record above the headings, as in a file that was sorted or joined to another.
pub(super) fn could_be_a_row(record: &Record, header: &Header) -> bool {
    let fits = |&(position, shape): &(usize, Shape)| {
        let text = cell::plain(record.cells.get(position).unwrap_or_default());
        match shape {
            Shape::Id => is_word(text),
            Shape::Number => is_figure(text),
        }
    };
    let has_enough_cells = record.filled().count() >= header.width.min(2);
    has_enough_cells && !header.shapes.is_empty() && header.shapes.iter().all(fits)
}

/// Two stray quotes make one cell of everything between them. That is good CSV, so it shows only
/// in that several of the record's lines are each as wide as a row.
pub(super) fn has_swallowed_rows(record: &Record, header: &Header) -> bool {
    if !record.spans_lines {
        return false;
    }
    let mut widths = vec![0];
    for cell in &record.cells {
        let is_broken = cell.contains('\n');
        for (at, line) in cell.split('\n').enumerate() {
            widths.extend((at > 0).then_some(0));
            let separators = line.matches(char::from(header.separator)).count();
            let last = widths.len() - 1;
            widths[last] += 1 + if is_broken { separators } else { 0 };
        }
    }
    let row = header.width.min(record.cells.len());
    widths.iter().filter(|&&width| width >= row).count() > 1
}

/// A sentence or a ruled line, alone in the first of several columns.
pub(super) fn is_note(record: &Record, header: &Header) -> bool {
    if header.width == 1 || record.width() != 1 {
        return false;
    }
    let text = cell::plain(&record.cells[0]);
    !is_word(text) && !text.starts_with(|c: char| c.is_ascii_digit())
}

/// A summary is a narrower table under the rows: a line of words, and then a line of figures.
pub(super) fn could_head_a_summary(record: &Record, header: &Header) -> bool {
    !has_digit(record.cells.as_slice()) && (2..header.width).contains(&record.filled().count())
}

pub(super) fn are_figures_under(record: &Record, headings: &Record) -> bool {
    let is_under = |(figure, heading): (&str, &str)| match cell::plain(heading) {
        "" => cell::plain(figure).is_empty(),
        _ => is_figure(cell::plain(figure)),
    };
    record.width() == headings.width() && record.cells.iter().zip(&headings.cells).all(is_under)
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// Such as an id: ASCII with no spaces, and not a ruled line.
fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic())
        && text.bytes().any(|byte| byte.is_ascii_alphanumeric())
}

/// Digits and their marks, perhaps with a sign or a currency at either end. A date is not one.
fn is_figure(text: &str) -> bool {
    let number = text.trim_matches(|c: char| !c.is_ascii_digit());
    let around = text.chars().count() - number.chars().count();
    let is_mark = |c: char| c.is_whitespace() || ".,'’".contains(c);
    !number.is_empty() && around <= 5 && number.chars().all(|c| c.is_ascii_digit() || is_mark(c))
}
