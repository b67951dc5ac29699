//! One contender's runs in a row.

use serde::{Deserialize, Serialize};

use super::Figures;
use crate::plan::Contender;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(super) ours: bool,
    pub(crate) preload: Option<Figures>,
    pub(crate) rounds: Vec<Figures>,
    pub(crate) failure: Option<String>,
}

impl Entry {
    pub(crate) fn new(contender: &Contender) -> Self {
        Self {
            name: contender.name.clone(),
            ours: contender.implementation.is_ours(),
            preload: None,
            rounds: Vec::new(),
            failure: None,
        }
    }

    /// How far the furthest round's rate is from the median, in percent.
    pub(super) fn spread(&self, median: &Figures) -> f64 {
        let off = |round: &Figures| (round.rate / median.rate - 1.0).abs();
        (self.rounds.iter().map(off).fold(0.0, f64::max) * 100.0).round()
    }

    /// None if any run failed.
    pub(super) fn median(&self) -> Option<Figures> {
        Figures::median(&self.rounds).filter(|_| self.failure.is_none())
    }
}
