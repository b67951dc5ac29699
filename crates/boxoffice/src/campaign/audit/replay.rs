//! Works out every balance from a journal alone, and notes whatever a true journal cannot hold.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::civil::Date;

use super::booked::{Booked, step};
use super::{Discrepancy, Statement};
use crate::campaign::{Entry, Event, Limit, Movement, OrderRecord, Scope, Status, Step, Usage};

/// How many discrepancies a [`Replay`] keeps. It counts the rest.
const MAX_DISCREPANCIES: usize = 1_000;

/// Usage in all, and on the last day that had any charged to it.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    all: Usage,
    day: Date,
    on_that_day: Usage,
}

impl Tally {
    fn on(&self, day: Date) -> Usage {
        if day == self.day {
            self.on_that_day
        } else {
            Usage::default()
        }
    }

    fn charge(&mut self, day: Date, usage: Usage) {
        *self = Self {
            all: self.all.plus(usage),
            day,
            on_that_day: self.on(day).plus(usage),
        };
    }

    fn credit(&mut self, charged_on: Date, usage: Usage) {
        self.all = self.all.minus(usage);
        if charged_on == self.day {
            self.on_that_day = self.on_that_day.minus(usage);
        }
    }
}

/// The books as a journal tells them. Give it every entry from the first, in order.
///
/// It remembers each order and subject, in about 200 bytes apiece.
#[derive(Clone, Debug, Default)]
pub struct Replay {
    statement: Statement,
    seq: u64,
    time: Option<Timestamp>,
    total: Tally,
    /// Orders with no subject count under the empty one.
    subjects: IndexMap<Box<str>, Tally, RandomState>,
    orders: IndexMap<Box<str>, Booked, RandomState>,
    discrepancies: Vec<Discrepancy>,
    discrepancy_count: u64,
}

impl Replay {
    /// A replay of no entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next entry.
    pub fn apply(&mut self, entry: &Entry) {
        let (seq, expected) = (entry.seq, self.seq.saturating_add(1));
        self.note((seq != expected).then_some(Discrepancy::Gap { expected }));
        let impossible = |why: &str| Discrepancy::Impossible {
            seq,
            why: why.into(),
        };
        if self.time.is_some_and(|before| entry.time < before) {
            self.note([impossible("its time is before that of the previous entry")]);
        }
        if matches!(entry.event, Event::Created(..)) != (seq == 1) {
            self.note([impossible("the first entry, and no other, is the creation")]);
        }
        (self.seq, self.time) = (seq, Some(entry.time));
        self.statement.apply(entry);
        if let Event::Order(movement) = &entry.event {
            let fault = self.book(movement, entry.time).err();
            self.note(fault.map(|why| impossible(&format!("order {:?} {why}", movement.order))));
        }
    }

    /// Compares the balances with a status. Replay up to [`Status::position`] first.
    pub(super) fn compare(&mut self, status: &Status) {
        let (whole, definition) = (self.statement.whole(), self.statement.definition());
        let today = self.total.on(definition.day_of(status.now));
        let grants = whole.granted.orders - whole.repaired.orders;
        let found = [
            Discrepancy::between("the last entry", &self.seq, &status.position.seq()),
            Discrepancy::between("the definition", definition, &status.definition),
            Discrepancy::between("spent", &whole.spent, &status.spent),
            Discrepancy::between("held", &whole.held, &status.held),
            Discrepancy::between("today's usage", &today, &status.today),
            Discrepancy::between("the number of grants", &grants, &status.grants),
        ];
        self.note(found.into_iter().flatten());
    }

    /// The first 1,000 that were found.
    pub fn discrepancies(&self) -> &[Discrepancy] {
        &self.discrepancies
    }

    /// How many were found in all.
    pub fn discrepancy_count(&self) -> u64 {
        self.discrepancy_count
    }

    /// The sequence number of the last entry.
    pub fn seq(&self) -> u64 {
        self.seq
    }

    /// The campaign's terms, balances and days.
    pub fn statement(&self) -> &Statement {
        &self.statement
    }

    /// One order.
    pub fn order(&self, id: &str) -> Option<OrderRecord> {
        self.orders.get(id).map(|booked| self.record(id, booked))
    }

    /// Every order, by its first entry.
    pub fn orders(&self) -> impl ExactSizeIterator<Item = OrderRecord> {
        (self.orders.iter()).map(|(id, booked)| self.record(id, booked))
    }

    /// Every subject, with its usage in all and on `today`. Orders with no subject count under `""`.
    pub(super) fn subjects(
        &self,
        today: Date,
    ) -> impl ExactSizeIterator<Item = (&str, Usage, Usage)> {
        (self.subjects.iter()).map(move |(name, tally)| (&**name, tally.all, tally.on(today)))
    }

    pub(super) fn note(&mut self, found: impl IntoIterator<Item = Discrepancy>) {
        for discrepancy in found {
            self.discrepancy_count += 1;
            if self.discrepancies.len() < MAX_DISCREPANCIES {
                self.discrepancies.push(discrepancy);
            }
        }
    }

    fn record(&self, id: &str, booked: &Booked) -> OrderRecord {
        let subject = self.subjects.get_index(booked.subject);
        let name = subject.map(|(name, _)| &**name);
        booked.record(id, name.filter(|name| !name.is_empty()))
    }

    /// Moves an order and the tallies, or says why the order cannot take this step.
    fn book(&mut self, movement: &Movement, time: Timestamp) -> Result<(), &'static str> {
        let name = movement.subject.as_deref().unwrap_or_default();
        let subject = (self.subjects.get_index_of(name))
            .unwrap_or_else(|| self.subjects.insert_full(name.into(), Tally::default()).0);
        let known = self.orders.get_mut(movement.order.as_str());
        let before = known.as_deref().copied();
        let after = step(before, movement, subject, time)?;
        match known {
            Some(known) => *known = after,
            None => drop(self.orders.insert(movement.order.as_str().into(), after)),
        }

        let day = self.statement.definition().day_of(after.charged_at);
        let (taken, own) = (movement.taken(), &mut self.subjects[subject]);
        for tally in [&mut self.total, own] {
            match taken.orders {
                0 => tally.credit(day, movement.returned()),
                _ => tally.charge(day, taken),
            }
        }
        if taken.orders > 0 && !matches!(movement.step, Step::Repaired(_)) {
            let seq = self.seq;
            let exceeded = self.exceeded(&self.subjects[subject], taken);
            self.note(exceeded.map(|limit| Discrepancy::OverLimit { seq, limit }));
        }
        Ok(())
    }

    fn exceeded(&self, own: &Tally, order: Usage) -> Option<Limit> {
        let mut limits = self.statement.definition().limits.iter();
        let exceeded = limits.find(|&(limit, value)| {
            let used = match limit.scope() {
                Scope::Total => self.total.all,
                Scope::Day => self.total.on_that_day,
                Scope::Subject => own.all,
                Scope::SubjectDay => own.on_that_day,
                Scope::Order => order,
            };
            used.get(limit.measure()) > value
        });
        exceeded.map(|(limit, _)| limit)
    }
}
