//! One turn, as its process sees it: a pure state machine. Events go in and actions come out, and
//! the time is an argument, so `model` can try it under every interleaving.
//!
//! One request of a remote caller is a turn too. It never renews and never trusts a push: it asks
//! Redis for the grant, because other requests for the same turn may be at other nodes.

use std::collections::VecDeque;
use std::time::Duration;

use smallvec::SmallVec;
use tokio::time::Instant;

use super::profile::Mode;
use super::protocol::{Push, SEATS, Standing, Verb, fence};
use crate::lease::Lease;

/// How a caller wants a lock. Only callers with equal options share a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Options {
    pub(super) mode: Mode,
    pub(super) lease: Lease,
    pub(super) window: Duration,
    pub(super) max_hold: Option<Duration>,
    pub(super) only_if_free: bool,
    pub(super) is_remote: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Event {
    /// The caller in this seat has released the lock, or stopped waiting.
    Departed(u16),
    Answered(Standing),
    /// Redis turned a try away.
    Busy,
    /// The turn has expired or been broken.
    Gone,
    /// The request got no answer.
    Failed,
    Pushed(Push),
    /// A push may have been missed.
    PushesMissed,
    /// This process's exclusive turn with this number has held the lock and is over.
    Passed(u64),
    /// The client will renew the turn no more.
    Abandoned,
    /// The time of [`Turn::next_tick`] has come, or a caller has been admitted.
    Tick,
}

