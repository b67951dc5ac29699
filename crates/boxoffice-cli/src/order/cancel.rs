//! Cancels one order, or those that a file lists. Every id is looked up before any is cancelled.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use boxoffice::campaign::{Doubt, MAX_BATCH, Operation, OrderRecord, OrderState, State, Usage};
use boxoffice::{Error, Outcome, Refusal};
use boxoffice_wire as wire;
use serde::Serialize;

use super::apply::apply;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::human::{Table, count, counted};
use crate::sale::{Sale, judge};
use crate::sheet::{Column, Only, Pick, Source, Text, cell};

/// How many unseen ids an error names.
const EXAMPLES: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Cancel {
    /// The campaign's name
    campaign: String,
    /// The order's id
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    order: Option<String>,
    /// A list of ids, one to a line, or a table with an order column; - is standard input
    #[arg(long)]
    file: Option<PathBuf>,
    /// The heading of the file's order column [default: order]
    #[arg(long, value_name = "HEADING", requires = "file")]
    order_column: Option<String>,
    #[command(flatten)]
    text: Text,
    #[command(flatten)]
    only: Only,
    /// Say what would be given back, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Also cancel an order that the campaign has never seen, which blocks its id
    #[arg(long)]
    unseen: bool,
    /// An earlier attempt had an unknown outcome
    #[arg(long, conflicts_with = "dry_run")]
    retry: bool,
}

/// An id to cancel.
struct Listed {
    id: String,
    line: Option<u64>,
    known: Option<OrderRecord>,
}

#[derive(Serialize)]
struct Report {
    dry_run: bool,
    returned: wire::Usage,
    orders: Vec<Cancelled>,
}

#[derive(Serialize)]
struct Cancelled {
    order: String,
    /// The order's state beforehand, or `unseen`.
    was: &'static str,
    replayed: bool,
    returned: wire::Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    refused: Option<wire::Problem>,
}

impl Cancel {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let doubt = Doubt::None.or_retry(self.retry);
        (self.cancel(context).await).map_err(|failure| judge(doubt, failure))
    }

    async fn cancel(self, context: &Context) -> Result<Exit> {
        let mut listed = match &self.file {
            Some(file) => self.read(file)?,
            None => Vec::new(),
        };
        listed.extend(self.order.clone().map(|id| Listed::new(id, None)));
        let sale = Sale::open_for(context, &self.campaign, Doubt::None).await?;
        look_up(&sale, &mut listed).await?;
        listed
            .pop_if(|last| last.line.is_some() && last.known.is_none() && cell::is_total(&last.id));
        if !self.unseen {
            require_seen(&listed)?;
        }
        let mut ids = HashSet::new();
        listed.retain(|order| ids.insert(order.id.clone()));
        let orders = match self.order {
            _ if self.dry_run => (listed.into_iter())
                .map(|order| order.foresee(&sale))
                .collect(),
            Some(id) => return apply(&sale, Operation::Cancel(id)).await,
            None => cancel_all(&sale, &listed).await?,
        };
        report(&sale, orders, self.dry_run)
    }

    fn read(&self, file: &Path) -> Result<Vec<Listed>> {
        let source = Source::open(file, &self.text)?;
        let mut columns = vec![Column::order(self.order_column.as_deref())];
        let mut filter = self.only.filter(&mut columns);
        let mut sheet = if self.order_column.is_some() || self.only.is_given() {
            source.table(&columns)?
        } else {
            source.table_or_list(&columns)?
        };
        let mut listed = Vec::new();
        while let Some(row) = sheet.next()? {
            let Pick::Kept = filter.judge(&row) else {
                continue;
            };
            let id = row.get(0).unwrap_or_default();
            cell::check_name("order id", cell::plain(id)).with_context(|| row.location())?;
            listed.push(Listed::new(id.into(), Some(row.line)));
        }
        filter.finish(sheet.name())?;
        ensure!(!listed.is_empty(), "{} lists no orders", file.display());
        Ok(listed)
    }
}

impl Listed {
    fn new(id: String, line: Option<u64>) -> Self {
        let known = None;
        Self { id, line, known }
    }

    fn result(&self, replayed: bool, returned: Usage, refusal: Option<Refusal>) -> Cancelled {
        Cancelled {
            order: self.id.clone(),
            was: (self.known.as_ref()).map_or("unseen", |order| order.state.name()),
            replayed,
            returned: returned.into(),
            refused: refusal.map(Into::into),
        }
    }

