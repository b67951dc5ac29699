//! The bounds of the service. docs/http.md and docs/serving.md state each of them.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub(crate) const CONNECTIONS: usize = 10_000;
/// How many connections past the limit may be waiting for their peer to read the refusal.
pub(crate) const REFUSALS: usize = 64;
/// It also bounds each connection's buffer, which no pool counts while a head arrives or the
/// connection idles.
pub(crate) const HEAD_BYTES: usize = 16 * KIB;
pub(crate) const BODY_BYTES: usize = 64 * KIB;
pub(crate) const BATCH_BYTES: usize = 8 * MIB;
/// The largest value of a flight, in Base64, with room to spare.
pub(crate) const PUBLISH_BYTES: usize = 32 * MIB;
/// What all bodies that are still arriving may take together.
pub(crate) const ARRIVING_BYTES: usize = 256 * MIB;
/// What all requests that are being carried out, and their unsent answers, may take together.
pub(crate) const WORKING_BYTES: usize = 192 * MIB;
/// Each of those two has this much more for shares of up to `SMALL_SHARE_BYTES`.
pub(crate) const RESERVED_BYTES: usize = 64 * MIB;
pub(crate) const SMALL_SHARE_BYTES: usize = MIB;
/// A request needs no share for this much, so an ordinary one is never refused for memory.
pub(crate) const FREE_BYTES: usize = 12 * KIB;
/// What one operation of a batch, or one entry of a journal, takes on its way through a node.
pub(crate) const ITEM_BYTES: usize = 800;
/// How many campaigns `/metrics` reports on.
pub(crate) const MEASURED_CAMPAIGNS: usize = 100;

/// How long each step of `/metrics` waits for Redis.
pub(crate) const PROBE_TIME: Duration = Duration::from_secs(1);
/// How long a peer may go on sending after its connection's last answer.
pub(crate) const LINGER: Duration = Duration::from_secs(2);

/// How many of the connections may wait for a lock or a flight. The rest stay free for renewals,
/// releases and health checks.
pub(crate) fn waiters(connections: usize) -> usize {
    connections - (connections / 10).max((connections / 2).min(16))
}

/// The long waits. They are values, so that tests can shorten them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Times {
    /// For the next request's head.
    pub(crate) idle: Duration,
    /// For the rest of a body.
    pub(crate) body: Duration,
    /// Of one request for a lock or a flight, before it answers 202.
    pub(crate) wait: Duration,
    /// For the requests that a stopping node has.
    pub(crate) drain: Duration,
}

pub(crate) const TIMES: Times = Times {
    // It outlasts the 60 s for which load balancers reuse a connection.
    idle: Duration::from_secs(75),
    body: Duration::from_secs(30),
    wait: Duration::from_secs(30),
    drain: Duration::from_secs(20),
};
