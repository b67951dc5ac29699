//! The worker processes, and the faults that strike them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use rand::RngExt;
use rand::rngs::StdRng;
use rustix::process::{Pid, Signal, kill_process};
use testbed::Network;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::brief::Brief;
use crate::clock::{Micros, now, pause};
use crate::history::History;

/// The seats after these are for JVMs, if the run has any.
const RUST_SEATS: usize = 3;
pub(crate) const SEATS: usize = RUST_SEATS + 2;
/// How long workers get to finish their calls once the faults are over.
const PATIENCE: Duration = Duration::from_secs(60);

/// Each seat logs in as a user of its own, by which the network knows it.
pub(crate) fn user(seat: usize) -> String {
    format!("worker-{seat}")
}

pub(crate) struct Crew {
    brief: Brief,
    folder: PathBuf,
    /// The number and the process of the worker in each seat.
    seated: Vec<(u32, Child)>,
    started: u32,
    class_path: Option<String>,
    /// The workers that are or were JVMs.
    pub(crate) jvms: BTreeSet<u32>,
    pub(crate) faults: BTreeMap<&'static str, usize>,
    /// Those of them that struck a JVM.
    pub(crate) jvm_faults: BTreeMap<&'static str, usize>,
    /// When each worker was frozen, cut off or dead.
    pub(crate) absences: Vec<(u32, Range<Micros>)>,
}

impl Crew {
    pub(crate) fn start(brief: Brief, folder: &Path, class_path: Option<String>) -> Result<Self> {
        let seats = if class_path.is_some() {
            SEATS
        } else {
            RUST_SEATS
        };
        let mut crew = Self {
            brief,
            folder: folder.to_owned(),
            seated: Vec::new(),
            started: 0,
            class_path,
            jvms: BTreeSet::new(),
            faults: BTreeMap::new(),
            jvm_faults: BTreeMap::new(),
            absences: Vec::new(),
        };
        for seat in 0..seats {
            let worker = crew.spawn(seat)?;
            crew.seated.push(worker);
        }
        Ok(crew)
    }

    fn spawn(&mut self, seat: usize) -> Result<(u32, Child)> {
        let number = self.started;
        self.started += 1;
        let brief = Brief {
            url: self.brief.url_for(&user(seat)),
            worker: number,
            ..self.brief.clone()
        };
        let mut command = match &self.class_path {
            Some(class_path) if seat >= RUST_SEATS => {
                self.jvms.insert(number);
                java(class_path, &brief)
            }
            _ => Command::new(std::env::current_exe()?),
        };
        let process = command
            .env(Brief::VARIABLE, serde_json::to_string(&brief)?)
            .stdin(Stdio::piped())
            .stdout(File::create(self.log(number))?)
            .kill_on_drop(true)
            .spawn()?;
        Ok((number, process))
    }

    fn log(&self, worker: u32) -> PathBuf {
        self.folder.join(format!("worker-{worker}.jsonl"))
    }

    /// Kills, freezes or cuts off one worker, for up to two leases.
    pub(crate) async fn strike(&mut self, network: &Network, rng: &mut StdRng) -> Result<()> {
        let seat = rng.random_range(..self.seated.len());
        let millis = rng.random_range(200..4_000);
        let (worker, process) = &mut self.seated[seat];
        let pid = process.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let (worker, pid, began) = (*worker, pid.context("a worker has gone")?, now());
        let fault = match rng.random_range(..3_u8) {
            0 => {
                if let Some(status) = process.try_wait()? {
                    return Err(crashed(worker, status));
                }
                process.kill().await?;
                self.seated[seat] = self.spawn(seat)?;
                self.absences.push((worker, began..Micros::MAX));
                "kill-worker"
            }
            1 => {
                kill_process(pid, Signal::STOP)?;
                pause(millis).await;
                kill_process(pid, Signal::CONT)?;
                "freeze-worker"
            }
            _ => {
                network.cut_off(&user(seat));
                pause(millis).await;
                network.let_in(&user(seat));
                "cut-off-worker"
            }
        };
        self.absences.push((worker, began..now()));
        *self.faults.entry(fault).or_default() += 1;
        if seat >= RUST_SEATS {
            *self.jvm_faults.entry(fault).or_default() += 1;
        }
        Ok(())
    }

    /// Lets the workers finish their calls, and reads what all of them wrote.
    pub(crate) async fn finish(&mut self) -> Result<History> {
        for (_, process) in &mut self.seated {
            drop(process.stdin.take());
        }
        for (worker, process) in &mut self.seated {
            match timeout(PATIENCE, process.wait()).await {
                Ok(Ok(status)) if status.success() => {}
                Ok(status) => return Err(crashed(*worker, status?)),
                Err(_) => process.kill().await?,
            }
        }
        let mut history = History::default();
        for worker in 0..self.started {
            let text = fs::read_to_string(self.log(worker))?;
            // A kill can cut the last line short.
            let lines = text
                .split_inclusive('\n')
                .filter(|line| line.ends_with('\n'));
            let records: Result<Vec<_>, _> = lines.map(serde_json::from_str).collect();
            history.add(worker, records?);
            if self.seated.iter().all(|(seated, _)| *seated != worker) {
                history.killed_workers.insert(worker);
            }
        }
        Ok(history)
    }
}

/// The Java client's own worker, which is among its tests.
fn java(class_path: &str, brief: &Brief) -> Command {
    let mut java = Command::new("java");
    java.args([
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-cp",
        class_path,
    ])
    .args(["boxoffice.FaultWorker", &brief.url, &brief.replicas])
    .args([brief.worker.into(), brief.seed, brief.pace].map(|number| number.to_string()));
    java
}

fn crashed(worker: u32, status: ExitStatus) -> anyhow::Error {
    anyhow::anyhow!("worker {worker} has ended by itself, with {status}")
}
