//! Rows without peers or targets, which show how boxoffice fares on shapes that it is not tuned
//! for. Each changes one thing from four processes of 64 callers on one name.

use super::throttles::TIGHT_RATE;
use super::{Row, SURVEY, Topology};
use crate::protocol::Implementation::{self, *};
use crate::protocol::{Mix, Sharing, Workload};

/// Brings names, order ids and subjects close to the longest that are allowed.
const LONG: usize = 230;
const DEDUCTS: Workload = Workload::Orders { mix: Mix::Deducts };

pub(super) fn rows() -> Vec<Row> {
    let hit = Workload::FlightHit { bytes: 100 };
    let mut rows = [
        shapes("deduct", DEDUCTS, 1_000),
        shapes("tags", Workload::Orders { mix: Mix::Tags }, 1_000),
        shapes("together", Workload::Orders { mix: Mix::Together }, 1_000),
        semaphores(),
        shapes("lock", Workload::LockWork { micros: 0 }, 100_000),
        shapes("flight", hit, 100_000),
        shapes("rate", TIGHT_RATE, 100_000),
        shapes("counter", Workload::Counter, 100_000),
        shapes("gate", Workload::Gate, 100_000),
    ]
    .concat();
    let large = Workload::FlightHit { bytes: 1_000_000 };
    rows.push(point("flight", large, "1mb", "values of 1 MB", Boxoffice));
    rows.push(point(
        "flight",
        large,
        "1mb-http",
        "1 MB over HTTP",
        BoxofficeHttp,
    ));
    rows.push(
        point(
            "http",
            Workload::Tour,
            "routes",
            "every route",
            BoxofficeHttp,
        )
        .crowd(1, 1),
    );
    rows
}

/// Permits that are given back at once, so that only the queue's own cost shows.
fn semaphores() -> Vec<Row> {
    let workload = Workload::Shares(Sharing {
        permits: 10,
        write_percent: 0,
        micros: 0,
    });
    let library = |id, title| point("semaphore", workload, id, title, Boxoffice);
    vec![
        library("1", "one caller").crowd(1, 1),
        library("256", "4 × 64 callers"),
        library("10000", "4 × 2,500 callers").crowd(4, 2_500),
    ]
}

fn shapes(feature: &str, workload: Workload, many: u64) -> Vec<Row> {
    let library = |id, title| point(feature, workload, id, title, Boxoffice);
    let mut threads = library("threads", "one process of 256 callers on two threads").crowd(1, 256);
    threads.load.threads = 2;
    let mut long = library("long", "names and ids of about 240 bytes");
    long.load.padding = LONG;
    let mut cluster = library("cluster", "100 names on a Cluster of three").names(100);
    cluster.topology = Topology::Cluster;
    vec![
        library("1", "one caller").crowd(1, 1),
        library("256", "4 × 64 callers"),
        library("10000", "4 × 2,500 callers").crowd(4, 2_500),
        library("16", "16 × 16 callers").crowd(16, 16),
        threads,
        library(
            "names",
            &format!("{},000 names, new at first", many / 1_000),
        )
        .names(many),
        long,
        cluster,
        point(
            feature,
            workload,
            "http",
            "4 × 64 callers over HTTP",
            BoxofficeHttp,
        ),
        point(
            feature,
            workload,
            "cli",
            "four callers of the CLI",
            BoxofficeCli,
        )
        .crowd(1, 4),
    ]
}

fn point(feature: &str, workload: Workload, id: &str, title: &str, via: Implementation) -> Row {
    let (id, title) = (
        format!("{SURVEY}{feature}/{id}"),
        format!("{feature}: {title}"),
    );
    let mut row = Row::new(&id, &title, workload).round_ms(500).with([via]);
    row.rounds = 1;
    row
}
