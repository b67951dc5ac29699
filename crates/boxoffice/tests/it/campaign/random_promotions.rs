//! Two linked campaigns with tags, periods, hours and partial grants, held to the model while the
//! clocks change.

use std::collections::BTreeSet;

use boxoffice::campaign::{Allotment, Measure, Objection, Receipt, Refund, Scope};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::against_model::{HOUR, Pair, Path, simplify};
use super::model::{self, Answer};
use super::*;

/// Each scope, and about how many orders fit it.
const SCOPES: [(&str, u64); 14] = [
    ("total", 12),
    ("hour", 3),
    ("week", 8),
    ("month", 8),
    ("subject_hour", 1),
    ("subject_day", 2),
    ("subject_week", 4),
    ("subject_month", 4),
    ("cinema", 9),
    ("cinema_hour", 1),
    ("cinema_day", 2),
    ("show", 5),
    ("show_week", 3),
    ("show_month", 3),
];
/// Each zone, and a time some hours before its clocks change at the end of a week.
const CHANGES: [(&str, &str); 3] = [
    ("Europe/Berlin", "2100-03-27T20:00Z"),
    ("Europe/Berlin", "2100-10-30T20:00Z"),
    ("Australia/Lord_Howe", "2100-10-02T10:00Z"),
];
const VALUES: [&str; 3] = ["1", "a=b", "影院"];

fn size(measure: Measure, orders: u64) -> u64 {
    orders * [55, 2, 1][measure as usize]
}

fn any_definition(seed: u64, rng: &mut StdRng) -> Definition {
    let zone = CHANGES[seed as usize % 3].0.parse().unwrap();
    let mut definition = Definition::new().time_zone(zone).group("g");
    for (index, (scope, orders)) in SCOPES.into_iter().enumerate() {
        if index == seed as usize % SCOPES.len() || rng.random_bool(0.15) {
            let measure = *Measure::ALL.choose(rng).unwrap();
            let limit = Limit::new(scope.parse().unwrap(), measure).unwrap();
            definition.limits.set(limit, size(measure, orders));
        }
    }
    definition.hours = seed
        .is_multiple_of(4)
        .then(|| "03:00-23:00".parse().unwrap());
    definition.tag("show").tag("cinema")
}

fn asked(number: u64) -> u64 {
    20 + number * 37 % 80
}

/// An id comes up again and again, mostly with the same content.
fn any_operation(newest: u64, rng: &mut StdRng) -> Operation {
    let number = newest - rng.random_range(0..8);
    let (id, pick) = (number.to_string(), |by: u64| {
        VALUES[(number / by % 3) as usize]
    });
    let mut order = Order::new(&id, asked(number)).subject(pick(1));
    order = order.units(1 + number % 2).tag("show", pick(2));
    if rng.random_bool(0.95) {
        order = order.tag("cinema", pick(5));
    }
    order.at_least = number.is_multiple_of(3).then_some(5);
    let hold = Duration::from_secs(rng.random_range(1..12) * 1_200);
    match rng.random_range(0..20) {
        0..4 => Operation::Deduct(order),
        4..10 => Operation::Deduct(order.hold(hold)),
        10..14 => Operation::Confirm(id),
        14 => Operation::Cancel(id),
        15..17 => Operation::Release(id),
        17 => Operation::Refund(Refund::new(id, "r", 15)),
        18 if order.at_least.is_none() => Operation::Repair(order, Box::new(by())),
        _ => Operation::Check(order),
    }
}

/// Operations that stand or fall together, each with its campaign's side.
type Group = Vec<(usize, Operation)>;

fn any_group(newest: u64, rng: &mut StdRng) -> Group {
    let mut operations = Group::new();
    for _ in 0..rng.random_range(1..5) {
        let (side, operation) = (rng.random_range(0..2), any_operation(newest, rng));
        let is_new = |it: &(_, Operation)| (it.0, it.1.order_id()) != (side, operation.order_id());
        if !["check", "repair"].contains(&operation.name()) && operations.iter().all(is_new) {
            operations.push((side, operation));
        }
    }
    if operations.iter().all(|it| it.1.name() == "deduct") && rng.random_bool(0.3) {
        operations = Vec::from_iter(operations.into_iter().map(|it| (it.0, it.1.retry())));
    }
    operations
}

