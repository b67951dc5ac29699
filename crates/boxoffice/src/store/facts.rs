//! What a server says of itself in INFO. CONFIG is not used, because managed Redis blocks it.

use std::time::Duration;

use redis::InfoDict;
use tokio::time::Instant;

use super::call::Needs;
use super::endpoint::endpoint;
use crate::{Error, Result};

const OLDEST_VERSION: [u32; 2] = [6, 2];
/// A replica acknowledges every second. One that has been silent for longer is not keeping up.
const MAX_LAG_SECONDS: u64 = 2;
/// The policies that evict only keys that have a TTL.
const SPARING_POLICIES: [&str; 5] = [
    "volatile-lfu",
    "volatile-lrm",
    "volatile-lru",
    "volatile-random",
    "volatile-ttl",
];

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub(crate) version: String,
    /// Differs after every restart.
    pub(super) run_id: String,
    /// The server was running by this time.
    pub(super) started: Instant,
    pub(crate) is_replica: bool,
    pub(super) is_in_cluster: bool,
    pub(super) is_sentinel: bool,
    pub(crate) has_aof: bool,
    /// While it is, the server reports no AOF.
    pub(crate) is_loading: bool,
    /// The policy, unless the server is known never to evict a key that has no TTL.
    pub(crate) evicts_by: Option<String>,
    /// Not even keys that have a TTL.
    pub(crate) never_evicts: bool,
    /// How much of its cap on memory is used, if it reports a cap.
    pub(crate) memory_percent: Option<u64>,
    pub(crate) attached: Attached,
    /// How long ago a replica last heard from its primary, if it takes its link to be up.
    pub(super) primary_silence: Option<Duration>,
    /// It is loading, is being filled, or has not been in step since it started or was demoted.
    pub(super) is_newcomer: bool,
    /// The id of the stream of writes that this server is on.
    pub(super) history: String,
    /// The id of the stream that it followed until it was promoted.
    pub(super) former_history: String,
    pub(super) read_at: Instant,
}

/// The endpoints of a primary's replicas.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Attached {
    pub(crate) in_step: Vec<String>,
    /// Those that are being sent a full copy.
    pub(crate) copying: Vec<String>,
    /// Those that are silent, or have acknowledged nothing yet.
    pub(super) behind: Vec<String>,
}

impl Attached {
    /// Reads lines like `slave0:ip=10.0.0.2,port=6379,state=online,offset=14,lag=0`. A replica is in
    /// step unless its line shows otherwise, so that what a service leaves out is waited for.
    fn from_info(info: &InfoDict) -> Self {
        let has_streamed = info.get::<u64>("master_repl_offset") > Some(0);
        let mut attached = Self::default();
        for index in 0..info.get("connected_slaves").unwrap_or(0) {
            let line: String = info.get(&format!("slave{index}")).unwrap_or_default();
            let field = |name| line.split(',').find_map(|pair| pair.strip_prefix(name));
            let lag = field("lag=").and_then(|lag| lag.parse().ok());
            // A replica is `online` from when its copy is sent, and so while it loads that copy.
            let is_loading = has_streamed && field("offset=") == Some("0");
            let list = if field("state=").is_some_and(|state| state != "online") {
                &mut attached.copying
            } else if is_loading || lag > Some(MAX_LAG_SECONDS) {
                &mut attached.behind
            } else {
                &mut attached.in_step
            };
            list.push(endpoint(
                field("ip=").unwrap_or(""),
                field("port=").unwrap_or(""),
            ));
        }
        attached
    }

    pub(super) fn has(&self, replica: &String) -> bool {
        let lists = [&self.in_step, &self.copying, &self.behind];
        lists.iter().any(|list| list.contains(replica))
    }
}

