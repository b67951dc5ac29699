//! Finds the row of headings, and with it the separator.

use anyhow::{Result, ensure};
use csv::{ByteRecord, StringRecord};

use super::cell;
use super::records::{NAME_THE_ENCODING, reader};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows may come before the headings.
const MAX_TITLE_ROWS: usize = 100;

/// A column to look for. Letter case, spaces, brackets, `-` and `_` in its heading do not matter.
pub(crate) struct Column {
    headings: Vec<String>,
    is_required: bool,
    /// The option that names another heading.
    option: Option<&'static str>,
    shape: Option<Shape>,
}

/// What the cells of a column look like, which tells a row from a title.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Id,
    Number,
}

impl Column {
    pub(crate) fn required(heading: &str) -> Self {
        Self {
            headings: vec![heading.into()],
            is_required: true,
            option: None,
            shape: None,
        }
    }

    pub(crate) fn optional(heading: &str) -> Self {
        Self {
            is_required: false,
            ..Self::required(heading)
        }
    }

    /// The column that the user named with `option`, or else this one.
    pub(crate) fn unless_named(self, option: &'static str, named: Option<&str>) -> Self {
        Self {
            option: Some(option),
            shape: self.shape,
            ..named.map_or(self, Self::required)
        }
    }

    /// Lets it have any of these headings too.
    pub(crate) fn or(mut self, headings: &[&str]) -> Self {
        self.headings.extend(headings.iter().map(|&it| it.into()));
        self
    }

    pub(crate) fn of_numbers(mut self) -> Self {
        self.shape = Some(Shape::Number);
        self
    }

    pub(crate) fn order(named: Option<&str>) -> Self {
        let mut usual = Self::required("order").or(&["order id"]);
        usual.shape = Some(Shape::Id);
        usual.unless_named("--order-column", named)
    }

    fn positions(&self, row: &ByteRecord) -> Vec<usize> {
        let keys: Vec<_> = self.headings.iter().map(|heading| key(heading)).collect();
        let is_it =
            |&position: &usize| keys.contains(&key(&String::from_utf8_lossy(&row[position])));
        (0..row.len()).filter(is_it).collect()
    }
}

pub(super) fn key(heading: &str) -> String {
    let heading = heading.trim().trim_matches('"');
    let is_kept = |c: &char| !c.is_whitespace() && !"-_()（）".contains(*c);
    let kept = cell::plain(heading).chars().filter(is_kept);
    kept.flat_map(char::to_lowercase).collect()
}

pub(super) struct Header {
    pub(super) separator: u8,
    /// How many rows come before the data.
    pub(super) rows: u64,
    pub(super) width: usize,
    /// Where each column that was asked for is.
    pub(super) positions: Vec<Option<usize>>,
    /// The positions of those whose shape is known.
    pub(super) shapes: Vec<(usize, Shape)>,
    headings: Option<ByteRecord>,
}

impl Header {
    pub(super) fn find(head: &[u8], columns: &[Column]) -> Result<Option<Self>> {
        let found = candidates(head).filter(|(.., row)| lacking(row, columns).next().is_none());
        // A lone heading fits every separator, and a title may look like one.
        let best = found.min_by_key(|(_, rows, row)| (row.len() == 1, *rows));
        let Some((separator, rows, headings)) = best else {
            return Ok(None);
        };
        let position = |column: &Column| {
            let (positions, heading) = (column.positions(&headings), &column.headings[0]);
            let or_name = (column.option).map_or(String::new(), |it| format!(", or use {it}"));
            ensure!(
                positions.len() < 2,
                "two columns could be {heading:?}: rename one{or_name}"
            );
            Ok(positions.first().copied())
        };
        let last =
            (0..headings.len()).rfind(|&position| !headings[position].trim_ascii().is_empty());
        let positions: Vec<_> = columns.iter().map(position).collect::<Result<_>>()?;
        let shapes =
            (positions.iter().zip(columns)).filter_map(|(position, it)| position.zip(it.shape));
        Ok(Some(Self {
            separator,
            rows,
            width: last.map_or(0, |last| last + 1),
            shapes: shapes.collect(),
            positions,
            headings: Some(headings),
        }))
    }

    /// For a file with one cell to a row, and no headings.
    pub(super) fn of_a_list(head: &[u8]) -> Option<Self> {
        let is_one_cell =
            |row: &ByteRecord| (row.iter().skip(1)).all(|cell| cell.trim_ascii().is_empty());
        let is_list = candidates(head).all(|(.., row)| is_one_cell(&row));
        is_list.then(|| Self {
            separator: b',',
            rows: 0,
            width: 1,
            positions: vec![Some(0)],
            shapes: Vec::new(),
            headings: None,
        })
    }

    pub(super) fn heading(&self, column: usize) -> Option<String> {
        let heading = &self.headings.as_ref()?[self.positions[column]?];
        Some(String::from_utf8_lossy(heading).into())
    }

    /// Files that were joined together have their headings more than once.
    pub(super) fn is_repeated_by(&self, row: &StringRecord) -> bool {
        let cells = row
            .iter()
            .map(|cell| cell.trim_start_matches('\u{feff}').as_bytes());
        (self.headings.as_ref()).is_some_and(|headings| cells.eq(headings))
    }
}

/// The first rows as each separator splits them, with how many rows there are up to each.
fn candidates(head: &[u8]) -> impl Iterator<Item = (u8, u64, ByteRecord)> {
    SEPARATORS.into_iter().flat_map(move |separator| {
        let rows = reader(separator, head).into_byte_records().flatten();
        let numbered = (1..).zip(rows.take(MAX_TITLE_ROWS + 1));
        numbered.map(move |(rows, row)| (separator, rows, row))
    })
}

fn lacking<'a>(row: &ByteRecord, columns: &'a [Column]) -> impl Iterator<Item = &'a Column> {
    (columns.iter()).filter(|column| column.is_required && column.positions(row).is_empty())
}

/// Says what the likeliest row of headings lacks.
pub(super) fn why_none(head: &[u8], columns: &[Column]) -> String {
    let unlikeness = |(.., row): &(u8, u64, ByteRecord)| {
        let filled = row.iter().filter(|cell| !cell.is_empty()).count();
        (lacking(row, columns).count(), usize::MAX - filled)
    };
    let (.., row) = candidates(head).min_by_key(unlikeness).unwrap_or_default();
    let Ok(headings) = StringRecord::from_byte_record(row.clone()) else {
        return format!("its headings are not UTF-8: {NAME_THE_ENCODING}");
    };
    let describe = |column: &Column| match column.option {
        Some(option) => format!("{:?} (name it with {option})", column.headings[0]),
        None => format!("{:?}", column.headings[0]),
    };
    let lacking: Vec<_> = lacking(&row, columns).map(describe).collect();
    let shown: Vec<_> = (headings.iter().take(30))
        .map(|heading| console::truncate_str(heading, 40, "…"))
        .collect();
    format!(
        "found no column {} among the headings {shown:?}",
        lacking.join(" or ")
    )
}
