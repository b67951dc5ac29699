//! Connects a client's table of turns to Redis, the inbox and the clock.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::protocol::Verb;
use super::script::{Scripts, unpack_push};
use super::step::{Answer, Id, Step};
use super::table::{Caller, Seat, Table};
use super::target::Target;
use super::turn::{Event, Obstacle, Options};
use crate::batch::Batcher;
use crate::lease::Lease;
use crate::store::{Notice, Store, Topic};
use crate::watchers::Watchers;
use crate::{Error, Result};

pub(crate) struct Locks {
    pub(super) store: Store,
    pub(super) default_lease: Lease,
    /// Those who watch elections, by the key of the queue.
    pub(super) watchers: Arc<Watchers<()>>,
    batcher: Batcher<Scripts>,
    table: Mutex<Table>,
}

impl Locks {
    pub(crate) fn new(store: &Store, default_lease: Lease) -> Arc<Self> {
        let scripts = Scripts::new(store);
        let locks = Arc::new(Self {
            store: store.clone(),
            default_lease,
            watchers: Watchers::new(),
            table: Mutex::new(Table::new(scripts.inbox)),
            batcher: Batcher::new(scripts, store),
        });
        let weak = Arc::downgrade(&locks);
        store.inbox().listen(Topic::Lock, move |notice| {
            if let Some(locks) = weak.upgrade() {
                locks.notice(notice);
            }
        });
        let watchers = Arc::clone(&locks.watchers);
        (store.elections()).listen(Topic::Lock, move |notice| match notice {
            Notice::Message(key) => watchers.tell(&String::from_utf8_lossy(key), || None),
            Notice::Resync => watchers.wake_all(),
        });
        locks
    }

    /// Seats a caller in a turn. `None` means that the lock is not free, if it had to be.
    pub(super) fn arrive(
        self: &Arc<Self>,
        target: &Arc<Target>,
        options: Options,
        remote: Option<Id>,
        caller: Caller,
    ) -> Result<Option<Ticket>> {
        let seat = self.change(|table| table.arrive(target, options, remote, caller))?;
        Ok(seat.map(|seat| Ticket {
            locks: Arc::clone(self),
            seat: Some(seat),
        }))
    }

    /// Sends a step whose answer goes to the caller, and not to a turn.
    pub(super) fn call(&self, step: Step) -> impl Future<Output = Result<Answer>> + use<> {
        let (lane, priority) = (step.lane(&self.store), step.priority());
        self.batcher.call(lane, step, priority)
    }

    fn post(&self, step: Step, then: impl FnOnce(Result<Answer>) + Send + 'static) {
        let (lane, priority) = (step.lane(&self.store), step.priority());
        self.batcher.post(lane, step, priority, then);
    }

    /// Changes the table, and starts whatever that calls for.
    pub(super) fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = self.table.lock();
        let result = change(&mut table);
        let alarm = table.alarm.take_task();
        if table.outbox.is_empty() && alarm.is_none() {
            return result;
        }
        let outbox = mem::take(&mut table.outbox);
        // The batcher may answer at once, so the table is unlocked first.
        drop(table);
        for step in outbox {
            if step.verb.is_parting() {
                self.post(step, drop);
            } else {
                let (locks, serial) = (Arc::clone(self), step.recipient.serial());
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
                    self.change(|table| table.feed(to.serial(), Event::Pushed(push)));
                }
            }
            Notice::Resync => self.change(|table| table.feed_all(Event::PushesMissed)),
        }
    }

    fn answered(self: &Arc<Self>, serial: u64, answer: Result<Answer>) {
        let event = match answer {
            Ok(Answer::Stands(standing, _)) => Ok(Event::Answered(standing)),
            Ok(Answer::Busy) => Ok(Event::Busy),
            Ok(_) => Ok(Event::Gone),
            // Whatever Redis did, no caller gets anything by it.
            Err(Error::OutcomeUnknown(cause)) => Err(Error::NotApplied(cause)),
            Err(error) => Err(error),
        };
        self.change(|table| table.answered(serial, event));
    }
}

/// A caller's seat in a turn, whether it waits or held. Dropping it gives the seat up.
pub(super) struct Ticket {
    pub(super) locks: Arc<Locks>,
    seat: Option<Seat>,
}

impl Ticket {
    /// Why the caller still waits.
    pub(super) fn obstacle(&self) -> Result<Obstacle> {
        let seat = self.seat.expect("only handing it in takes the seat");
        self.locks.table.lock().obstacle(seat)
    }

    /// Ends a remote caller's request with this step, or with none.
    pub(super) fn part_with(self, parting: Option<Verb>) -> impl Future<Output = Result<()>> {
        if let Some(seat) = self.seat {
            self.locks.table.lock().set_parting(seat, parting);
        }
        self.hand_in()
    }

    /// Gives the seat up at once. If that ends the turn, the future waits until Redis knows.
    pub(super) fn hand_in(mut self) -> impl Future<Output = Result<()>> {
        let parting = self.locks.change(|table| {
            table.depart(self.seat.take()?);
            let is_parting = table.outbox.first()?.verb.is_parting();
            is_parting.then(|| table.outbox.remove(0))
        });
        // Posted, not called, so that it is sent even if the future is dropped.
        let confirmed = parting.map(|step| {
            let (confirm, confirmed) = oneshot::channel();
            self.locks.post(step, |answer| drop(confirm.send(answer)));
            confirmed
        });
        async {
            let Some(confirmed) = confirmed else {
                return Ok(());
            };
            let answer = confirmed.await.expect("a callback is always called");
            answer.map(drop)
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if let Some(seat) = self.seat {
            self.locks.change(|table| table.depart(seat));
        }
    }
}
