//! Every turn of one client. This feeds each its events, and carries out its actions.

use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::alarm::Alarm;
use super::turn::{Action, Dismissal, Event, Turn};
use super::wire::{Answer, Id, Step, Verb, Wire, unpack_push};
use crate::batch::Batcher;
use crate::lease::{Lease, Validity};
use crate::store::{Notice, Place, Store, Topic};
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

type Caller = oneshot::Sender<Verdict>;
type Confirmation = oneshot::Sender<Result<Answer>>;

pub(crate) struct Turns {
    pub(super) store: Store,
    batcher: Batcher<Wire>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    /// Turns and remote requests take their serial numbers from here.
    last_serial: u64,
    turns: HashMap<u64, Entry>,
    newest: HashMap<Arc<Place>, u64>,
    remote_requests: HashMap<u64, Arc<Notify>>,
    callers: usize,
    alarm: Alarm,
    /// Kept between events for its allocation.
    actions: Vec<Action<Caller>>,
}

struct Entry {
    turn: Turn<Caller>,
    place: Arc<Place>,
    holder: Option<Validity>,
    /// The turn that this client opened next for the same lock.
    next: Option<u64>,
    tick: Option<Instant>,
}

/// Steps to send once the table is unlocked, each with its turn's serial number.
type Outbox = Vec<(u64, Step)>;

impl Turns {
    pub(crate) fn new(store: &Store) -> Arc<Self> {
        let turns = Arc::new(Self {
            store: store.clone(),
            batcher: Batcher::new(Wire::new(store), store),
            table: Mutex::default(),
        });
        let weak = Arc::downgrade(&turns);
        store.inbox().listen(Topic::Lock, move |notice| {
            if let Some(turns) = weak.upgrade() {
                turns.notice(notice);
            }
        });
        turns
    }

    /// Sends a step that belongs to none of this client's turns.
    pub(super) fn call(&self, step: Step) -> impl Future<Output = Result<Answer>> + use<> {
        let (slot, priority) = (step.place.slot(), step.verb.priority());
        self.batcher.call(slot, step, priority)
    }

    pub(super) fn post(&self, step: Step, then: impl FnOnce(Result<Answer>) + Send + 'static) {
        let (slot, priority) = (step.place.slot(), step.verb.priority());
        self.batcher.post(slot, step, priority, then);
    }

    /// Gives a caller a place in a turn. `None` means that the lock is not free, if it had to be.
    pub(super) fn arrive(
        self: &Arc<Self>,
        place: &Arc<Place>,
        terms: Terms,
        caller: Caller,
    ) -> Result<Option<Ticket>> {
        let mut locked = self.table.lock();
        let table = &mut *locked;
        if table.callers >= MAX_CALLERS {
            return Err(Error::Overloaded(
                "too many callers hold or wait for locks".into(),
            ));
        }
        let now = Instant::now();
        let ticket = |serial, place| Ticket {
            turns: Arc::clone(self),
            serial,
            place: Some(place),
        };
        if let Some(&serial) = table.newest.get(place)
            && let Some(newest) = table.turns.get_mut(&serial)
        {
            if terms.only_if_free && newest.turn.is_contending() {
                return Ok(None);
            }
            if !terms.only_if_free && newest.turn.has_room(terms.lease, terms.window, now) {
                table.callers += 1;
                return Ok(Some(ticket(
                    serial,
                    newest.turn.admit(caller, terms.max_hold),
                )));
            }
            newest.next = Some(table.last_serial + 1);
        }

        table.callers += 1;
        table.last_serial += 1;
        let serial = table.last_serial;
        let mut turn = Turn::open(terms.lease, terms.only_if_free, now, &mut table.actions);
        let ticket = ticket(serial, turn.admit(caller, terms.max_hold));
        table.newest.insert(Arc::clone(place), serial);
        let place = Arc::clone(place);
        table.turns.insert(
            serial,
            Entry {
                turn,
                place,
                holder: None,
                next: None,
                tick: None,
            },
        );
        let mut outbox = Outbox::new();
        self.act(table, serial, None, &mut outbox);
        self.send(locked, outbox, None);
        Ok(Some(ticket))
    }

    /// Has `wake` notified whenever a remote request's turn may have reached the head.
    pub(super) fn expect_push(&self, wake: Arc<Notify>) -> (u64, Id) {
        let mut table = self.table.lock();
        table.last_serial += 1;
        let serial = table.last_serial;
        table.remote_requests.insert(serial, wake);
        (serial, self.batcher.combiner().id(serial))
    }

    pub(super) fn stop_expecting(&self, serial: u64) {
        self.table.lock().remote_requests.remove(&serial);
    }

    fn notice(self: &Arc<Self>, notice: Notice<'_>) {
        let mut table = self.table.lock();
        let mut outbox = Outbox::new();
        match notice {
            Notice::Message(payload) => {
                let Some((serial, push)) = unpack_push(payload) else {
                    return;
                };
                match table.remote_requests.get(&serial) {
                    Some(wake) => wake.notify_one(),
                    None => self.feed(&mut table, serial, Event::Pushed(push), None, &mut outbox),
                }
            }
            Notice::Resync => {
                table
                    .remote_requests
                    .values()
                    .for_each(|wake| wake.notify_one());
                for serial in table.turns.keys().copied().collect::<Vec<_>>() {
                    self.feed(&mut table, serial, Event::Doubted, None, &mut outbox);
                }
            }
        }
        self.send(table, outbox, None);
    }

