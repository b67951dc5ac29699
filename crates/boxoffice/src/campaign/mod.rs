//! A budget that many processes spend together, with no lock.
//!
//! The operations that wait in one process go to Redis as one script call, while the next batch
//! gathers. The script decides each alone and in turn, and journals what it changes. No grant takes
//! held + spent past a limit; an order is charged once, and never gets back more than it took.
//!
//! | order is | deduct, same content | confirm | cancel | refund, new id |
//! |---|---|---|---|---|
//! | unknown | grant or refuse | not found | the id is blocked | not found |
//! | held | replay | spent | released | refused |
//! | spent | replay | replay | the rest returns | applied, if within the rest |
//! | expired | refused | granted again, if the limits allow | cancelled | refused |
//! | cancelled | refused | refused | replay | refused |
//!
//! Start with [`Campaign`]. [`Replay`] and [`Statement`] work on journal entries alone.

mod admin;
mod audit;
mod book;
mod cursor;
mod definition;
mod desk;
mod entry;
mod format;
mod journal;
mod limit;
mod order;
mod outcome;
mod status;

use std::fmt;
use std::sync::Arc;

use futures_util::{StreamExt, stream};

pub use self::audit::{Discrepancy, Period, Replay, Statement, Verification};
use self::book::Books;
pub use self::cursor::Cursor;
pub use self::definition::{Definition, MAX_REASON_BYTES, Note, TopUp};
pub use self::entry::{Entry, Event, Movement, Step};
pub use self::journal::Journal;
pub use self::limit::{Limit, Limits, Measure, Room, Scope, Usage};
pub use self::order::{
    MAX_HOLD, MAX_ORDER_AMOUNT, MAX_ORDER_UNITS, Operation, Order, OrderRecord, OrderState, Refund,
};
pub use self::outcome::{Applied, Outcome, Receipt, Refusal};
pub use self::status::{OrderHistory, State, Status, SubjectStatus};
use crate::batch::{Batcher, Priority};
use crate::store::Store;
use crate::{Client, Error, Result, name};

/// The most operations in one [`Campaign::batch`].
pub const MAX_BATCH: usize = 10_000;
/// How many campaigns a listing reads at a time.
const LISTING_WIDTH: usize = 32;

/// What the campaigns of one client share.
pub(crate) struct Campaigns(Batcher<Books>);

impl Campaigns {
    pub(crate) fn new(store: &Store) -> Self {
        Self(Batcher::new(Books::new(store.clone()), store))
    }
}

impl Client {
    /// The campaign of this name, which has 1 to 256 bytes. This asks nothing of Redis.
    pub fn campaign(&self, name: impl AsRef<str>) -> Campaign {
        Campaign {
            client: self.clone(),
            name: name.as_ref().into(),
        }
    }

    /// The status of every campaign, by name. It scans all of Redis's keys, so it is for
    /// operators and not for a request's path. A campaign that this version cannot read is logged
    /// and left out.
    pub async fn campaigns(&self) -> Result<Vec<Status>> {
        let names = self.0.store.scan(book::KIND).await?;
        let campaigns: Vec<_> = names.iter().map(|name| self.campaign(name)).collect();
        let read = |campaign: Campaign| async move { (campaign.status().await, campaign.name) };
        let mut statuses = stream::iter(campaigns).map(read).buffered(LISTING_WIDTH);
        let mut found = Vec::new();
        while let Some((status, name)) = statuses.next().await {
            match status {
                // A purge leaves a trace.
                Err(Error::NotFound(_)) => {}
                Err(error @ Error::Incompatible(_)) => {
                    tracing::warn!(%error, %name, "left a campaign out of the list")
                }
                status => found.push(status?),
            }
        }
        Ok(found)
    }
}

