//! The Rust driver: one client process, which runs one job.

pub(crate) mod bare_axum;
mod baselines;
mod callers;
mod library;
mod locks;
mod orders;
mod remote;
mod shards;
mod shares;
mod shell;

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use tokio::runtime::Builder;

use self::callers::hear;
use crate::protocol::{Implementation, Job, Report, Workload};

pub(crate) use baselines::connect;
pub(crate) use orders::balance_key;
pub(crate) use shards::Shards;

pub(crate) fn main() -> Result<()> {
    let job: &Job = Box::leak(serde_json::from_str(&hear()?)?);
    let mut runtime = Builder::new_current_thread();
    if job.load.threads > 1 {
        runtime = Builder::new_multi_thread();
        runtime.worker_threads(job.load.threads);
    }
    let report = runtime.enable_all().build()?.block_on(work(job))?;

    let mut output = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut output, &report)?;
    writeln!(output)?;
    Ok(output.flush()?)
}

async fn work(job: &'static Job) -> Result<Report> {
    match job.load.workload {
        _ if job.service.is_some() => remote::run(job).await,
        _ if job.implementation == Implementation::BoxofficeCli => shell::run(job).await,
        _ if job.implementation.is_ours() => library::run(job).await,
        Workload::LockGetSet | Workload::LockWork { .. } => locks::run(job).await,
        Workload::Shares(sharing) => shares::run(job, sharing, None).await,
        Workload::Orders { mix } => orders::run(job, mix).await,
        _ => baselines::run(job).await,
    }
}
