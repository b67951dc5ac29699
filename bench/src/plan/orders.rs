//! The campaign's rows.

use super::target::{Against, Aim, Metric};
use super::{Contender, Row, Topology};
use crate::protocol::Implementation::{self, *};
use crate::protocol::{Mix, Workload};

const SETNX_LOCKS: &[Implementation] = &[Setnx3ms, SetnxRandom, SetnxQueue];

pub(super) fn rows() -> Vec<Row> {
    let rows = [mixes(), vec![replicated()], over_http()].concat();
    let rows = rows.into_iter().flat_map(Row::near_and_far).collect();
    [deducts(), rows, vec![large()]].concat()
}

fn deducts() -> Vec<Row> {
    let row = versus_script("deduct", "Deduct", Mix::Deducts, 1.9, 3.0).with(SETNX_LOCKS.to_vec());
    // Through the proxy, the spin lock would take many seconds to serve those left waiting.
    let far = row.far().versus(SETNX_LOCKS);
    let locks = [SETNX_LOCKS, &[SetnxSpin]].concat();
    vec![row.with([SetnxSpin]).versus(&locks), far]
}

fn mixes() -> Vec<Row> {
    let cancels = "Deduct, 40% of calls cancel";
    let sold_out = "Deduct after sell-out";
    let single = "Deduct, one caller in each process";
    let together = "Deduct from two campaigns together";
    vec![
        versus_script("deduct-cancels", cancels, Mix::Cancels, 1.7, 3.0),
        versus_script("deduct-holds", "Hold, then confirm", Mix::Holds, 1.9, 3.0),
        versus_script("deduct-sold-out", sold_out, Mix::SoldOut, 2.4, 5.0),
        versus_script("deduct-tags", "Deduct with three tags", Mix::Tags, 1.6, 2.5),
        versus_script("deduct-together", together, Mix::Together, 1.6, 2.5),
        versus_script("deduct-single", single, Mix::Deducts, 0.6, 1.0).crowd(4, 1),
        versus_script(
            "deduct-names",
            "Deduct over 1,000 campaigns",
            Mix::Deducts,
            0.7,
            1.0,
        )
        .crowd(4, 64)
        .names(1_000),
    ]
}

fn replicated() -> Row {
    let title = "Deduct, waiting for a replica";
    let mut row = row("deduct-replica", title, Mix::Deducts);
    row.topology = Topology::Replicated;
    row.with([Boxoffice, BoxofficeNoWait])
        .versus(&[BoxofficeNoWait])
}

fn over_http() -> Vec<Row> {
    let title = "Deduct over HTTP, a connection for each caller";
    vec![
        row("http-deduct", title, Mix::Deducts)
            .crowd(4, 64)
            .with([BoxofficeHttp, BareAxum])
            .versus(&[BareAxum])
            .quick(),
    ]
}

fn versus_script(id: &str, title: &str, mix: Mix, floor: f64, goal: f64) -> Row {
    row(id, title, mix)
        .with([Boxoffice, PerOrderScript])
        .beats(floor, goal, &[PerOrderScript])
        .quick()
}

fn row(id: &str, title: &str, mix: Mix) -> Row {
    Row::new(id, title, Workload::Orders { mix }).crowd(4, 256)
}

fn large() -> Row {
    let holding = |millions: u64| Contender {
        name: format!("boxoffice-at-{millions}m"),
        preload: millions * 1_000_000,
        ..Boxoffice.into()
    };
    row("deduct-10m", "Deduct at 10 million orders", Mix::Deducts)
        .with([holding(10), holding(1)])
        .target(Metric::Rate, None, Against::Fastest(vec![holding(1).name]))
        .target(
            Metric::Bytes,
            Some(Aim {
                floor: 300.0,
                goal: Some(150.0),
            }),
            Against::Nothing,
        )
        .target(Metric::SlowestScript, None, Against::Nothing)
}