/// `C` is whatever reaches a caller.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Action<C> {
    Ask(Verb),
    /// `until` is the end of the turn's lease, and `limit` that of this caller's `max_hold`.
    Grant {
        caller: C,
        fence: i64,
        until: Instant,
        limit: Option<Instant>,
    },
    /// The holders may go on until this time.
    Extend(Instant),
    /// The holders have lost the lock.
    Revoke,
    Dismiss(C, Dismissal),
    /// The turn is over, and takes no more events. `passes` is its number, if the lock is its to
    /// pass on.
    End {
        parting: Option<Verb>,
        passes: Option<u64>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dismissal {
    /// The turn was lost. The caller needs another.
    Lost,
    /// The join found that the turn had been granted before, and broken.
    Broken,
    Busy,
    Failed,
    Abandoned,
}

/// What keeps a turn's waiters from the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    OtherCallers,
    Embargo(Instant),
    /// Redis has not answered lately enough to tell.
    Silence,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Turn<C> {
    pub(super) options: Options,
    /// The turn's last step in Redis, if it needs one.
    pub(super) parting: Option<Verb>,
    opened: Instant,
    seats_taken: u16,
    waiters: VecDeque<(u16, C)>,
    /// Each seat with the end of its `max_hold`, in the order of their grants.
    holders: SmallVec<[(u16, Option<Instant>); 1]>,
    phase: Phase,
    /// Once the turn is known to fit, this stays true, whatever a failover undoes.
    is_granted: bool,
    is_abandoned: bool,
    is_asking: bool,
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
    /// It is no longer renewed, and ends when its holders let go.
    Lost,
}

impl<C> Turn<C> {
    /// The first caller must be admitted before any event.
    pub(super) fn open(options: Options, now: Instant, out: &mut Vec<Action<C>>) -> Self {
        let join = if options.only_if_free {
            Verb::Try
        } else {
            Verb::Join
        };
        let leave = if options.is_remote {
            Verb::Withdraw
        } else {
            Verb::Leave(None)
        };
        out.push(Action::Ask(join));
        Self {
            options,
            parting: Some(leave),
            opened: now,
            seats_taken: 0,
            waiters: VecDeque::with_capacity(1),
            holders: SmallVec::new(),
            phase: Phase::Joining,
            is_granted: false,
            is_abandoned: false,
            is_asking: true,
            next_request: None,
            must_ask_again: false,
            pushed: None,
            passed: None,
        }
    }

    /// Whether a new caller may share the turn. The window counts from before the join was sent,
    /// so the caller overtakes nobody who reached Redis more than a window ago.
    pub(super) fn has_room(&self, options: Options, now: Instant) -> bool {
        self.phase != Phase::Lost
            && !self.is_abandoned
            && !options.only_if_free
            && self.options == options
            && self.seats_taken < SEATS
            && now < self.opened + options.window
    }

    /// Returns the caller's seat.
    pub(super) fn admit(&mut self, caller: C) -> u16 {
        self.waiters.push_back((self.seats_taken, caller));
        self.seats_taken += 1;
        self.seats_taken - 1
    }

    pub(super) fn handle(&mut self, event: Event, now: Instant, out: &mut Vec<Action<C>>) {
        if let Event::Departed(seat) = event {
            self.depart(seat);
        }
        let lease = self.options.lease;
        if matches!(self.phase, Phase::Trusted(last) if now >= lease.valid_until(last.sent)) {
            self.lose(Dismissal::Lost, out);
        }
        match (event, self.phase) {
            (Event::Departed(_) | Event::Tick, _) | (_, Phase::Lost) => {}
            (Event::Answered(standing), _) => self.acknowledge(standing, out),
            (Event::Busy, _) => {
                self.lose(Dismissal::Busy, out);
                self.parting = None;
            }
            (Event::Gone, Phase::Joining) => self.lose(Dismissal::Broken, out),
            (Event::Gone, _) => self.lose(Dismissal::Lost, out),
            (Event::Failed, Phase::Joining) => self.lose(Dismissal::Failed, out),
            (Event::Failed, _) => {
                (self.is_asking, self.next_request) = (false, Some(lease.retry_at(now)));
            }
            (Event::Pushed(push), _) => {
                self.pushed = Some(push).filter(|_| !self.options.is_remote);
                self.must_ask_again |= !self.is_granted || push.number == 0;
            }
            (Event::PushesMissed, _) => self.must_ask_again = true,
            (Event::Passed(number), _) => self.passed = Some(number),
            (Event::Abandoned, _) => {
                self.is_abandoned = true;
                self.dismiss(Dismissal::Abandoned, out);
            }
        }
        self.advance(now, out);
    }

    /// When the turn next needs [`Event::Tick`].
    pub(super) fn next_tick(&self) -> Option<Instant> {
        let Phase::Trusted(last) = &self.phase else {
            return self.eviction();
        };
        let request = self.next_request.filter(|_| !self.is_abandoned);
        let times = [request, last.embargo, self.eviction()];
        let end = self.options.lease.valid_until(last.sent);
        Some(times.iter().flatten().copied().fold(end, Instant::min))
    }

    pub(super) fn obstacle(&self) -> Obstacle {
        match self.phase {
            Phase::Trusted(_) if self.is_asking => Obstacle::Silence,
            Phase::Trusted(_) if !self.is_granted || !self.holders.is_empty() => {
                Obstacle::OtherCallers
            }
            Phase::Trusted(last) => last.embargo.map_or(Obstacle::Silence, Obstacle::Embargo),
            Phase::Joining | Phase::Lost => Obstacle::Silence,
        }
    }

    /// A holder who has overrun its `max_hold` gets a margin in which to stop.
    fn eviction(&self) -> Option<Instant> {
        Some(self.holders.first()?.1? + self.options.lease.margin())
    }

    fn depart(&mut self, seat: u16) {
        if let Ok(index) = self.holders.binary_search_by_key(&seat, |holder| holder.0) {
            self.holders.remove(index);
        } else if let Ok(index) = self.waiters.binary_search_by_key(&seat, |waiter| waiter.0) {
            self.waiters.remove(index);
        }
    }

    fn acknowledge(&mut self, mut standing: Standing, out: &mut Vec<Action<C>>) {
        let Options {
            lease, is_remote, ..
        } = self.options;
        if let Phase::Trusted(last) = self.phase {
            standing.previous = last.previous;
            if is_remote {
                // A claim does not prolong the turn.
                standing.sent = last.sent;
            }
        }
        (self.phase, self.is_asking) = (Phase::Trusted(standing), false);
        self.is_granted |= standing.behind_until.is_none();
        let expiry_ahead = standing.behind_until.filter(|_| !self.is_granted);
        let renewal = (!is_remote).then(|| lease.renew_at(standing.sent));
        self.next_request = expiry_ahead.into_iter().chain(renewal).min();
        if !self.holders.is_empty() {
            out.push(Action::Extend(lease.valid_until(standing.sent)));
        }
    }

    fn lose(&mut self, why: Dismissal, out: &mut Vec<Action<C>>) {
        self.phase = Phase::Lost;
        if self.options.is_remote && !self.options.only_if_free && !self.is_empty() {
            // The caller will ask again under its id, and should find its place kept.
            self.parting = Some(Verb::Interrupt);
        }
        if !self.holders.is_empty() {
            out.push(Action::Revoke);
        }
        self.dismiss(why, out);
    }

    fn dismiss(&mut self, why: Dismissal, out: &mut Vec<Action<C>>) {
        let waiters = self.waiters.drain(..);
        out.extend(waiters.map(|(_, caller)| Action::Dismiss(caller, why)));
    }

    fn is_empty(&self) -> bool {
        self.holders.is_empty() && self.waiters.is_empty()
    }

    fn advance(&mut self, now: Instant, out: &mut Vec<Action<C>>) {
        while self.eviction().is_some_and(|time| now >= time) {
            self.holders.remove(0);
        }
        let mut passes = None;
        match self.phase {
            // A leave sent now could overtake the join.
            Phase::Joining => return,
            Phase::Lost => {}
            Phase::Trusted(mut last) => {
                last.embargo.take_if(|end| now >= *end);
                self.phase = Phase::Trusted(last);
                self.heed_hints(last);
                self.hand_over(last, now, out);
                self.ask_if_due(last, now, out);
                let was_alone = self.is_granted && self.options.mode == Mode::Exclusive;
                passes = was_alone.then_some(last.number);
            }
        }
        if self.is_empty() {
            let parting = self.parting;
            out.push(Action::End { parting, passes });
        }
    }

    /// Two things show without asking that the turn fits. One is a push under the stamp that was
    /// acknowledged: nothing has been expired since, so the turns that made room left of their own
    /// will. The other is the end of this process's own exclusive turn with the previous number.
    fn heed_hints(&mut self, last: Standing) {
        let expected = Push {
            stamp: last.stamp,
            number: last.number,
        };
        if self.pushed.take() == Some(expected) {
            (self.is_granted, self.must_ask_again) = (true, false);
        }
        self.is_granted |= self.passed.take() == Some(last.previous);
    }

    fn hand_over(&mut self, last: Standing, now: Instant, out: &mut Vec<Action<C>>) {
        let until = self.options.lease.valid_until(last.sent);
        // With less time left than this, a renewal is overdue, and the grant waits for it.
        let is_fresh = now + self.options.lease.renewal_interval() <= until;
        while self.is_granted
            && is_fresh
            && last.embargo.is_none()
            && (self.holders.is_empty() || self.options.mode == Mode::Shared)
            && let Some((seat, caller)) = self.waiters.pop_front()
        {
            let limit = self.options.max_hold.map(|time| now + time);
            self.holders.push((seat, limit));
            out.push(Action::Grant {
                caller,
                fence: fence(last.number, seat),
                until,
                limit,
            });
        }
    }

    fn ask_if_due(&mut self, last: Standing, now: Instant, out: &mut Vec<Action<C>>) {
        let is_due = self.must_ask_again || self.next_request.is_some_and(|time| now >= time);
        if is_due && !self.is_asking && !self.is_abandoned && !self.is_empty() {
            (self.is_asking, self.next_request, self.must_ask_again) = (true, None, false);
            let verb = if self.options.is_remote {
                Verb::Claim
            } else {
                Verb::Renew
            };
            out.push(Action::Ask(verb(last.number)));
        }
    }
}
