//! What the doctor finds.

use std::fmt;

/// What [`Client::doctor`](crate::Client::doctor) found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Server by server: each primary, then its replicas. Then what is amiss with any campaign.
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
    /// `host:port`, or the path of a socket; or `campaigns`.
    pub server: String,
    /// A stable name: `connection`, `loading`, `version`, `round_trip`, `persistence`, `eviction`,
    /// `memory`, `clock`, `replicas`, `permissions`, `campaign_clock` or `resharding`.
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
