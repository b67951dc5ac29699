//! What is used, and what limits leave.

use boxoffice::campaign as library;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

/// A quantity of each measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Usage {
    /// Money, in minor units.
    pub amount: u64,
    /// Tickets, or whatever an order has several of.
    pub units: u64,
    /// Orders.
    pub orders: u64,
}

impl From<library::Usage> for Usage {
    fn from(usage: library::Usage) -> Self {
        Self {
            amount: usage.amount,
            units: usage.units,
            orders: usage.orders,
        }
    }
}

/// What limits leave. `null` is no limit, and a negative number is an overdraft.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Room {
    /// Money, in minor units.
    pub amount: Option<i64>,
    /// Units.
    pub units: Option<i64>,
    /// Orders.
    pub orders: Option<i64>,
}

impl From<library::Room> for Room {
    fn from(room: library::Room) -> Self {
        Self {
            amount: room.amount,
            units: room.units,
            orders: room.orders,
        }
    }
}

/// What is held and spent in one scope, in its current period, and what its limits leave.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Tally {
    /// The scope, such as `week` or `cinema_day`.
    pub scope: String,
    /// What held and spent orders take.
    pub used: Usage,
    /// The limits: a value's own if it has an allotment, and otherwise the scope's.
    pub limit: Room,
    /// What they leave.
    pub available: Room,
    /// When the period ends, if the scope has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<Timestamp>,
}

pub(crate) fn tallies(tallies: &[library::Tally]) -> Vec<Tally> {
    let convert = |tally: &library::Tally| Tally {
        scope: tally.scope.to_string(),
        used: tally.used.into(),
        limit: tally.limit.into(),
        available: tally.available.into(),
        ends_at: tally.ends_at,
    };
    tallies.iter().map(convert).collect()
}
