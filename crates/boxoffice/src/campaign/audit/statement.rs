//! Sums a journal by day, in memory that grows only with the days.

use jiff::civil::Date;

use crate::campaign::{Definition, Entry, Event, Limit, Movement, Room, Scope, Step, TopUp, Usage};

/// What moved in a stretch of time, and the balances at its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Period {
    /// Taken by deducts, holds, late confirmations and repairs.
    pub granted: Usage,
    /// The part of `granted` that repairs took.
    pub repaired: Usage,
    /// Given back by cancellations, refunds and expiries, whenever it had been granted.
    pub returned: Usage,
    /// Spent at the end.
    pub spent: Usage,
    /// Held at the end.
    pub held: Usage,
    /// What the `total` limits left at the end.
    pub available: Room,
}

impl Period {
    fn record(&mut self, movement: &Movement) {
        let (taken, returned) = (movement.taken(), movement.returned());
        let used = self.spent.plus(self.held).plus(taken).minus(returned);
        self.granted = self.granted.plus(taken);
        self.returned = self.returned.plus(returned);
        match movement.step {
            Step::Held { .. } => self.held = self.held.plus(taken),
            Step::Confirmed | Step::Expired | Step::Released => {
                self.held = self.held.minus(movement.whole());
            }
            Step::Repaired(_) => self.repaired = self.repaired.plus(taken),
            _ => {}
        }
        self.spent = used.minus(self.held);
    }
}

/// A campaign's statement, whole and by day. Give it every entry from the first, in order.
///
/// An entry belongs to the day of its time, which never runs backwards, so a day that is over never
/// changes.
#[derive(Clone, Debug, Default)]
pub struct Statement {
    definition: Definition,
    whole: Period,
    days: Vec<(Date, Period)>,
}

impl Statement {
    /// A statement of no entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next entry.
    pub fn apply(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Created(definition, _) | Event::Edited(definition, _) => {
                self.definition.clone_from(definition);
            }
            Event::ToppedUp(top_up, _) => self.top_up(top_up),
            _ => {}
        }
        let date = self.definition.day_of(entry.time);
        if self.days.last().is_none_or(|&(last, _)| last < date) {
            let opening = Period {
                spent: self.whole.spent,
                held: self.whole.held,
                ..Period::default()
            };
            self.days.push((date, opening));
        }
        let today = self.days.last_mut().map(|(_, period)| period);
        for period in today.into_iter().chain([&mut self.whole]) {
            if let Event::Order(movement) = &entry.event {
                period.record(movement);
            }
            let used = period.spent.plus(period.held);
            period.available = self.definition.limits.room(Scope::Total, used);
        }
    }

    fn top_up(&mut self, top_up: &TopUp) {
        let limits = &mut self.definition.limits;
        for limit in Limit::all().filter(|limit| limit.scope() == Scope::Total) {
            let raised = |value: u64| value.saturating_add_signed(top_up.get(limit.measure()));
            limits.set(limit, limits.get(limit).map(raised));
        }
    }

    /// The campaign's terms after the last entry.
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    /// Everything from the first entry to the last.
    pub fn whole(&self) -> &Period {
        &self.whole
    }

    /// Each day on which anything happened, in order.
    pub fn days(&self) -> &[(Date, Period)] {
        &self.days
    }
}
