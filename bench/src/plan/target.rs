//! The comparisons of a row, with their floors and goals.

use serde::{Deserialize, Serialize};

use crate::protocol::Implementation;

/// One contender's figure, or its ratio to another's.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) subject: String,
    pub(crate) metric: Metric,
    pub(crate) against: Against,
    /// None for a comparison that is only shown.
    pub(crate) aim: Option<Aim>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Metric {
    Rate,
    P50,
    P99,
    Worst,
    Bytes,
    SlowestScript,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Aim {
    /// What must be reached.
    pub(crate) floor: f64,
    /// What is worth reaching. It is below the floor where less is better.
    pub(crate) goal: Option<f64>,
}

#[derive(Clone, Debug)]
pub(crate) enum Against {
    Nothing,
    /// Whichever of these contenders has the highest rate.
    Fastest(Vec<String>),
}

impl Against {
    pub(crate) fn fastest(others: &[Implementation]) -> Self {
        Self::Fastest(others.iter().map(ToString::to_string).collect())
    }
}
