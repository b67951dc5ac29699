//! What can be limited, and the quantities that limits are made of.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// What a limit applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// The whole campaign.
    Total,
    /// Each day.
    Day,
    /// Each subject.
    Subject,
    /// Each subject on each day.
    SubjectDay,
    /// Each order.
    Order,
}

/// What a limit counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Measure {
    /// Money, in minor units.
    Amount,
    /// Tickets, or whatever an order has several of.
    Units,
    /// Orders.
    Orders,
}

impl Measure {
    /// Every measure.
    pub const ALL: [Self; 3] = [Self::Amount, Self::Units, Self::Orders];

    /// Its name, such as `amount`.
    pub fn name(self) -> &'static str {
        ["amount", "units", "orders"][self as usize]
    }

    /// The largest limit on this measure. Usage stops just above it even where no limit is set.
    pub const fn largest_limit(self) -> u64 {
        match self {
            Self::Amount => 9_000_000_000_000_000,
            Self::Units => 1_000_000_000_000,
            Self::Orders => 4_000_000_000,
        }
    }
}

/// A scope and a measure. It is written `total.amount`, and parses from that.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Limit(u8);

const NAMES: [&str; 14] = [
    "total.amount",
    "total.units",
    "total.orders",
    "day.amount",
    "day.units",
    "day.orders",
    "subject.amount",
    "subject.units",
    "subject.orders",
    "subject_day.amount",
    "subject_day.units",
    "subject_day.orders",
    "order.amount",
    "order.units",
];

impl Limit {
    /// The budget.
    pub const TOTAL_AMOUNT: Self = Self(0);
    /// Units in the whole campaign.
    pub const TOTAL_UNITS: Self = Self(1);
    /// Orders in the whole campaign.
    pub const TOTAL_ORDERS: Self = Self(2);
    /// Money in a day.
    pub const DAY_AMOUNT: Self = Self(3);
    /// Units in a day.
    pub const DAY_UNITS: Self = Self(4);
    /// Orders in a day.
    pub const DAY_ORDERS: Self = Self(5);
    /// Money for one subject.
    pub const SUBJECT_AMOUNT: Self = Self(6);
    /// Units for one subject.
    pub const SUBJECT_UNITS: Self = Self(7);
    /// Orders for one subject.
    pub const SUBJECT_ORDERS: Self = Self(8);
    /// Money for one subject in a day.
    pub const SUBJECT_DAY_AMOUNT: Self = Self(9);
    /// Units for one subject in a day.
    pub const SUBJECT_DAY_UNITS: Self = Self(10);
    /// Orders for one subject in a day.
    pub const SUBJECT_DAY_ORDERS: Self = Self(11);
    /// Money in one order.
    pub const ORDER_AMOUNT: Self = Self(12);
    /// Units in one order.
    pub const ORDER_UNITS: Self = Self(13);

    /// The limit of a scope and a measure. There is none on the orders in an order.
    pub fn new(scope: Scope, measure: Measure) -> Option<Self> {
        Self::all().nth(scope as usize * 3 + measure as usize)
    }

    /// Every limit.
    pub fn all() -> impl ExactSizeIterator<Item = Self> {
        (0..NAMES.len() as u8).map(Self)
    }

    /// What it applies to.
    pub fn scope(self) -> Scope {
        use Scope::{Day, Order, Subject, SubjectDay, Total};
        [Total, Day, Subject, SubjectDay, Order][usize::from(self.0 / 3)]
    }

    /// What it counts.
    pub fn measure(self) -> Measure {
        Measure::ALL[usize::from(self.0 % 3)]
    }

    /// Its name, such as `subject_day.orders`.
    pub fn name(self) -> &'static str {
        NAMES[usize::from(self.0)]
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Limit {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::all()
            .find(|limit| limit.name() == name)
            .ok_or_else(|| {
                let known = NAMES.join(", ");
                Error::Invalid(format!("{name:?} is not a limit; these are: {known}"))
            })
    }
}

/// The value of each limit that is set.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Limits([Option<u64>; NAMES.len()]);

impl Limits {
    /// The limit's value, if it is set.
    pub fn get(&self, limit: Limit) -> Option<u64> {
        self.0[usize::from(limit.0)]
    }

    /// Sets a limit, or with `None` lifts it.
    pub fn set(&mut self, limit: Limit, value: impl Into<Option<u64>>) {
        self.0[usize::from(limit.0)] = value.into();
    }

    /// The limits that are set, with their values.
    pub fn iter(&self) -> impl Iterator<Item = (Limit, u64)> {
        Limit::all().filter_map(|limit| Some((limit, self.get(limit)?)))
    }

    /// What the limits of a scope leave after `used`.
    pub(super) fn room(&self, scope: Scope, used: Usage) -> Room {
        let [amount, units, orders] = Measure::ALL.map(|measure| {
            let limit = self.get(Limit::new(scope, measure)?)?;
            Some((limit as i64).saturating_sub_unsigned(used.get(measure)))
        });
        Room {
            amount,
            units,
            orders,
        }
    }
}

impl fmt::Debug for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// A quantity of each measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    /// Money, in minor units.
    pub amount: u64,
    /// Units.
    pub units: u64,
    /// Orders.
    pub orders: u64,
}

impl Usage {
    /// The three quantities, in the order of the fields.
    pub const fn new(amount: u64, units: u64, orders: u64) -> Self {
        Self {
            amount,
            units,
            orders,
        }
    }

    /// The quantity of one measure.
    pub fn get(self, measure: Measure) -> u64 {
        [self.amount, self.units, self.orders][measure as usize]
    }

    /// The sum, measure by measure. It saturates.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    /// The difference, measure by measure. It stops at zero.
    #[must_use]
    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }

    fn combine(self, other: Self, by: impl Fn(u64, u64) -> u64) -> Self {
        let [amount, units, orders] = Measure::ALL.map(|m| by(self.get(m), other.get(m)));
        Self::new(amount, units, orders)
    }
}

/// What limits leave. `None` is no limit; a negative number is an overdraft.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Room {
    /// Money, in minor units.
    pub amount: Option<i64>,
    /// Units.
    pub units: Option<i64>,
    /// Orders.
    pub orders: Option<i64>,
}

impl Room {
    /// What is left of one measure.
    pub fn get(self, measure: Measure) -> Option<i64> {
        [self.amount, self.units, self.orders][measure as usize]
    }

    /// How far usage is past the limits.
    pub fn overdraft(self) -> Usage {
        let [amount, units, orders] =
            Measure::ALL.map(|measure| self.get(measure).unwrap_or(0).min(0).unsigned_abs());
        Usage::new(amount, units, orders)
    }
}
