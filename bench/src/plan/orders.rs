//! The campaign's rows.

use super::{Contender, Row, Topology};
use crate::protocol::Implementation::{self, *};
use crate::protocol::{Mix, Workload};
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Against, Metric};

const SETNX_LOCKS: &[Implementation] = &[Setnx3ms, SetnxRandom, SetnxQueue];

pub(super) fn rows() -> Vec<Row> {
    let versus_script = |id, title, mix, factor| {
        row(id, title, mix)
            .with([Boxoffice, PerOrderScript])
            .beats(factor, &[PerOrderScript])
    };
    let deduct = versus_script("deduct", "Deduct", Mix::Deducts, 2.0).with(SETNX_LOCKS.to_vec());
    // Through the proxy, the spin lock would take many seconds to serve those left waiting.
    let far = deduct.far().beats(50.0, SETNX_LOCKS);
    let near = deduct
        .with([SetnxSpin])
        .beats(50.0, &[SETNX_LOCKS, &[SetnxSpin]].concat());
    let mut replica = row(
        "deduct-replica",
        "Deduct, waiting for a replica",
        Mix::Deducts,
    )
    .with([Boxoffice, BoxofficeNoWait])
    .beats(0.6, &[BoxofficeNoWait]);
    replica.topology = Topology::Replicated;

    let rows = [
        versus_script(
            "deduct-cancels",
            "Deduct, 40% of calls cancel",
            Mix::Cancels,
            2.0,
        )
        .quick(),
        versus_script("deduct-holds", "Hold, then confirm", Mix::Holds, 2.0).quick(),
        versus_script(
            "deduct-sold-out",
            "Deduct after sell-out",
            Mix::SoldOut,
            3.0,
        )
        .quick(),
        versus_script(
            "deduct-single",
            "Deduct, one caller in each process",
            Mix::Deducts,
            0.8,
        )
        .crowd(4, 1)
        .quick(),
        replica,
        row(
            "http-deduct",
            "Deduct over HTTP, a connection for each caller",
            Mix::Deducts,
        )
        .crowd(4, 64)
        .with([BoxofficeHttp, BareAxum])
        .beats(1.2, &[BareAxum])
        .quick(),
        row("java-deduct", "Deduct from Java", Mix::Deducts)
            .crowd(4, 64)
            .with([BoxofficeJava, JedisScript])
            .beats(1.0, &[JedisScript]),
    ];
    let rows = rows.into_iter().flat_map(Row::near_and_far);
    [near.quick(), far]
        .into_iter()
        .chain(rows)
        .chain([large()])
        .collect()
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
        .target(
            Metric::Rate,
            AtLeast(0.8),
            Against::Fastest(vec![holding(1).name]),
        )
        .target(Metric::Bytes, AtMost(300.0), Against::Nothing)
        .target(Metric::SlowestScript, AtMost(10.0), Against::Nothing)
}
