//! One turn, as its process sees it: a pure state machine. Events go in and actions come out, and
//! the time is an argument, so `model` can try it under every interleaving.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::lease::Lease;

/// The low bits of a fence are the caller's place in its turn.
const PLACE_BITS: u32 = 11;
const PLACES: u16 = 1 << PLACE_BITS;

pub(super) fn fence(number: u64, place: u16) -> i64 {
    (number << PLACE_BITS | u64::from(place)).cast_signed()
}

pub(super) fn number_in(fence: i64) -> u64 {
    fence.cast_unsigned() >> PLACE_BITS
}

/// What Redis said of a turn, once its replicas had heard it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Standing {
    pub(super) number: u64,
    pub(super) stamp: u64,
    /// In the answer to a join, the number that was issued before this one. Otherwise 0.
    pub(super) previous: u64,
    /// When the request was sent.
    pub(super) sent: Instant,
    /// When the first of the turns ahead expires, unless it is renewed. `None` at the head.
    pub(super) behind_until: Option<Instant>,
    /// Until this time, the server may have forgotten a holder.
    pub(super) embargo: Option<Instant>,
}

/// A primary's word that a turn has reached the head. The primary may have been deposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Push {
    pub(super) stamp: u64,
    pub(super) number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Event {
    /// The caller at this place has released the lock, or stopped waiting.
    Departed(u16),
    Answered(Standing),
    /// Redis has no place for the turn: it was busy, or the turn has expired or been broken.
    Refused,
    /// The request got no answer.
    Failed,
    Pushed(Push),
    /// A push may have been missed.
    Doubted,
    /// This process's turn with this number has held the lock and is over.
    Passed(u64),
    /// The time of [`Turn::next_tick`] has come.
    Tick,
}

