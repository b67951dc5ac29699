//! Runs a job's callers, and times them.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::time::{ClockId, clock_gettime};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep_until};

use crate::protocol::{Job, Pace, Report, Step, Tally, epoch_micros};

/// One implementation of one workload.
pub(super) trait Operation: Send + Sync + 'static {
    fn perform(&self, step: Step) -> impl Future<Output = Result<Done>> + Send;
}

/// How an operation ended.
pub(super) struct Done {
    pub(super) effect: i64,
    pub(super) wait: Wait,
}

/// What counts as an operation's wait.
pub(super) enum Wait {
    Whole,
    /// Up to the moment when the lock was granted.
    Until(Instant),
    Exactly(Duration),
    Untimed,
}

impl Done {
    pub(super) fn with(effect: impl Into<i64>) -> Self {
        Self {
            effect: effect.into(),
            wait: Wait::Whole,
        }
    }
}

/// Tells the harness that the process is ready, and runs every caller from the time that it names.
pub(super) async fn drive(job: &'static Job, operation: impl Operation) -> Result<Report> {
    println!("ready");
    let start_us: u64 = spawn_blocking(super::hear).await??.parse()?;
    let now_us = epoch_micros();
    let start = Instant::now() + Duration::from_micros(start_us.saturating_sub(now_us))
        - Duration::from_micros(now_us.saturating_sub(start_us));

    let cpu_before = cpu_time();
    let operation = Arc::new(operation);
    let callers = (job.first_caller..job.first_caller + job.load.callers)
        .map(|caller| tokio::spawn(call(job, operation.clone(), caller, start)))
        .map(|task| async { task.await? });
    Ok(Report {
        callers: futures_util::future::try_join_all(callers).await?,
        cpu_us: (cpu_time() - cpu_before).as_micros() as u64,
    })
}

async fn call(
    job: &Job,
    operation: Arc<impl Operation>,
    caller: u64,
    start: Instant,
) -> Result<Tally> {
    let round_start = start + Duration::from_millis(job.lead_in_ms);
    let round_end = round_start + Duration::from_millis(job.round_ms);
    let mut tally = Tally::default();
    let (mut due, mut now) = (start, Instant::now());
    for index in 0..job.quota {
        let step = Step { caller, index };
        due = match job.load.pace {
            Pace::BackToBack => now.max(start),
            Pace::Beat { gap_us } => start + Duration::from_micros(gap_us * index),
            Pace::Random { mean_gap_us } => due + random_gap(job.draw(step), mean_gap_us),
        };
        if due >= round_end {
            break;
        }
        // A caller that is behind its schedule has been waiting since it was due.
        let mut began = due;
        if due > now {
            sleep_until(due).await;
            began = Instant::now();
        }
        let done = operation.perform(step).await?;
        now = Instant::now();

        tally.operations += 1;
        tally.effect += done.effect;
        if now >= round_start {
            let wait = match done.wait {
                Wait::Whole => Some(now - began),
                Wait::Until(granted) => Some(granted - began),
                Wait::Exactly(wait) => Some(wait),
                Wait::Untimed => None,
            };
            tally.in_round += u64::from(now < round_end);
            (tally.waits_us).extend(wait.map(|wait| wait.as_micros() as u32));
        }
    }
    Ok(tally)
}

/// Turns a uniform draw of 53 bits into an exponential one.
fn random_gap(draw: u64, mean_us: u64) -> Duration {
    let uniform = draw as f64 / (1u64 << 53) as f64;
    Duration::from_micros((-(1.0 - uniform).ln() * mean_us as f64) as u64)
}

fn cpu_time() -> Duration {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub(super) fn hear() -> Result<String> {
    Ok(io::stdin()
        .lines()
        .next()
        .context("the harness has gone")??)
}

pub(super) fn unsupported(job: &Job) -> anyhow::Error {
    anyhow::anyhow!("{} cannot run {:?}", job.implementation, job.load.workload)
}
