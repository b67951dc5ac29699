//! What operators do to a campaign.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};

use anyhow::{Result, bail, ensure};
use boxoffice::campaign::{
    self as library, Applied, Definition, Hours, Limit, Limits, Note, State, Zone,
};
use boxoffice::{Campaign, Outcome};
use boxoffice_wire::{self as wire, DayOffset};
use jiff::Timestamp;

use super::view;
use crate::context::Context;
use crate::exit::Exit;
use crate::output::human::{self, count};
use crate::output::{Output, remark};
use crate::parse;
use crate::sale::{Sale, Signature};

/// Limits and times, as `create` and `edit` take them.
#[derive(clap::Args)]
struct Terms {
    /// A limit, such as total.amount=1000000 or subject.orders=1. Repeat it for more
    #[arg(long = "limit", value_name = "SCOPE.MEASURE=N", value_parser = parse::limit)]
    #[arg(
        long_help = "A limit, such as total.amount=1000000. Repeat it for more.\n\
        Scopes: total, order; the periods hour, day, week, month; subject, or a tag;\n\
        or one of the last two with a period, as in cinema_day.\n\
        Measures: amount (in minor units), units, orders."
    )]
    limits: Vec<(Limit, u64)>,
    /// When new orders are first granted, such as 2030-05-01T20:00+08:00
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    starts_at: Option<Timestamp>,
    /// When new orders stop being granted
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    ends_at: Option<Timestamp>,
    /// Declare a tag that orders can have, such as cinema. Repeat it for up to eight
    #[arg(long = "tag", value_name = "NAME")]
    tags: Vec<String>,
    /// Grant new orders only in these hours, such as 'Mon-Fri 10:00-12:00; Sat,Sun 09:00-24:00'
    #[arg(long, value_name = "HOURS")]
    hours: Vec<Hours>,
}

impl Terms {
    fn apply_to(&self, definition: &mut Definition, lifted: &[Limit]) -> Result<()> {
        let set = (self.limits.iter()).map(|&(limit, value)| (limit, Some(value)));
        let mut named = BTreeSet::new();
        for (limit, value) in set.chain(lifted.iter().map(|&limit| (limit, None))) {
            ensure!(named.insert(limit), "the limit {limit} is given twice");
            definition.limits.set(limit, value);
        }
        definition.starts_at = self.starts_at.or(definition.starts_at);
        definition.ends_at = self.ends_at.or(definition.ends_at);
        for tag in &self.tags {
            if definition.check_tag(tag).is_err() {
                definition.tags.push(tag.clone());
            }
        }
        if !self.hours.is_empty() {
            let all = Vec::from_iter(self.hours.iter().map(Hours::to_string)).join(";");
            definition.hours = Some(all.parse()?);
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Create {
    /// The campaign's name
    name: String,
    #[command(flatten)]
    terms: Terms,
    /// Set no limit at all
    #[arg(long, conflicts_with = "limits")]
    unlimited: bool,
    /// The currency's code, such as CNY. It cannot be changed later
    #[arg(long, value_name = "CODE", value_parser = parse::currency)]
    currency: Option<String>,
    /// The UTC offset at whose midnight a day starts. It cannot be changed later
    #[arg(long, value_name = "OFFSET", allow_hyphen_values = true)]
    #[arg(default_value = "+00:00")]
    day_offset: DayOffset,
    /// The zone of periods and hours, such as Asia/Shanghai. It cannot be changed later
    #[arg(long, value_name = "ZONE", conflicts_with = "day_offset")]
    time_zone: Option<Zone>,
    /// The campaigns of a group can be changed together. It cannot be changed later
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    #[command(flatten)]
    by: Signature,
}

impl Create {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let mut definition = Definition::new().day_offset(self.day_offset.0);
        definition.currency = self.currency;
        (definition.time_zone, definition.group) = (self.time_zone, self.group);
        self.terms.apply_to(&mut definition, &[])?;
        ensure!(
            self.unlimited || definition.limits != Limits::default(),
            "give a --limit, such as total.amount=1000000, or say --unlimited"
        );
        let campaign = context.connection.client().await?.campaign(self.name);
        let applied = campaign.create(&definition, &self.by.note()).await?;
        done(context.output, "created", applied)
    }
}

#[derive(clap::Args)]
pub(crate) struct Act {
    /// The campaign's name
    name: String,
    #[command(flatten)]
    by: Signature,
}

impl Act {
    pub(super) async fn run(
        self,
        context: &Context,
        verb: &str,
        act: impl AsyncFnOnce(&Campaign, &Note) -> boxoffice::Result<Outcome<Applied>>,
    ) -> Result<Exit> {
        let sale = Sale::open(context, &self.name).await?;
        answer(&sale, verb, act(&sale.campaign, &self.by.note()).await?)
    }
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub(crate) struct TopUp {
    /// The campaign's name
    name: String,
    /// Names this top-up: sending it again changes nothing
    #[arg(long, requires = "reason")]
    id: String,
    /// Added to total.amount, in minor units. It may be negative
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = parse::amount::<i64>)]
    amount: i64,
    /// Added to total.units
    #[arg(long, value_name = "N", default_value_t = 0)]
    units: i64,
    /// Added to total.orders
    #[arg(long, value_name = "N", default_value_t = 0)]
    orders: i64,
    /// An earlier attempt had an unknown outcome
    #[arg(long)]
    retry: bool,
    #[command(flatten)]
    by: Signature,
}

impl TopUp {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let top_up = library::TopUp::new(self.id, self.amount);
        let mut top_up = top_up.units(self.units).orders(self.orders);
        top_up.doubt = top_up.doubt.or_retry(self.retry);
        let sale = Sale::open_for(context, &self.name, top_up.doubt).await?;
        let outcome = sale.campaign.top_up(&top_up, &self.by.note()).await?;
        answer(&sale, "topped up", outcome)
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true)
    .args(["limits", "lift", "starts_at", "no_start", "ends_at", "no_end", "tags", "hours", "no_hours"]))]
