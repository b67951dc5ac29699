//! `boxoffice flight`.

use std::ffi::OsString;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use boxoffice::Loaded;
use boxoffice::flight::{LoadError, MAX_VALUE_BYTES, permanent};
use boxoffice_wire as wire;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;
use tokio_util::sync::CancellationToken;

use crate::context::Context;
use crate::exit::Exit;
use crate::job::{self, Ending, Job, Signals};
use crate::output::remark;
use crate::parse;
use crate::replica_wait::ReplicaWait;

/// From TERM to KILL, for a command that is running when this process has to end.
const GRACE: Duration = Duration::from_secs(1);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a command's standard output, running it once for all who ask, on any machine
    ///
    /// A command that fails is run again, here or elsewhere. After three attempts in all, everyone
    /// who waits exits with status 1.
    Run(Run),
    /// Drop the stored output, so that the next caller runs the command again
    Invalidate {
        /// Callers with the same key share one output
        key: String,
        /// Only if this is still the stored generation, which `run --json` shows
        #[arg(long, value_name = "N")]
        generation: Option<u64>,
        #[command(flatten)]
        replicas: ReplicaWait,
    },
}

#[derive(clap::Args)]
pub(crate) struct Run {
    /// Callers with the same key share one output
    key: String,
    /// How long the output is kept. With 0s, only those who are waiting share it
    #[arg(long, value_name = "DURATION", value_parser = parse::duration)]
    ttl: Duration,
    /// How long the others wait if the process that runs the command dies
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse::duration)]
    lease: Duration,
    /// Kill the command after this long, and count that as a failure
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse::duration)]
    attempt_time: Duration,
    /// The least time between the starts of two runs
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = parse::duration)]
    min_gap: Duration,
    /// Give up after this long, with status 75 [default: never]
    #[arg(short, long, value_name = "DURATION", value_parser = parse::duration)]
    wait: Option<Duration>,
    /// Make no further attempt if the command exits with this status (repeatable)
    #[arg(long, value_name = "STATUS", value_parser = clap::value_parser!(u8).range(1..))]
    permanent_status: Vec<u8>,
    #[command(flatten)]
    replicas: ReplicaWait,
    /// The program and its arguments. No shell is involved
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Run(run) => Arc::new(run).run(context).await,
            Self::Invalidate {
                key,
                generation,
                replicas,
            } => {
                let flight = context.connection.client().await?.flight(&key);
                let flight = flight.wait_for_replicas(replicas.is_wanted());
                let invalidated = match generation {
                    Some(generation) => flight.invalidate_generation(generation).await?,
                    None => flight.invalidate().await?,
                };
                let words = if invalidated {
                    "invalidated"
                } else {
                    "nothing to invalidate"
                };
                context
                    .output
                    .show(&wire::Invalidated { invalidated }, words)?;
                Ok(Exit::DONE)
            }
        }
    }
}

impl Run {
    async fn run(self: Arc<Self>, context: &Context) -> Result<Exit> {
        let client = context.connection.client().await?;
        let flight = (client.flight(&self.key).lease(self.lease))
            .attempt_time(self.attempt_time)
            .min_gap(self.min_gap)
            .wait_for_replicas(self.replicas.is_wanted());
        let wait = self.wait.unwrap_or(Duration::MAX);
        let leaving = CancellationToken::new();
        // A load outlives its caller, but this process is about to end: give the lead back.
        let _on_return = leaving.clone().drop_guard();
        let loader = move || {
            let (run, leaving) = (Arc::clone(&self), leaving.clone());
            async move { run.load(&leaving).await }
        };

        let mut signals = Signals::fatal()?;
        let value = tokio::select! {
            biased;
            signal = signals.next() => return Ok(Ending::Killed(signal.as_raw()).exit()),
            value = flight.get_or_load_bytes_timeout(wait, loader) => value?,
        };
        let Some(value) = value else {
            remark("no value came in time");
            return Ok(Exit::NOT_ACQUIRED);
        };
        if context.output.json {
            context.output.show(&wire::Value::from(value), "")?;
        } else {
            context.output.bytes(&value.value)?;
        }
        Ok(Exit::DONE)
    }

    /// Runs the command once. Dropping the future kills it.
    async fn load(&self, leaving: &CancellationToken) -> Result<Loaded<Vec<u8>>, LoadError> {
        let mut command = job::command(&self.command);
        command.stdout(Stdio::piped());
        let mut job = Job::start(command, Signals::default(), false)?;
        job.kill_at(Instant::now() + self.attempt_time);
        let pipe = ChildStdout::from_std(job.output.take().expect("it is piped"))?;
        let finish = async { tokio::try_join!(read_all(pipe), async { Ok(job.wait().await) }) };
        let Some(finished) = leaving.run_until_cancelled(finish).await else {
            job.terminate(Instant::now() + GRACE).await;
            return Err("the leader was stopped".into());
        };
        match finished? {
            (output, Ending::Exited(0)) => Ok(Loaded::new(output, self.ttl)),
            (_, Ending::Exited(status)) => {
                let message = format!("the command exited with {status}");
                let is_permanent = self
                    .permanent_status
                    .iter()
                    .any(|&one| status == i32::from(one));
                Err(if is_permanent {
                    permanent(message)
                } else {
                    message.into()
                })
            }
            (_, Ending::Killed(signal)) => {
                Err(format!("the command was killed by signal {signal}").into())
            }
        }
    }
}

async fn read_all(pipe: ChildStdout) -> Result<Vec<u8>, LoadError> {
    let mut output = Vec::new();
    let mut bounded = pipe.take(MAX_VALUE_BYTES as u64 + 1);
    if bounded.read_to_end(&mut output).await? > MAX_VALUE_BYTES {
        return Err(format!("the command printed more than {MAX_VALUE_BYTES} bytes").into());
    }
    Ok(output)
}
