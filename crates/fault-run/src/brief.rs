//! What the run tells its workers and nodes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::clock::Micros;

/// Each round has new throttles and a new campaign to exhaust.
pub(crate) const ROUND_SECONDS: u64 = 10;

/// What a worker is told when it starts.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Brief {
    pub(crate) url: String,
    /// The file that lists the nodes of the HTTP service.
    pub(crate) nodes: PathBuf,
    pub(crate) replicas: String,
    pub(crate) seed: u64,
    pub(crate) pace: u64,
    pub(crate) began: Micros,
    pub(crate) rounds: u64,
    pub(crate) worker: u32,
}

impl Brief {
    pub(crate) const VARIABLE: &str = "FAULT_RUN_WORKER";

    pub(crate) fn url_for(&self, user: &str) -> String {
        self.url.replacen("://", &format!("://{user}:secret@"), 1)
    }
}
