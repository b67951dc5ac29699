//! Whether a row's comparisons reach their floors and goals.

use serde::{Deserialize, Serialize};

use super::Entry;
use super::number::number;
use crate::plan::{Against, Aim, Metric, Target};

/// How a target fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(super) figure: String,
    pub(super) aim: Option<Aim>,
    is_less_better: bool,
    /// None if that contender failed or was left out.
    ours: Option<f64>,
    /// 1 if the figure stands alone.
    theirs: Option<f64>,
    is_ratio: bool,
}

impl Metric {
    fn label(self) -> &'static str {
        match self {
            Self::Rate => "rate",
            Self::P50 => "p50",
            Self::P99 => "p99",
            Self::Worst => "worst wait",
            Self::Bytes => "bytes per order",
            Self::SlowestScript => "slowest script, ms",
        }
    }

    fn of(self, entry: &Entry) -> Option<f64> {
        let figures = entry.median()?;
        // Filling a campaign passes through every size, so it says most about these two.
        let filling = entry.preload.as_ref().unwrap_or(&figures);
        Some(match self {
            Self::Rate => figures.rate,
            Self::P50 => figures.p50_ms(),
            Self::P99 => figures.p99_ms(),
            Self::Worst => figures.worst_ms(),
            Self::Bytes => filling.bytes,
            Self::SlowestScript => filling.slowest_script_ms.max(figures.slowest_script_ms),
        })
    }
}

impl Target {
    pub(super) fn judge(&self, entries: &[Entry]) -> Verdict {
        let subject = entries.iter().find(|entry| entry.name == self.subject);
        let (versus, theirs) = match &self.against {
            Against::Nothing => (String::new(), Some(1.0)),
            Against::Fastest(names) => {
                let fastest = fastest(entries, names);
                let name = fastest.map_or("the fastest other", |entry| &entry.name);
                (
                    format!(" ÷ {name}"),
                    fastest.and_then(|entry| self.metric.of(entry)),
                )
            }
        };
        Verdict {
            figure: format!("{} {}{versus}", self.subject, self.metric.label()),
            aim: self.aim,
            is_less_better: !matches!(self.metric, Metric::Rate),
            ours: subject.and_then(|entry| self.metric.of(entry)),
            theirs,
            is_ratio: !versus.is_empty(),
        }
    }
}

impl Verdict {
    pub(super) const HEADER: [&str; 7] = [
        "figure", "ours", "theirs", "ratio", "floor", "goal", "reaches",
    ];

    fn value(&self) -> Option<f64> {
        Some(self.ours? / self.theirs?)
    }

    fn reaches(&self, bar: f64) -> bool {
        self.value().is_some_and(|value| match self.is_less_better {
            true => value <= bar,
            false => value >= bar,
        })
    }

    pub(super) fn reaches_floor(&self) -> bool {
        self.aim.is_some_and(|aim| self.reaches(aim.floor))
    }

    /// Whether the other contender did better.
    pub(super) fn is_lost(&self) -> bool {
        self.is_ratio && self.value().is_some() && !self.reaches(1.0)
    }

    pub(super) fn cells(&self) -> [String; 7] {
        let outcome = match self.aim {
            _ if self.value().is_none() => "**not measured**",
            None => "",
            Some(aim) if aim.goal.is_some_and(|goal| self.reaches(goal)) => "goal",
            Some(aim) if self.reaches(aim.floor) => "floor",
            Some(_) => "**neither**",
        };
        let cell = |value: Option<f64>| value.map(number).unwrap_or_default();
        [
            self.figure.clone(),
            cell(self.ours),
            cell(self.theirs.filter(|_| self.is_ratio)),
            cell(self.value().filter(|_| self.is_ratio)),
            cell(self.aim.map(|aim| aim.floor)),
            cell(self.aim.and_then(|aim| aim.goal)),
            outcome.into(),
        ]
    }
}

/// None if one of them failed, since it might have been the fastest.
fn fastest<'a>(entries: &'a [Entry], names: &[String]) -> Option<&'a Entry> {
    let rivals = entries.iter().filter(|entry| names.contains(&entry.name));
    let rates: Option<Vec<_>> = rivals
        .map(|entry| Some((entry.median()?.rate, entry)))
        .collect();
    let (_, entry) = rates?.into_iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(entry)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Implementation::{Boxoffice, Redsync, Rslock};
    use crate::report::Figures;

    fn entries() -> [Entry; 3] {
        [(Boxoffice, 300.0), (Rslock, 100.0), (Redsync, 200.0)].map(|(who, rate)| Entry {
            rounds: vec![Figures {
                rate,
                waits_ms: [3_000.0 / rate; 5],
                ..Figures::default()
            }],
            ..Entry::new(&who.into())
        })
    }

    /// The ratio, and what it reaches.
    fn judge(metric: Metric, floor: f64, goal: f64, entries: &[Entry]) -> [String; 2] {
        let target = Target {
            subject: Boxoffice.to_string(),
            metric,
            against: Against::fastest(&[Rslock, Redsync]),
            aim: Some(Aim {
                floor,
                goal: Some(goal),
            }),
        };
        let [_, _, _, ratio, _, _, outcome] = target.judge(entries).cells();
        [ratio, outcome]
    }

    #[test]
    fn the_fastest_rival_sets_the_bar() {
        assert_eq!(judge(Metric::Rate, 1.0, 1.5, &entries()), ["1.50", "goal"]);
        assert_eq!(judge(Metric::Rate, 1.5, 2.0, &entries()), ["1.50", "floor"]);
        assert_eq!(
            judge(Metric::Rate, 2.0, 3.0, &entries()),
            ["1.50", "**neither**"]
        );
    }

    #[test]
    fn a_rival_that_failed_is_not_beaten() {
        let mut entries = entries();
        entries[2].failure = Some("wrong result".into());
        assert_eq!(
            judge(Metric::Rate, 1.0, 2.0, &entries),
            ["", "**not measured**"]
        );
    }

    #[test]
    fn a_shorter_wait_is_better() {
        assert_eq!(judge(Metric::P99, 1.0, 0.5, &entries()), ["0.667", "floor"]);
    }
}
