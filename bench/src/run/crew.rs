//! The client processes of a run.

use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout};

use crate::programs;
use crate::protocol::{Driver, Job, Report, epoch_micros};

/// Time for every process to hear the start time before it comes.
const NOTICE_US: u64 = 10_000;

/// Worker processes of one driver. They are killed when it is dropped.
pub(super) struct Crew {
    driver: Driver,
    workers: Vec<Worker>,
    engaged: usize,
}

struct Worker {
    _process: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Crew {
    pub(super) fn new(driver: Driver) -> Self {
        Self {
            driver,
            workers: Vec::new(),
            engaged: 0,
        }
    }

    /// Gives `processes` workers their shares of the job, and waits until all have connected.
    pub(super) async fn brief(&mut self, job: &Job, processes: u64) -> Result<()> {
        self.engaged = processes as usize;
        while self.workers.len() < self.engaged {
            self.workers.push(Worker::spawn(self.driver)?);
        }
        let mut share = job.clone();
        for worker in &mut self.workers[..self.engaged] {
            worker.say(serde_json::to_string(&share)?).await?;
            share.first_caller += job.load.callers;
        }
        for worker in &mut self.workers[..self.engaged] {
            let answer = worker.hear().await?;
            ensure!(answer == "ready", "a worker said {answer:?}");
        }
        Ok(())
    }

    /// Starts the briefed workers together, and returns their reports in order.
    pub(super) async fn go(&mut self) -> Result<Vec<Report>> {
        let workers = &mut self.workers[..self.engaged];
        let start = epoch_micros() + NOTICE_US;
        for worker in &mut *workers {
            worker.say(start.to_string()).await?;
        }
        let lines = try_join_all(workers.iter_mut().map(Worker::hear)).await?;
        lines
            .iter()
            .map(|line| Ok(serde_json::from_str(line)?))
            .collect()
    }
}

impl Worker {
    fn spawn(driver: Driver) -> Result<Self> {
        let mut process = programs::worker(driver)?
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start the {driver:?} driver"))?;
        Ok(Self {
            input: process.stdin.take().expect("it is piped"),
            output: BufReader::new(process.stdout.take().expect("it is piped")).lines(),
            _process: process,
        })
    }

    async fn say(&mut self, line: String) -> Result<()> {
        Ok(self.input.write_all((line + "\n").as_bytes()).await?)
    }

    async fn hear(&mut self) -> Result<String> {
        self.output
            .next_line()
            .await?
            .context("a worker ended with an error")
    }
}
