//! The order system's file, read as orders.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use boxoffice::campaign::{Definition, MAX_ORDER_AMOUNT, MAX_ORDER_UNITS};
use boxoffice_wire::Money;
use iso_currency::Currency;

use crate::sheet::number::{self, DecimalMark};
use crate::sheet::{Column, Filter, Only, Pick, Row, Sheet, Source, Text, cell};

const ORDER: usize = 0;
const AMOUNT: usize = 1;
const UNITS: usize = 2;
const SUBJECT: usize = 3;
const CURRENCY: usize = 4;
const FIRST_TAG: usize = 5;
#[rustfmt::skip]
const CURRENCY_HEADINGS: [&str; 12] = [
    "currency code", "order currency", "ccy", "curr", "fee type", "币种", "币别", "货币", "货币种类",
    "货币类型", "幣別", "幣種",
];
/// What a cell says of an order that does not stand.
#[rustfmt::skip]
const REVERSALS: [&str; 16] = [
    "refund", "refunded", "cancelled", "canceled", "void", "voided", "revoked", "reversed",
    "退款", "已退款", "全额退款", "已全额退款", "转入退款", "已取消", "已撤销", "交易关闭",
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
    /// The heading of the currencies, which must all be the campaign's
    #[arg(long, value_name = "HEADING")]
    currency_column: Option<String>,
    /// The heading of a tag's values, such as cinema=影院 [default: the tag's name]
    #[arg(long, value_name = "TAG=HEADING", value_parser = tag_heading)]
    tag_column: Vec<(String, String)>,
    /// The file has no subjects, so do not compare them
    #[arg(long, conflicts_with = "subject_column")]
    pub(super) without_subjects: bool,
    #[command(flatten)]
    only: Only,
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

fn tag_heading(text: &str) -> Result<(String, String), &'static str> {
    let (tag, heading) = text.split_once('=').ok_or("it looks like cinema=影院")?;
    Ok((tag.into(), heading.into()))
}

/// What a row is.
pub(super) enum Line<'a> {
    Order(Listed<'a>),
    /// It names an order and has no amount, as the rows of an order's further items do.
    Item {
        line: u64,
        id: &'a str,
    },
    /// It may undo its order, as a refund's row does. `--only` leaves it out, or it has no amount.
    Aside {
        line: u64,
        id: &'a str,
    },
}

/// An order's row. Its texts are the cells as they are written.
pub(super) struct Listed<'a> {
    pub(super) line: u64,
    pub(super) id: &'a str,
    /// `None` if subjects are not compared.
    pub(super) subject: Option<&'a str>,
    pub(super) amount: u64,
    pub(super) units: Option<u64>,
    tags: &'a [String],
    row: &'a Row<'a>,
}

impl Listed<'_> {
    /// Each tag that the row has a value for, with that value.
    pub(super) fn tags(&self) -> impl Iterator<Item = (&String, &str)> {
        let value = |column| cell::plain(self.row.get(column).unwrap_or_default());
        let tags = self.tags.iter().zip((FIRST_TAG..).map(value));
        tags.filter(|(_, value)| !value.is_empty())
    }

    pub(super) fn reversal(&self) -> Option<&str> {
        reversal(self.row)
    }
}

/// A cell which says that the order does not stand, in a column that `--only` has not judged.
fn reversal<'a>(row: &Row<'a>) -> Option<&'a str> {
    let is_reversal = |text: &&str| REVERSALS.iter().any(|it| it.eq_ignore_ascii_case(text));
    row.others().map(cell::plain).find(is_reversal)
}

pub(super) struct Orders<'a> {
    sheet: Sheet,
    reading: Reading<'a>,
}

struct Reading<'a> {
    layout: &'a Layout,
    money: &'a Money,
    tags: &'a [String],
    filter: Filter,
    /// The orders so far, and the sum of their amounts.
    rows: u64,
    sum: u64,
}