/// Groups that start with the same campaign wait in one lane, and so share a script in this order.
async fn run_at_once(client: &Client, pairs: &mut [Pair<'_>; 2], groups: Vec<Group>) {
    let name = |(side, it): &(usize, Operation)| (pairs[*side].sale.name(), it.clone());
    let send = |group: &Group| client.together(group.iter().map(name).collect());
    let answers = futures_util::future::join_all(groups.iter().map(send)).await;
    for (group, answer) in groups.into_iter().zip(answers) {
        compare_group(pairs, &group, answer);
    }
}

fn compare_group(
    pairs: &mut [Pair<'_>; 2],
    operations: &Group,
    answer: boxoffice::Result<Outcome<Vec<Receipt>, Objection>>,
) {
    let mut models = [0, 1].map(|side| pairs[side].model.clone());
    let expected = model::together(&mut models, operations);
    let label = match (answer, expected) {
        (Ok(Outcome::Accepted(receipts)), Ok(expected)) => {
            let answers = receipts
                .into_iter()
                .map(|it| simplify(Ok(Outcome::Accepted(it))));
            assert_eq!(Vec::from_iter(answers), expected, "{operations:?}");
            format!("together {} done", expected.len().min(2))
        }
        (Ok(Outcome::Refused(objection)), Err((index, Answer::Refused(why)))) => {
            assert_eq!(
                (objection.index, objection.refusal),
                (index, why),
                "{operations:?}"
            );
            format!("together refused at {}", index.min(2))
        }
        (Err(error), Err((_, Answer::Error(code)))) if error.code() == code => {
            format!("together {code}")
        }
        (answer, expected) => panic!("{operations:?}: {answer:?}, and not {expected:?}"),
    };
    pairs[0].seen.insert(label);
    [pairs[0].model, pairs[1].model] = models;
}

async fn allot(pair: &mut Pair<'_>, rng: &mut StdRng) {
    let limited = pair.model.limits.iter().map(|(limit, _)| limit.scope());
    let mut scopes: Vec<Scope> = limited.filter(|scope| scope.tag().is_some()).collect();
    scopes.push("show".parse().unwrap());
    let (scope, measure) = (
        *scopes.choose(rng).unwrap(),
        *Measure::ALL.choose(rng).unwrap(),
    );
    let value = *VALUES.choose(rng).unwrap();
    let allotment = Allotment::new(value).limit(measure, size(measure, rng.random_range(0..9)));
    accepted(
        pair.sale
            .allot(scope, std::slice::from_ref(&allotment), &by())
            .await,
    );
    pair.model
        .allotments
        .insert((scope, value.into()), allotment);
}

async fn compare_all(pair: &Pair<'_>) {
    pair.compare_balances().await;
    pair.compare_subject(VALUES[0]).await;
    for tag in ["cinema", "show"] {
        for value in pair.sale.tag_values(tag, 10).await.unwrap().values {
            for tally in value.tallies {
                let expected = pair.model.used(tally.scope, &value.value);
                assert_eq!(tally.used, expected, "{} {}", tally.scope, value.value);
            }
        }
    }
    verified(&pair.sale).await;
}

async fn random_promotion(node: &Node, client: &Client, seed: u64) -> BTreeSet<String> {
    let mut rng = StdRng::seed_from_u64(seed);
    let start: Timestamp = CHANGES[seed as usize % 3].1.parse().unwrap();
    let mut open = async |name: &str, path| {
        let definition = any_definition(seed, &mut rng);
        let mut pair = Pair::new(node, &format!("{name} {seed}"), &definition, path).await;
        pair.model.hours = definition.hours.map(|_| 3..23);
        pair.wait(start.as_millisecond() - pair.model.now).await;
        pair
    };
    let mut pairs = [
        open("shop", Path::Batched).await,
        open("bank", Path::Lone).await,
    ];
    for round in 0..30 {
        let newest = 8 + 2 * round;
        for pair in &mut pairs {
            let operations = (0..rng.random_range(1..10)).map(|_| any_operation(newest, &mut rng));
            pair.run(operations.collect()).await;
        }
        for side in 0..2 {
            let groups = (0..rng.random_range(1..10)).map(|_| any_group(newest + 2, &mut rng));
            let groups = groups.filter(|group| group.first().is_some_and(|it| it.0 == side));
            run_at_once(client, &mut pairs, groups.collect()).await;
        }
        // Small steps take it over the change, and long ones over the week and the month.
        let pause = HOUR / 3 * rng.random_range(0..if round < 18 { 4 } else { 50 });
        for pair in &mut pairs {
            pair.wait(pause).await;
            match rng.random_range(0..15) {
                0 => allot(pair, &mut rng).await,
                1 => compare_all(pair).await,
                _ => {}
            }
        }
    }
    for pair in &mut pairs {
        compare_all(pair).await;
        let is_partial = |(id, order): (&String, &model::Known)| {
            (order.content.as_ref()).is_some_and(|it| it.amount < asked(id.parse().unwrap()))
        };
        pair.seen.extend(
            pair.model
                .orders
                .iter()
                .any(is_partial)
                .then(|| "partial".into()),
        );
    }
    pairs.into_iter().flat_map(|pair| pair.seen).collect()
}

#[tokio::test]
async fn random_promotions_answer_as_the_model_does() {
    let (node, mut seen) = (Node::start().await, BTreeSet::new());
    let client = Client::connect(node.url()).await.unwrap();
    for seed in 0..14 {
        seen.append(&mut random_promotion(&node, &client, seed).await);
    }
    let reached = |start: &str| seen.iter().any(|it| it.starts_with(start));
    let together = [
        "2 done",
        "refused at 0",
        "refused at 2",
        "not_found",
        "invalid",
        "conflict",
    ];
    let wanted = (SCOPES.iter().map(|(scope, _)| format!("{scope}.")))
        .chain(together.map(|how| format!("together {how}")))
        .chain(["outside_hours", "already_spent", "partial"].map(String::from));
    let missed = Vec::from_iter(wanted.filter(|it| !reached(it)));
    assert!(missed.is_empty(), "never tried: {missed:#?}");
}
