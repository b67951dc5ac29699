//! Targets, and whether a row's figures meet them.

use serde::{Deserialize, Serialize};

use super::table::number;
use super::{Entry, Figures};
use crate::protocol::Implementation;

/// A bound on one contender's figure, or on its ratio to another's.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) subject: String,
    pub(crate) metric: Metric,
    pub(crate) bound: Bound,
    pub(crate) against: Against,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Metric {
    Rate,
    P50,
    P99,
    Commands,
    Bytes,
    SlowestScript,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

#[derive(Clone, Debug)]
pub(crate) enum Against {
    Nothing,
    /// Whichever of these contenders has the highest rate.
    Fastest(Vec<String>),
    /// The wait in a perfect queue: callers ÷ rate.
    FairShare,
}

impl Against {
    pub(crate) fn fastest(others: &[Implementation]) -> Self {
        Self::Fastest(others.iter().map(ToString::to_string).collect())
    }
}

/// How a target fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(super) figure: String,
    pub(super) target: String,
    /// None if a contender that it needs failed or was left out.
    pub(super) value: Option<f64>,
    pub(super) met: bool,
}

impl Metric {
    fn label(self) -> &'static str {
        match self {
            Self::Rate => "rate",
            Self::P50 => "p50",
            Self::P99 => "p99",
            Self::Commands => "commands per grant",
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
            Self::Commands => figures.commands,
            Self::Bytes => filling.bytes,
            Self::SlowestScript => filling.slowest_script_ms.max(figures.slowest_script_ms),
        })
    }
}

impl Target {
    pub(super) fn judge(&self, entries: &[Entry], callers: u64) -> Verdict {
        let subject = entries.iter().find(|entry| entry.name == self.subject);
        let (versus, divisor) = match &self.against {
            Against::Nothing => (String::new(), Some(1.0)),
            Against::FairShare => {
                let share_ms = |figures: Figures| callers as f64 * 1e3 / figures.rate;
                let divisor = subject.and_then(Entry::median).map(share_ms);
                (format!(" ÷ ({callers} ÷ rate)"), divisor)
            }
            Against::Fastest(names) => {
                let fastest = fastest(entries, names);
                let versus = match (names.as_slice(), fastest) {
                    ([only], _) => format!(" ÷ {only}"),
                    (_, Some(entry)) => format!(" ÷ the fastest other ({})", entry.name),
                    (_, None) => " ÷ the fastest other".into(),
                };
                (versus, fastest.and_then(|entry| self.metric.of(entry)))
            }
        };
        let value = subject.and_then(|entry| Some(self.metric.of(entry)? / divisor?));
        let (target, met) = match self.bound {
            Bound::AtLeast(least) => (format!("≥ {least}"), value.is_some_and(|it| it >= least)),
            Bound::AtMost(most) => (format!("≤ {most}"), value.is_some_and(|it| it <= most)),
        };
        let figure = format!("{} {}{versus}", self.subject, self.metric.label());
        Verdict {
            figure,
            target,
            value,
            met,
        }
    }
}

impl Verdict {
    pub(super) fn cells(&self) -> [String; 4] {
        let outcome = match (self.value, self.met) {
            (None, _) => "**not measured**",
            (_, true) => "met",
            (_, false) => "**missed**",
        };
        let value = self.value.map(number).unwrap_or_default();
        [
            self.figure.clone(),
            self.target.clone(),
            value,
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

    fn entries() -> [Entry; 3] {
        [(Boxoffice, 300.0), (Rslock, 100.0), (Redsync, 200.0)].map(|(who, rate)| Entry {
            rounds: vec![Figures {
                rate,
                waits_ms: [1_000.0; 5],
                ..Figures::default()
            }],
            ..Entry::new(&who.into())
        })
    }

    fn judge(
        metric: Metric,
        bound: Bound,
        against: Against,
        entries: &[Entry],
    ) -> (Option<f64>, bool) {
        let subject = Boxoffice.to_string();
        let verdict = Target {
            subject,
            metric,
            bound,
            against,
        }
        .judge(entries, 150);
        (verdict.value, verdict.met)
    }

    #[test]
    fn the_fastest_rival_sets_the_bar() {
        let peers = || Against::fastest(&[Rslock, Redsync]);
        assert_eq!(
            judge(Metric::Rate, Bound::AtLeast(1.5), peers(), &entries()),
            (Some(1.5), true)
        );
        assert_eq!(
            judge(Metric::Rate, Bound::AtLeast(2.0), peers(), &entries()),
            (Some(1.5), false)
        );
    }

    #[test]
    fn a_rival_that_failed_is_not_beaten() {
        let mut entries = entries();
        entries[2].failure = Some("wrong result".into());
        let peers = Against::fastest(&[Rslock, Redsync]);
        assert_eq!(
            judge(Metric::Rate, Bound::AtLeast(1.0), peers, &entries),
            (None, false)
        );
    }

    #[test]
    fn a_wait_is_held_to_a_perfect_queue() {
        let verdict = judge(
            Metric::P99,
            Bound::AtMost(1.3),
            Against::FairShare,
            &entries(),
        );
        assert_eq!(verdict, (Some(2.0), false));
    }
}
