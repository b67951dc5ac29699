//! The handle on a campaign, and its operations on one order.

use std::fmt;
use std::sync::Arc;

use super::book::Books;
use super::cursor::Owner;
use super::queueing::Campaigns;
use super::request::{Member, Request};
use super::terms::Keys;
use super::{Note, Operation, Order, Outcome, Refund};
use crate::{Client, Result};

impl Client {
    /// The campaign of this name, which has 1 to 256 bytes. This asks nothing of Redis.
    pub fn campaign(&self, name: impl AsRef<str>) -> Campaign {
        Campaign {
            campaigns: Arc::clone(&self.0.campaigns),
            name: name.as_ref().into(),
        }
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
/// [`Error::NotFound`]: crate::Error::NotFound
/// [`Error::OutcomeUnknown`]: crate::Error::OutcomeUnknown
///
/// # Cancel safety
///
/// An operation whose future is dropped before its batch leaves is never sent. Later, it may take
/// effect: treat it as [`Error::OutcomeUnknown`]. Other callers are not affected either way.
#[derive(Clone)]
pub struct Campaign {
    pub(super) campaigns: Arc<Campaigns>,
    pub(super) name: Arc<str>,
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
    ///
    /// [`Error::Conflict`]: crate::Error::Conflict
    /// [`Error::OutcomeUnknown`]: crate::Error::OutcomeUnknown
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

    /// Ends a hold, and gives back what it took. An order that has been confirmed meanwhile is left
    /// alone, with [`AlreadySpent`], so this is the call for a payment that has timed out.
    /// Like [`cancel`](Self::cancel), it ends an expired order and blocks an unknown id.
    ///
    /// [`AlreadySpent`]: super::Refusal::AlreadySpent
    pub async fn release(&self, id: impl Into<String>) -> Result<Outcome> {
        self.apply(Operation::Release(id.into())).await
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
        let request = Request::alone(Member::new(Arc::clone(&self.name), operation)?);
        self.campaigns.submit(request).await?.alone()
    }

    pub(super) fn books(&self) -> &Books {
        self.campaigns.batcher.combiner()
    }

    pub(super) fn as_owner(&self) -> Owner {
        let key = Keys::new(&self.books().store, self.name(), None).journal;
        let [a, b, c, d, ..] = sha1_smol::Sha1::from(key).digest().bytes();
        [a, b, c, d]
    }
}

impl fmt::Debug for Campaign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Campaign").field(&self.name).finish()
    }
}
