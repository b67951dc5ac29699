//! Connects a client's table of turns to Redis, the inbox and the clock.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::table::{Caller, Seat, Table, Terms};
use super::turn::Event;
use super::wire::{Answer, Step, Wire, unpack_push};
use crate::batch::Batcher;
use crate::store::{Notice, Place, Store, Topic};
use crate::{Error, Result};

pub(crate) struct Locks {
    pub(super) store: Store,
    batcher: Batcher<Wire>,
    table: Mutex<Table>,
}

impl Locks {
    pub(crate) fn new(store: &Store) -> Arc<Self> {
        let wire = Wire::new(store);
        let locks = Arc::new(Self {
            store: store.clone(),
            table: Mutex::new(Table::new(wire.inbox)),
            batcher: Batcher::new(wire, store),
        });
        let weak = Arc::downgrade(&locks);
        store.inbox().listen(Topic::Lock, move |notice| {
            if let Some(locks) = weak.upgrade() {
                locks.notice(notice);
            }
        });
        locks
    }

    /// Seats a caller in a turn. `None` means that the lock is not free, if it had to be.
    pub(super) fn arrive(
        self: &Arc<Self>,
        place: &Arc<Place>,
        terms: Terms,
        caller: Caller,
    ) -> Result<Option<Ticket>> {
        let seat = self.change(|table| table.arrive(place, terms, caller))?;
        Ok(seat.map(|seat| Ticket {
            locks: Arc::clone(self),
            seat: Some(seat),
        }))
    }

    /// Sends a step whose answer goes to the caller, and not to a turn.
    pub(super) fn call(&self, step: Step) -> impl Future<Output = Result<Answer>> + use<> {
        let (lane, priority) = (step.lane(&self.store), step.verb.priority());
        self.batcher.call(lane, step, priority)
    }

    pub(super) fn post(&self, step: Step, then: impl FnOnce(Result<Answer>) + Send + 'static) {
        let (lane, priority) = (step.lane(&self.store), step.verb.priority());
        self.batcher.post(lane, step, priority, then);
    }

    /// Changes the table, and starts whatever that calls for.
    pub(super) fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = self.table.lock();
        let result = change(&mut table);
        let (outbox, alarm) = (mem::take(&mut table.outbox), table.alarm.take_task());
        // The batcher may answer at once, so the table is unlocked first.
        drop(table);
        for step in outbox {
            if step.verb.is_leave() {
                self.post(step, drop);
            } else {
                let (locks, serial) = (Arc::clone(self), step.id.serial());
                self.post(step, move |answer| locks.answered(serial, answer));
            }
        }
        if let Some(alarm) = alarm {
            let locks = Arc::downgrade(self);
            let ring = move || locks.upgrade()?.change(Table::tick);
            self.store.tasks().spawn(alarm.run(Box::new(ring)));
        }
        result
    }

    fn notice(self: &Arc<Self>, notice: Notice<'_>) {
        match notice {
            Notice::Message(payload) => {
                if let Some((to, push)) = unpack_push(payload) {
                    self.change(|table| table.pushed(to, push));
                }
            }
            Notice::Resync => self.change(Table::doubt_all),
        }
    }

    fn answered(self: &Arc<Self>, serial: u64, answer: Result<Answer>) {
        let (event, error) = match answer {
            Ok(Answer::Stands(standing, _)) => (Event::Answered(standing), None),
            Ok(_) => (Event::Refused, None),
            // Whatever Redis did, the turn will leave, and its callers get nothing.
            Err(Error::OutcomeUnknown(cause)) => (Event::Failed, Some(Error::NotApplied(cause))),
            Err(error) => (Event::Failed, Some(error)),
        };
        self.change(|table| table.feed(serial, event, error.as_ref()));
    }
}

/// A caller's seat in a turn, whether it waits or holds. Dropping it gives the seat up.
pub(super) struct Ticket {
    locks: Arc<Locks>,
    seat: Option<Seat>,
}

impl Ticket {
    /// Gives the seat up, and if that ends the turn, waits until Redis has removed it.
    pub(super) async fn hand_in(mut self) -> Result<()> {
        let leave = self.locks.change(|table| {
            table.depart(self.seat.take()?);
            let is_leave = table.outbox.first()?.verb.is_leave();
            is_leave.then(|| table.outbox.remove(0))
        });
        let Some(leave) = leave else { return Ok(()) };
        // Posted, not called, so that it is sent even if this future is dropped.
        let (confirm, confirmed) = oneshot::channel();
        self.locks.post(leave, |answer| drop(confirm.send(answer)));
        confirmed
            .await
            .expect("a callback is always called")
            .map(drop)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if let Some(seat) = self.seat {
            self.locks.change(|table| table.depart(seat));
        }
    }
}
