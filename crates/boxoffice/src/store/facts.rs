//! What a server says of itself in INFO. CONFIG is not used, because managed Redis blocks it.

use std::time::Duration;

use redis::InfoDict;
use tokio::time::Instant;

use super::Needs;
use crate::{Error, Result};

const OLDEST_VERSION: [u32; 2] = [6, 2];
/// A replica acknowledges every second. One that has been silent for longer is not keeping up.
const MAX_LAG_SECONDS: u64 = 2;

#[derive(Clone, Debug)]
pub(super) struct Facts {
    pub(super) version: String,
    /// Differs after every restart.
    pub(super) run_id: String,
    /// The server was running by this time.
    pub(super) started: Instant,
    pub(super) is_replica: bool,
    pub(super) is_sharded: bool,
    pub(super) has_aof: bool,
    /// The policy, if it lets a full server evict keys that have no TTL.
    pub(super) evicts_by: Option<String>,
    /// Replicas that are attached and keeping up.
    pub(super) replicas: usize,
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
            .filter(|index| keeps_up(&text(&format!("slave{index}"))))
            .count();
        Self {
            version: text("redis_version"),
            run_id: text("run_id"),
            started: now.checked_sub(uptime).unwrap_or(now),
            is_replica: text("role") == "slave",
            is_sharded: number("cluster_enabled") == 1,
            has_aof: number("aof_enabled") == 1,
            evicts_by: (number("maxmemory") > 0 && policy.starts_with("allkeys")).then_some(policy),
            replicas,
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
fn keeps_up(replica: &str) -> bool {
    let field = |name| replica.split(',').find_map(|pair| pair.strip_prefix(name));
    let lag = field("lag=").and_then(|lag| lag.parse::<u64>().ok());
    field("state=") == Some("online") && lag.is_none_or(|lag| lag <= MAX_LAG_SECONDS)
}
