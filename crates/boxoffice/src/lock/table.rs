//! The turns of one client, and their callers. It feeds each turn its events and carries out its
//! actions, except that steps for Redis are only collected.

use std::collections::hash_map::Entry::Occupied;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::alarm::Alarm;
use super::profile::{Mode, Profile};
use super::protocol::Verb;
use super::step::{Id, Step};
use super::target::Target;
use super::turn::{Action, Dismissal, Event, Obstacle, Options, Turn};
use crate::lease::Validity;
use crate::{Error, Result};

/// How many callers of one client may hold or wait for locks at once.
const MAX_CALLERS: usize = 1_000_000;
/// How many ticks are handled before other users of the table get a chance.
const TICKS_AT_ONCE: usize = 512;

pub(super) struct Grant {
    pub(super) fence: i64,
    pub(super) validity: Validity,
    /// The end of its `max_hold`.
    pub(super) limit: Option<Instant>,
}

/// What a waiting caller is told.
pub(super) enum Told {
    Granted(Grant),
    Dismissed(Dismissal),
    Failed(Error),
}

pub(super) struct Caller {
    pub(super) profile: Profile,
    pub(super) told: oneshot::Sender<Told>,
}

/// A turn's serial number, and a caller's seat in it.
#[derive(Clone, Copy)]
pub(super) struct Seat(u64, u16);

#[derive(Default)]
pub(super) struct Table {
    inbox: u64,
    last_serial: u64,
    turns: HashMap<u64, Box<Entry>>,
    /// The latest turn of this process's own callers for each lock.
    newest: HashMap<Arc<Target>, u64>,
    callers: usize,
    /// Empty between events, and kept for its allocation.
    actions: Vec<Action<Caller>>,
    pub(super) alarm: Alarm,
    pub(super) outbox: SmallVec<[Step; 1]>,
}

