//! What the Lua does to a queue, in ticks of the model's clock. `against_lua` holds it to that.

use super::scenario::Flaw;
use crate::lock::profile::Mode;
use crate::lock::protocol::{Push, Verb};

pub(super) const LEASE_TICKS: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub(super) id: u8,
    /// Who gets the pushes.
    pub(super) recipient: u8,
    pub(super) verb: Verb,
    pub(super) mode: Mode,
    pub(super) is_resent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reply {
    Stands {
        number: u64,
        stamp: u64,
        previous: u64,
        /// The first deadline, if the turn is not granted.
        behind: Option<u8>,
    },
    Busy,
    Gone,
    Done,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Server {
    /// Tells the stamps of a promoted replica from those of the primary that it replaced.
    pub(super) era: u64,
    pub(super) flaw: Option<Flaw>,
    last: u64,
    stamp: u64,
    stamps_made: u64,
    queue: Vec<Queued>,
    /// How many turns at the head of the queue hold the lock.
    held: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Queued {
    id: u8,
    mode: Mode,
    number: u64,
    deadline: u8,
    state: State,
    recipient: Option<u8>,
    second: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum State {
    Waiting,
    Claimed,
    Broken,
}

impl Server {
    /// Returns the reply, and a push for each holder that has something new to hear.
    pub(super) fn run(&mut self, request: Request, now: u8) -> (Reply, Vec<(u8, Push)>) {
        let known = self.pushes();
        self.advance(now);
        let reply = self.step(request, now);
        if self.queue.is_empty() {
            self.stamp = 0;
        }
        let mut pushes = self.pushes();
        pushes.retain(|&(to, push)| {
            let is_told = to == request.recipient && matches!(reply, Reply::Stands { .. });
            let is_known = |&(old_to, old): &(u8, Push)| (old_to, old.number) == (to, push.number);
            !is_told && !known.iter().any(is_known)
        });
        (reply, pushes)
    }

    /// What it would be true to push now.
    pub(super) fn pushes(&self) -> Vec<(u8, Push)> {
        let push = |turn: &Queued| {
            let number = if turn.state == State::Broken {
                0
            } else {
                turn.number
            };
            let stamp = self.stamp;
            Some((turn.recipient?, Push { stamp, number }))
        };
        self.queue[..self.held].iter().filter_map(push).collect()
    }

    fn restamp(&mut self, unless: Flaw) {
        if self.flaw != Some(unless) {
            let is_counter = self.flaw == Some(Flaw::CounterAsStamp);
            self.stamps_made += 1;
            self.stamp = self.stamps_made + if is_counter { 0 } else { self.era << 32 };
        }
    }

    fn used(&self) -> u16 {
        let weight = |turn: &Queued| match self.flaw {
            Some(Flaw::TurnsCountedForWeights) => 1,
            _ => turn.mode.weight_and_capacity().0,
        };
        self.queue[..self.held].iter().map(weight).sum()
    }

    fn fits(&self, mode: Mode) -> bool {
        let (weight, capacity) = mode.weight_and_capacity();
        self.used() + weight <= capacity
    }

    fn advance(&mut self, now: u8) {
        self.held = 0;
        while self.fits(Mode::Shared)
            && let Some(turn) = self.queue.get(self.held)
        {
            if turn.deadline <= now {
                self.queue.remove(self.held);
                self.restamp(Flaw::NoStampOnExpiry);
            } else if self.fits(turn.mode) {
                self.held += 1;
            } else {
                break;
            }
        }
    }

    fn step(&mut self, request: Request, now: u8) -> Reply {
        let Request {
            recipient, verb, ..
        } = request;
        let found = self.queue.iter().position(|turn| {
            let has_number = match verb {
                Verb::Renew(number) | Verb::Claim(number) | Verb::Leave(Some(number)) => {
                    number == turn.number
                }
                _ => true,
            };
            turn.id == request.id && has_number
        });
        if matches!(verb, Verb::Join | Verb::Try) && request.is_resent {
            self.restamp(Flaw::NoStampOnResend);
        }
        match (verb, found) {
            (Verb::Join | Verb::Try, None) => self.join(request, now),
            (Verb::Join | Verb::Try | Verb::Renew(_) | Verb::Claim(_), Some(index)) => {
                self.revisit(index, request, now)
            }
            (Verb::Renew(_) | Verb::Claim(_), None) => Reply::Gone,
            (Verb::Leave(_) | Verb::HandOver, Some(index)) => self.remove(index, now),
            (Verb::Withdraw | Verb::Interrupt, Some(index)) => {
                self.withdraw(index, recipient, verb, now)
            }
            (Verb::Break(_), _) if self.held == 0 => Reply::Gone,
            (Verb::Break(_), _) => {
                (self.queue[..self.held].iter_mut()).for_each(|turn| turn.state = State::Broken);
                Reply::Done
            }
            _ => Reply::Done,
        }
    }

    fn join(&mut self, request: Request, now: u8) -> Reply {
        let is_granted = self.held == self.queue.len() && self.fits(request.mode);
        if request.verb == Verb::Try && !is_granted {
            return Reply::Busy;
        }
        let previous = self.last;
        // The clock is so coarse that two primaries often issue the same number.
        self.last = (previous + 1).max(3 * u64::from(now));
        self.held += usize::from(is_granted);
        self.queue.push(Queued {
            id: request.id,
            mode: request.mode,
            number: self.last,
            deadline: now + LEASE_TICKS,
            state: if is_granted {
                State::Claimed
            } else {
                State::Waiting
            },
            recipient: Some(request.recipient),
            second: None,
        });
        self.standing(self.queue.len() - 1, previous, now)
    }

    fn revisit(&mut self, index: usize, request: Request, now: u8) -> Reply {
        let (turn, recipient) = (&mut self.queue[index], Some(request.recipient));
        match (request.verb, turn.state, index < self.held) {
            (_, State::Broken, _) => return Reply::Gone,
            (Verb::Renew(_), ..) | (Verb::Claim(_), _, false) => {}
            (_, State::Waiting, true) => {
                (turn.state, turn.recipient, turn.second) = (State::Claimed, recipient, None);
            }
            _ if turn.recipient == recipient => {}
            (_, _, true) => turn.second = recipient,
            (_, _, false) => {
                let may_still_wait = turn.deadline == now + LEASE_TICKS;
                (turn.recipient, turn.second) =
                    (recipient, turn.recipient.filter(|_| may_still_wait));
            }
        }
        if !matches!(request.verb, Verb::Claim(_)) {
            turn.deadline = now + LEASE_TICKS;
        }
        self.standing(index, 0, now)
    }

    fn withdraw(&mut self, index: usize, recipient: u8, verb: Verb, now: u8) -> Reply {
        let (turn, recipient) = (&mut self.queue[index], Some(recipient));
        let has_second = turn.second.is_some() && self.flaw != Some(Flaw::SecondForgotten);
        let is_alone = turn.recipient == recipient && !has_second;
        if is_alone && verb == Verb::Withdraw {
            self.restamp(Flaw::NoStampOnWithdrawal);
            return self.remove(index, now);
        } else if is_alone && turn.state != State::Broken {
            (turn.state, turn.recipient) = (State::Waiting, None);
        } else if turn.state == State::Waiting && turn.second == recipient {
            turn.second = None;
        } else if turn.state == State::Waiting && turn.recipient == recipient {
            turn.recipient = turn.second.take();
        }
        Reply::Done
    }

    fn remove(&mut self, index: usize, now: u8) -> Reply {
        self.queue.remove(index);
        self.advance(now);
        Reply::Done
    }

    fn standing(&self, index: usize, previous: u64, now: u8) -> Reply {
        let deadlines = self.queue.iter().map(|turn| turn.deadline);
        let first = deadlines.filter(|&deadline| deadline > now).min();
        let waits = index >= self.held;
        Reply::Stands {
            number: self.queue[index].number,
            stamp: if waits { self.stamp } else { 0 },
            previous: if waits { previous } else { 0 },
            behind: first.filter(|_| waits),
        }
    }
}