pub(crate) struct Edit {
    /// The campaign's name
    name: String,
    #[command(flatten)]
    terms: Terms,
    /// Remove a limit
    #[arg(long, value_name = "SCOPE.MEASURE")]
    lift: Vec<Limit>,
    /// Remove the start
    #[arg(long, conflicts_with = "starts_at")]
    no_start: bool,
    /// Remove the end
    #[arg(long, conflicts_with = "ends_at")]
    no_end: bool,
    /// Remove the hours
    #[arg(long, conflicts_with = "hours")]
    no_hours: bool,
    /// Refuse unless the campaign is still at the revision that `show` gave
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
    #[command(flatten)]
    by: Signature,
}

impl Edit {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let sale = Sale::open(context, &self.name).await?;
        // What can be wrong with the options does not depend on the definition.
        self.terms.apply_to(&mut Definition::new(), &self.lift)?;
        let change = |definition: &mut Definition| {
            let _ = self.terms.apply_to(definition, &self.lift);
            definition.starts_at.take_if(|_| self.no_start);
            definition.ends_at.take_if(|_| self.no_end);
            definition.hours.take_if(|_| self.no_hours);
        };
        let outcome = sale
            .campaign
            .amend(self.revision, change, &self.by.note())
            .await?;
        answer(&sale, "edited", outcome)
    }
}

#[derive(clap::Args)]
pub(crate) struct Close {
    #[command(flatten)]
    act: Act,
    /// The campaign's name again. Without it, a terminal asks
    #[arg(long, value_name = "NAME")]
    confirm: Option<String>,
}

impl Close {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let Act { name, by } = self.act;
        let sale = Sale::open(context, &name).await?;
        let typed = match self.confirm {
            None if io::stdin().is_terminal() && sale.status.state != State::Closed => {
                ask_for_name(&format!(
                    "This closes {name:?} for good: it takes no more orders, confirmations, \
                     refunds or repairs.\nTo stop it for a while, use `campaign pause`."
                ))?
            }
            given => given.unwrap_or_else(|| name.clone()),
        };
        ensure!(
            typed == name,
            "{typed:?} is not the campaign's name, so nothing was closed"
        );
        answer(&sale, "closed", sale.campaign.close(&by.note()).await?)
    }
}

#[derive(clap::Args)]
pub(crate) struct Purge {
    /// The campaign's name
    name: String,
    /// The campaign's name again. Without it, a terminal asks
    #[arg(long, value_name = "NAME")]
    confirm: Option<String>,
}

impl Purge {
    pub(super) async fn run(self, context: &Context) -> Result<Exit> {
        let sale = Sale::open(context, &self.name).await?;
        if sale.status.state != State::Closed {
            return sale.refused("not purged", boxoffice::Refusal::NotClosed);
        }
        let typed = self.confirm.map_or_else(|| ask(&sale), Ok)?;
        ensure!(
            typed == self.name,
            "{typed:?} is not the campaign's name, so nothing was purged"
        );
        if let Outcome::Refused(why) = sale.campaign.purge().await? {
            return sale.refused("not purged", why);
        }
        let words = format!("purged {}", human::text(&self.name));
        (sale.output).show(&wire::Progress { state: "purged" }, words)?;
        Ok(Exit::DONE)
    }
}

fn ask(sale: &Sale) -> Result<String> {
    let (name, entries) = (&sale.status.name, count(sale.status.position.seq()));
    if !io::stdin().is_terminal() {
        bail!("a purge cannot be undone: export the campaign, then add --confirm {name:?}");
    }
    ask_for_name(&format!(
        "This deletes {name:?}, its orders and its {entries} journal entries for good."
    ))
}

fn ask_for_name(warning: &str) -> Result<String> {
    remark(format_args!("{warning}\nType its name to go on:"));
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default())
}

pub(super) fn answer(sale: &Sale, verb: &str, outcome: Outcome<Applied>) -> Result<Exit> {
    match outcome {
        Outcome::Accepted(applied) => done(sale.output, verb, applied),
        Outcome::Refused(why) => sale.refused(&format!("not {verb}"), why),
    }
}

fn done(output: Output, verb: &str, applied: Applied) -> Result<Exit> {
    let campaign = view::campaign(&applied.status);
    let words = if applied.replayed {
        format!("already {verb}: nothing changed\n\n{campaign}")
    } else {
        format!("{verb}\n\n{campaign}")
    };
    output.show(&wire::Applied::from(applied), words)?;
    Ok(Exit::DONE)
}