struct Entry {
    turn: Turn<Caller>,
    target: Arc<Target>,
    id: Id,
    /// That of the latest caller to be granted, or else of the first.
    profile: Profile,
    validity: Option<Validity>,
    /// Why the latest request got no answer.
    failure: Option<Error>,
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
        target: &Arc<Target>,
        options: Options,
        remote: Option<Id>,
        caller: Caller,
    ) -> Result<Option<Seat>> {
        if self.callers >= MAX_CALLERS {
            let cause = "too many callers hold or wait for locks";
            return Err(Error::Overloaded(cause.into()));
        }
        let (now, serial) = (Instant::now(), self.last_serial + 1);
        let slot = remote
            .is_none()
            .then(|| self.newest.entry(Arc::clone(target)));
        if let Some(Occupied(newest)) = &slot
            && let newest = *newest.get()
            && let Some(entry) = self.turns.get_mut(&newest)
        {
            if options.only_if_free && entry.excludes(options.mode) {
                return Ok(None);
            }
            if entry.turn.has_room(options, now) {
                let seat = Seat(newest, entry.turn.admit(caller));
                self.callers += 1;
                if options.mode == Mode::Shared {
                    self.feed(newest, Event::Tick);
                }
                return Ok(Some(seat));
            }
            entry.next = Some(serial);
        }

        (self.callers, self.last_serial) = (self.callers + 1, serial);
        let mut entry = Box::new(Entry {
            turn: Turn::open(options, now, &mut self.actions),
            target: Arc::clone(target),
            id: remote.unwrap_or(Id::new(self.inbox, serial)),
            profile: caller.profile.clone(),
            validity: None,
            failure: None,
            next: None,
            tick: None,
        });
        let seat = Seat(serial, entry.turn.admit(caller));
        self.turns.insert(serial, entry);
        if let Some(slot) = slot {
            slot.insert_entry(serial);
        }
        self.act(serial);
        Ok(Some(seat))
    }

    pub(super) fn depart(&mut self, Seat(serial, seat): Seat) {
        self.callers -= 1;
        self.feed(serial, Event::Departed(seat));
    }

    /// Chooses the last step of a remote caller's request.
    pub(super) fn set_parting(&mut self, Seat(serial, _): Seat, parting: Option<Verb>) {
        if let Some(entry) = self.turns.get_mut(&serial) {
            entry.turn.parting = parting;
        }
    }

    /// Why a caller still waits. It is an error if the turn's latest request failed.
    pub(super) fn obstacle(&self, Seat(serial, _): Seat) -> Result<Obstacle> {
        (self.turns.get(&serial)).map_or(Ok(Obstacle::Silence), |entry| entry.obstacle())
    }

    pub(super) fn answered(&mut self, serial: u64, answer: Result<Event>) {
        if let Some(entry) = self.turns.get_mut(&serial) {
            let event = *answer.as_ref().unwrap_or(&Event::Failed);
            entry.failure = answer.err();
            self.feed(serial, event);
        }
    }

    pub(super) fn feed_all(&mut self, event: Event) {
        for serial in Vec::from_iter(self.turns.keys().copied()) {
            self.feed(serial, event);
        }
    }

    /// Handles ticks that are due, and returns the time of the next.
    pub(super) fn tick(&mut self) -> Option<Instant> {
        let now = Instant::now();
        for _ in 0..TICKS_AT_ONCE {
            let Some(serial) = self.alarm.pop_due(now) else {
                break;
            };
            (self.turns.entry(serial)).and_modify(|entry| entry.tick = None);
            self.feed(serial, Event::Tick);
        }
        self.alarm.rearm()
    }

    /// Gives an event to a turn, and if that ends it, passes the lock on to the client's next.
    pub(super) fn feed(&mut self, serial: u64, event: Event) {
        let mut next = Some((serial, event));
        while let Some((serial, event)) = next
            && let Some(entry) = self.turns.get_mut(&serial)
        {
            entry.turn.handle(event, Instant::now(), &mut self.actions);
            next = self.act(serial);
        }
    }

    /// Carries out a turn's actions. Returns an event for the turn behind it, if there is one.
    fn act(&mut self, serial: u64) -> Option<(u64, Event)> {
        let entry = self.turns.get_mut(&serial)?;
        let recipient = Id::new(self.inbox, serial);
        let (mut is_over, mut passed) = (false, None);
        for action in self.actions.drain(..) {
            match action {
                Action::Ask(verb) => self.outbox.push(entry.step(verb, recipient)),
                Action::Grant {
                    caller,
                    fence,
                    until,
                    limit,
                } => {
                    entry.profile = caller.profile;
                    let validity = entry.validity_until(until);
                    // A caller who has gone departs through its ticket.
                    let _ = caller.told.send(Told::Granted(Grant {
                        fence,
                        validity,
                        limit,
                    }));
                }
                Action::Extend(until) => _ = entry.validity.as_ref().map(|held| held.extend(until)),
                Action::Revoke => entry.validity.iter().for_each(Validity::end),
                Action::Dismiss(caller, why) => drop(caller.told.send(entry.dismissal(why))),
                Action::End { parting, passes } => {
                    // Otherwise the caller may be about to join again, and one call can do both.
                    let has_joined_again = entry.next.is_some() && passes.is_some();
                    let parting = if has_joined_again {
                        Some(Verb::HandOver)
                    } else {
                        parting
                    };
                    self.outbox
                        .extend(parting.map(|verb| entry.step(verb, recipient)));
                    (is_over, passed) = (true, passes);
                }
            }
        }

        let tick = if is_over {
            None
        } else {
            entry.turn.next_tick()
        };
        self.alarm.reset(serial, &mut entry.tick, tick);
        if !is_over {
            return None;
        }
        let entry = self.turns.remove(&serial)?;
        if entry.next.is_none() && !entry.turn.options.is_remote {
            self.newest.remove(&entry.target);
        }
        Some((entry.next?, Event::Passed(passed?)))
    }
}

impl Entry {
    fn step(&self, verb: Verb, recipient: Id) -> Step {
        let has_profile = matches!(verb, Verb::Join | Verb::Try | Verb::Renew(_));
        Step {
            target: Arc::clone(&self.target),
            verb,
            id: self.id,
            recipient,
            lease: self.turn.options.lease,
            profile: has_profile.then(|| self.profile.clone()),
        }
    }

    /// The callers of a turn share one validity, unless that has just lapsed.
    fn validity_until(&mut self, until: Instant) -> Validity {
        self.validity.take_if(|validity| !validity.extend(until));
        (self.validity.get_or_insert_with(|| Validity::until(until))).clone()
    }

    fn obstacle(&self) -> Result<Obstacle> {
        (self.failure.clone()).map_or_else(|| Ok(self.turn.obstacle()), Err)
    }

    /// Whether Redis is known to refuse a try in this mode.
    fn excludes(&self, mode: Mode) -> bool {
        [mode, self.turn.options.mode].contains(&Mode::Exclusive)
            && self.obstacle() == Ok(Obstacle::OtherCallers)
    }

    fn dismissal(&self, why: Dismissal) -> Told {
        match (why, &self.failure) {
            (Dismissal::Failed, Some(error)) => Told::Failed(error.clone()),
            _ => Told::Dismissed(why),
        }
    }
}
