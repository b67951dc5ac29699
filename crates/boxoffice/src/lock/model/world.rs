//! Real turns, and the servers that they speak to.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::time::Instant;

use super::scenario::{Flaw, Scenario};
use super::server::{LEASE_TICKS, Reply, Request, Server};
use crate::lease::Lease;
use crate::lock::profile::Mode;
use crate::lock::protocol::{Standing, Verb};
use crate::lock::turn::{Action, Event, Options, Turn};

const TICK: Duration = Duration::from_secs(1);

pub(super) fn at(tick: u8) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + TICK * tick.into()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct World {
    pub(super) now: u8,
    pub(super) faults: u8,
    /// One for each turn that has been opened so far.
    pub(super) owners: Vec<Owner>,
    pub(super) holders: Vec<Holder>,
    pub(super) primary: Server,
    /// What a failover would go back to. `None` once it has happened.
    pub(super) replica: Option<Server>,
    /// It still runs scripts and pushes, but no replica acknowledges it.
    pub(super) deposed: Option<Server>,
    /// Requests that nobody waits for. Each may run at any time, on either server, or never.
    pub(super) strays: Vec<Request>,
    /// The remote callers that have had the one grant that their id is for.
    spent_ids: Vec<u8>,
    highest_fence: i64,
    last_exclusive_fence: i64,
    pub(super) fence_fell: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Owner {
    pub(super) turn: Option<Turn<u16>>,
    pub(super) request: Option<Request>,
    /// Pushes and replies. Each may arrive at any time, or never.
    pub(super) mail: Vec<Event>,
    pub(super) waiters: Vec<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Holder {
    pub(super) owner: usize,
    pub(super) seat: u16,
    pub(super) fence: i64,
    /// Until when it believes that it holds the lock.
    pub(super) until: Instant,
}

impl World {
    pub(super) fn new(flaw: Option<Flaw>) -> Self {
        let mut world = Self::default();
        world.primary.flaw = flaw;
        world.replica = Some(world.primary.clone());
        world
    }

    pub(super) fn believers(&self) -> impl Iterator<Item = usize> {
        let believers = self.holders.iter().filter(|one| at(self.now) < one.until);
        believers.map(|holder| holder.owner)
    }

    fn set_until(&mut self, owner: usize, until: Instant) {
        let holders = self.holders.iter_mut().filter(|one| one.owner == owner);
        holders.for_each(|holder| holder.until = until);
    }

    /// Runs a request on the primary, has the replica acknowledge it, and gives the reply.
    pub(super) fn exchange(&mut self, request: Request) -> Event {
        let reply = self.run(request, false);
        if self.replica.is_some() && self.primary.flaw != Some(Flaw::NoAcknowledgement) {
            self.replica = Some(self.primary.clone());
        }
        reply
    }

    pub(super) fn run(&mut self, request: Request, on_deposed: bool) -> Event {
        let deposed = self.deposed.as_mut().filter(|_| on_deposed);
        let (reply, pushes) = deposed.unwrap_or(&mut self.primary).run(request, self.now);
        for (to, push) in pushes {
            let owner = &mut self.owners[usize::from(to)];
            (owner.mail).extend(owner.turn.is_some().then_some(Event::Pushed(push)));
        }
        match reply {
            Reply::Stands {
                number,
                stamp,
                previous,
                behind,
            } => Event::Answered(Standing {
                number,
                stamp,
                previous,
                sent: at(self.now),
                behind_until: behind.map(at),
                embargo: None,
            }),
            Reply::Busy => Event::Busy,
            Reply::Gone | Reply::Done => Event::Gone,
        }
    }
}

impl Scenario {
    pub(super) fn request(&self, owner: usize, verb: Verb) -> Request {
        let turn = self.turns[owner];
        Request {
            id: if turn.is_remote {
                turn.process
            } else {
                owner as u8
            },
            recipient: owner as u8,
            verb,
            mode: turn.mode,
            is_resent: false,
        }
    }

    pub(super) fn open(&self, world: &mut World) {
        let index = world.owners.len();
        let options = Options {
            mode: self.turns[index].mode,
            lease: Lease::new(TICK * LEASE_TICKS.into()).unwrap(),
            window: Duration::ZERO,
            max_hold: None,
            only_if_free: false,
            is_remote: self.turns[index].is_remote,
        };
        let mut actions = Vec::new();
        // Nobody is admitted later, so the time of opening would only multiply the states.
        let mut turn = Turn::open(options, at(0), &mut actions);
        let callers = 0..self.turns[index].callers;
        let waiters = callers.map(|caller| turn.admit(caller)).collect();
        world.owners.push(Owner {
            turn: Some(turn),
            waiters,
            ..Owner::default()
        });
        self.act(world, index, actions);
    }

    pub(super) fn feed(&self, world: &mut World, index: usize, event: Event) {
        let mut actions = Vec::new();
        if let Some(turn) = &mut world.owners[index].turn {
            turn.handle(event, at(world.now), &mut actions);
        }
        self.act(world, index, actions);
    }

    fn act(&self, world: &mut World, index: usize, actions: Vec<Action<u16>>) {
        for action in actions {
            let owner = &mut world.owners[index];
            match action {
                Action::Ask(verb) => owner.request = Some(self.request(index, verb)),
                Action::Grant {
                    caller,
                    fence,
                    until,
                    ..
                } => {
                    assert_eq!(owner.waiters.remove(0), caller);
                    let holder = Holder {
                        owner: index,
                        seat: caller,
                        fence,
                        until,
                    };
                    self.grant(world, holder);
                }
                Action::Extend(until) => world.set_until(index, until),
                Action::Revoke => world.set_until(index, at(0)),
                Action::Dismiss(caller, _) => owner.waiters.retain(|waiter| *waiter != caller),
                Action::End { parting, passes } => {
                    assert!(owner.waiters.is_empty());
                    // A remote request can end while its claim is on the way.
                    let claim = owner.request.filter(|_| self.turns[index].is_remote);
                    *owner = Owner::default();
                    world.strays.extend(claim);
                    (world.strays).extend(parting.map(|verb| self.request(index, verb)));
                    let is_own = |&next: &usize| {
                        let (this, next) = (self.turns[index], self.turns[next]);
                        !next.is_remote && next.process == this.process
                    };
                    let next = (index + 1..world.owners.len()).find(is_own);
                    if let Some((next, number)) = next.zip(passes) {
                        self.feed(world, next, Event::Passed(number));
                    }
                }
            }
        }
    }

    fn grant(&self, world: &mut World, holder: Holder) {
        let turn = self.turns[holder.owner];
        if turn.is_remote {
            // The request is answered, and the caller is on its own.
            world.owners[holder.owner].turn.as_mut().unwrap().parting = None;
            self.feed(world, holder.owner, Event::Departed(holder.seat));
            if world.spent_ids.contains(&turn.process) {
                return;
            }
            world.spent_ids.push(turn.process);
        }
        world.fence_fell |= holder.fence <= world.last_exclusive_fence;
        if turn.mode == Mode::Exclusive {
            world.fence_fell |= holder.fence <= world.highest_fence;
            world.last_exclusive_fence = holder.fence;
        }
        world.highest_fence = world.highest_fence.max(holder.fence);
        world.holders.push(holder);
    }
}
