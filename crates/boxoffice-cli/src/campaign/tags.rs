//! A tag's values: what they have had, and their own limits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use boxoffice::campaign::{Allotment, MAX_ALLOTMENTS, Measure, Scope};
use boxoffice_wire as wire;

use super::{admin, view};
use crate::context::Context;
use crate::exit::Exit;
use crate::output::human::count;
use crate::parse;
use crate::sale::{Sale, Signature};
use crate::sheet::{Column, Row, Source, Text, cell, number};

#[derive(clap::Args)]
pub(crate) struct Show {
    /// The campaign's name
    name: String,
    /// The tag's name
    tag: String,
    /// One value. Without it, all are shown
    value: Option<String>,
    /// Show at most this many values
    #[arg(long, value_name = "N", conflicts_with = "value")]
    top: Option<usize>,
}

impl Show {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let sale = Sale::open(context, &self.name).await?;
        if let Some(value) = &self.value {
            let found = sale.campaign.tag_value(&self.tag, value).await?;
            let words = view::tag_values(&self.tag, std::slice::from_ref(&found), &sale.style);
            sale.output.show(&wire::TagValue::from(found), words)?;
            return Ok(Exit::DONE);
        }
        let most = self.top.unwrap_or(usize::MAX);
        let found = sale.campaign.tag_values(&self.tag, most).await?;
        let mut words = view::tag_values(&self.tag, &found.values, &sale.style);
        if !found.is_complete {
            words += &format!("chosen from the newest {} values", count(found.count));
        }
        sale.output
            .show(&wire::TagValues::new(self.tag, found), words)?;
        Ok(Exit::DONE)
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("own").required(true).multiple(true)
    .args(["amount", "units", "orders", "lift", "file"]))]
pub(crate) struct Allot {
    /// The campaign's name
    name: String,
    /// A tag, or a tag with a period, as in cinema_day
    #[expect(clippy::doc_markdown, reason = "it is help text")]
    scope: Scope,
    /// The tag's value. What is given here replaces its earlier allotment
    #[arg(required_unless_present = "file")]
    value: Option<String>,
    /// Its limit on money, in minor units
    #[arg(long, value_name = "N", value_parser = parse::amount::<u64>)]
    amount: Option<u64>,
    /// Its limit on units
    #[arg(long, value_name = "N")]
    units: Option<u64>,
    /// Its limit on orders
    #[arg(long, value_name = "N")]
    orders: Option<u64>,
    /// Remove its allotment, so that the scope's limits hold for it again
    #[arg(long, conflicts_with_all = ["amount", "units", "orders"])]
    lift: bool,
    /// A table with a column named as the tag, and any of amount (in minor units), units, orders
    #[arg(long, value_name = "FILE")]
    #[arg(conflicts_with_all = ["value", "amount", "units", "orders", "lift"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    text: Text,
    #[command(flatten)]
    by: Signature,
}

impl Allot {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let allotments = match &self.file {
            Some(file) => self.read(file)?,
            None => vec![Allotment {
                value: self.value.clone().unwrap_or_default(),
                amount: self.amount,
                units: self.units,
                orders: self.orders,
            }],
        };
        let sale = Sale::open(context, &self.name).await?;
        let outcome = (sale
            .campaign
            .allot(self.scope, &allotments, &self.by.note()))
        .await?;
        admin::answer(&sale, "allotted", outcome)
    }

    /// Reads the whole file first, so that a bad row changes nothing.
    fn read(&self, file: &Path) -> Result<Vec<Allotment>> {
        let mut columns =
            vec![Column::required(self.scope.tag().unwrap_or("value")).or(&["value"])];
        columns.extend(Measure::ALL.map(|measure| Column::optional(measure.name())));
        let mut sheet = Source::open(file, &self.text)?.table(&columns)?;
        let (mut allotments, mut lines) = (Vec::new(), HashMap::new());
        while let Some(row) = sheet.next()? {
            let allotment = allotment(&row).with_context(|| row.location())?;
            if let Some(first) = lines.insert(allotment.value.clone(), row.line) {
                bail!(
                    "{}: {:?} is on line {first} too",
                    row.location(),
                    allotment.value
                );
            }
            ensure!(
                lines.len() <= MAX_ALLOTMENTS,
                "a file has at most {MAX_ALLOTMENTS} values"
            );
            allotments.push(allotment);
        }
        ensure!(!allotments.is_empty(), "{} lists no values", file.display());
        Ok(allotments)
    }
}

fn allotment(row: &Row<'_>) -> Result<Allotment> {
    let value = cell::plain(row.get(0).unwrap_or_default());
    cell::check_name("value", value)?;
    let mut allotment = Allotment::new(value);
    for (index, measure) in Measure::ALL.into_iter().enumerate() {
        let Some(text) = row.get(1 + index).filter(|text| !text.trim().is_empty()) else {
            continue;
        };
        let read = if measure == Measure::Amount {
            number::whole
        } else {
            number::count
        };
        allotment = allotment.limit(measure, read(text).context(measure.name())?);
    }
    ensure!(
        allotment != Allotment::new(value),
        "it has no amount, units or orders"
    );
    Ok(allotment)
}
