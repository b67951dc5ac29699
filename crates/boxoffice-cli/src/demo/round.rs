//! Runs the worker processes through the crowd once.

use std::env;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use boxoffice::Error;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use super::crowd::{Crowd, PROCESSES};
use super::stage::Stage;
use super::till::Method;
use super::worker::{Job, Report, Tally, Told};

/// 10,000 orders a second, so that the eye can follow.
pub(super) const PACE: Duration = Duration::from_micros(100);
/// Keeps the demo short on a slow machine, or with a distant Redis.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(6);

pub(super) struct Setup {
    pub(super) crowd: Crowd,
    pub(super) method: Method,
    pub(super) campaign: &'static str,
    pub(super) pace: Option<Duration>,
}

pub(super) struct Round {
    pub(super) told: Told,
    /// All that Redis ran meanwhile, inside scripts too.
    pub(super) commands: u64,
}

impl Setup {
    /// `watch` hears the tally of all processes, many times a second.
    pub(super) async fn run(&self, stage: &Stage, mut watch: impl FnMut(Tally)) -> Result<Round> {
        let mut workers = Vec::new();
        for process in 0..PROCESSES {
            let mut worker = Worker::spawn().context("cannot start a worker")?;
            worker
                .say(&serde_json::to_string(&self.job(stage, process))?)
                .await?;
            workers.push(worker);
        }
        for worker in &mut workers {
            worker.listen().await?;
        }
        let before = stage.commands().await?;
        for worker in &mut workers {
            worker.say("go").await?;
        }
        // They report at one pace, so taking turns holds none of them up.
        while workers.iter().any(|worker| !worker.has_finished) {
            let mut tally = Tally::default();
            for worker in &mut workers {
                worker.listen().await?;
                tally += worker.told.tally;
            }
            watch(tally);
        }
        let (commands, mut told) = (
            stage.commands().await?.saturating_sub(before),
            Told::default(),
        );
        for mut worker in workers {
            worker.process.wait().await?;
            told.merge(worker.told);
        }
        Ok(Round { told, commands })
    }

    fn job(&self, stage: &Stage, process: u32) -> Job {
        let arrival = self.pace.unwrap_or_default() * self.crowd.orders;
        Job {
            venue: stage.venue.clone(),
            crowd: self.crowd,
            process,
            method: self.method,
            campaign: self.campaign.into(),
            pace: self.pace,
            time_limit: TIME_LIMIT.max(2 * arrival),
        }
    }
}

struct Worker {
    process: Child,
    input: ChildStdin,
    reports: Lines<BufReader<ChildStdout>>,
    told: Told,
    has_finished: bool,
}

impl Worker {
    /// It gets the demo's own arguments, for the options of the connection.
    fn spawn() -> Result<Self> {
        let mut process = Command::new(env::current_exe()?)
            .args(env::args_os().skip(1))
            .arg("--worker")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // Ctrl-C is for the demo, which then ends its workers and sweeps up.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self {
            input: process.stdin.take().context("no input")?,
            reports: BufReader::new(process.stdout.take().context("no output")?).lines(),
            process,
            told: Told::default(),
            has_finished: false,
        })
    }

    async fn say(&mut self, line: &str) -> Result<()> {
        Ok(self.input.write_all(format!("{line}\n").as_bytes()).await?)
    }

    /// Takes in the next report, unless the last has come.
    async fn listen(&mut self) -> Result<()> {
        if self.has_finished {
            return Ok(());
        }
        let failed = |why: &str| Error::NotApplied(format!("a worker failed: {why}"));
        let line = (self.reports.next_line().await?).ok_or_else(|| failed("it ended early"))?;
        match serde_json::from_str(&line)? {
            Report::Ready => {}
            Report::Progress(tally) => self.told.tally = tally,
            Report::Finished(told) => (self.told, self.has_finished) = (told, true),
            Report::Failed(why) => return Err(failed(&why).into()),
        }
        Ok(())
    }
}
