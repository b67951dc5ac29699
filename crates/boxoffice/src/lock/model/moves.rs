//! Every move that can come next, and what must hold after each.

use stateright::{Model, Property};

use super::scenario::Scenario;
use super::server::LEASE_TICKS;
use super::world::{Owner, World, at};
use crate::lock::protocol::{Verb, number_in};
use crate::lock::turn::{Event, Turn};

pub(super) const EXCLUSION: &str = "the holders never weigh more than the capacity";

/// An index is a turn's, unless it is named.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Move {
    TimePasses,
    Release { holder: usize },
    RenewRemotely { holder: usize },
    Exchange(usize),
    Deliver(usize, usize),
    RunStray { stray: usize, on_deposed: bool },
    FailOver,
    Fault(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    LateReply(usize),
    /// The request becomes a stray, and is sent again.
    Resend(usize),
    /// The request becomes a stray, and the turn is told that it failed.
    GiveUp(usize),
    /// The first waiter stops waiting.
    Cancel(usize),
    /// Time passes, and no turn is told.
    Freeze,
    /// Its holders may live on in another thread, or a child process.
    Crash(usize),
    Break,
}

impl Model for Scenario {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        let mut world = World::new(self.flaw);
        self.open(&mut world);
        vec![world]
    }

    fn actions(&self, world: &World, moves: &mut Vec<Move>) {
        let mut faults = vec![Fault::Break];
        if world.now < self.ticks {
            moves.push(Move::TimePasses);
            faults.push(Fault::Freeze);
        }
        moves.extend(world.replica.as_ref().map(|_| Move::FailOver));
        for (holder, held) in world.holders.iter().enumerate() {
            let is_remote = self.turns[held.owner].is_remote;
            moves.push(Move::Release { holder });
            moves.extend(is_remote.then_some(Move::RenewRemotely { holder }));
        }
        let owners = world.owners.iter().enumerate();
        for (index, owner) in owners.filter(|(_, owner)| owner.turn.is_some()) {
            moves.extend((0..owner.mail.len()).map(|letter| Move::Deliver(index, letter)));
            faults.extend([Fault::Cancel(index), Fault::Crash(index)]);
            if owner.request.is_some() {
                moves.push(Move::Exchange(index));
                faults.extend([Fault::LateReply, Fault::Resend, Fault::GiveUp].map(|f| f(index)));
            }
        }
        for stray in 0..world.strays.len() {
            let run = |on_deposed| Move::RunStray { stray, on_deposed };
            moves.push(run(false));
            moves.extend(world.deposed.as_ref().map(|_| run(true)));
        }
        if world.faults < self.faults {
            moves.extend(faults.into_iter().map(Move::Fault));
        }
    }

    fn next_state(&self, before: &World, next: Move) -> Option<World> {
        let mut world = before.clone();
        self.make(&mut world, next)?;
        // A join can wait as long as it likes, so the next turn may as well open as soon as it can.
        let has_tried_to_join = |last: &Owner| last.request.is_none_or(|sent| sent.is_resent);
        if world.owners.len() < self.turns.len()
            && world.owners.last().is_some_and(has_tried_to_join)
        {
            self.open(&mut world);
        }
        (world.strays).sort_by_key(|stray| (stray.recipient, stray.verb, stray.is_resent));
        world.holders.sort();
        Some(world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always(EXCLUSION, |this: &Self, world: &World| {
                let shares =
                    || (world.believers()).map(|at| this.turns[at].mode.weight_and_capacity());
                let largest = shares().map(|(_, capacity)| capacity).max();
                shares().map(|(weight, _)| weight).sum::<u16>() <= largest.unwrap_or(0)
            }),
            Property::always("fences rise", |this: &Self, world: &World| {
                this.flaw.is_some() || !world.fence_fell
            }),
            Property::sometimes(
                "the last local turn holds after a failover",
                |this: &Self, world: &World| {
                    let last = this.turns.iter().rposition(|turn| !turn.is_remote);
                    world.deposed.is_some() && world.believers().eq(last)
                },
            ),
            Property::sometimes(
                "as many hold at once as may",
                |this: &Self, world: &World| world.believers().count() == this.most_holders,
            ),
            Property::sometimes(
                "a holder is replaced before it lets go",
                |this: &Self, world: &World| {
                    world.holders.len() > this.most_holders || this.ticks < LEASE_TICKS
                },
            ),
        ]
    }
}

impl Scenario {
    fn make(&self, world: &mut World, next: Move) -> Option<()> {
        match next {
            Move::TimePasses => {
                world.now += 1;
                for index in 0..world.owners.len() {
                    let tick = world.owners[index].turn.as_ref().and_then(Turn::next_tick);
                    if tick.is_some_and(|time| time <= at(world.now)) {
                        self.feed(world, index, Event::Tick);
                    }
                }
            }
            Move::Release { holder } => {
                let held = world.holders.remove(holder);
                if self.turns[held.owner].is_remote {
                    let leave = Verb::Leave(number_in(held.fence).ok());
                    world.strays.push(self.request(held.owner, leave));
                } else {
                    self.feed(world, held.owner, Event::Departed(held.seat));
                }
            }
            Move::RenewRemotely { holder } => {
                let held = Some(world.holders[holder]).filter(|held| at(world.now) < held.until)?;
                let renew = self.request(held.owner, Verb::Renew(number_in(held.fence).ok()?));
                world.holders[holder].until = match world.exchange(renew) {
                    Event::Answered(standing) if standing.behind_until.is_none() => {
                        at(world.now + LEASE_TICKS)
                    }
                    _ => at(0),
                };
            }
            Move::Exchange(index) => {
                let request = world.owners[index].request.take()?;
                let reply = world.exchange(request);
                self.feed(world, index, reply);
            }
            Move::Deliver(index, letter) => {
                let event = world.owners[index].mail.remove(letter);
                self.feed(world, index, event);
            }
            Move::RunStray { stray, on_deposed } => {
                let request = world.strays.remove(stray);
                world.run(request, on_deposed);
            }
            Move::FailOver => {
                let mut promoted = world.replica.take()?;
                promoted.era += 1;
                world.deposed = Some(std::mem::replace(&mut world.primary, promoted));
            }
            Move::Fault(fault) => self.inflict(world, fault)?,
        }
        Some(())
    }

    fn inflict(&self, world: &mut World, fault: Fault) -> Option<()> {
        world.faults += 1;
        match fault {
            Fault::LateReply(index) => {
                let request = world.owners[index].request.take()?;
                let reply = world.exchange(request);
                world.owners[index].mail.push(reply);
            }
            Fault::Resend(index) => {
                let request = world.owners[index].request.as_mut()?;
                world.strays.push(*request);
                request.is_resent = true;
            }
            Fault::GiveUp(index) => {
                world.strays.extend(world.owners[index].request.take());
                self.feed(world, index, Event::Failed);
            }
            Fault::Cancel(index) => {
                let waiters = &mut world.owners[index].waiters;
                let seat = (!waiters.is_empty()).then(|| waiters.remove(0))?;
                self.feed(world, index, Event::Departed(seat));
            }
            Fault::Freeze => world.now += 1,
            Fault::Crash(index) => world.owners[index] = Owner::default(),
            Fault::Break => _ = world.exchange(self.request(0, Verb::Break(None))),
        }
        Some(())
    }
}
