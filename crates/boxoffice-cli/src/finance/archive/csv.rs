//! Reads a CSV export back, also after a spreadsheet has saved it again.

use anyhow::{Context, Result, ensure};
use boxoffice::campaign::{Entry, Event};
use boxoffice_wire as wire;
use boxoffice_wire::Money;
use boxoffice_wire::export::{HEADINGS, PLAIN_HEADINGS, Summary, net, unguard};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};

use crate::sheet::{Column, Row, Source, number};

pub(in crate::finance) fn read(
    source: Source,
    mut take: impl FnMut(&Entry),
) -> Result<Option<Summary>> {
    let (plain, for_tags) = HEADINGS.split_at(PLAIN_HEADINGS);
    let columns = plain.iter().copied().map(Column::required);
    let sheet = source.table(&Vec::from_iter(
        columns.chain(for_tags.iter().copied().map(Column::optional)),
    ));
    let mut sheet = sheet.context("this is not an export")?;
    let (mut summary, mut money) = (None, Money::of(None));
    while let Some(row) = sheet.next()? {
        take(&parse(&row, &mut summary, &mut money).with_context(|| row.location())?);
    }
    Ok(summary)
}

fn parse(row: &Row<'_>, summary: &mut Option<Summary>, money: &mut Money) -> Result<Entry> {
    let cells: [Cell<'_>; HEADINGS.len()] = std::array::from_fn(|at| Cell {
        heading: HEADINGS[at],
        value: Some(row.get(at).unwrap_or_default()).filter(|value| !value.trim().is_empty()),
    });
    #[rustfmt::skip]
    let [
        seq, time, kind, order, subject, amount, units, net_major, currency, id, orders, expires_at,
        actor, reason, lost, definition, summary_cell, tags, allotted,
    ] = cells;
    let name = |text: &str| {
        Ok(wire::Kind::deserialize(StrDeserializer::<Error>::new(
            text,
        ))?)
    };
    let entry = Entry::try_from(wire::Entry {
        seq: seq.required(number::count)?,
        time: time.required(|text| Ok(text.parse()?))?,
        kind: kind.required(name)?,
        order: order.text(),
        subject: subject.text(),
        tags: tags.json()?.unwrap_or_default(),
        allotted: allotted.json()?,
        id: id.text(),
        amount: amount.optional(signed)?,
        units: units.optional(signed)?,
        orders: orders.optional(signed)?,
        expires_at: expires_at.optional(|text| Ok(text.parse()?))?,
        definition: definition.json()?,
        lost: lost.optional(number::count)?,
        reason: reason.text().or_else(|| actor.value.map(|_| String::new())),
        actor: actor.text(),
    })?;
    if let Event::Created(terms, _) = &entry.event {
        (*money, *summary) = (Money::of(terms.currency.as_deref()), summary_cell.json()?);
    }
    if summary.is_some() {
        let (written, due) = (net_major.required(Ok)?, net(&entry));
        let currency = currency.optional(Ok)?.unwrap_or_default();
        ensure!(
            is_amount(written, due, money) && currency == money.code,
            "net_major is {written:?} {currency}, but the entry moves {}",
            money.show(due)
        );
    }
    Ok(entry)
}

/// A spreadsheet may have written it again, with other marks or fewer zeros.
fn is_amount(text: &str, minor: i128, money: &Money) -> bool {
    let (is_negative, size) = number::split_sign(text);
    let is_size = |mark| {
        let read = number::major(size, money, Some(mark));
        read.is_ok_and(|read| i128::from(read) == minor.abs())
    };
    is_negative == (minor < 0)
        && (is_size(number::DecimalMark::Point) || is_size(number::DecimalMark::Comma))
}

fn signed(text: &str) -> Result<i64> {
    let (is_negative, size) = number::split_sign(text);
    let size = i64::try_from(number::count(size)?)?;
    Ok(if is_negative { -size } else { size })
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    heading: &'static str,
    value: Option<&'a str>,
}

impl<'a> Cell<'a> {
    fn optional<T>(self, read: impl FnOnce(&'a str) -> Result<T>) -> Result<Option<T>> {
        let value = self.value.map(|text| read(text.trim())).transpose();
        value.context(self.heading)
    }

    fn required<T>(self, read: impl FnOnce(&'a str) -> Result<T>) -> Result<T> {
        (self.optional(read)?).with_context(|| format!("{} is empty", self.heading))
    }

    fn text(self) -> Option<String> {
        self.value.map(|text| unguard(text.trim_start()))
    }

    fn json<T: DeserializeOwned>(self) -> Result<Option<T>> {
        self.optional(|text| Ok(serde_json::from_str(&unguard(text))?))
    }
}