    fn answered(self: &Arc<Self>, serial: u64, answer: Result<Answer>) {
        let (event, error) = match answer {
            Ok(Answer::Stands(standing, _)) => (Event::Answered(standing), None),
            Ok(_) => (Event::Refused, None),
            // Whatever Redis did, the turn will leave, and its callers get nothing.
            Err(Error::OutcomeUnknown(cause)) => (Event::Failed, Some(Error::NotApplied(cause))),
            Err(error) => (Event::Failed, Some(error)),
        };
        let mut table = self.table.lock();
        let mut outbox = Outbox::new();
        self.feed(&mut table, serial, event, error.as_ref(), &mut outbox);
        self.send(table, outbox, None);
    }

    /// Handles the ticks that are due, and returns the time of the next.
    fn tick(self: &Arc<Self>) -> Option<Instant> {
        let mut table = self.table.lock();
        let mut outbox = Outbox::new();
        let now = Instant::now();
        for _ in 0..TICKS_AT_ONCE {
            let Some(serial) = table.alarm.pop_due(now) else {
                break;
            };
            table
                .turns
                .entry(serial)
                .and_modify(|entry| entry.tick = None);
            self.feed(&mut table, serial, Event::Tick, None, &mut outbox);
        }
        let next = table.alarm.rearm();
        self.send(table, outbox, None);
        next
    }

    /// Gives an event to a turn, and if that ends it, passes the lock on to the client's next.
    fn feed(
        self: &Arc<Self>,
        table: &mut Table,
        serial: u64,
        event: Event,
        error: Option<&Error>,
        outbox: &mut Outbox,
    ) {
        let mut next = Some((serial, event));
        while let Some((serial, event)) = next
            && let Some(entry) = table.turns.get_mut(&serial)
        {
            entry.turn.handle(event, Instant::now(), &mut table.actions);
            next = self.act(table, serial, error, outbox);
        }
    }

    /// Carries out a turn's actions. Returns an event for the turn behind it, if there is one.
    fn act(
        self: &Arc<Self>,
        table: &mut Table,
        serial: u64,
        error: Option<&Error>,
        outbox: &mut Outbox,
    ) -> Option<(u64, Event)> {
        let entry = table.turns.get_mut(&serial)?;
        let id = self.batcher.combiner().id(serial);
        let mut send = |verb| {
            outbox.push((
                serial,
                Step {
                    place: Arc::clone(&entry.place),
                    id,
                    verb,
                },
            ))
        };
        let (mut is_over, mut passed) = (false, None);
        for action in table.actions.drain(..) {
            match action {
                Action::Join { only_if_free } => {
                    send(Verb::Join {
                        attempt: id,
                        lease: entry.turn.lease(),
                        only_if_free,
                    });
                }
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
                    send(Verb::Leave { number: None });
                    (is_over, passed) = (true, passes);
                }
                Action::Forget => is_over = true,
            }
        }

        let tick = entry.turn.next_tick().filter(|_| !is_over);
        if table.alarm.reset(serial, &mut entry.tick, tick) {
            let turns = Arc::downgrade(self);
            let ring = move || Weak::upgrade(&turns)?.tick();
            self.store.tasks().spawn(table.alarm.run(ring));
        }
        if !is_over {
            return None;
        }
        let entry = table.turns.remove(&serial)?;
        if table.newest.get(&entry.place) == Some(&serial) {
            table.newest.remove(&entry.place);
        }
        Some((entry.next?, Event::Passed(passed?)))
    }

    /// The batcher may answer at once, so the table is unlocked first. `confirm` hears the answer
    /// to the first leave, and is dropped if there is none.
    fn send(
        self: &Arc<Self>,
        table: MutexGuard<'_, Table>,
        outbox: Outbox,
        mut confirm: Option<Confirmation>,
    ) {
        drop(table);
        for (serial, step) in outbox {
            if !matches!(step.verb, Verb::Leave { .. }) {
                let turns = Arc::clone(self);
                self.post(step, move |answer| turns.answered(serial, answer));
            } else if let Some(confirm) = confirm.take() {
                self.post(step, |answer| drop(confirm.send(answer)));
            } else {
                self.post(step, drop);
            }
        }
    }
}

fn verdict(why: Dismissal, error: Option<&Error>) -> Verdict {
    match (why, error) {
        (Dismissal::Busy, _) => Verdict::Busy,
        (Dismissal::Failed, Some(error)) => Verdict::Failed(error.clone()),
        _ => Verdict::AskAgain,
    }
}

/// A caller's place in a turn, whether it waits or holds. Dropping it gives the place up.
pub(super) struct Ticket {
    turns: Arc<Turns>,
    serial: u64,
    place: Option<u16>,
}

impl Ticket {
    /// Departs, and if that ends the turn, waits until Redis has removed it.
    pub(super) async fn hand_in(mut self) -> Result<()> {
        let (confirm, confirmed) = oneshot::channel();
        self.depart(Some(confirm));
        confirmed.await.map_or(Ok(()), |answer| answer.map(drop))
    }

    fn depart(&mut self, confirm: Option<Confirmation>) {
        let Some(place) = self.place.take() else {
            return;
        };
        let mut table = self.turns.table.lock();
        table.callers -= 1;
        let mut outbox = Outbox::new();
        self.turns.feed(
            &mut table,
            self.serial,
            Event::Departed(place),
            None,
            &mut outbox,
        );
        self.turns.send(table, outbox, confirm);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.depart(None);
    }
}
