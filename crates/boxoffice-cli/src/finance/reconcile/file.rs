//! The order system's file, read as orders.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use boxoffice::campaign::{MAX_ORDER_AMOUNT, MAX_ORDER_UNITS};

use crate::output::money::Money;
use crate::sheet::number::{self, DecimalMark};
use crate::sheet::{Column, Row, Sheet, Source, Text, cell};

const ORDER: usize = 0;
const AMOUNT: usize = 1;
const UNITS: usize = 2;
const SUBJECT: usize = 3;
const FILTER: usize = 4;
/// What a row of totals has in the order column.
const TOTALS: [&str; 8] = [
    "",
    "total",
    "totals",
    "grand total",
    "sum",
    "合计",
    "总计",
    "總計",
];

#[derive(clap::Args)]
pub(super) struct Layout {
    /// The orders that stand, with the columns order, subject, amount and perhaps units; - is
    /// standard input
    #[arg(value_name = "FILE")]
    pub(super) path: PathBuf,
    /// What the amounts count [default: minor units, if the campaign's own amounts bear that out]
    #[arg(long, value_name = "UNITS")]
    pub(super) amounts: Option<Amounts>,
    /// What marks the decimals, for amounts such as 1,500
    #[arg(long, value_name = "MARK")]
    decimal_mark: Option<DecimalMark>,
    #[command(flatten)]
    text: Text,
    /// The heading of the order ids
    #[arg(long, value_name = "HEADING")]
    order_column: Option<String>,
    /// The heading of the subjects
    #[arg(long, value_name = "HEADING")]
    subject_column: Option<String>,
    /// The heading of the amounts
    #[arg(long, value_name = "HEADING")]
    amount_column: Option<String>,
    /// The heading of the units
    #[arg(long, value_name = "HEADING")]
    units_column: Option<String>,
    /// The file has no subjects, so do not compare them
    #[arg(long, conflicts_with = "subject_column")]
    pub(super) without_subjects: bool,
    /// Read only the rows that have this value, such as status=paid
    #[arg(long, value_name = "HEADING=VALUE", value_parser = filter)]
    only: Option<(String, String)>,
    /// Trust ids and subjects that look as if a spreadsheet had changed them
    #[arg(long)]
    pub(super) trust_ids: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Amounts {
    /// 15 and 15.00 are ¥15.00
    Major,
    /// 1500 is ¥15.00
    Minor,
}

fn filter(text: &str) -> Result<(String, String), &'static str> {
    let (heading, value) = text.split_once('=').ok_or("it looks like status=paid")?;
    Ok((heading.into(), value.into()))
}

/// One row. Its texts are the cells as they are written.
pub(super) struct Listed<'a> {
    pub(super) line: u64,
    pub(super) id: &'a str,
    /// `None` if subjects are not compared.
    pub(super) subject: Option<&'a str>,
    pub(super) amount: u64,
    pub(super) units: Option<u64>,
}

pub(super) struct Orders<'a> {
    sheet: Sheet,
    reading: Reading<'a>,
}

struct Reading<'a> {
    layout: &'a Layout,
    money: &'a Money,
    needs_subjects: bool,
    /// The orders so far, and the sum of their amounts.
    rows: u64,
    sum: u64,
}

impl Layout {
    pub(super) fn open<'a>(&'a self, money: &'a Money, needs_subjects: bool) -> Result<Orders<'a>> {
        ensure!(
            self.amounts != Some(Amounts::Major) || money.decimals.is_some(),
            "the campaign has no currency of ISO 4217, so its major unit is not known: give the \
             amounts in minor units"
        );
        let subject = if self.without_subjects {
            Column::optional
        } else {
            Column::required
        };
        let mut columns = vec![
            Column::order(self.order_column.as_deref()),
            Column::required("amount")
                .unless_named("--amount-column", self.amount_column.as_deref()),
            Column::optional("units").unless_named("--units-column", self.units_column.as_deref()),
            subject("subject").unless_named(
                "--subject-column, or say --without-subjects",
                self.subject_column.as_deref(),
            ),
        ];
        columns.extend(
            self.only
                .iter()
                .map(|(heading, _)| Column::required(heading)),
        );
        Ok(Orders {
            sheet: Source::open(&self.path, &self.text)?.table(&columns)?,
            reading: Reading {
                layout: self,
                money,
                needs_subjects,
                rows: 0,
                sum: 0,
            },
        })
    }
}

impl Orders<'_> {
    /// Gives `take` every row that is an order.
    pub(super) fn read(mut self, mut take: impl FnMut(&Listed<'_>) -> Result<()>) -> Result<()> {
        while let Some(row) = self.sheet.next()? {
            let listed = self.reading.order(&row);
            let taken = listed.and_then(|listed| listed.as_ref().map_or(Ok(()), &mut take));
            taken.with_context(|| row.place())?;
        }
        Ok(())
    }
}

impl Reading<'_> {
    fn order<'a>(&mut self, row: &Row<'a>) -> Result<Option<Listed<'a>>> {
        let filled = |column| row.get(column).unwrap_or_default();
        if let Some((_, wanted)) = &self.layout.only
            && !cell::plain(filled(FILTER)).eq_ignore_ascii_case(wanted)
        {
            return Ok(None);
        }
        let (id, subject) = (cell::plain(filled(ORDER)), cell::plain(filled(SUBJECT)));
        let amount = self.amount(filled(AMOUNT)).context("the amount")?;
        let label = id.trim_end_matches([':', '：']);
        if TOTALS.iter().any(|total| label.eq_ignore_ascii_case(total)) {
            ensure!(
                amount == self.sum,
                "{id:?} is no order id, and its amount is not the total of the rows above, {}",
                self.money.show(self.sum)
            );
            return Ok(None);
        }
        let looks_like_totals = self.rows > 1
            && amount == self.sum
            && subject.is_empty()
            && !id.contains(|c: char| c.is_ascii_digit());
        ensure!(
            self.layout.trust_ids || !looks_like_totals,
            "{id:?} looks like a row of totals: remove it, or if it is an order, say --trust-ids"
        );
        self.rows += 1;
        self.sum = self.sum.saturating_add(amount);
        cell::check_name("order id", id)?;
        let has_subjects = !self.layout.without_subjects;
        if has_subjects && (self.needs_subjects || !subject.is_empty()) {
            cell::check_name("subject", subject)?;
        }
        let units = row
            .get(UNITS)
            .map(number::count)
            .transpose()
            .context("the units")?;
        ensure!(amount <= MAX_ORDER_AMOUNT, "the amount is too large");
        ensure!(units <= Some(MAX_ORDER_UNITS), "there are too many units");
        Ok(Some(Listed {
            line: row.line,
            id: filled(ORDER),
            subject: has_subjects.then(|| filled(SUBJECT)),
            amount,
            units,
        }))
    }

    fn amount(&self, cell: &str) -> Result<u64> {
        let as_major = || number::major(cell, self.money, self.layout.decimal_mark);
        if self.layout.amounts == Some(Amounts::Major) || self.money.decimals == Some(0) {
            return as_major();
        }
        let minor = number::whole(cell);
        ensure!(
            minor.is_ok() || as_major().is_err(),
            "{:?} is not in minor units: if the amounts are in major units, say --amounts major",
            cell::plain(cell)
        );
        minor
    }
}