/// `C` is whatever reaches a caller.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Action<C> {
    Join {
        only_if_free: bool,
    },
    Renew {
        number: u64,
    },
    Grant {
        caller: C,
        fence: i64,
        until: Instant,
    },
    /// The holder may go on until this time.
    Extend(Instant),
    /// The holder has lost the lock.
    Revoke,
    Dismiss(C, Dismissal),
    /// The turn is over. `passes` is its number, if the lock is its to pass on.
    Leave {
        passes: Option<u64>,
    },
    /// The turn is over, and never was in Redis.
    Forget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dismissal {
    /// The turn was lost. The caller needs another.
    AskAgain,
    Busy,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Turn<C> {
    lease: Lease,
    opened: Instant,
    only_if_free: bool,
    places_taken: u16,
    waiters: VecDeque<Waiter<C>>,
    holder: Option<Holder>,
    phase: Phase,
    /// Once every earlier turn is known to be over, this stays true, whatever a failover undoes.
    is_head: bool,
    /// When to send the next renewal. `None` while a request is in flight.
    next_request: Option<Instant>,
    /// Something happened that the request in flight may not have seen.
    must_ask_again: bool,
    pushed: Option<Push>,
    passed: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Phase {
    Joining,
    Trusted(Standing),
    /// It is no longer renewed, and leaves when its holder lets go.
    Lost,
    /// Redis turned the join away.
    Unqueued,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Waiter<C> {
    place: u16,
    max_hold: Option<Duration>,
    caller: C,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Holder {
    place: u16,
    /// The end of its `max_hold`.
    limit: Option<Instant>,
}

impl<C> Turn<C> {
    /// The first caller must be admitted before any event.
    pub(super) fn open(
        lease: Lease,
        only_if_free: bool,
        now: Instant,
        out: &mut Vec<Action<C>>,
    ) -> Self {
        out.push(Action::Join { only_if_free });
        Self {
            lease,
            opened: now,
            only_if_free,
            places_taken: 0,
            waiters: VecDeque::with_capacity(1),
            holder: None,
            phase: Phase::Joining,
            is_head: false,
            next_request: None,
            must_ask_again: false,
            pushed: None,
            passed: None,
        }
    }

    pub(super) fn lease(&self) -> Lease {
        self.lease
    }

    /// Whether a new caller may share the turn. The window counts from before the join was sent,
    /// so the caller overtakes nobody who reached Redis more than a window ago.
    pub(super) fn has_room(&self, lease: Lease, window: Duration, now: Instant) -> bool {
        self.is_live()
            && !self.only_if_free
            && self.lease == lease
            && self.places_taken < PLACES
            && now < self.opened + window
    }

    /// Whether one of its callers holds the lock or is queued for it.
    pub(super) fn is_contending(&self) -> bool {
        self.is_live() && !self.is_empty()
    }

    /// Returns the caller's place. A turn that could grant at once is never idle, so no action
    /// follows.
    pub(super) fn admit(&mut self, caller: C, max_hold: Option<Duration>) -> u16 {
        let place = self.places_taken;
        self.places_taken += 1;
        self.waiters.push_back(Waiter {
            place,
            max_hold,
            caller,
        });
        place
    }

    /// After [`Action::Leave`] or [`Action::Forget`], the turn takes no more events.
    pub(super) fn handle(&mut self, event: Event, now: Instant, out: &mut Vec<Action<C>>) {
        if let Event::Departed(place) = event {
            self.depart(place);
        }
        if matches!(self.phase, Phase::Trusted(last) if now >= self.lease.valid_until(last.sent)) {
            self.lose(Dismissal::AskAgain, out);
        }
        match (event, self.phase) {
            (Event::Departed(_) | Event::Tick, _) | (_, Phase::Lost | Phase::Unqueued) => {}
            (Event::Answered(standing), _) => self.acknowledge(standing, now, out),
            (Event::Refused, Phase::Joining) if self.only_if_free => {
                self.lose(Dismissal::Busy, out);
                self.phase = Phase::Unqueued;
            }
            (Event::Refused, _) => self.lose(Dismissal::AskAgain, out),
            (Event::Failed, Phase::Joining) => self.lose(Dismissal::Failed, out),
            (Event::Failed, _) => self.next_request = Some(now + self.lease.length() / 30),
            (Event::Pushed(push), _) => {
                self.pushed = Some(push);
                self.must_ask_again |= !self.is_head || push.number == 0;
            }
            (Event::Doubted, _) => self.must_ask_again = true,
            (Event::Passed(number), _) => self.passed = Some(number),
        }
        self.advance(now, out);
    }

    /// When the turn next needs [`Event::Tick`].
    pub(super) fn next_tick(&self) -> Option<Instant> {
        let of_lease = match self.phase {
            Phase::Trusted(last) => [
                Some(self.lease.valid_until(last.sent)),
                self.next_request,
                last.embargo,
            ],
            _ => [None; 3],
        };
        of_lease
            .into_iter()
            .chain([self.eviction()])
            .flatten()
            .min()
    }

    fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Joining | Phase::Trusted(_))
    }

    fn is_empty(&self) -> bool {
        self.holder.is_none() && self.waiters.is_empty()
    }

    /// A holder who has overrun its `max_hold` gets a margin in which to stop.
    fn eviction(&self) -> Option<Instant> {
        Some(self.holder?.limit? + self.lease.margin())
    }

    fn depart(&mut self, place: u16) {
        if self.holder.is_some_and(|holder| holder.place == place) {
            self.holder = None;
        } else if let Ok(index) = self.waiters.binary_search_by_key(&place, |w| w.place) {
            self.waiters.remove(index);
        }
    }

    fn acknowledge(&mut self, mut standing: Standing, now: Instant, out: &mut Vec<Action<C>>) {
        if let Phase::Trusted(last) = self.phase {
            standing.previous = last.previous;
        }
        self.phase = Phase::Trusted(standing);
        self.is_head |= standing.behind_until.is_none();
        let renewal = self.lease.renew_at(standing.sent);
        self.next_request = Some(match standing.behind_until {
            Some(expiry) if !self.is_head => expiry.min(renewal),
            _ => renewal,
        });
        if let Some(holder) = self.holder {
            out.push(Action::Extend(self.end_of(holder, standing)));
        } else if self.only_if_free && standing.embargo.is_some_and(|end| now < end) {
            self.lose(Dismissal::Busy, out);
        }
    }

    fn lose(&mut self, why: Dismissal, out: &mut Vec<Action<C>>) {
        self.phase = Phase::Lost;
        if self.holder.is_some() {
            out.push(Action::Revoke);
        }
        out.extend(
            self.waiters
                .drain(..)
                .map(|waiter| Action::Dismiss(waiter.caller, why)),
        );
    }

    fn advance(&mut self, now: Instant, out: &mut Vec<Action<C>>) {
        if self.eviction().is_some_and(|time| now >= time) {
            self.holder = None;
        }
        match self.phase {
            // A leave sent now could overtake the join.
            Phase::Joining => {}
            Phase::Lost if self.is_empty() => out.push(Action::Leave { passes: None }),
            Phase::Lost => {}
            Phase::Unqueued => out.push(Action::Forget),
            Phase::Trusted(mut last) => {
                last.embargo.take_if(|end| now >= *end);
                self.phase = Phase::Trusted(last);
                self.heed_hints(last);
                if self.is_empty() {
                    let passes = self.is_head.then_some(last.number);
                    return out.push(Action::Leave { passes });
                }
                self.hand_over(last, now, out);
                if self
                    .next_request
                    .is_some_and(|time| self.must_ask_again || now >= time)
                {
                    (self.next_request, self.must_ask_again) = (None, false);
                    out.push(Action::Renew {
                        number: last.number,
                    });
                }
            }
        }
    }

    /// Two things show without asking that every earlier turn is over. One is a push under the
    /// stamp that was acknowledged: nothing has been expired since, so the earlier turns left of
    /// their own will. The other is the end of this process's own turn with the previous number.
    fn heed_hints(&mut self, last: Standing) {
        let expected = Push {
            stamp: last.stamp,
            number: last.number,
        };
        if self.pushed == Some(expected) {
            self.must_ask_again = false;
        }
        self.is_head |= self.pushed.take() == Some(expected);
        self.is_head |= self.passed.take() == Some(last.previous);
    }

    fn hand_over(&mut self, last: Standing, now: Instant, out: &mut Vec<Action<C>>) {
        // With less time left than this, a renewal is overdue, and the grant waits for it.
        let is_fresh = now + self.lease.renewal_interval() <= self.lease.valid_until(last.sent);
        if self.is_head
            && self.holder.is_none()
            && is_fresh
            && last.embargo.is_none()
            && let Some(Waiter {
                place,
                max_hold,
                caller,
            }) = self.waiters.pop_front()
        {
            let limit = max_hold.and_then(|time| now.checked_add(time));
            let holder = Holder { place, limit };
            self.holder = Some(holder);
            let (fence, until) = (fence(last.number, place), self.end_of(holder, last));
            out.push(Action::Grant {
                caller,
                fence,
                until,
            });
        }
    }

    fn end_of(&self, holder: Holder, last: Standing) -> Instant {
        let trusted = self.lease.valid_until(last.sent);
        holder.limit.map_or(trusted, |limit| limit.min(trusted))
    }
}
