//! The `boxoffice serve` processes that remote callers use, and the faults that strike them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use rand::RngExt;
use rand::rngs::StdRng;
use rustix::process::{Pid, Signal, kill_process};
use testbed::Network;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::brief::Brief;
use crate::clock::pause;

pub(crate) const COUNT: usize = 2;
/// How the command ends when it cannot reach Redis.
const NOT_APPLIED: i32 = 69;

/// Each node logs in as a user of its own, by which the network knows it.
pub(crate) fn user(node: usize) -> String {
    format!("node-{node}")
}

/// The file that has the URL of each living node on a line, as service discovery would.
pub(crate) fn directory(folder: &Path) -> PathBuf {
    folder.join("nodes")
}

pub(crate) struct Nodes {
    program: PathBuf,
    brief: Brief,
    /// The process and the URL of each.
    living: BTreeMap<usize, (Child, String)>,
    pub(crate) faults: BTreeMap<&'static str, usize>,
}

impl Nodes {
    pub(crate) async fn start(brief: Brief) -> Result<Self> {
        let program = std::env::current_exe()?.with_file_name("boxoffice");
        let missing = "is missing: build the package boxoffice-cli too";
        ensure!(program.exists(), "{} {missing}", program.display());
        let mut nodes = Self {
            program,
            brief,
            living: BTreeMap::new(),
            faults: BTreeMap::new(),
        };
        for node in 0..COUNT {
            nodes.revive(node).await?;
        }
        Ok(nodes)
    }

    /// Starts a node, and again for as long as it cannot reach Redis.
    async fn revive(&mut self, node: usize) -> Result<()> {
        loop {
            let mut process = Command::new(&self.program)
                .args(["serve", "--listen", "127.0.0.1:0", "--log", "off"])
                .args(["--redis", &self.brief.url_for(&user(node))])
                .args(["--replicas", &self.brief.replicas])
                .env_clear()
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .kill_on_drop(true)
                .spawn()?;
            let output = BufReader::new(process.stdout.take().expect("it is piped"));
            let line = output.lines().next_line().await?.unwrap_or_default();
            if let Some(url) = line.strip_prefix("listening on ") {
                self.living.insert(node, (process, url.into()));
                return self.announce();
            }
            let status = process.wait().await?;
            ensure!(
                status.code() == Some(NOT_APPLIED),
                "node {node} did not start: {status}"
            );
            pause(200).await;
        }
    }

    fn announce(&self) -> Result<()> {
        let urls: Vec<_> = self.living.values().map(|(_, url)| url.as_str()).collect();
        let draft = self.brief.nodes.with_extension("new");
        fs::write(&draft, urls.join("\n"))?;
        Ok(fs::rename(draft, &self.brief.nodes)?)
    }

    /// Kills, freezes or cuts off one node, for up to two leases.
    pub(crate) async fn strike(&mut self, network: &Network, rng: &mut StdRng) -> Result<()> {
        let (node, millis) = (rng.random_range(..COUNT), rng.random_range(200..4_000));
        let pid = self.pid(node)?;
        // In turn, so that a short run has each kind.
        let fault = match self.faults.values().sum::<usize>() % 3 {
            0 => {
                kill_process(pid, Signal::STOP)?;
                pause(millis).await;
                kill_process(pid, Signal::CONT)?;
                "freeze-node"
            }
            1 => {
                // Its port may go to another program, so callers must stop using it first.
                let (mut process, _) = self.living.remove(&node).expect("it has a process id");
                self.announce()?;
                process.kill().await?;
                self.revive(node).await?;
                "kill-node"
            }
            _ => {
                network.cut_off(&user(node));
                pause(millis).await;
                network.let_in(&user(node));
                "cut-off-node"
            }
        };
        *self.faults.entry(fault).or_default() += 1;
        Ok(())
    }

    fn pid(&mut self, node: usize) -> Result<Pid> {
        let (process, _) = self.living.get_mut(&node).context("a node has gone")?;
        if let Some(status) = process.try_wait()? {
            bail!("node {node} has ended by itself, with {status}");
        }
        let pid = process.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        pid.context("a node has gone")
    }

    /// Ends them all, so that no late request changes the books while they are read.
    pub(crate) async fn finish(&mut self) -> Result<()> {
        for node in 0..COUNT {
            self.pid(node)?;
        }
        for (process, _) in self.living.values_mut() {
            process.kill().await?;
        }
        Ok(())
    }
}
