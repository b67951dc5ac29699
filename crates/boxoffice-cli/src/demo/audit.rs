//! Holds the books in Redis against what the workers were told.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use boxoffice::campaign::OrderState;
use serde::Serialize;

use super::crowd::{BUDGET, Crowd, Wish, yuan};
use super::round::Setup;
use super::stage::Stage;
use super::till::{Ledger, Method};
use super::worker::Told;
use crate::output::human::count;

#[derive(Serialize)]
pub(super) struct Check {
    pub(super) passed: bool,
    pub(super) claim: String,
}

fn check(passed: bool, claim: String) -> Check {
    Check { passed, claim }
}

pub(super) async fn audit(stage: &Stage, setup: &Setup, told: &Told) -> Result<Vec<Check>> {
    if setup.method != Method::Budget {
        let spent = Ledger::of(stage, setup.method).spent(stage).await?;
        return Ok(of_balance(setup.crowd, told, spent).into());
    }
    let verified = stage.client.campaign(setup.campaign).verify().await?;
    let (replay, expected) = (&verified.replay, states(told));
    let booked: BTreeMap<_, _> = replay
        .orders()
        .map(|order| (order.id, order.state))
        .collect();
    let by_id = |(&number, &state)| (setup.crowd.wish(number).id(), state);
    let (orders, entries) = (count(expected.len() as u64), count(replay.seq()));

    let mut checks = Vec::from(of_balance(setup.crowd, told, verified.status.spent.amount));
    checks.push(check(
        booked == expected.iter().map(by_id).collect(),
        format!("all {orders} granted orders stand or are cancelled, as their callers heard"),
    ));
    checks.push(check(
        replay.discrepancy_count() == 0,
        format!("replaying the journal's {entries} entries gives every balance"),
    ));
    Ok(checks)
}

/// Where each order stands, by what its callers heard.
fn states(told: &Told) -> BTreeMap<u32, OrderState> {
    let accepted = (told.granted.iter().chain(&told.replayed)).map(|&n| (n, OrderState::Spent));
    let cancelled = told.cancelled.iter().map(|&n| (n, OrderState::Cancelled));
    let mut states = BTreeMap::new();
    states.extend(accepted.chain(cancelled));
    states
}

fn of_balance(crowd: Crowd, told: &Told, spent: u64) -> [Check; 3] {
    let standing = states(told)
        .into_iter()
        .filter(|&(_, state)| state == OrderState::Spent);
    let standing: Vec<_> = standing.map(|(number, _)| crowd.wish(number)).collect();
    let promised: u64 = standing.iter().map(|wish| wish.amount).sum();
    let customers: BTreeSet<_> = standing.iter().map(Wish::subject).collect();
    let charged: BTreeSet<_> = told.granted.iter().collect();
    [
        check(
            spent == promised,
            format!(
                "the workers were promised {}, and Redis has {} spent",
                yuan(promised),
                yuan(spent)
            ),
        ),
        check(
            promised <= BUDGET,
            format!("that is within the budget of {}", yuan(BUDGET)),
        ),
        check(
            charged.len() == told.granted.len() && customers.len() == standing.len(),
            "no order was charged twice, and no customer has two".into(),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_check_fails_on_its_own_fault() {
        let crowd = Crowd::of(1_000);
        let passes = |granted: Vec<u32>, spent: u64| {
            let told = Told {
                granted,
                ..Told::default()
            };
            of_balance(crowd, &told, spent).map(|check| check.passed)
        };
        let first = crowd.wish(0).amount;
        assert_eq!(passes(vec![0], first), [true; 3]);
        assert_eq!(passes(vec![0], first + 1), [false, true, true]);
        assert_eq!(passes(vec![0, 0], first), [true, true, false]);
        let all = (0..1_000).map(|number| crowd.wish(number).amount).sum();
        assert_eq!(passes((0..1_000).collect(), all), [true, false, false]);
    }
}
