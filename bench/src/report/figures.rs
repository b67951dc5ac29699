//! The statistics of one run, and their median over rounds.

use std::array;

use serde::{Deserialize, Serialize};

use crate::protocol::{Job, Pace, Tally, Workload};

/// The quantiles of the waits that are kept, with their labels.
pub(super) const TAIL: [(f64, &str); 5] = [
    (0.5, "p50"),
    (0.9, "p90"),
    (0.99, "p99"),
    (0.999, "p99.9"),
    (1.0, "worst"),
];

/// What a whole run used, lead-in included.
#[derive(Debug, Default)]
pub(crate) struct Costs {
    pub(crate) commands: u64,
    pub(crate) redis_cpu_us: f64,
    pub(crate) client_cpu_us: f64,
    pub(crate) memory_bytes: f64,
    pub(crate) slowest_script_us: u64,
}

/// One run's figures. Commands, CPU time and bytes are for one operation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Figures {
    /// Operations a second.
    pub(super) rate: f64,
    /// At each quantile of [`TAIL`].
    pub(super) waits_ms: [f64; TAIL.len()],
    /// Callers who asked all through the round, and finished nothing in it.
    pub(super) never_finished: f64,
    pub(super) commands: f64,
    pub(super) redis_cpu_us: f64,
    pub(super) client_cpu_us: f64,
    pub(super) bytes: f64,
    pub(super) slowest_script_ms: f64,
}

impl Figures {
    pub(crate) fn new(job: &Job, callers: &[Tally], costs: &Costs) -> Self {
        let sum = |field: fn(&Tally) -> u64| callers.iter().map(field).sum::<u64>() as f64;
        let operations = sum(|caller| caller.operations);
        let mut waits = match job.load.workload {
            Workload::FlightWake => last_awake(callers),
            _ => callers
                .iter()
                .flat_map(|caller| &caller.waits_us)
                .copied()
                .collect(),
        };
        waits.sort_unstable();
        // The GET and the SET are the caller's work, not the lock's.
        let own_commands = if job.load.workload == Workload::LockGetSet {
            2.0
        } else {
            0.0
        };
        Self {
            rate: sum(|caller| caller.in_round) * 1e3 / job.round_ms as f64,
            waits_ms: TAIL.map(|(share, _)| f64::from(quantile(&waits, share)) / 1e3),
            never_finished: match job.load.pace {
                Pace::BackToBack => sum(|caller| (caller.in_round == 0).into()),
                _ => 0.0,
            },
            commands: costs.commands as f64 / operations - own_commands,
            redis_cpu_us: costs.redis_cpu_us / operations,
            client_cpu_us: costs.client_cpu_us / operations,
            bytes: costs.memory_bytes / operations,
            slowest_script_ms: costs.slowest_script_us as f64 / 1e3,
        }
    }

    /// The median of each figure by itself, but the slowest script of all.
    pub(super) fn median(rounds: &[Self]) -> Option<Self> {
        let of = |field: &dyn Fn(&Self) -> f64| median(rounds.iter().map(field).collect());
        let slowest = rounds.iter().map(|round| round.slowest_script_ms);
        Some(Self {
            slowest_script_ms: slowest.reduce(f64::max)?,
            rate: of(&|round| round.rate),
            waits_ms: array::from_fn(|index| of(&|round| round.waits_ms[index])),
            never_finished: of(&|round| round.never_finished),
            commands: of(&|round| round.commands),
            redis_cpu_us: of(&|round| round.redis_cpu_us),
            client_cpu_us: of(&|round| round.client_cpu_us),
            bytes: of(&|round| round.bytes),
        })
    }

    pub(super) fn p50_ms(&self) -> f64 {
        self.waits_ms[0]
    }

    pub(super) fn p99_ms(&self) -> f64 {
        self.waits_ms[2]
    }

    pub(super) fn worst_ms(&self) -> f64 {
        self.waits_ms[4]
    }
}

/// For each key, the longest wait of any caller. All callers end on the same key.
fn last_awake(callers: &[Tally]) -> Vec<u32> {
    let keys = callers.iter().map(|caller| caller.waits_us.len()).min();
    let longest = |back| {
        let waits = callers
            .iter()
            .filter_map(|caller| caller.waits_us.iter().nth_back(back));
        waits.max().copied()
    };
    (0..keys.unwrap_or(0)).filter_map(longest).collect()
}

/// The smallest of the sorted values that at least `share` of them do not exceed.
fn quantile(sorted: &[u32], share: f64) -> u32 {
    let rank = (sorted.len() as f64 * share).ceil() as usize;
    sorted.get(rank.saturating_sub(1)).copied().unwrap_or(0)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn caller(in_round: u64, waits_us: &[u32]) -> Tally {
        Tally {
            operations: 5,
            in_round,
            effect: 0,
            waits_us: waits_us.to_vec(),
        }
    }

    #[test]
    fn quantiles_go_by_rank() {
        let values: Vec<u32> = (1..=1_000).collect();
        assert_eq!(
            TAIL.map(|(share, _)| quantile(&values, share)),
            [500, 900, 990, 999, 1_000]
        );
    }

    #[test]
    fn a_starved_caller_is_counted_and_so_is_its_wait() {
        let mut job = Job::example(Workload::LockGetSet);
        job.round_ms = 500;
        let callers = [caller(3, &[1_000, 1_000, 2_000]), caller(0, &[900_000])];
        let costs = Costs {
            commands: 60,
            ..Costs::default()
        };
        let figures = Figures::new(&job, &callers, &costs);
        assert_eq!(
            (figures.rate, figures.never_finished, figures.commands),
            (6.0, 1.0, 4.0)
        );
        assert_eq!((figures.p50_ms(), figures.worst_ms()), (1.0, 900.0));
    }

    #[test]
    fn a_flight_ends_with_its_last_follower() {
        let callers = [caller(3, &[99, 1, 8]), caller(2, &[5, 2])];
        assert_eq!(last_awake(&callers), [8, 5]);
    }

    #[test]
    fn one_odd_round_moves_only_the_slowest_script() {
        let rounds = [5.0, 90.0, 1.0].map(|value| Figures {
            rate: value,
            slowest_script_ms: value,
            ..Figures::default()
        });
        let median = Figures::median(&rounds).unwrap();
        assert_eq!((median.rate, median.slowest_script_ms), (5.0, 90.0));
        assert!(Figures::median(&[]).is_none());
    }
}
