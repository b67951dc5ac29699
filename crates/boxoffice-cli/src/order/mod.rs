//! `boxoffice order`.

mod apply;
mod cancel;
mod together;

use std::time::Duration;

use anyhow::{Result, ensure};
use boxoffice::Order;
use boxoffice::campaign::{Doubt, Operation, Refund, Tags};
use boxoffice_wire as wire;

use self::apply::apply;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::human;
use crate::parse;
use crate::sale::Sale;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Take an order's amount from the budget, or hold it
    Deduct {
        #[command(flatten)]
        of: Named,
        #[command(flatten)]
        content: Content,
        /// Hold the grant this long for a confirmation, instead of spending it at once
        #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
        hold: Option<Duration>,
        /// An earlier attempt had an unknown outcome. If this one is refused, the id is blocked
        #[arg(long)]
        retry: bool,
    },
    /// Say what a deduct would answer now, and change nothing
    Check {
        /// The campaign's name
        campaign: String,
        /// The order's id. Without it, the order is taken to be new
        order: Option<String>,
        #[command(flatten)]
        content: Content,
    },
    /// Show an order as it stands
    Show(Named),
    /// Show an order with every step that it has been through
    History(Named),
    /// Spend a held order, even late if the limits allow
    Confirm(Step),
    /// End a hold and give back what it took, unless it has been confirmed
    Release(Step),
    /// End an order, or those of a file, and give back what is left of it
    Cancel(cancel::Cancel),
    /// Give back part of a spent order
    Refund {
        #[command(flatten)]
        of: Named,
        /// Names this refund: sending it again changes nothing
        #[arg(long)]
        id: String,
        /// Money to give back, in minor units
        #[arg(long, value_name = "N", value_parser = parse::amount::<u64>)]
        #[arg(allow_negative_numbers = true)]
        amount: u64,
        /// Units to give back
        #[arg(long, value_name = "N", default_value_t = 0)]
        units: u64,
        /// An earlier attempt had an unknown outcome
        #[arg(long)]
        retry: bool,
    },
    /// Carry out operations on one or several campaigns of a group: all of them, or none
    Together(together::Together),
}

#[derive(clap::Args)]
pub(crate) struct Step {
    #[command(flatten)]
    of: Named,
    /// An earlier attempt had an unknown outcome
    #[arg(long)]
    retry: bool,
}

impl Step {
    fn of(self, verb: fn(String) -> Operation) -> (String, Operation) {
        let doubt = Doubt::None.or_retry(self.retry);
        (self.of.campaign, verb(self.of.order).in_doubt(doubt))
    }
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The campaign's name
    campaign: String,
    /// The order's id
    order: String,
}

#[derive(clap::Args)]
pub(crate) struct Content {
    /// The customer. It is required if the campaign has a limit on subjects
    #[arg(long)]
    subject: Option<String>,
    /// Money, in minor units: 1500 is ¥15.00
    #[arg(long, value_name = "N", value_parser = parse::amount::<u64>)]
    #[arg(allow_negative_numbers = true)]
    amount: u64,
    /// Tickets, or whatever an order has several of
    #[arg(long, value_name = "N", default_value_t = 1)]
    units: u64,
    /// The order's value for one of the campaign's tags, such as cinema=12. Repeat it for more
    #[arg(long = "tag", value_name = "NAME=VALUE", value_parser = parse::tag)]
    tags: Vec<(String, String)>,
    /// If less than the amount is left, accept that, provided that it is at least this much
    #[arg(long, value_name = "N", value_parser = parse::amount::<u64>)]
    at_least: Option<u64>,
}

impl Content {
    /// Without an id, the order is taken to be new.
    fn into_order(self, order: Option<String>) -> Result<Order> {
        let tags = Tags::from_iter(self.tags.iter().cloned());
        ensure!(tags.len() == self.tags.len(), "a tag is given twice");
        let request = wire::CheckRequest {
            order,
            subject: self.subject,
            amount: self.amount,
            units: Some(self.units),
            tags,
            at_least: self.at_least,
            hold_ms: None,
        };
        Ok(request.into())
    }
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let (campaign, operation) = match self {
            Self::Show(of) => return of.show(context).await,
            Self::History(of) => return of.history(context).await,
            Self::Cancel(cancel) => return cancel.run(context).await,
            Self::Together(together) => return together.run(context).await,
            Self::Confirm(step) => step.of(Operation::Confirm),
            Self::Release(step) => step.of(Operation::Release),
            Self::Deduct {
                of,
                content,
                hold,
                retry,
            } => {
                let mut order = content.into_order(Some(of.order))?;
                (order.hold, order.retry) = (hold, retry);
                (of.campaign, Operation::Deduct(order))
            }
            Self::Check {
                campaign,
                order,
                content,
            } => (campaign, Operation::Check(content.into_order(order)?)),
            Self::Refund {
                of,
                id,
                amount,
                units,
                retry,
            } => {
                let refund = Operation::Refund(Refund::new(of.order, id, amount).units(units));
                (of.campaign, refund.in_doubt(Doubt::None.or_retry(retry)))
            }
        };
        let sale = Sale::open_for(context, &campaign, operation.doubt()).await?;
        apply(&sale, operation).await
    }
}

impl Named {
    async fn show(self, context: &Context) -> Result<Exit> {
        let sale = Sale::open_for(context, &self.campaign, Doubt::None).await?;
        let order = sale.campaign.order(self.order).await?;
        let (id, when) = (human::text(&order.id), sale.style.time(order.charged_at));
        let words = format!("{id}: {}, dated {when}", sale.style.order(&order));
        sale.output.show(&wire::Order::from(order), words)?;
        Ok(Exit::DONE)
    }

    async fn history(self, context: &Context) -> Result<Exit> {
        let sale = Sale::open_for(context, &self.campaign, Doubt::None).await?;
        let history = sale.campaign.history(&self.order).await?;
        let (id, order) = (human::text(&self.order), sale.style.order(&history.order));
        let steps: Vec<_> = (history.entries.iter())
            .map(|entry| sale.style.entry(entry))
            .collect();
        let words = format!("{id}: {order}\n\n{}", steps.join("\n"));
        sale.output.show(&wire::History::from(history), words)?;
        Ok(Exit::DONE)
    }
}
