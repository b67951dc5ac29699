//! The campaigns of a run: made before it, and read back after it.

use anyhow::Result;
use boxoffice::campaign::{Definition, Limit, Note, Operation, OrderState, State};
use boxoffice::{Client, Error};

use crate::history::{Books, History, Request, Standing};
use crate::pause;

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

fn all(rounds: u64) -> impl Iterator<Item = (String, u64)> {
    let roomy = ROOMY.map(|name| (name.to_owned(), ROOMY_AMOUNT));
    (0..rounds)
        .map(|round| (tight(round), TIGHT_AMOUNT))
        .chain(roomy)
}

pub(crate) async fn create(client: &Client, rounds: u64) -> Result<()> {
    for (name, amount) in all(rounds) {
        let definition = Definition::new()
            .limit(Limit::TOTAL_AMOUNT, amount)
            .limit(Limit::SUBJECT_ORDERS, ORDERS_PER_SUBJECT);
        client
            .campaign(name)
            .create(&definition, &Note::new("fault-run", "set-up"))
            .await?;
    }
    Ok(())
}

pub(crate) async fn read_books(client: &Client, rounds: u64, history: &mut History) -> Result<()> {
    pause(HOLD_MILLIS).await;
    for (name, amount_limit) in all(rounds) {
        let campaign = client.campaign(&name);
        let status = campaign.status().await?;
        let mut books = Books {
            amount_limit,
            orders_per_subject: ORDERS_PER_SUBJECT,
            spent: status.spent.amount,
            held: status.held.amount,
            available: status.available().amount.unwrap_or(0).unsigned_abs(),
            suspended: status.state == State::Suspended,
            ..Books::default()
        };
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
