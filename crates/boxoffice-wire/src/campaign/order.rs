//! An order, and the requests that act on one.

use std::collections::BTreeMap;
use std::time::Duration;

use boxoffice::campaign as library;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Usage, is_default};

/// An order as the campaign has it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Order {
    /// Its id.
    pub order: String,
    /// `held`, `spent`, `expired` or `cancelled`.
    pub state: &'static str,
    /// The customer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Its tags, if it has any.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// The money that was granted, before refunds.
    pub amount: u64,
    /// The units that were granted, before refunds.
    pub units: u64,
    /// The money that refunds have given back, if any.
    #[serde(skip_serializing_if = "is_default")]
    pub refunded_amount: u64,
    /// The units that refunds have given back, if any.
    #[serde(skip_serializing_if = "is_default")]
    pub refunded_units: u64,
    /// Present if the id was cancelled without ever being granted.
    #[serde(skip_serializing_if = "is_default")]
    pub blocked: bool,
    /// When it was last charged, or when it was blocked.
    pub charged_at: Timestamp,
    /// When its hold ends or ended, if it is held or expired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl From<library::OrderRecord> for Order {
    fn from(record: library::OrderRecord) -> Self {
        Self {
            order: record.id,
            state: record.state.name(),
            subject: record.subject,
            tags: record.tags,
            amount: record.amount,
            units: record.units,
            refunded_amount: record.refunded_amount,
            refunded_units: record.refunded_units,
            blocked: record.blocked,
            charged_at: record.charged_at,
            expires_at: record.expires_at,
        }
    }
}

/// An order after an operation.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Receipt {
    /// The order afterwards.
    #[serde(flatten)]
    pub order: Order,
    /// It had been done before, so this changed nothing.
    pub replayed: bool,
    /// What this call gave back to the campaign, if anything.
    #[serde(skip_serializing_if = "is_default")]
    pub returned: Usage,
}

impl From<library::Receipt> for Receipt {
    fn from(receipt: library::Receipt) -> Self {
        Self {
            order: receipt.order.into(),
            replayed: receipt.replayed,
            returned: receipt.returned.into(),
        }
    }
}

/// Declares a request with the members of an order, and some of its own. serde cannot refuse unknown
/// members of a struct that is flattened, so they are written into each.
macro_rules! order_request {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize, ToSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// The customer. It is required if the campaign has a limit on subjects.
            #[schema(min_length = 1, max_length = 256)]
            pub subject: Option<String>,
            /// Money, in minor units.
            #[schema(maximum = 100_000_000_000_000_u64)]
            pub amount: u64,
            /// Tickets, or whatever an order has several of: 1 by default.
            #[schema(maximum = 1_000_000_000)]
            pub units: Option<u64>,
            /// Its value for each of the campaign's tags. Those with a limit are required.
            #[serde(default, deserialize_with = "crate::strict::texts")]
            pub tags: BTreeMap<String, String>,
            /// If less than `amount` is left, the least that it accepts.
            #[schema(maximum = 100_000_000_000_000_u64)]
            pub at_least: Option<u64>,
            /// Holds the grant this long for a confirmation. Without it, the grant is spent at once.
            #[schema(minimum = 1, maximum = 31_622_400_000_u64)]
            pub hold_ms: Option<u64>,
            $($own)*
        }

        impl $name {
            fn into_content(self, id: String) -> library::Order {
                let mut order = library::Order::new(id, self.amount);
                (order.subject, order.tags) = (self.subject, self.tags);
                order.units = self.units.unwrap_or(order.units);
                order.at_least = self.at_least;
                order.hold = self.hold_ms.map(Duration::from_millis);
                order
            }
        }
    };
}

order_request! {
    /// A request for part of a budget.
    DeductRequest {
        /// An earlier attempt had an unknown outcome. If this one is refused, the id is blocked.
        #[serde(default)]
        pub retry: bool,
    }
}

impl DeductRequest {
    pub(crate) fn into_order(self, id: String) -> library::Order {
        let retry = self.retry;
        let mut order = self.into_content(id);
        order.retry = retry;
        order
    }
}

order_request! {
    /// A deduct that is only tried.
    CheckRequest {
        /// The order's id. Without one, the order is taken to be new.
        #[schema(min_length = 1, max_length = 256)]
        pub order: Option<String>,
    }
}

/// The id under which a check without one is made.
const UNNAMED_ORDER: &str = "(a new order)";

impl From<CheckRequest> for library::Order {
    fn from(mut check: CheckRequest) -> Self {
        let id = check.order.take();
        check.into_content(id.unwrap_or_else(|| UNNAMED_ORDER.into()))
    }
}

/// The return of part of a spent order.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RefundRequest {
    /// Money to give back, in minor units.
    #[schema(maximum = 100_000_000_000_000_u64)]
    pub amount: u64,
    /// Units to give back: none by default.
    #[serde(default)]
    #[schema(maximum = 1_000_000_000)]
    pub units: u64,
    /// An earlier attempt had an unknown outcome.
    #[serde(default)]
    pub retry: bool,
}

/// A confirmation, a cancellation or a release.
#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StepRequest {
    /// An earlier attempt had an unknown outcome.
    #[serde(default)]
    pub retry: bool,
}
