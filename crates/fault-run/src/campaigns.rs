//! The campaigns of a run: made before it, and read back after it.

use anyhow::Result;
use boxoffice::campaign::{Definition, Limit, Note, Operation, OrderState, State};
use boxoffice::{Client, Error};

use crate::clock::pause;
use crate::history::{Books, History, Request, Standing};

/// These never sell out, so there are always grants to lose. Each starts on another shard.
pub(crate) const ROOMY: [&str; 3] = ["roomy-c", "roomy-b", "roomy-d"];
pub(crate) const HOLD_MILLIS: u64 = 1_000;
const ROOMY_AMOUNT: u64 = 1_000_000_000_000;
const TIGHT_AMOUNT: u64 = 5_000;
const ORDERS_PER_SUBJECT: u64 = 2;
const PAGE: usize = 1_000;

/// Each round has a campaign that sells out during it.
pub(crate) fn tight(round: u64) -> String {
    format!("tight-{round}")
}

/// Each round also has a promotion with tags and periods, and a subsidy that goes with its orders.
pub(crate) fn linked(round: u64) -> [String; 2] {
    ["promotion", "subsidy"].map(|name| format!("{name}-{round}"))
}

/// Every campaign's name and definition, and the campaign whose orders are the same as its own.
fn all(rounds: u64) -> Result<Vec<(String, Definition, Option<String>)>> {
    let plain = |amount| {
        let definition = Definition::new().limit(Limit::TOTAL_AMOUNT, amount);
        definition.limit(Limit::SUBJECT_ORDERS, ORDERS_PER_SUBJECT)
    };
    let mut all = Vec::from(ROOMY.map(|name| (name.into(), plain(ROOMY_AMOUNT), None)));
    for round in 0..rounds {
        let [promotion, subsidy] = linked(round);
        let grouped = |amount| plain(amount).group(round.to_string());
        let terms = (grouped(TIGHT_AMOUNT / 2)
            .tag("cinema")
            .time_zone("Asia/Shanghai".parse()?))
        .limit("cinema_hour.amount".parse()?, TIGHT_AMOUNT / 7)
        .limit("subject_week.orders".parse()?, 1);
        all.push((tight(round), plain(TIGHT_AMOUNT), None));
        all.push((promotion.clone(), terms, Some(subsidy.clone())));
        all.push((subsidy, grouped(TIGHT_AMOUNT / 20), Some(promotion)));
    }
    Ok(all)
}

pub(crate) async fn create(client: &Client, rounds: u64) -> Result<()> {
    for (name, definition, _) in all(rounds)? {
        client
            .campaign(name)
            .create(&definition, &Note::new("fault-run", "set-up"))
            .await?;
    }
    Ok(())
}

pub(crate) async fn read_books(client: &Client, rounds: u64, history: &mut History) -> Result<()> {
    pause(HOLD_MILLIS).await;
    for (name, definition, partner) in all(rounds)? {
        let campaign = client.campaign(&name);
        let status = campaign.status().await?;
        let mut books = Books {
            amount_limit: definition.limits.get(Limit::TOTAL_AMOUNT).unwrap_or(0),
            orders_per_subject: ORDERS_PER_SUBJECT,
            spent: status.spent.amount,
            held: status.held.amount,
            available: status.available().amount.unwrap_or(0).unsigned_abs(),
            suspended: status.state == State::Suspended,
            ..Books::default()
        };
        if partner.is_some() {
            let audit = campaign.verify().await?.replay;
            books.discrepancies = audit
                .discrepancies()
                .iter()
                .map(ToString::to_string)
                .collect();
            books.partner = partner;
        }
        let lookups = history.calls.iter().filter_map(|call| match &call.request {
            Request::Order(key, _) if key.campaign == name => Some(Operation::Show(key.id.clone())),
            _ => None,
        });
        for page in lookups.collect::<Vec<_>>().chunks(PAGE) {
            for answer in campaign.batch(page.to_vec()).await? {
                let order = match answer {
                    Err(Error::NotFound(_)) => continue,
                    answer => answer?.into_result()?.order,
                };
                let standing = match order.state {
                    OrderState::Spent => Standing::Charged(order.amount - order.refunded_amount),
                    _ => Standing::Void,
                };
                books.orders.insert(order.id, standing);
            }
        }
        history.books.insert(name, books);
    }
    Ok(())
}
