//! The workloads through the CLI, with a new process for each operation.

use std::process::{Output, Stdio};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::callers::{Done, Operation, drive};
use super::locks::{self, Lock};
use super::orders::{self, Action, Request, Till};
use crate::programs;
use crate::protocol::{Job, Report, Step, Workload};

const REFUSED: i32 = 1;

pub(super) async fn run(job: &'static Job) -> Result<Report> {
    match job.load.workload {
        Workload::LockGetSet | Workload::LockWork { .. } => locks::run_with(job, Shell(job)).await,
        Workload::Orders { mix } => orders::run_with(job, mix, Shell(job)).await,
        _ => drive(job, Shell(job)).await,
    }
}

struct Shell(&'static Job);

impl Shell {
    fn command(&self, words: &str) -> Result<Command> {
        programs::boxoffice(&self.0.url(), words)
    }

    async fn accepted(&self, words: &str) -> Result<bool> {
        accepted(&self.command(words)?.output().await?)
    }
}

fn accepted(Output { status, stderr, .. }: &Output) -> Result<bool> {
    let complaint = String::from_utf8_lossy(stderr);
    ensure!(
        matches!(status.code(), Some(0 | REFUSED)),
        "{status}: {complaint}"
    );
    Ok(status.success())
}

impl Lock for Shell {
    /// The lock's child is `cat`: an echo shows that it runs, and closing its input ends it.
    async fn around<T>(&self, name: &str, section: impl Future<Output = T>) -> Result<T> {
        let mut command = self.command(&format!("lock run {name} -- cat"))?;
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        child
            .stdin
            .as_mut()
            .context("it is piped")?
            .write_all(b"\n")
            .await?;
        child
            .stdout
            .as_mut()
            .context("it is piped")?
            .read_u8()
            .await?;
        let result = section.await;
        ensure!(child.wait().await?.success(), "lock run failed");
        Ok(result)
    }
}

impl Till for Shell {
    async fn serve(&self, request: Request) -> Result<bool> {
        match request.action {
            Action::Deduct | Action::DeductTags(_) => {}
            Action::DeductBoth => {
                let mut command = self.command("order together")?;
                let mut child = command
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .spawn()?;
                let mut input = child.stdin.take().context("it is piped")?;
                input.write_all(request.together().as_bytes()).await?;
                drop(input);
                return accepted(&child.wait_with_output().await?);
            }
            _ => return Err(super::callers::unsupported(self.0)),
        }
        let tags = String::from_iter(
            request
                .tags()
                .map(|(tag, value)| format!(" --tag {tag}={value}")),
        );
        let Request {
            campaign,
            order,
            subject,
            amount,
            ..
        } = request;
        let deduct =
            format!("order deduct {campaign} {order} --subject {subject} --amount {amount}{tags}");
        self.accepted(&deduct).await
    }
}

impl Operation for Shell {
    async fn perform(&self, step: Step) -> Result<Done> {
        let name = self.0.name_at(step);
        let words = match self.0.load.workload {
            Workload::FlightHit { bytes } => {
                let mut command = self.command(&format!("flight run {name} --ttl 1h -- sh -c"))?;
                let loader = format!("echo loaded >&2; head -c {bytes} /dev/zero");
                let output = command.arg(loader).output().await?;
                ensure!(
                    accepted(&output)? && output.stdout.len() == bytes,
                    "the value has changed"
                );
                return Ok(Done::with(output.stderr.starts_with(b"loaded")));
            }
            Workload::Rate { rate, per_ms } => {
                format!("rate take {name} --rate {rate} --per {per_ms}ms --burst {rate}")
            }
            Workload::Counter => format!("counter add {name}"),
            Workload::Gate => format!("gate enter {name} --period 1h"),
            _ => return Err(super::callers::unsupported(self.0)),
        };
        Ok(Done::with(self.accepted(&words).await?))
    }
}
