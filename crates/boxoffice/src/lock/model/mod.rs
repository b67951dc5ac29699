//! A model check of the protocol, on the real [`Turn`](super::turn::Turn).
//!
//! It tries every order of: turns joining, holders releasing, time passing, any message coming late
//! or never, and one failover that undoes what was not acknowledged while the old primary goes on
//! running scripts. A bounded number of faults come on top: see [`world::Fault`].

mod server;
mod world;

use stateright::{Checker, HasDiscoveries, Model};

use self::world::EXCLUSION;

#[derive(Clone, Copy)]
struct Scenario {
    /// In the order that they are opened.
    turns: &'static [TurnOf],
    /// How long the run is. A lease lasts three ticks.
    ticks: u8,
    faults: u8,
    flaw: Option<Flaw>,
}

#[derive(Clone, Copy)]
struct TurnOf {
    process: char,
    callers: u16,
}

/// A way to break the protocol on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flaw {
    NoAcknowledgement,
    NoStampOnExpiry,
    CounterAsStamp,
    NoStampOnResend,
}

const fn turn(process: char, callers: u16) -> TurnOf {
    TurnOf { process, callers }
}

const TWO_TURNS: Scenario = Scenario {
    turns: &[turn('a', 2), turn('b', 1)],
    ticks: 3,
    faults: 1,
    flaw: None,
};
const THREE_TURNS: Scenario = Scenario {
    turns: &[turn('a', 1), turn('b', 1), turn('a', 1)],
    ticks: 3,
    faults: 1,
    flaw: None,
};

/// Three turns, a fault and a whole lease together make over six million states, so they are tried
/// only if `BOXOFFICE_DEEP_MODEL` is set.
#[test]
fn the_protocol_is_safe() {
    let quick = [
        TWO_TURNS,
        Scenario {
            faults: 0,
            ..THREE_TURNS
        },
        Scenario {
            ticks: 1,
            ..THREE_TURNS
        },
    ];
    let deep = std::env::var_os("BOXOFFICE_DEEP_MODEL").map(|_| THREE_TURNS);
    for scenario in quick.into_iter().chain(deep) {
        let checker = scenario.checker().spawn_dfs().join();
        println!("{} states", checker.unique_state_count());
        checker.assert_properties();
    }
}

#[test]
fn each_flaw_makes_two_holders() {
    for (flaw, scenario) in [
        (Flaw::NoAcknowledgement, TWO_TURNS),
        (Flaw::NoStampOnExpiry, TWO_TURNS),
        (Flaw::CounterAsStamp, THREE_TURNS),
        (
            Flaw::NoStampOnResend,
            Scenario {
                ticks: 1,
                ..THREE_TURNS
            },
        ),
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
