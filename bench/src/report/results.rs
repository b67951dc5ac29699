//! The results file, which keeps the latest run of each row.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Entry;
use super::verdict::Verdict;
use crate::plan::{self, Row};

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Results {
    pub(crate) rows: Vec<RowResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RowResult {
    pub(crate) id: String,
    pub(super) title: String,
    pub(super) server: String,
    pub(super) processes: u64,
    pub(super) callers: u64,
    pub(super) rounds: u64,
    pub(super) round_ms: u64,
    /// Of a PING, before the first round.
    pub(super) round_trip_us: u64,
    pub(super) entries: Vec<Entry>,
    pub(super) verdicts: Vec<Verdict>,
}

impl RowResult {
    pub(crate) fn new(row: &Row, server: String, round_trip_us: u64, entries: Vec<Entry>) -> Self {
        Self {
            id: row.id.clone(),
            title: row.title.clone(),
            server,
            processes: row.processes,
            callers: row.load.callers,
            rounds: row.rounds,
            round_ms: row.round_ms,
            round_trip_us,
            verdicts: row
                .targets
                .iter()
                .map(|target| target.judge(&entries))
                .collect(),
            entries,
        }
    }

    pub(crate) fn has_failures(&self) -> bool {
        self.entries.iter().any(|entry| entry.failure.is_some())
    }
}

impl Results {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        let context = || format!("cannot read the results in {}", path.display());
        serde_json::from_slice(&fs::read(path)?).with_context(context)
    }

    /// Replaces the row's earlier result.
    pub(crate) fn record(&mut self, result: RowResult) {
        self.rows.retain(|row| row.id != result.id);
        self.rows.push(result);
        let plan = plan::rows();
        self.rows
            .sort_by_key(|result| plan.iter().position(|row| row.id == result.id));
    }

    /// Writes the whole file or nothing.
    pub(crate) fn save(&self, path: &Path) -> Result<()> {
        fs::create_dir_all(path.parent().context("the results need a file name")?)?;
        let draft = path.with_extension("draft");
        fs::write(&draft, serde_json::to_string_pretty(self)?)?;
        Ok(fs::rename(draft, path)?)
    }
}
