//! A row, and the ways to vary one.

use super::target::{Against, Aim, Metric, Target};
use crate::protocol::{Implementation, Load, Pace, Workload};

/// The end of the id of a row that runs through the delaying proxy.
const FAR: &str = "@0.5ms";
pub(super) const SURVEY: &str = "survey/";
const HEADLINE_ROUND_MS: u64 = 1_500;

/// One workload, and those who run it by turns.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) load: Load,
    pub(crate) processes: u64,
    pub(crate) topology: Topology,
    pub(crate) rounds: u64,
    pub(crate) round_ms: u64,
    pub(crate) contenders: Vec<Contender>,
    pub(crate) targets: Vec<Target>,
    /// Whether `--quick` runs it.
    pub(crate) quick: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Topology {
    Standalone,
    /// Standalone, through the delaying proxy.
    Far,
    /// A primary and one replica.
    Replicated,
    FarReplicated,
    Cluster,
}

#[derive(Clone, Debug)]
pub(crate) struct Contender {
    pub(crate) name: String,
    pub(crate) implementation: Implementation,
    /// Processes and callers in each, where they are not the row's.
    pub(crate) crowd: Option<(u64, u64)>,
    /// Orders that its campaign holds before the first round.
    pub(crate) preload: u64,
}

impl From<Implementation> for Contender {
    fn from(implementation: Implementation) -> Self {
        Self {
            name: implementation.to_string(),
            implementation,
            crowd: None,
            preload: 0,
        }
    }
}

impl Contender {
    pub(super) fn with_crowd(implementation: Implementation, processes: u64, callers: u64) -> Self {
        Self {
            crowd: Some((processes, callers)),
            ..implementation.into()
        }
    }
}

impl Row {
    /// Four processes of 64 callers on one name, on loopback, for three rounds of 0.8 s.
    pub(super) fn new(id: &str, title: &str, workload: Workload) -> Self {
        Self {
            id: id.into(),
            title: title.into(),
            load: Load {
                workload,
                pace: Pace::BackToBack,
                names: 1,
                padding: 0,
                callers: 64,
                threads: 1,
                client_per_caller: false,
            },
            processes: 4,
            topology: Topology::Standalone,
            rounds: 3,
            round_ms: 800,
            contenders: Vec::new(),
            targets: Vec::new(),
            quick: false,
        }
    }

    pub(super) fn crowd(mut self, processes: u64, callers: u64) -> Self {
        (self.processes, self.load.callers) = (processes, callers);
        self
    }

    pub(super) fn names(mut self, names: u64) -> Self {
        self.load.names = names;
        self
    }

    pub(super) fn pace(mut self, pace: Pace) -> Self {
        self.load.pace = pace;
        self
    }

    pub(super) fn round_ms(self, round_ms: u64) -> Self {
        Self { round_ms, ..self }
    }

    pub(super) fn quick(self) -> Self {
        Self {
            quick: true,
            ..self
        }
    }

    /// Adds contenders. The first of all is the one that the targets are about.
    pub(super) fn with(
        mut self,
        contenders: impl IntoIterator<Item = impl Into<Contender>>,
    ) -> Self {
        self.contenders
            .extend(contenders.into_iter().map(Into::into));
        self
    }

    /// Compares the first contender, and holds it to a floor and a goal if there is an `aim`.
    pub(super) fn target(mut self, metric: Metric, aim: Option<Aim>, against: Against) -> Self {
        self.targets.push(Target {
            subject: self.contenders[0].name.clone(),
            metric,
            against,
            aim,
        });
        self
    }

    /// Our rate must be `floor` times that of the fastest of `others`, and should be `goal` times.
    /// The rounds are made long enough to agree.
    pub(super) fn beats(
        self,
        floor: f64,
        goal: impl Into<Option<f64>>,
        others: &[Implementation],
    ) -> Self {
        let goal = goal.into();
        let round_ms = self.round_ms.max(HEADLINE_ROUND_MS);
        let row = self.round_ms(round_ms);
        row.target(
            Metric::Rate,
            Some(Aim { floor, goal }),
            Against::fastest(others),
        )
    }

    /// Shows our rate beside that of the fastest of `others`.
    pub(super) fn versus(self, others: &[Implementation]) -> Self {
        self.target(Metric::Rate, None, Against::fastest(others))
    }

    /// The same row through the delaying proxy. Floors and goals are for loopback.
    pub(super) fn far(&self) -> Self {
        let shown = |target| Target {
            aim: None,
            ..target
        };
        Self {
            id: format!("{}{FAR}", self.id),
            topology: match self.topology {
                Topology::Replicated => Topology::FarReplicated,
                _ => Topology::Far,
            },
            quick: false,
            round_ms: self.round_ms.min(1_000),
            targets: self.targets.iter().cloned().map(shown).collect(),
            ..self.clone()
        }
    }

    pub(super) fn near_and_far(self) -> Vec<Self> {
        let far = self.far();
        vec![self, far]
    }
}
