//! Checks whether Redis is set up so that the guarantees hold, and says what to do if not.

mod judge;

use std::fmt;

use crate::Client;

/// What [`Client::doctor`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Server by server: each primary, then its replicas.
    pub findings: Vec<Finding>,
}

impl Report {
    /// The level of the worst finding.
    pub fn level(&self) -> Level {
        let levels = self.findings.iter().map(|finding| finding.level);
        levels.max().unwrap_or(Level::Ok)
    }
}

/// The result of one check on one server.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// `host:port`, or the path of a socket.
    pub server: String,
    /// A stable name: `connection`, `version`, `round_trip`, `persistence`, `eviction`, `memory`,
    /// `clock`, `replicas` or `permissions`.
    pub check: &'static str,
    /// How much it matters.
    pub level: Level,
    /// What was seen, and what follows from it.
    pub summary: String,
    /// What to do, unless all is well.
    pub advice: Option<String>,
}

/// How much a finding matters, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// Nothing to do.
    Ok,
    /// Calls work, but at a risk or a cost.
    Warning,
    /// Calls fail, or are about to.
    Problem,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Problem => "problem",
        })
    }
}

impl Client {
    /// Examines every primary and replica. It writes only a scratch key, which expires at once.
    pub async fn doctor(&self) -> Report {
        let store = &self.0.store;
        let judge = judge::Judge {
            allows_volatile: store.allows_volatile(),
            acl_rules: store.acl_rules(),
        };
        let shards = store.examine().await;
        Report {
            findings: shards.iter().flat_map(|shard| judge.shard(shard)).collect(),
        }
    }
}
