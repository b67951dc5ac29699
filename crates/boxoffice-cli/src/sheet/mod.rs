//! Reads a table from a file as people save it: as a workbook or as text, in any encoding that they
//! name, with any common separator, under a title, and among empty rows, notes and summaries.

pub(crate) mod cell;
mod header;
mod lines;
mod margins;
pub(crate) mod number;
mod only;
mod records;
mod source;
mod table;
mod workbook;

pub(crate) use self::header::Column;
pub(crate) use self::only::{Filter, Only, Pick};
pub(crate) use self::source::{Source, Text};
pub(crate) use self::table::{Row, Sheet};
