//! The connection that every baseline uses, and the flight and throttles that make one Redis call
//! for each request.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Result, ensure};
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncCommands, AsyncConnectionConfig, Cmd, IntoConnectionInfo, Script, cmd};

use super::callers::{Done, Operation, drive};
use crate::protocol::{Implementation, Job, Report, Step, Workload};

/// How long gates stay shut and values live: longer than any run.
pub(super) const HOUR: Duration = Duration::from_secs(3_600);

pub(super) fn client(url: &str) -> Result<redis::Client> {
    let no_delay = TcpSettings::default().set_nodelay(true);
    let address = url.into_connection_info()?.set_tcp_settings(no_delay);
    Ok(redis::Client::open(address)?)
}

/// A multiplexed connection, set up as its crate advises for many concurrent callers.
pub(crate) async fn connect(url: &str) -> Result<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(None)
        .set_response_timeout(None)
        .set_pipeline_buffer_size(4_096);
    let client = client(url)?;
    Ok(client
        .get_multiplexed_async_connection_with_config(&config)
        .await?)
}

pub(super) async fn run(job: &'static Job) -> Result<Report> {
    let mut redis = connect(&job.url()).await?;
    let gcra = Script::new(include_str!("lua/rate.lua"));
    let gcra = gcra.load_async(&mut redis).await?;
    let lone_name = (job.load.names == 1).then(|| job.name(0));
    drive(
        job,
        OneCall {
            job,
            lone_name,
            redis,
            gcra,
        },
    )
    .await
}

struct OneCall {
    job: &'static Job,
    /// Made once, as our own handle is.
    lone_name: Option<String>,
    redis: MultiplexedConnection,
    gcra: String,
}

impl Operation for OneCall {
    async fn perform(&self, step: Step) -> Result<Done> {
        let name = self
            .lone_name
            .as_deref()
            .map_or_else(|| self.job.name_at(step).into(), Cow::from);
        let (mut redis, name) = (self.redis.clone(), &*name);
        let counts = match (self.job.load.workload, self.job.implementation) {
            (Workload::Counter, _) => redis.incr::<_, _, u64>(name, 1).await? > 0,
            (Workload::Gate, Implementation::Incr) => redis.incr::<_, _, u64>(name, 1).await? == 1,
            (Workload::Gate, _) => set_if_absent(name, b"1").query_async(&mut redis).await?,
            (Workload::Rate { rate, per_ms }, _) => {
                let mut take = cmd("EVALSHA");
                take.arg((&self.gcra, 1, name, per_ms * 1_000 / rate, rate));
                take.query_async(&mut redis).await?
            }
            (Workload::FlightHit { bytes }, _) => {
                match redis.get::<_, Option<Vec<u8>>>(name).await? {
                    Some(value) => {
                        ensure!(value.len() == bytes, "the value has changed");
                        false
                    }
                    None => {
                        set_if_absent(name, &vec![b'v'; bytes])
                            .query_async(&mut redis)
                            .await?
                    }
                }
            }
            _ => return Err(super::callers::unsupported(self.job)),
        };
        Ok(Done::with(counts))
    }
}

fn set_if_absent(key: &str, value: &[u8]) -> Cmd {
    let mut set = cmd("SET");
    set.arg((key, value, "NX", "EX", HOUR.as_secs()));
    set
}