impl Facts {
    pub(super) fn from_info(info: &InfoDict) -> Self {
        let text = |field: &str| info.get::<String>(field).unwrap_or_default();
        let number = |field: &str| info.get::<u64>(field).unwrap_or_default();
        // The uptime is a difference of whole seconds, so it can be almost one too high.
        let uptime = Duration::from_secs(number("uptime_in_seconds").saturating_sub(1));
        let uptime = uptime.min(Duration::from_secs(2 * 24 * 60 * 60));
        let now = Instant::now();
        let policy =
            (info.get("maxmemory_policy")).unwrap_or_else(|| String::from("(not reported)"));
        // Some services have a cap on memory and do not report it, or have policies of their own.
        let is_usual =
            policy.starts_with("allkeys-") || SPARING_POLICIES.contains(&policy.as_str());
        let never_evicts =
            policy == "noeviction" || is_usual && info.get("maxmemory") == Some(0_u64);
        let is_loading = number("loading") == 1;
        // For a link that has never been up, Redis reports -1, or in early 6.2 the time since 1970.
        let possible_downtime = 0..=number("uptime_in_seconds").cast_signed() + 1;
        let downtime = info.get::<i64>("master_link_down_since_seconds");
        let was_never_linked = downtime.is_some_and(|down| !possible_downtime.contains(&down));
        Self {
            version: text("redis_version"),
            run_id: text("run_id"),
            started: now.checked_sub(uptime).unwrap_or(now),
            is_replica: text("role") == "slave",
            is_in_cluster: number("cluster_enabled") == 1,
            is_sentinel: info.contains_key(&"sentinel_masters"),
            has_aof: number("aof_enabled") == 1,
            is_loading,
            never_evicts,
            evicts_by: (!never_evicts && !SPARING_POLICIES.contains(&policy.as_str()))
                .then_some(policy),
            memory_percent: (100
                * number("used_memory").saturating_sub(number("mem_not_counted_for_evict")))
            .checked_div(number("maxmemory")),
            attached: Attached::from_info(info),
            primary_silence: (text("master_link_status") == "up")
                .then(|| Duration::from_secs(number("master_last_io_seconds_ago"))),
            is_newcomer: is_loading || was_never_linked || number("master_sync_in_progress") == 1,
            history: text("master_replid"),
            former_history: text("master_replid2"),
            read_at: now,
        }
    }

    pub(super) fn check_version(&self) -> Result<()> {
        let version: Vec<u32> = self
            .version
            .split('.')
            .map_while(|n| n.parse().ok())
            .collect();
        if version.as_slice() < OLDEST_VERSION.as_slice() {
            return Err(Error::Incompatible(format!(
                "the server is Redis {}, and boxoffice needs 6.2 or later",
                self.version
            )));
        }
        Ok(())
    }

    pub(super) fn check(&self, needs: Needs) -> Result<()> {
        let fault = match &self.evicts_by {
            Some(policy) if needs >= Needs::NoEviction => format!(
                "with maxmemory-policy {policy} it can evict a budget or a lock: set \
                 `maxmemory-policy noeviction`, or accept the risk with --allow-volatile"
            ),
            _ if needs >= Needs::Persistence && !self.has_aof => "without AOF a restart would \
                refill the budget: run `boxoffice doctor --fix`, which sets `appendonly yes`. If a \
                managed service replaces a failed primary with its replica, say so with \
                --trust-failover; or accept any loss with --allow-volatile"
                .into(),
            _ => return Ok(()),
        };
        Err(Error::UnsafeServer(fault))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_step(info: &str) -> usize {
        Attached::from_info(&InfoDict::new(info)).in_step.len()
    }

    #[test]
    fn a_replica_is_in_step_unless_it_is_known_not_to_be() {
        let with = |offset, line| {
            in_step(&format!(
                "master_repl_offset:{offset}\nconnected_slaves:1\n{line}"
            ))
        };
        assert_eq!(with(9, "slave0:state=online,offset=7,lag=1"), 1);
        assert_eq!(with(0, "slave0:state=online,offset=0,lag=0"), 1);
        assert_eq!(with(9, ""), 1);
        assert_eq!(with(9, "slave0:state=online,offset=0,lag=0"), 0);
        assert_eq!(with(9, "slave0:state=online,offset=7,lag=3"), 0);
        assert_eq!(with(0, "slave0:state=wait_bgsave,offset=0,lag=0"), 0);
    }
}
