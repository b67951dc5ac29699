//! What a server says of itself in INFO. CONFIG is not used, because managed Redis blocks it.

use std::time::Duration;

use redis::InfoDict;
use tokio::time::Instant;

use super::Needs;
use super::address::endpoint;
use crate::{Error, Result};

const OLDEST_VERSION: [u32; 2] = [6, 2];
/// A replica acknowledges every second. One that has been silent for longer is not keeping up.
const MAX_LAG_SECONDS: u64 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    pub(crate) version: String,
    /// Differs after every restart.
    pub(super) run_id: String,
    /// The server was running by this time.
    pub(super) started: Instant,
    pub(super) is_replica: bool,
    pub(super) is_sharded: bool,
    pub(super) is_sentinel: bool,
    pub(crate) has_aof: bool,
    /// The policy, if it lets a full server evict keys that have no TTL.
    pub(crate) evicts_by: Option<String>,
    /// The endpoints of the replicas that are attached and keeping up.
    pub(crate) replicas: Vec<String>,
    /// A replica that has not been in step with any primary since it started or was demoted.
    pub(super) awaits_first_copy: bool,
    /// The id of the stream of writes that this server is on.
    pub(super) history: String,
    /// The id of the stream that it followed until it was promoted.
    pub(super) former_history: String,
    pub(super) read_at: Instant,
}

impl Facts {
    pub(super) fn from_info(info: &InfoDict) -> Self {
        let text = |field: &str| info.get::<String>(field).unwrap_or_default();
        let number = |field: &str| info.get::<u64>(field).unwrap_or_default();
        // The uptime is a difference of whole seconds, so it can be almost one too high.
        let uptime = Duration::from_secs(number("uptime_in_seconds").saturating_sub(1));
        let uptime = uptime.min(Duration::from_secs(2 * 24 * 60 * 60));
        let now = Instant::now();
        let policy = text("maxmemory_policy");
        let replicas = (0..number("connected_slaves"))
            .filter_map(|index| endpoint_if_keeping_up(&text(&format!("slave{index}"))))
            .collect();
        // For a link that has never been up, Redis reports -1, or in early 6.2 the time since 1970.
        let possible_downtime = 0..=number("uptime_in_seconds").cast_signed() + 1;
        let downtime = info.get::<i64>("master_link_down_since_seconds");
        Self {
            version: text("redis_version"),
            run_id: text("run_id"),
            started: now.checked_sub(uptime).unwrap_or(now),
            is_replica: text("role") == "slave",
            is_sharded: number("cluster_enabled") == 1,
            is_sentinel: info.contains_key(&"sentinel_masters"),
            has_aof: number("aof_enabled") == 1,
            evicts_by: (number("maxmemory") > 0 && policy.starts_with("allkeys")).then_some(policy),
            replicas,
            awaits_first_copy: downtime.is_some_and(|down| !possible_downtime.contains(&down)),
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
                 `maxmemory-policy noeviction`"
            ),
            _ if needs >= Needs::Persistence && !self.has_aof => {
                "without AOF a restart would refill the budget: set `appendonly yes`".into()
            }
            _ => return Ok(()),
        };
        Err(Error::UnsafeServer(format!(
            "{fault}, or accept the risk with --allow-volatile"
        )))
    }
}

/// Reads `ip=10.0.0.2,port=6379,state=online,offset=14,lag=0`.
fn endpoint_if_keeping_up(replica: &str) -> Option<String> {
    let field = |name| replica.split(',').find_map(|pair| pair.strip_prefix(name));
    let lag = field("lag=").and_then(|lag| lag.parse::<u64>().ok());
    let keeps_up = field("state=")? == "online" && lag.is_none_or(|lag| lag <= MAX_LAG_SECONDS);
    keeps_up.then(|| endpoint(field("ip=").unwrap_or(""), field("port=").unwrap_or("")))
}
