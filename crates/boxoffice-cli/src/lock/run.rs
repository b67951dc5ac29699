//! Runs a command while a lock is held.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::Result;
use boxoffice::{Error, Guard, Lock};
use boxoffice_wire::{self as wire, Fence};
use tokio::time::sleep_until;

use crate::context::Context;
use crate::exit::Exit;
use crate::job::{self, Job, Signals};
use crate::output::remark;
use crate::parse;

/// The longest time from TERM to KILL. The end of the lease may come sooner.
const MAX_GRACE: Duration = Duration::from_secs(5);
const FENCES_VARIABLE: &str = "BOXOFFICE_FENCES";

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Run {
    /// Give up at once if the lock is taken
    #[arg(short = 'n', long, conflicts_with = "wait")]
    nonblock: bool,
    /// Give up after this long [default: never]
    #[arg(short, long, value_name = "DURATION", value_parser = parse::duration)]
    wait: Option<Duration>,
    /// Give up silently, with this exit status instead of 75. An outage is still an error
    #[arg(short = 'E', long, value_name = "CODE")]
    conflict_exit_code: Option<u8>,
    /// How long the lock stays taken if this process dies
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse::duration)]
    lease: Duration,
    /// Text that `lock show` gives beside this host and process
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// The program and its arguments. No shell is involved
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// The locks of the runs that this process is a part of.
pub(super) fn inherited_fences() -> BTreeMap<String, Fence> {
    let json = std::env::var(FENCES_VARIABLE).unwrap_or_default();
    serde_json::from_str(&json).unwrap_or_default()
}

impl Run {
    pub(super) async fn under(self, mut lock: Lock, context: &Context) -> Result<Exit> {
        lock = lock.lease(self.lease);
        if let Some(label) = &self.label {
            lock = lock.label(&**label);
        }
        let wait = if self.nonblock {
            Duration::ZERO
        } else {
            self.wait.unwrap_or(Duration::MAX)
        };
        let mut signals = Signals::fatal()?;
        let guard = tokio::select! {
            biased;
            signal = signals.next() => return Ok(job::Ending::Killed(signal.as_raw()).exit()),
            guard = lock.acquire_timeout(wait) => guard?,
        };
        let Some(guard) = guard else {
            return self.give_up(context);
        };

        let mut fences = inherited_fences();
        fences.extend((guard.fences()).map(|(name, fence)| (name.into(), Fence(fence))));
        let mut command = job::command(&self.command);
        command.env("BOXOFFICE_FENCE", guard.fence().to_string());
        command.env(FENCES_VARIABLE, serde_json::to_string(&fences)?);
        let exit = match Job::start(command, signals, true) {
            Ok(job) => supervise(job, &guard, self.lease).await?,
            Err(failure) => {
                remark(format_args!("error: {failure}"));
                failure.exit()
            }
        };
        if let Err(error) = guard.release().await {
            remark(format_args!(
                "the lock will be free within its lease: {error}"
            ));
        }
        Ok(exit)
    }

    fn give_up(&self, context: &Context) -> Result<Exit> {
        let problem = wire::Problem::not_acquired();
        if context.output.json {
            context.output.show(&problem, "")?;
        } else if self.conflict_exit_code.is_none() {
            remark(problem);
        }
        Ok(self.conflict_exit_code.map_or(Exit::NOT_ACQUIRED, Exit))
    }
}

/// Waits for the job, and makes sure that it has ended by the time the guard is no longer valid.
async fn supervise(mut job: Job, guard: &Guard, lease: Duration) -> Result<Exit, Error> {
    // The job is warned this long before the guard would lapse, since KILL cannot come after that.
    let notice = lease / 10;
    let lost = |cause: &str| Error::LockLost(format!("{cause}, so the command was ended"));
    let mut deadline = guard.valid_until();
    let cause = loop {
        job.kill_at(deadline);
        let next_look = (Instant::now() + notice).min(deadline - notice);
        tokio::select! {
            biased;
            () = guard.lost() => break "it was broken, or its lease ran out",
            ending = job.wait() => {
                // Past the deadline, it may be the watchdog that ended the job.
                return (Instant::now() < deadline)
                    .then(|| ending.exit())
                    .ok_or_else(|| lost("its lease ran out"));
            }
            () = sleep_until(next_look.into()) => {}
        }
        if Instant::now() < deadline {
            deadline = deadline.max(guard.valid_until());
        }
        if Instant::now() + notice >= deadline {
            break "its lease could not be renewed";
        }
    };
    job.terminate(deadline.min(Instant::now() + MAX_GRACE))
        .await;
    Err(lost(cause))
}
