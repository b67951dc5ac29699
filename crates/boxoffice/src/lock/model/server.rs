//! What steps.lua does to a queue, in ticks of the model's clock.

use super::Flaw;
use crate::lock::turn::Push;

pub(super) const LEASE_TICKS: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Verb {
    Join,
    Renew(u64),
    Leave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Request {
    pub(super) turn: usize,
    pub(super) verb: Verb,
    pub(super) is_resent: bool,
}

pub(super) struct Place {
    pub(super) number: u64,
    pub(super) stamp: u64,
    pub(super) previous: u64,
    /// The head's deadline, if another turn is the head.
    pub(super) behind: Option<u8>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Server {
    /// Tells the stamps of a promoted replica from those of the primary that it replaced.
    pub(super) era: u64,
    last: u64,
    stamp: u64,
    queue: Vec<Queued>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Queued {
    turn: usize,
    number: u64,
    deadline: u8,
    is_broken: bool,
}

impl Server {
    /// Returns the turn's place, if it has one, and a push for the turn at the head.
    pub(super) fn run(
        &mut self,
        request: Request,
        now: u8,
        flaw: Option<Flaw>,
    ) -> (Option<Place>, Option<(usize, Push)>) {
        let head_before = self.queue.first().map(|head| head.turn);
        let overdue = self
            .queue
            .iter()
            .take_while(|head| head.deadline <= now)
            .count();
        self.queue.drain(..overdue);
        let is_resent_join = request.verb == Verb::Join && request.is_resent;
        if (overdue > 0 && flaw != Some(Flaw::NoStampOnExpiry))
            || (is_resent_join && flaw != Some(Flaw::NoStampOnResend))
        {
            let era = if flaw == Some(Flaw::CounterAsStamp) {
                0
            } else {
                self.era
            };
            self.stamp = era * 100 + self.stamp % 100 + 1;
        }

        let place = self.step(request, now);
        let push = self.queue.first().filter(|head| {
            let has_been_told = head.turn == request.turn && place.is_some();
            head_before != Some(head.turn) && !has_been_told
        });
        let stamp = self.stamp;
        (
            place,
            push.map(|head| {
                (
                    head.turn,
                    Push {
                        stamp,
                        number: head.number,
                    },
                )
            }),
        )
    }

    /// Returns whether there was a head to break.
    pub(super) fn break_head(&mut self) -> bool {
        self.queue
            .first_mut()
            .map(|head| head.is_broken = true)
            .is_some()
    }

    fn step(&mut self, request: Request, now: u8) -> Option<Place> {
        let Request { turn, verb, .. } = request;
        let found = self.queue.iter().position(|queued| queued.turn == turn);
        let (index, previous) = match (verb, found) {
            (Verb::Join, None) => {
                let previous = self.last;
                // The clock is so coarse that two primaries often issue the same number.
                self.last = (previous + 1).max(3 * u64::from(now));
                let number = self.last;
                self.queue.push(Queued {
                    turn,
                    number,
                    deadline: 0,
                    is_broken: false,
                });
                (self.queue.len() - 1, previous)
            }
            (Verb::Join, Some(index)) => (index, 0),
            (Verb::Renew(number), Some(index)) if self.queue[index].number == number => (index, 0),
            (Verb::Leave, Some(index)) => {
                self.queue.remove(index);
                return None;
            }
            _ => return None,
        };
        if self.queue[index].is_broken {
            return None;
        }
        self.queue[index].deadline = now + LEASE_TICKS;
        Some(Place {
            number: self.queue[index].number,
            stamp: self.stamp,
            previous,
            behind: (index > 0).then(|| self.queue[0].deadline),
        })
    }
}
