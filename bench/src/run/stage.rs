//! The Redis servers of one row, and their meters.

use std::time::Duration;

use anyhow::{Context, Result};
use testbed::{Cluster, Node, Replicated};

use super::delay::{Delay, round_trip_us};
use crate::plan::Topology;
use crate::report::Costs;

const ROUND_TRIP: Duration = Duration::from_micros(500);
const CONFIG: &[(&str, &str)] = &[
    ("appendfsync", "everysec"),
    // A rewrite that one contender set off would run in the next one's round.
    ("auto-aof-rewrite-percentage", "0"),
    ("slowlog-log-slower-than", "1000"),
    ("slowlog-max-len", "1000000"),
];

/// What reading the meters sends, which is not counted.
const METERING: [&str; 3] = ["client|setinfo", "info", "slowlog"];

pub(super) struct Stage {
    primaries: Vec<Node>,
    _replicas: Vec<Node>,
    delay: Option<Delay>,
}

/// Totals over the primaries.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Meters {
    /// Those inside scripts too.
    commands: u64,
    cpu_seconds: f64,
    memory_bytes: f64,
    /// Since the reading before, if any took a millisecond.
    slowest_us: u64,
}

impl Meters {
    pub(super) fn costs_since(&self, before: &Self, client_cpu_us: f64) -> Costs {
        Costs {
            commands: self.commands - before.commands,
            redis_cpu_us: (self.cpu_seconds - before.cpu_seconds) * 1e6,
            client_cpu_us,
            memory_bytes: self.memory_bytes - before.memory_bytes,
            slowest_script_us: self.slowest_us,
        }
    }
}

impl Stage {
    pub(super) async fn start(topology: Topology) -> Result<Self> {
        let (primaries, replicas) = match topology {
            Topology::Standalone | Topology::Far => (vec![Node::start().await], vec![]),
            Topology::Cluster => (Cluster::start(0).await.nodes, vec![]),
            Topology::Replicated | Topology::FarReplicated => {
                let Replicated { primary, replicas } = Replicated::start(1).await;
                (vec![primary], replicas)
            }
        };
        for node in primaries.iter().chain(&replicas) {
            for (name, value) in CONFIG {
                node.run(&["CONFIG", "SET", name, value]).await;
            }
        }
        let delay = matches!(topology, Topology::Far | Topology::FarReplicated)
            .then(|| Delay::start(primaries[0].port(), ROUND_TRIP));
        Ok(Self {
            delay: delay.transpose()?,
            primaries,
            _replicas: replicas,
        })
    }

    /// Where the contenders connect.
    pub(super) fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port())
    }

    /// The address without the proxy, for setting up, warming up and checking.
    pub(super) fn direct_address(&self) -> String {
        format!("127.0.0.1:{}", self.primaries[0].port())
    }

    fn port(&self) -> u16 {
        self.delay
            .as_ref()
            .map_or(self.primaries[0].port(), |delay| delay.port)
    }

    pub(super) fn round_trip_us(&self) -> Result<u64> {
        Ok(round_trip_us(self.port())?)
    }

    pub(super) async fn version(&self) -> Result<String> {
        let node = &self.primaries[0];
        if let Some(version) = node.info::<String>("valkey_version").await {
            return Ok(format!("Valkey {version}"));
        }
        let version: String = node.info("redis_version").await.context("no INFO")?;
        Ok(format!("Redis {version}"))
    }

    pub(super) async fn flush(&self) {
        for node in &self.primaries {
            node.run(&["FLUSHALL"]).await;
        }
    }

    pub(super) async fn meters(&self) -> Result<Meters> {
        let mut meters = Meters::default();
        for node in &self.primaries {
            let log: Vec<Vec<redis::Value>> = node.query(&["SLOWLOG", "GET", "-1"]).await;
            for entry in log {
                let micros = redis::from_redis_value_ref(&entry[2])?;
                meters.slowest_us = meters.slowest_us.max(micros);
            }
            node.run(&["SLOWLOG", "RESET"]).await;

            let info: redis::InfoDict = node.query(&["INFO"]).await;
            let field = |name| info.get::<f64>(name).context(name);
            meters.cpu_seconds += field("used_cpu_sys")? + field("used_cpu_user")?;
            meters.memory_bytes += field("used_memory")? - field("mem_not_counted_for_evict")?;
            let mut counts = node.command_counts().await;
            counts.retain(|name, _| !METERING.iter().any(|own| name.starts_with(own)));
            meters.commands += counts.values().sum::<u64>();
        }
        Ok(meters)
    }
}
