//! A campaign's statement, whole, by day or by a tag's values.

use anyhow::{Result, ensure};
use boxoffice::campaign::{Figures, Measure, Statement, Usage};
use boxoffice_wire::{self as wire, Grouping};
use jiff::civil::Date;

use crate::context::Context;
use crate::exit::Exit;
use crate::output::human::{self, Table, count};
use crate::parse;
use crate::sale::{MEASURES, Sale, Style};

#[derive(clap::Args)]
pub(crate) struct Show {
    /// The campaign's name
    name: String,
    /// Give a line to each day on which anything happened
    #[arg(long)]
    by_day: bool,
    /// Give a line to each value of this tag, or with `day` to each day
    #[arg(long, value_name = "TAG", conflicts_with_all = ["by_day", "day"])]
    by: Option<String>,
    /// Show one day, such as 2030-05-01
    #[arg(long, value_name = "DATE", conflicts_with = "by_day", value_parser = parse::date)]
    day: Option<Date>,
}

impl Show {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let sale = Sale::open(context, &self.name).await?;
        let (status, style) = (&sale.status, &sale.style);
        let today = status.definition.day_of(status.now);
        ensure!(
            self.day.is_none_or(|day| day <= today),
            "that day has not begun: the campaign's date is {today}"
        );
        let by = self.by.or_else(|| self.by_day.then(|| "day".into()));
        let grouping = Grouping { by };
        let empty = grouping.start(status)?;
        let statement = sale.add_up_from(empty, Statement::apply).await?;
        let mut report = grouping.report(status, &statement);
        let table = match (self.day, grouping.tag()) {
            (Some(day), _) => {
                let figures = one_day(&statement, day);
                report.figures = wire::Figures::of_day(day, &figures, today);
                format!("{}\n{}", label(day, today), table(&figures, style))
            }
            (_, Some(tag)) => {
                let values = statement
                    .values()
                    .map(|(value, sum)| (value.unwrap_or("(none)").into(), sum));
                lines(tag, values, &statement, style)
            }
            _ if grouping.by.is_some() => {
                let days = (statement.days().iter()).map(|(day, sum)| (label(*day, today), sum));
                lines("day", days, &statement, style)
            }
            _ => table(statement.whole(), style),
        };
        let (name, now) = (human::text(&status.name), style.time(status.now));
        (sale.output).show(&report, format!("statement of {name} at {now}\n\n{table}"))?;
        Ok(Exit::DONE)
    }
}

/// A day on which nothing happened has the balances of the last on which something did.
fn one_day(statement: &Statement, day: Date) -> Figures {
    let last = statement.days().iter().rfind(|(date, _)| *date <= day);
    let (date, mut figures) = last.copied().unwrap_or_default();
    if date != day {
        (figures.granted, figures.repaired, figures.returned) = Default::default();
    }
    figures
}

fn label(day: Date, today: Date) -> String {
    let so_far = if day == today { " so far" } else { "" };
    format!("{day}{so_far}")
}

pub(super) fn table(figures: &Figures, style: &Style) -> String {
    let mut table = Table::new("<>>>");
    table.row(MEASURES);
    table.row(style.usage_row("granted", figures.granted));
    if figures.repaired != Usage::default() {
        table.row(style.usage_row("  by repairs", figures.repaired));
    }
    table.row(style.usage_row("returned", figures.returned));
    table.row(style.usage_row("spent", figures.spent));
    table.row(style.usage_row("held", figures.held));
    table.row(style.room_row("available", figures.available));
    if figures.available.overdraft() != Usage::default() {
        table.row(style.usage_row("overdraft", figures.available.overdraft()));
    }
    table.to_string()
}

fn lines<'a>(
    heading: &str,
    parts: impl Iterator<Item = (String, &'a Figures)>,
    statement: &'a Statement,
    style: &Style,
) -> String {
    let mut table = Table::new("<>>>>>>");
    table.row([
        heading,
        "grants",
        "granted",
        "returned",
        "spent",
        "held",
        "available",
    ]);
    for (label, figures) in parts.chain([("in all".into(), statement.whole())]) {
        let usages = [
            figures.granted,
            figures.returned,
            figures.spent,
            figures.held,
        ];
        let amounts = usages.map(|usage| style.money.show(usage.amount));
        let start = [label, count(figures.granted.orders)].into_iter();
        let available = style.left(Measure::Amount, figures.available.amount);
        table.row(start.chain(amounts).chain([available]));
    }
    table.to_string()
}