impl Layout {
    pub(super) fn open<'a>(
        &'a self,
        terms: &'a Definition,
        money: &'a Money,
    ) -> Result<Orders<'a>> {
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
                .of_numbers()
                .unless_named("--amount-column", self.amount_column.as_deref()),
            Column::optional("units").unless_named("--units-column", self.units_column.as_deref()),
            subject("subject").unless_named(
                "--subject-column, or say --without-subjects",
                self.subject_column.as_deref(),
            ),
            Column::optional("currency")
                .or(&CURRENCY_HEADINGS)
                .unless_named("--currency-column", self.currency_column.as_deref()),
        ];
        for (tag, _) in &self.tag_column {
            terms.check_tag(tag)?;
        }
        columns.extend(terms.tags.iter().map(|tag| {
            let named = self.tag_column.iter().find(|(name, _)| name == tag);
            Column::optional(tag).unless_named("--tag-column", named.map(|(_, it)| it.as_str()))
        }));
        let filter = self.only.filter(&mut columns);
        let sheet = Source::open(&self.path, &self.text)?.table(&columns)?;
        let heading = sheet.heading(AMOUNT).unwrap_or_default();
        check_heading(&heading, money).with_context(|| sheet.name().to_owned())?;
        Ok(Orders {
            sheet,
            reading: Reading {
                layout: self,
                money,
                tags: &terms.tags,
                filter,
                rows: 0,
                sum: 0,
            },
        })
    }
}

/// A heading such as `Discount (JPY)` names the currency of its column.
fn check_heading(heading: &str, money: &Money) -> Result<()> {
    let mut words = heading.rsplit(|c: char| !c.is_ascii_alphabetic());
    match words.find(|word| !word.is_empty()) {
        Some(code) if Currency::from_code(code).is_some() => check_currency(code, money),
        _ => Ok(()),
    }
}

/// A campaign in a unit of its own may well be compared with orders that were paid in money.
fn check_currency(text: &str, money: &Money) -> Result<()> {
    ensure!(
        text.is_empty() || money.decimals.is_none() || number::is_currency(text, money),
        "the currency is {text:?}, and the campaign's is {}: convert the amounts, or leave such \
         rows out with --only",
        money.code
    );
    Ok(())
}

impl Orders<'_> {
    /// Gives `take` every row that names an order.
    pub(super) fn read(mut self, mut take: impl FnMut(Line<'_>) -> Result<()>) -> Result<()> {
        while let Some(row) = self.sheet.next()? {
            let line = self.reading.line(&row);
            let taken = line.and_then(|line| line.map_or(Ok(()), &mut take));
            taken.with_context(|| row.location())?;
        }
        self.reading.filter.finish(self.sheet.name())
    }
}

impl<'r> Reading<'r> {
    fn line<'a>(&mut self, row: &'a Row<'a>) -> Result<Option<Line<'a>>>
    where
        'r: 'a,
    {
        let is_filled = |column| !cell::plain(row.get(column).unwrap_or_default()).is_empty();
        let (line, id) = (row.line, row.get(ORDER).unwrap_or_default());
        let is_bare = is_filled(ORDER) && !is_filled(AMOUNT);
        Ok(match self.filter.judge(row) {
            Pick::Kept if !is_bare => self.order(row)?.map(Line::Order),
            Pick::Kept if reversal(row).is_none() => Some(Line::Item { line, id }),
            Pick::Blank if is_bare && reversal(row).is_none() => None,
            _ => Some(Line::Aside { line, id }),
        })
    }

    fn order<'a>(&mut self, row: &'a Row<'a>) -> Result<Option<Listed<'a>>>
    where
        'r: 'a,
    {
        let filled = |column| row.get(column).unwrap_or_default();
        let (id, subject) = (cell::plain(filled(ORDER)), cell::plain(filled(SUBJECT)));
        check_currency(cell::plain(filled(CURRENCY)), self.money)?;
        let amount = self.amount(filled(AMOUNT)).context("the amount")?;
        if id.is_empty() || cell::is_total(id) {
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
        if has_subjects && !subject.is_empty() {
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
            tags: self.tags,
            row,
        }))
    }

    fn amount(&self, cell: &str) -> Result<u64> {
        let as_major = || number::major(cell, self.money, self.layout.decimal_mark);
        if self.layout.amounts == Some(Amounts::Major) || self.money.decimals == Some(0) {
            return as_major();
        }
        let minor = number::whole(cell);
        ensure!(
            self.layout.amounts.is_some()
                || minor.is_err()
                || !number::has_all_decimals(cell, self.money),
            "{:?} may have decimals or thousands: say --amounts major, or --amounts minor",
            cell::plain(cell)
        );
        ensure!(
            minor.is_ok() || as_major().is_err(),
            "{:?} is not in minor units: if the amounts are in major units, say --amounts major",
            cell::plain(cell)
        );
        minor
    }
}
