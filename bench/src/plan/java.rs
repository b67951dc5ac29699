//! The Java client's rows. Each has two JVMs.

use std::process::Command;

use super::target::{Against, Aim, Metric, Target};
use super::throttles::{LOOSE_RATE, TIGHT_RATE};
use super::{Contender, Row};
use crate::protocol::Implementation::{self, *};
use crate::protocol::{Mix, Workload};

const JVMS: u64 = 2;
const LOCKS: &[Implementation] = &[JedisSetnx, SpringSpin, SpringPubsub, Redisson];
const DEDUCTS: Workload = Workload::Orders { mix: Mix::Deducts };

pub(super) fn rows() -> Vec<Row> {
    let sweeps = vec![
        sweep("java-threads", "in process", BoxofficeJava),
        sweep("java-threads-http", "over HTTP", BoxofficeJavaHttp),
    ];
    [locks(), vec![annotated()], deducts(), sweeps, rates()].concat()
}

fn locks() -> Vec<Row> {
    let row = |id, title, threads| {
        Row::new(id, title, Workload::LockGetSet)
            .crowd(JVMS, threads)
            .with([BoxofficeJava, BoxofficeJavaHttp])
    };
    vec![
        row("java-lock", "Hot lock from Java, GET and SET inside", 64)
            .with(LOCKS.to_vec())
            .beats(1.6, 2.2, LOCKS),
        row("java-lock-names", "Locks on 100,000 names from Java", 64)
            .names(100_000)
            .with(LOCKS.to_vec())
            .beats(1.3, 2.5, LOCKS)
            .beats(4.0, 10.0, &[Redisson]),
        row(
            "java-lock-single",
            "Lock from Java, one thread in each JVM",
            1,
        )
        .names(100_000)
        .with([Redisson, JedisSetnx])
        .beats(1.0, 2.0, &[Redisson])
        .versus(&[JedisSetnx]),
    ]
}

fn annotated() -> Row {
    let title = "An annotated Spring method, on 100,000 names";
    Row::new("spring-lock-names", title, Workload::LockGetSet)
        .crowd(JVMS, 64)
        .names(100_000)
        .with([BoxofficeSpring, Lock4jRedisson])
        .beats(2.0, 5.0, &[Lock4jRedisson])
}

fn deducts() -> Vec<Row> {
    let row = |id, title, threads| {
        Row::new(id, title, DEDUCTS).crowd(JVMS, threads).with([
            BoxofficeJava,
            BoxofficeJavaHttp,
            LettuceScript,
            JedisScript,
        ])
    };
    let title = "Deduct from Java, 512 futures in flight in each JVM";
    vec![
        row("java-deduct", "Deduct from Java", 128).beats(1.7, 2.5, &[LettuceScript, JedisScript]),
        Row::new("java-deduct-async", title, DEDUCTS)
            .crowd(JVMS, 512)
            .with([BoxofficeJavaAsync, LettuceScriptAsync])
            .beats(2.0, 3.0, &[LettuceScriptAsync]),
        row(
            "java-deduct-single",
            "Deduct from Java, one thread in each JVM",
            1,
        )
        .beats(0.7, 1.0, &[LettuceScript])
        .versus(&[JedisScript]),
        unrivalled(
            "java-deduct-tags",
            "Deduct from Java with three tags",
            Mix::Tags,
        ),
        unrivalled(
            "java-deduct-together",
            "Deduct from Java from two campaigns together",
            Mix::Together,
        ),
    ]
}

fn unrivalled(id: &str, title: &str, mix: Mix) -> Row {
    Row::new(id, title, Workload::Orders { mix })
        .crowd(JVMS, 128)
        .with([BoxofficeJava])
}

/// Looks for a cliff: each number of threads is held to the best of them.
fn sweep(id: &str, way: &str, engine: Implementation) -> Row {
    let crowd = |threads: u64| Contender {
        name: format!("{engine}-{threads}"),
        ..Contender::with_crowd(engine, JVMS, threads)
    };
    let counts = [64, 128, 512, 2_000].into_iter();
    let counts = counts.chain(has_virtual_threads().then_some(10_000));
    let title = format!("Deduct from Java {way}, by the number of threads");
    let mut row = Row::new(id, &title, DEDUCTS)
        .round_ms(1_500)
        .with(counts.map(crowd));
    let names: Vec<_> = (row.contenders.iter().map(|each| each.name.clone())).collect();
    row.targets.extend(names.iter().map(|name| Target {
        subject: name.clone(),
        metric: Metric::Rate,
        against: Against::Fastest(names.clone()),
        aim: Some(Aim {
            floor: 0.6,
            goal: Some(0.9),
        }),
    }));
    row
}

fn rates() -> Vec<Row> {
    let row = |id, title, workload, goal| {
        Row::new(id, title, workload)
            .crowd(JVMS, 64)
            .with([BoxofficeJava, RedissonRate])
            .beats(1.0, goal, &[RedissonRate])
    };
    vec![
        row(
            "java-rate-hot",
            "Rate on one name from Java",
            TIGHT_RATE,
            5.0,
        ),
        row(
            "java-rate-names",
            "Rates on 100,000 names from Java",
            LOOSE_RATE,
            2.0,
        )
        .names(100_000),
    ]
}

/// The driver makes 10,000 callers or more virtual threads, which came with Java 21.
fn has_virtual_threads() -> bool {
    let version = || {
        let output = Command::new("java").arg("--version").output().ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        text.split([' ', '.'])
            .find_map(|word| word.parse::<u32>().ok())
    };
    version() >= Some(21)
}