/// A handle on a campaign. It is cheap to clone, and all handles of a client share batches.
///
/// ```no_run
/// use boxoffice::{Order, Outcome};
///
/// # async fn sell(client: boxoffice::Client) -> boxoffice::Result<()> {
/// let sale = client.campaign("friday");
/// match sale.deduct(Order::new("A1001", 1500).subject("13800000000")).await? {
///     Outcome::Accepted(receipt) => println!("{} off", receipt.order.amount),
///     Outcome::Refused(why) => println!("full price: {why}"),
/// }
/// # Ok(())
/// # }
/// ```
///
/// Every method fails with [`Error::NotFound`] if the campaign does not exist.
///
/// # Cancel safety
///
/// An operation whose future is dropped before its batch leaves is never sent. Later, it may take
/// effect: treat it as [`Error::OutcomeUnknown`]. Other callers are not affected either way.
#[derive(Clone)]
pub struct Campaign {
    client: Client,
    name: Arc<str>,
}

impl Campaign {
    /// The campaign's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Takes an order's amount and units from every limit, or refuses and takes nothing.
    ///
    /// An order that was granted before is accepted again, even after a sell-out or a pause. The
    /// same id with other content is [`Error::Conflict`]. After [`Error::OutcomeUnknown`], send the
    /// order again with [`Order::retry`], or [`cancel`](Self::cancel) it.
    pub async fn deduct(&self, order: Order) -> Result<Outcome> {
        self.apply(Operation::Deduct(order)).await
    }

    /// What [`deduct`](Self::deduct) would answer now. It changes and promises nothing.
    pub async fn check(&self, order: Order) -> Result<Outcome> {
        self.apply(Operation::Check(order)).await
    }

    /// Turns a held order into a spent one. If its hold has expired, it is granted again and
    /// charged to today, provided that the limits allow.
    pub async fn confirm(&self, id: impl Into<String>) -> Result<Outcome> {
        self.apply(Operation::Confirm(id.into())).await
    }

    /// Ends an order, and gives back what it still has. Cancelling an unknown id blocks it, so a
    /// deduct that is still on its way will be refused.
    pub async fn cancel(&self, id: impl Into<String>) -> Result<Outcome> {
        self.apply(Operation::Cancel(id.into())).await
    }

    /// Gives back part of a spent order, which stays spent and still counts as an order.
    pub async fn refund(&self, refund: Refund) -> Result<Outcome> {
        self.apply(Operation::Refund(refund)).await
    }

    /// Books as spent an order that really happened and that the campaign lacks, even past the
    /// limits and while it is paused or suspended. The order may be unknown, blocked, held or
    /// expired; one that was granted and then cancelled is refused.
    pub async fn repair(&self, order: Order, by: &Note) -> Result<Outcome> {
        self.apply(Operation::Repair(order, Box::new(by.clone())))
            .await
    }

    /// Carries out any one operation.
    pub async fn apply(&self, operation: Operation) -> Result<Outcome> {
        let priority = match operation {
            Operation::Confirm(_) | Operation::Cancel(_) | Operation::Refund(_) => Priority::Urgent,
            _ => Priority::Normal,
        };
        self.queue(operation, priority)?.await
    }

    /// Carries out up to [`MAX_BATCH`] operations in their order, and answers them in that order.
    /// Each succeeds or fails alone, and those of other callers may come between them.
    pub async fn batch(&self, operations: Vec<Operation>) -> Result<Vec<Result<Outcome>>> {
        name::check("campaign name", &self.name)?;
        let count = operations.len();
        definition::at_most("the number of operations", count as u64, MAX_BATCH as u64)?;
        let queue = |operation| self.queue(operation, Priority::Normal);
        let queued: Vec<_> = operations.into_iter().map(queue).collect();
        let mut answers = Vec::with_capacity(count);
        for operation in queued {
            answers.push(async { operation?.await }.await);
        }
        Ok(answers)
    }

    fn queue(
        &self,
        operation: Operation,
        priority: Priority,
    ) -> Result<impl Future<Output = Result<Outcome>> + use<>> {
        name::check("campaign name", &self.name)?;
        operation.check()?;
        let batcher = &self.client.0.campaigns.0;
        Ok(batcher.call(Arc::clone(&self.name), operation, priority))
    }

    fn books(&self) -> &Books {
        self.client.0.campaigns.0.combiner()
    }
}

impl fmt::Debug for Campaign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Campaign").field(&self.name).finish()
    }
}
