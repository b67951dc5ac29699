//! The lock's rows.

use super::target::{Against, Aim, Metric, Target};
use super::{Contender, Row, Topology};
use crate::protocol::Implementation::{self, *};
use crate::protocol::{Driver, Pace, Sharing, Workload};

const PEERS: &[Implementation] = &[
    SetnxSpin,
    Setnx3ms,
    SetnxRandom,
    SetnxQueue,
    Rslock,
    Rueidislock,
    Redsync,
    Redisson,
    RedissonFair,
    SpringSpin,
    SpringPubsub,
];
/// They differ from the other SETNX locks only in how they wait.
const WAYS_OF_WAITING: &[Implementation] = &[SetnxRandom, SetnxQueue];
/// The peers that serve callers in order across processes.
const FAIR_PEERS: &[Implementation] = &[RedissonFair];

pub(super) fn rows() -> Vec<Row> {
    [
        get_set(),
        short_work(),
        long_work(),
        uncontended(),
        vec![on_a_cluster()],
        shares(),
    ]
    .concat()
}

fn ceiling() -> [Contender; 1] {
    [Contender::with_crowd(NoLock, 1, 1)]
}

fn get_set() -> Vec<Row> {
    // The fenced lock is the plain one with more to do, so these two rows are enough for it.
    let all_peers = [PEERS, &[RedissonFenced]].concat();
    let hot = Row::new(
        "lock-hot",
        "Hot lock, GET and SET inside",
        Workload::LockGetSet,
    )
    .with([Boxoffice])
    .with(ceiling())
    .with(all_peers.clone())
    .beats(0.85, 0.98, &[NoLock])
    .beats(1.5, None, &all_peers)
    .versus(FAIR_PEERS)
    .target(Metric::Worst, None, Against::fastest(&all_peers));

    let mut far = hot.far().round_ms(1_200).with([BoxofficeWindow0]);
    far.targets.push(Target {
        subject: BoxofficeWindow0.to_string(),
        metric: Metric::Rate,
        aim: None,
        against: Against::fastest(&all_peers),
    });

    // Sixteen JVMs would never get warm on a small machine, so four hold four clients each.
    let one_each = PEERS.iter().map(|&peer| match peer.driver() {
        Driver::Java => Contender::with_crowd(peer, 4, 4),
        _ => peer.into(),
    });
    let title = "Hot lock, GET and SET inside, one caller in each process";
    let mut spread = Row::new("lock-16x1", title, Workload::LockGetSet)
        .crowd(16, 1)
        .with([Boxoffice])
        .with(one_each)
        .versus(PEERS);
    spread.load.client_per_caller = true;

    vec![hot.quick(), far, spread.far()]
}

fn short_work() -> Vec<Row> {
    let work = Workload::LockWork { micros: 10 };
    let row = Row::new("lock-10us", "Hot lock, 10 µs of work inside", work)
        .with([Boxoffice])
        .with(ceiling())
        .with(PEERS.iter().copied());
    let far = row.far().versus(PEERS);
    vec![row.beats(7.0, 10.0, PEERS), far]
}

fn long_work() -> Vec<Row> {
    let row = |id, title, ceiling: Contender| {
        Row::new(id, title, Workload::LockWork { micros: 2_000 })
            .round_ms(2_000)
            .with([Boxoffice])
            .with([ceiling.clone()])
            .with([Setnx3ms, RedissonFair])
            .versus(&[ceiling.implementation])
            .target(Metric::P99, None, Against::fastest(FAIR_PEERS))
    };
    let [no_lock] = ceiling();
    // Arrivals overlap, so the best that can be done is a queue in one process's memory.
    let one_queue = Contender::with_crowd(LocalMutex, 1, 256);
    let mean_gap_us = 256 * 1_000_000 / 400;
    let title = "Hot lock, 2 ms inside, 400 random arrivals a second";
    vec![
        row("lock-2ms", "Hot lock, 2 ms inside", no_lock),
        row("lock-arrivals", title, one_queue).pace(Pace::Random { mean_gap_us }),
    ]
}

fn uncontended() -> Vec<Row> {
    let mut peers = PEERS.to_vec();
    peers.retain(|peer| !WAYS_OF_WAITING.contains(peer));
    let row = |id, title| {
        Row::new(id, title, Workload::LockGetSet)
            .with([Boxoffice, BoxofficeAwaitRelease])
            .with(peers.clone())
    };
    let single = row("lock-single", "Lock, one caller")
        .crowd(1, 1)
        .round_ms(400)
        .versus(&peers);
    let names = row("lock-names", "Locks on 100,000 names")
        .names(100_000)
        .beats(0.9, 2.0, &peers);
    [single.near_and_far(), names.near_and_far()].concat()
}

fn on_a_cluster() -> Row {
    let peers = [SetnxSpin, Setnx3ms, SetnxRandom, SetnxQueue];
    let title = "Locks on 100 names, on a Cluster of three";
    let row = Row::new("lock-cluster", title, Workload::LockGetSet).names(100);
    Row {
        topology: Topology::Cluster,
        ..row.with([Boxoffice]).with(peers).versus(&peers)
    }
}

fn shares() -> Vec<Row> {
    let row = |id, title, permits, write_percent| {
        let sharing = Sharing {
            permits,
            write_percent,
            micros: 2_000,
        };
        let row = Row::new(id, title, Workload::Shares(sharing));
        row.round_ms(2_000).with([Boxoffice, BoxofficeJava])
    };
    let semaphore = row("semaphore", "Semaphore of 10, 2 ms inside", 10, 0)
        .with([Contender::with_crowd(NoLock, 1, 10)])
        .with([RedissonSemaphore])
        .beats(0.8, 0.95, &[NoLock])
        .beats(1.0, 2.0, &[RedissonSemaphore]);
    let title = "Read-write lock, 95% reads, 2 ms inside; the waits are the writers'";
    let (floor, goal) = (1.0, Some(0.33));
    let rival = Against::fastest(&[RedissonReadWrite]);
    let read_write = row("read-write", title, 0, 5)
        .with([RedissonReadWrite])
        .beats(1.0, 3.0, &[RedissonReadWrite])
        .target(Metric::Worst, Some(Aim { floor, goal }), rival);
    vec![semaphore, read_write]
}
