//! The campaign's rows.

use super::{Contender, Row, Topology};
use crate::protocol::Implementation::{self, *};
use crate::protocol::{Mix, Workload};
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::{Against, Metric};

const SETNX_LOCKS: &[Implementation] = &[Setnx3ms, SetnxRandom, SetnxQueue];

pub(super) fn rows() -> Vec<Row> {
    let rows = [mixes(), vec![replicated()], over_http()].concat();
    let rows = rows.into_iter().flat_map(Row::near_and_far).collect();
    [deducts(), rows, vec![large()]].concat()
}

fn deducts() -> Vec<Row> {
    let row = versus_script("deduct", "Deduct", Mix::Deducts, 2.0).with(SETNX_LOCKS.to_vec());
    // Through the proxy, the spin lock would take many seconds to serve those left waiting.
    let far = row.far().beats(50.0, SETNX_LOCKS);
    let locks = [SETNX_LOCKS, &[SetnxSpin]].concat();
    vec![row.with([SetnxSpin]).beats(50.0, &locks), far]
}

fn mixes() -> Vec<Row> {
    let cancels = "Deduct, 40% of calls cancel";
    let sold_out = "Deduct after sell-out";
    let single = "Deduct, one caller in each process";
    vec![
        versus_script("deduct-cancels", cancels, Mix::Cancels, 2.0),
        versus_script("deduct-holds", "Hold, then confirm", Mix::Holds, 2.0),
        versus_script("deduct-sold-out", sold_out, Mix::SoldOut, 3.0),
        versus_script("deduct-single", single, Mix::Deducts, 0.8).crowd(4, 1),
    ]
}

fn replicated() -> Row {
    let title = "Deduct, waiting for a replica";
    let mut row = row("deduct-replica", title, Mix::Deducts);
    row.topology = Topology::Replicated;
    row.with([Boxoffice, BoxofficeNoWait])
        .beats(0.6, &[BoxofficeNoWait])
}

fn over_http() -> Vec<Row> {
    let title = "Deduct over HTTP, a connection for each caller";
    vec![
        row("http-deduct", title, Mix::Deducts)
            .crowd(4, 64)
            .with([BoxofficeHttp, BareAxum])
            .beats(1.2, &[BareAxum])
            .quick(),
        row("java-deduct", "Deduct from Java", Mix::Deducts)
            .crowd(4, 64)
            .with([BoxofficeJava, JedisScript, LettuceScript])
            .beats(1.0, &[JedisScript]),
    ]
}

fn versus_script(id: &str, title: &str, mix: Mix, factor: f64) -> Row {
    row(id, title, mix)
        .with([Boxoffice, PerOrderScript])
        .beats(factor, &[PerOrderScript])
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
        .target(
            Metric::Rate,
            AtLeast(0.8),
            Against::Fastest(vec![holding(1).name]),
        )
        .target(Metric::Bytes, AtMost(300.0), Against::Nothing)
        .target(Metric::SlowestScript, AtMost(10.0), Against::Nothing)
}
