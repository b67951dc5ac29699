//! The turns of one client, and their callers. It feeds each turn its events and carries out its
//! actions, except that steps for Redis are only collected.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use smallvec::SmallVec;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::alarm::Alarm;
use super::turn::{Action, Dismissal, Event, Push, Turn};
use super::wire::{Id, Step, Verb};
use crate::lease::{Lease, Validity};
use crate::store::Place;
use crate::{Error, Result};

/// How many callers of one client may hold or wait for locks at once.
const MAX_CALLERS: usize = 1_000_000;
/// How many ticks are handled before other users of the table get a chance.
const TICKS_AT_ONCE: usize = 512;

/// How a caller wants a lock.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub(super) lease: Lease,
    pub(super) window: Duration,
    pub(super) max_hold: Option<Duration>,
    pub(super) only_if_free: bool,
}

/// What a waiting caller is told.
pub(super) enum Verdict {
    Granted { fence: i64, validity: Validity },
    AskAgain,
    Busy,
    Failed(Error),
}

pub(super) type Caller = oneshot::Sender<Verdict>;

/// A turn's serial number, and a caller's place in it.
#[derive(Clone, Copy)]
pub(super) struct Seat(u64, u16);

#[derive(Default)]
pub(super) struct Table {
    inbox: u64,
    /// Turns and remote requests take their serial numbers from here.
    last_serial: u64,
    turns: HashMap<u64, Entry>,
    newest: HashMap<Arc<Place>, u64>,
    remote_requests: HashMap<u64, Arc<Notify>>,
    callers: usize,
    /// Empty between events, and kept for its allocation.
    actions: Vec<Action<Caller>>,
    pub(super) alarm: Alarm,
    pub(super) outbox: SmallVec<[Step; 2]>,
}

struct Entry {
    turn: Turn<Caller>,
    place: Arc<Place>,
    holder: Option<Validity>,
    /// The turn that this client opened next for the same lock.
    next: Option<u64>,
    tick: Option<Instant>,
}

impl Table {
    pub(super) fn new(inbox: u64) -> Self {
        Self {
            inbox,
            ..Self::default()
        }
    }

    /// Seats a caller in a turn. `None` means that the lock is not free, if it had to be.
    pub(super) fn arrive(
        &mut self,
        place: &Arc<Place>,
        terms: Terms,
        caller: Caller,
    ) -> Result<Option<Seat>> {
        if self.callers >= MAX_CALLERS {
            let cause = "too many callers hold or wait for locks";
            return Err(Error::Overloaded(cause.into()));
        }
        let now = Instant::now();
        if let Some(&serial) = self.newest.get(place)
            && let Some(Entry { turn, next, .. }) = self.turns.get_mut(&serial)
        {
            if terms.only_if_free && turn.is_contending() {
                return Ok(None);
            }
            if !terms.only_if_free && turn.has_room(terms.lease, terms.window, now) {
                self.callers += 1;
                return Ok(Some(Seat(serial, turn.admit(caller, terms.max_hold))));
            }
            *next = Some(self.last_serial + 1);
        }

        self.callers += 1;
        self.last_serial += 1;
        let serial = self.last_serial;
        let mut turn = Turn::open(terms.lease, terms.only_if_free, now, &mut self.actions);
        let seat = Seat(serial, turn.admit(caller, terms.max_hold));
        let entry = Entry {
            turn,
            place: Arc::clone(place),
            holder: None,
            next: None,
            tick: None,
        };
        self.turns.insert(serial, entry);
        self.newest.insert(Arc::clone(place), serial);
        self.act(serial, None);
        Ok(Some(seat))
    }

    pub(super) fn depart(&mut self, Seat(serial, place): Seat) {
        self.callers -= 1;
        self.feed(serial, Event::Departed(place), None);
    }

    /// Has `wake` notified whenever a remote request's turn may have reached the head.
    pub(super) fn expect_push(&mut self, wake: Arc<Notify>) -> Id {
        self.last_serial += 1;
        self.remote_requests.insert(self.last_serial, wake);
        Id::new(self.inbox, self.last_serial)
    }

