//! The stored side of a run: what must exist before it, and what it has added up to.

use std::fs;

use anyhow::{Context, Result};
use redis::AsyncCommands;

use crate::protocol::{Job, Workload};
use crate::worker::{balance_key, connect};

/// Creates the campaigns or the counter file that the job needs.
pub(super) async fn open(job: &Job, url: &str) -> Result<()> {
    match job.load.workload {
        Workload::LockWork { .. } => fs::write(&job.counter_file, [0; 8])?,
        Workload::Orders { mix } => {
            let mut redis = connect(url).await?;
            for number in 0..job.load.names {
                let key = balance_key(&job.name(number));
                redis.set::<_, _, ()>(key, mix.budget()).await?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The sum of the counters, or of the money spent and held, over `names`.
pub(super) async fn total(job: &Job, url: &str, names: Vec<String>) -> Result<i64> {
    let sum = async |key: fn(&str) -> String| -> Result<i64> {
        let keys: Vec<_> = names.iter().map(|name| key(name)).collect();
        let values: Vec<Option<i64>> = connect(url).await?.mget(keys).await?;
        Ok(values.into_iter().flatten().sum())
    };
    Ok(match job.load.workload {
        Workload::LockWork { .. } => {
            let bytes = fs::read(&job.counter_file)?.try_into().ok();
            i64::from_be_bytes(bytes.context("the counter file is damaged")?)
        }
        Workload::LockGetSet => sum(|name| format!("count:{name}")).await?,
        Workload::Counter => sum(str::to_owned).await?,
        Workload::Orders { mix } => names.len() as i64 * mix.budget() - sum(balance_key).await?,
        _ => 0,
    })
}
