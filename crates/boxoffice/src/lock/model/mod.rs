//! A model check of the protocol, on the real [`Turn`](super::turn::Turn).
//!
//! It tries every order of: turns joining, holders releasing, time passing, any message coming late
//! or never, and one failover that undoes what was not acknowledged while the old primary goes on
//! running scripts. A bounded number of faults come on top: see [`moves::Fault`].

mod against_lua;
mod moves;
mod scenario;
mod server;
mod world;

use stateright::{Checker, HasDiscoveries, Model};

use self::moves::EXCLUSION;
use self::scenario::{Flaw, Scenario, TurnOf};
use super::profile::Mode;

const fn turn(process: u8, callers: u16, mode: Mode) -> TurnOf {
    TurnOf {
        process,
        callers,
        mode,
        is_remote: false,
    }
}

const fn writer(process: u8) -> TurnOf {
    turn(process, 1, Mode::Exclusive)
}

const fn taker(process: u8, take: u32) -> TurnOf {
    turn(process, 1, Mode::Permits { take, of: 3 })
}

const fn remote(turn: TurnOf) -> TurnOf {
    TurnOf {
        is_remote: true,
        ..turn
    }
}

const fn scenario(turns: &'static [TurnOf], most_holders: usize) -> Scenario {
    Scenario {
        turns,
        most_holders,
        ticks: 3,
        faults: 1,
        flaw: None,
    }
}

const TWO_TURNS: Scenario = scenario(&[turn(b'a', 2, Mode::Exclusive), writer(b'b')], 1);
const THREE_TURNS: Scenario = scenario(&[writer(b'a'), writer(b'b'), writer(b'a')], 1);
const READERS: Scenario = scenario(
    &[
        turn(b'a', 2, Mode::Shared),
        turn(b'b', 1, Mode::Shared),
        writer(b'b'),
    ],
    3,
);
const PERMITS: Scenario = scenario(&[taker(b'a', 1), remote(taker(b'r', 2)), taker(b'a', 2)], 2);
/// Two requests of one remote caller, at different nodes.
const REMOTE: Scenario = scenario(
    &[remote(writer(b'r')), writer(b'a'), remote(writer(b'r'))],
    1,
);

impl Scenario {
    const fn with(mut self, ticks: u8, faults: u8) -> Self {
        (self.ticks, self.faults) = (ticks, faults);
        self
    }

    fn assert_safe(self) {
        let checker = self.checker().spawn_dfs().join();
        println!("{} states", checker.unique_state_count());
        checker.assert_properties();
    }

    /// Three turns, a fault and a whole lease together make millions of states, so they are tried
    /// only if `BOXOFFICE_DEEP_MODEL` is set.
    fn assert_safe_in_parts(self) {
        self.with(3, 0).assert_safe();
        self.with(0, 1).assert_safe();
        if std::env::var_os("BOXOFFICE_DEEP_MODEL").is_some() {
            self.assert_safe();
        }
    }
}

#[test]
fn an_exclusive_lock_is_safe() {
    TWO_TURNS.assert_safe();
    THREE_TURNS.with(1, 1).assert_safe();
    THREE_TURNS.assert_safe_in_parts();
}

#[test]
fn readers_and_permits_are_safe() {
    READERS.assert_safe_in_parts();
    PERMITS.assert_safe_in_parts();
}

#[test]
fn remote_callers_are_safe() {
    REMOTE.assert_safe_in_parts();
    REMOTE.with(0, 2).assert_safe();
}

#[test]
fn each_flaw_makes_too_many_holders() {
    for (flaw, scenario) in [
        (Flaw::NoAcknowledgement, TWO_TURNS),
        (Flaw::NoAcknowledgement, PERMITS.with(0, 0)),
        (Flaw::NoStampOnExpiry, TWO_TURNS),
        (Flaw::CounterAsStamp, THREE_TURNS),
        (Flaw::NoStampOnResend, THREE_TURNS.with(1, 1)),
        (Flaw::NoStampOnWithdrawal, REMOTE.with(0, 2)),
        (Flaw::SecondForgotten, REMOTE.with(0, 2)),
        (Flaw::TurnsCountedForWeights, PERMITS.with(0, 0)),
    ] {
        let flawed = Scenario {
            flaw: Some(flaw),
            ..scenario
        };
        let checker = flawed.checker().finish_when(HasDiscoveries::AnyFailures);
        let found = checker.spawn_dfs().join().discovery(EXCLUSION);
        assert!(found.is_some(), "{flaw:?} went unnoticed");
    }
}