    fn foresee(self, sale: &Sale) -> Cancelled {
        match &self.known {
            Some(order) if order.state == OrderState::Cancelled => {
                self.result(true, Usage::default(), None)
            }
            _ if sale.status.state == State::Closed => {
                self.result(false, Usage::default(), Some(Refusal::Closed))
            }
            order => self.result(
                false,
                order.as_ref().map(OrderRecord::used).unwrap_or_default(),
                None,
            ),
        }
    }
}

/// A file's id is tried as it is written, and then without what keeps it text in a spreadsheet.
async fn look_up(sale: &Sale, listed: &mut [Listed]) -> Result<()> {
    find(sale, listed.iter_mut().collect()).await?;
    let mut dressed = Vec::new();
    for order in listed {
        let plain = cell::plain(&order.id);
        if order.known.is_none() && order.line.is_some() && plain != order.id {
            order.id = plain.into();
            dressed.push(order);
        }
    }
    find(sale, dressed).await
}

async fn find(sale: &Sale, mut listed: Vec<&mut Listed>) -> Result<()> {
    for chunk in listed.chunks_mut(MAX_BATCH) {
        let shows = chunk.iter().map(|order| Operation::Show(order.id.clone()));
        let answers = sale.campaign.batch(shows.collect()).await?;
        for (order, answer) in chunk.iter_mut().zip(answers) {
            order.known = match answer {
                Err(Error::NotFound(_)) => None,
                answer => Some(answer?.into_result()?.order),
            };
        }
    }
    Ok(())
}

fn require_seen(listed: &[Listed]) -> Result<(), Error> {
    let unseen: Vec<_> = (listed.iter())
        .filter(|order| order.known.is_none())
        .collect();
    if unseen.is_empty() {
        return Ok(());
    }
    let describe = |Listed { id, line, .. }: &&Listed| match line {
        Some(line) if cell::is_scientific(id) || cell::looks_rounded(id) => {
            format!("\n  line {line}: {id:?}, which a spreadsheet may have rounded")
        }
        Some(line) => format!("\n  line {line}: {id:?}"),
        None => format!("\n  {id:?}"),
    };
    let examples: String = unseen.iter().take(EXAMPLES).map(describe).collect();
    Err(Error::NotFound(format!(
        "nothing was cancelled: the campaign has never seen {}{examples}\n\
         To block an id whose deduct may still be on its way, add --unseen",
        counted(unseen.len() as u64, "order")
    )))
}

async fn cancel_all(sale: &Sale, listed: &[Listed]) -> Result<Vec<Cancelled>> {
    let mut results = Vec::new();
    for chunk in listed.chunks(MAX_BATCH) {
        let cancels = (chunk.iter()).map(|order| Operation::Cancel(order.id.clone()));
        let answers = sale.campaign.batch(cancels.collect()).await?;
        for (order, answer) in chunk.iter().zip(answers) {
            results.push(match answer.map_err(Sale::stopped_midway)? {
                Outcome::Accepted(done) => order.result(done.replayed, done.returned, None),
                Outcome::Refused(why) => order.result(false, Usage::default(), Some(why)),
            });
        }
    }
    Ok(results)
}

fn report(sale: &Sale, orders: Vec<Cancelled>, dry_run: bool) -> Result<Exit> {
    let mut table = Table::new("<<>>");
    table.row(["order", "was", "amount back", "units back"]);
    let (mut returned, mut cancelled) = (Usage::default(), 0);
    for order in &orders {
        let back = order.returned;
        returned = returned.plus(Usage::new(back.amount, back.units, back.orders));
        cancelled += u64::from(!order.replayed && order.refused.is_none());
        table.row([
            order.order.clone(),
            order.was.into(),
            sale.style.money.show(back.amount),
            count(back.units),
            (order.refused.as_ref()).map_or(String::new(), |why| format!("refused: {why}")),
        ]);
    }
    let cancelled = counted(cancelled, "order");
    let back = sale.style.size(returned.amount, returned.units);
    let words = if dry_run {
        format!("{table}\ndry run: this would cancel {cancelled}, and return {back}")
    } else {
        format!("{table}\ncancelled {cancelled}, and returned {back}")
    };
    let exit = Exit::refused_if(orders.iter().any(|order| order.refused.is_some()));
    let report = Report {
        dry_run,
        returned: returned.into(),
        orders,
    };
    sale.output.show(&report, words)?;
    Ok(exit)
}
