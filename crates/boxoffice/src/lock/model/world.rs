//! Real turns, the servers that they speak to, and every move that can come next.

use std::sync::LazyLock;
use std::time::Duration;

use stateright::{Model, Property};
use tokio::time::Instant;

use super::server::{LEASE_TICKS, Request, Server, Verb};
use super::{Flaw, Scenario};
use crate::lease::Lease;
use crate::lock::turn::{Action, Event, Standing, Turn};

pub(super) const EXCLUSION: &str = "there are never two holders";
const TICK: Duration = Duration::from_secs(1);

fn at(tick: u8) -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START + TICK * tick.into()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct World {
    now: u8,
    faults: u8,
    /// The turns that have been opened so far.
    seats: Vec<Seat>,
    primary: Server,
    /// What a failover would go back to. `None` once it has happened.
    replica: Option<Server>,
    /// It still runs scripts and pushes, but no replica acknowledges it.
    deposed: Option<Server>,
    /// Requests that nobody waits for. Each may run at any time, on either server, or never.
    strays: Vec<Request>,
    last_fence: i64,
    fence_fell: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Seat {
    turn: Option<Turn<u16>>,
    request: Option<Request>,
    /// Pushes and replies. Each may arrive at any time, or never.
    mail: Vec<Event>,
    /// The holder's place, and until when it believes that it holds the lock.
    holder: Option<(u16, Instant)>,
    waiters: Vec<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Move {
    TimePasses,
    Release(usize),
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
    Crash(usize),
    Break,
}

impl Model for Scenario {
    type State = World;
    type Action = Move;

    fn init_states(&self) -> Vec<World> {
        let replica = Some(Server::default());
        let mut world = World {
            replica,
            ..World::default()
        };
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
        for (index, seat) in world
            .seats
            .iter()
            .enumerate()
            .filter(|(_, seat)| seat.turn.is_some())
        {
            moves.extend(seat.holder.map(|_| Move::Release(index)));
            moves.extend((0..seat.mail.len()).map(|letter| Move::Deliver(index, letter)));
            faults.extend([Fault::Cancel(index), Fault::Crash(index)]);
            if seat.request.is_some() {
                moves.push(Move::Exchange(index));
                faults.extend([Fault::LateReply, Fault::Resend, Fault::GiveUp].map(|f| f(index)));
            }
        }
        for stray in 0..world.strays.len() {
            moves.push(Move::RunStray {
                stray,
                on_deposed: false,
            });
            moves.extend(world.deposed.as_ref().map(|_| Move::RunStray {
                stray,
                on_deposed: true,
            }));
        }
        if world.faults < self.faults {
            moves.extend(faults.into_iter().map(Move::Fault));
        }
    }

    fn next_state(&self, before: &World, next: Move) -> Option<World> {
        let mut world = before.clone();
        match next {
            Move::TimePasses => {
                world.now += 1;
                for index in 0..world.seats.len() {
                    let tick = world.seats[index].turn.as_ref().and_then(Turn::next_tick);
                    if tick.is_some_and(|time| time <= at(world.now)) {
                        self.feed(&mut world, index, Event::Tick);
                    }
                }
            }
            Move::Release(index) => {
                let (place, _) = world.seats[index].holder.take()?;
                self.feed(&mut world, index, Event::Departed(place));
            }
            Move::Exchange(index) => {
                let reply = self.exchange(&mut world, index)?;
                self.feed(&mut world, index, reply);
            }
            Move::Deliver(index, letter) => {
                let event = world.seats[index].mail.remove(letter);
                self.feed(&mut world, index, event);
            }
            Move::RunStray { stray, on_deposed } => {
                let request = world.strays.remove(stray);
                self.run(&mut world, request, on_deposed);
            }
            Move::FailOver => {
                let mut promoted = world.replica.take()?;
                promoted.era += 1;
                world.deposed = Some(std::mem::replace(&mut world.primary, promoted));
            }
            Move::Fault(fault) => self.inflict(&mut world, fault)?,
        }
        // A join can wait as long as it likes, so the next turn may as well open as soon as it can.
        let has_tried_to_join = |seat: &Seat| seat.request.is_none_or(|request| request.is_resent);
        if world.seats.len() < self.turns.len() && world.seats.last().is_some_and(has_tried_to_join)
        {
            self.open(&mut world);
        }
        world.strays.sort_unstable();
        Some(world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always(EXCLUSION, |_, world: &World| world.holders().count() <= 1),
            Property::always("fences rise", |scenario: &Self, world: &World| {
                scenario.flaw.is_some() || !world.fence_fell
            }),
            Property::sometimes(
                "the last turn holds after a failover",
                |this: &Self, world: &World| {
                    world.deposed.is_some() && world.holders().eq([this.turns.len() - 1])
                },
            ),
            Property::sometimes(
                "a holder is replaced before it lets go",
                |this: &Self, world: &World| {
                    let believers = world.seats.iter().filter(|seat| seat.holder.is_some());
                    believers.count() > 1 || this.ticks < LEASE_TICKS
                },
            ),
        ]
    }
}

impl World {
    fn holders(&self) -> impl Iterator<Item = usize> {
        let holds = |seat: &Seat| seat.holder.is_some_and(|(_, until)| at(self.now) < until);
        (0..self.seats.len()).filter(move |&index| holds(&self.seats[index]))
    }
}

impl Scenario {
    fn open(&self, world: &mut World) {
        let index = world.seats.len();
        let lease = Lease::new(TICK * LEASE_TICKS.into()).unwrap();
        let mut actions = Vec::new();
        // Nobody is admitted later, so the time of opening would only multiply the states.
        let mut turn = Turn::open(lease, false, at(0), &mut actions);
        let callers = 0..self.turns[index].callers;
        let waiters = callers.map(|caller| turn.admit(caller, None)).collect();
        let turn = Some(turn);
        world.seats.push(Seat {
            turn,
            waiters,
            ..Seat::default()
        });
        self.act(world, index, actions);
    }

    fn feed(&self, world: &mut World, index: usize, event: Event) {
        let mut actions = Vec::new();
        if let Some(turn) = &mut world.seats[index].turn {
            turn.handle(event, at(world.now), &mut actions);
        }
        self.act(world, index, actions);
    }

    fn act(&self, world: &mut World, index: usize, actions: Vec<Action<u16>>) {
        let request = |verb| Request {
            turn: index,
            verb,
            is_resent: false,
        };
        for action in actions {
            let seat = &mut world.seats[index];
            match action {
                Action::Join { .. } => seat.request = Some(request(Verb::Join)),
                Action::Renew { number } => seat.request = Some(request(Verb::Renew(number))),
                Action::Grant {
                    caller,
                    fence,
                    until,
                } => {
                    assert_eq!(seat.holder.replace((caller, until)), None);
                    assert_eq!(seat.waiters.remove(0), caller);
                    world.fence_fell |= fence <= world.last_fence;
                    world.last_fence = fence;
                }
                Action::Extend(until) => seat.holder.as_mut().unwrap().1 = until,
                Action::Revoke => seat.holder.as_mut().unwrap().1 = at(0),
                Action::Dismiss(caller, _) => seat.waiters.retain(|waiter| *waiter != caller),
                Action::Forget => *seat = Seat::default(),
                Action::Leave { passes } => {
                    assert!(seat.holder.is_none() && seat.waiters.is_empty());
                    *seat = Seat::default();
                    world.strays.push(request(Verb::Leave));
                    let is_own =
                        |&next: &usize| self.turns[next].process == self.turns[index].process;
                    if let Some((next, number)) =
                        (index + 1..world.seats.len()).find(is_own).zip(passes)
                    {
                        self.feed(world, next, Event::Passed(number));
                    }
                }
            }
        }
    }

    /// Runs the turn's request on the primary, has the replica acknowledge it, and gives the reply.
    fn exchange(&self, world: &mut World, index: usize) -> Option<Event> {
        let request = world.seats[index].request.take()?;
        let reply = self.run(world, request, false);
        self.replicate(world);
        Some(reply)
    }

    fn replicate(&self, world: &mut World) {
        if world.replica.is_some() && self.flaw != Some(Flaw::NoAcknowledgement) {
            world.replica = Some(world.primary.clone());
        }
    }

    fn run(&self, world: &mut World, request: Request, on_deposed: bool) -> Event {
        let deposed = world.deposed.as_mut().filter(|_| on_deposed);
        let server = deposed.unwrap_or(&mut world.primary);
        let (place, push) = server.run(request, world.now, self.flaw);
        if let Some((index, push)) = push
            && world.seats[index].turn.is_some()
        {
            world.seats[index].mail.push(Event::Pushed(push));
        }
        place.map_or(Event::Refused, |place| {
            Event::Answered(Standing {
                number: place.number,
                stamp: place.stamp,
                previous: place.previous,
                sent: at(world.now),
                behind_until: place.behind.map(at),
                embargo: None,
            })
        })
    }

    fn inflict(&self, world: &mut World, fault: Fault) -> Option<()> {
        world.faults += 1;
        match fault {
            Fault::LateReply(index) => {
                let reply = self.exchange(world, index)?;
                world.seats[index].mail.push(reply);
            }
            Fault::Resend(index) => {
                let request = world.seats[index].request.as_mut()?;
                world.strays.push(*request);
                request.is_resent = true;
            }
            Fault::GiveUp(index) => {
                world.strays.extend(world.seats[index].request.take());
                self.feed(world, index, Event::Failed);
            }
            Fault::Cancel(index) => {
                let waiters = &mut world.seats[index].waiters;
                let place = (!waiters.is_empty()).then(|| waiters.remove(0))?;
                self.feed(world, index, Event::Departed(place));
            }
            Fault::Freeze => world.now += 1,
            // Its holder may live on in another thread, or a child process.
            Fault::Crash(index) => {
                let holder = world.seats[index].holder;
                world.seats[index] = Seat {
                    holder,
                    ..Seat::default()
                };
            }
            Fault::Break => {
                world.primary.break_head().then_some(())?;
                self.replicate(world);
            }
        }
        Some(())
    }
}
