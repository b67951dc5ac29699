//! Who orders what. An order is a function of its number, so every round sells to the same crowd.

use boxoffice_wire::Money;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

/// ¥10,000, in fen.
pub(super) const BUDGET: u64 = 1_000_000;
pub(super) const PROCESSES: u32 = 4;
pub(super) const CALLERS: u32 = 64;

pub(super) fn yuan(fen: u64) -> String {
    Money::of(Some("CNY")).show(fen)
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Crowd {
    pub(super) orders: u32,
}

pub(super) struct Wish {
    pub(super) number: u32,
    customer: u32,
    pub(super) amount: u64,
    /// A second process gets the same order.
    is_sent_twice: bool,
    pub(super) is_cancelled: bool,
}

impl Wish {
    pub(super) fn id(&self) -> String {
        format!("A{:06}", self.number)
    }

    pub(super) fn subject(&self) -> String {
        format!("customer-{}", self.customer)
    }
}

impl Crowd {
    pub(super) fn of(orders: u32) -> Self {
        Self { orders }
    }

    pub(super) fn wish(self, number: u32) -> Wish {
        let mut dice = SmallRng::seed_from_u64(number.into());
        // Together the orders ask for one and a half budgets, so the sale sells out near its end.
        let mean = BUDGET * 3 / 2 / u64::from(self.orders);
        let comes_again = dice.random_ratio(1, 20);
        Wish {
            number,
            customer: if comes_again {
                dice.random_range(0..=number)
            } else {
                number
            },
            amount: dice.random_range(mean / 2..=mean * 3 / 2),
            is_sent_twice: dice.random_ratio(1, 10),
            is_cancelled: dice.random_ratio(1, 8),
        }
    }

    /// The orders that reach one process, each with whether it is a copy of another's.
    pub(super) fn arrivals(self, process: u32) -> impl Iterator<Item = (Wish, bool)> {
        (0..self.orders).filter_map(move |number| {
            let wish = self.wish(number);
            let is_copy = wish.is_sent_twice && (number + 1) % PROCESSES == process;
            (is_copy || number % PROCESSES == process).then_some((wish, is_copy))
        })
    }
}
