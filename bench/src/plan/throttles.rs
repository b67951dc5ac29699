//! The rows of the flight and the throttles.

use super::Row;
use super::target::{Against, Metric};
use crate::protocol::Implementation::*;
use crate::protocol::{Pace, Workload};

/// Most requests on a hot key are refused.
pub(super) const TIGHT_RATE: Workload = Workload::Rate {
    rate: 10_000,
    per_ms: 1_000,
};
/// On many keys, every request is admitted, and so is a write.
pub(super) const LOOSE_RATE: Workload = Workload::Rate {
    rate: 100,
    per_ms: 60_000,
};

pub(super) fn rows() -> Vec<Row> {
    let title = "Flight: from the loader's return until the last follower is awake";
    let wake = Row::new("flight-wake", title, Workload::FlightWake)
        .pace(Pace::Beat { gap_us: 50_000 })
        .with([Boxoffice, Rueidisaside])
        .target(Metric::P50, None, Against::fastest(&[Rueidisaside]));
    let gate = Row::new("gate", "Turning away 10,000 callers", Workload::Gate)
        .crowd(4, 2_500)
        .with([Boxoffice, Incr, Setnx]);

    let versus_one_call = |id, title, workload| {
        Row::new(id, title, workload)
            .round_ms(500)
            .with([Boxoffice, OneCall])
            .versus(&[OneCall])
            .quick()
    };
    let hit = Workload::FlightHit { bytes: 100 };
    let rows = [
        versus_one_call("flight-hit", "Flight hit, 100 bytes", hit).with([Rueidisaside]),
        versus_one_call("rate-hot", "Rate on one hot key", TIGHT_RATE)
            .with([RedisRate, RedissonRate])
            .versus(&[RedisRate]),
        versus_one_call("counter-hot", "Counter on one hot key", Workload::Counter),
        versus_one_call("rate-names", "Rates on 100,000 keys", LOOSE_RATE)
            .names(100_000)
            .with([RedisRate])
            .versus(&[RedisRate]),
        versus_one_call(
            "counter-names",
            "Counters on 100,000 keys",
            Workload::Counter,
        )
        .names(100_000),
    ];
    let mut rows: Vec<_> = rows.into_iter().flat_map(Row::near_and_far).collect();
    rows.extend([wake.far().quick(), gate.quick()]);
    rows
}