    pub(super) fn stop_expecting(&mut self, request: Id) {
        self.remote_requests.remove(&request.serial());
    }

    pub(super) fn pushed(&mut self, to: Id, push: Push) {
        match self.remote_requests.get(&to.serial()) {
            Some(wake) => wake.notify_one(),
            None => self.feed(to.serial(), Event::Pushed(push), None),
        }
    }

    pub(super) fn doubt_all(&mut self) {
        for wake in self.remote_requests.values() {
            wake.notify_one();
        }
        for serial in Vec::from_iter(self.turns.keys().copied()) {
            self.feed(serial, Event::Doubted, None);
        }
    }

    /// Handles ticks that are due, and returns the time of the next.
    pub(super) fn tick(&mut self) -> Option<Instant> {
        let now = Instant::now();
        for _ in 0..TICKS_AT_ONCE {
            let Some(serial) = self.alarm.pop_due(now) else {
                break;
            };
            self.turns
                .entry(serial)
                .and_modify(|entry| entry.tick = None);
            self.feed(serial, Event::Tick, None);
        }
        self.alarm.rearm()
    }

    /// Gives an event to a turn, and if that ends it, passes the lock on to the client's next.
    /// `error` is the cause of [`Event::Failed`].
    pub(super) fn feed(&mut self, serial: u64, event: Event, error: Option<&Error>) {
        let mut next = Some((serial, event));
        while let Some((serial, event)) = next
            && let Some(entry) = self.turns.get_mut(&serial)
        {
            entry.turn.handle(event, Instant::now(), &mut self.actions);
            next = self.act(serial, error);
        }
    }

    /// Carries out a turn's actions. Returns an event for the turn behind it, if there is one.
    fn act(&mut self, serial: u64, error: Option<&Error>) -> Option<(u64, Event)> {
        let entry = self.turns.get_mut(&serial)?;
        let (id, lease) = (Id::new(self.inbox, serial), entry.turn.lease());
        let mut send = |verb| {
            let place = Arc::clone(&entry.place);
            self.outbox.push(Step { place, id, verb });
        };
        let (mut is_over, mut passed) = (false, None);
        for action in self.actions.drain(..) {
            match action {
                Action::Join { only_if_free } => send(Verb::Join {
                    attempt: id,
                    lease,
                    only_if_free,
                }),
                Action::Renew { number } => send(Verb::Renew { number }),
                Action::Grant {
                    caller,
                    fence,
                    until,
                } => {
                    let validity = entry.holder.insert(Validity::until(until)).clone();
                    // A caller who has gone departs through its ticket.
                    let _ = caller.send(Verdict::Granted { fence, validity });
                }
                Action::Extend(until) => entry.holder.iter().for_each(|held| held.extend(until)),
                Action::Revoke => entry.holder.iter().for_each(Validity::end),
                Action::Dismiss(caller, why) => drop(caller.send(verdict(why, error))),
                Action::Leave { passes } => {
                    // Otherwise the caller may be about to join again, and one call can do both.
                    let has_joined_again = entry.next.is_some() && passes.is_some();
                    send(if has_joined_again {
                        Verb::HandOver
                    } else {
                        Verb::Leave { number: None }
                    });
                    (is_over, passed) = (true, passes);
                }
                Action::Forget => is_over = true,
            }
        }

        let tick = entry.turn.next_tick().filter(|_| !is_over);
        self.alarm.reset(serial, &mut entry.tick, tick);
        if !is_over {
            return None;
        }
        let entry = self.turns.remove(&serial)?;
        if entry.next.is_none() {
            self.newest.remove(&entry.place);
        }
        Some((entry.next?, Event::Passed(passed?)))
    }
}

fn verdict(why: Dismissal, error: Option<&Error>) -> Verdict {
    match (why, error) {
        (Dismissal::Busy, _) => Verdict::Busy,
        (Dismissal::Failed, Some(error)) => Verdict::Failed(error.clone()),
        _ => Verdict::AskAgain,
    }
}
