//! Runs a user's command as a shell runs a job: in a process group of its own, so that all of it
//! can be stopped. Signals and the terminal, which that would cut it off from, are passed along.

mod signals;
mod terminal;
pub(crate) mod watchdog;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdout, Command};
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitOptions, kill_current_process_group, kill_process_group,
    test_kill_process_group, waitpid,
};
use tokio::time::{sleep, timeout_at};

pub(crate) use self::signals::Signals;
use self::terminal::Terminal;
use self::watchdog::Watchdog;
use crate::exit::Exit;

const POLL: Duration = Duration::from_millis(20);

/// How a job's first process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(i32),
    /// By the signal of this number.
    Killed(i32),
}

impl Ending {
    /// The status that a shell would report.
    pub(crate) fn exit(self) -> Exit {
        match self {
            Self::Exited(status) => Exit(status as u8),
            Self::Killed(signal) => Exit(128 + signal as u8),
        }
    }
}

/// A command that did not start.
#[derive(Debug, thiserror::Error)]
#[error("cannot run {program}: {cause}")]
pub(crate) struct CannotRun {
    program: String,
    cause: io::Error,
}

impl CannotRun {
    /// The status that a shell would report.
    pub(crate) fn exit(&self) -> Exit {
        match self.cause.kind() {
            ErrorKind::NotFound => Exit(127),
            _ => Exit(126),
        }
    }
}

/// A running command. Unless it has [ended](Self::wait), dropping it kills its whole group.
pub(crate) struct Job {
    group: Pid,
    signals: Signals,
    terminal: Option<Terminal>,
    watchdog: Watchdog,
    ending: Option<Ending>,
    /// Whether an INT has been passed on to it.
    was_interrupted: bool,
    /// The job's standard output, if the command was set to pipe it.
    pub(crate) output: Option<ChildStdout>,
}

/// A command for [`Job::start`]: a program and its arguments, with no shell in between.
pub(crate) fn command(words: &[OsString]) -> Command {
    let (program, arguments) = words.split_first().expect("clap requires a command");
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

impl Job {
    /// Starts the command. If it `may_take_terminal` and is not in a pipeline, it starts in the
    /// foreground. Otherwise it gets there when it first touches the terminal.
    pub(crate) fn start(
        mut command: Command,
        mut signals: Signals,
        may_take_terminal: bool,
    ) -> Result<Self, CannotRun> {
        let program = command.get_program().display().to_string();
        let start = || {
            signals.add_job_control()?;
            let watchdog = Watchdog::start(&mut command)?;
            let terminal = Terminal::open(may_take_terminal);
            let mut child = command.process_group(0).spawn()?;
            Ok(Self {
                group: Pid::from_child(&child),
                signals,
                terminal,
                watchdog,
                ending: None,
                was_interrupted: false,
                output: child.stdout.take(),
            })
        };
        let job = start().map_err(|cause| CannotRun { program, cause })?;
        job.resume();
        Ok(job)
    }

    /// Has the job killed at `deadline` even if this process is frozen. A later call moves it.
    pub(crate) fn kill_at(&mut self, deadline: Instant) {
        self.watchdog.set_deadline(deadline);
    }

    /// Passes signals on until the job's first process ends. Cancel safe.
    pub(crate) async fn wait(&mut self) -> Ending {
        loop {
            if let Some(ending) = self.ending {
                return ending;
            }
            let change = waitpid(
                Some(self.group),
                WaitOptions::NOHANG | WaitOptions::UNTRACED,
            );
            let Some((_, status)) = change.expect("the job is our child") else {
                match self.signals.next().await {
                    Signal::CHILD => {}
                    signal => {
                        self.was_interrupted |= signal == Signal::INT;
                        self.send(signal);
                    }
                }
                continue;
            };
            if let Some(signal) = status.terminating_signal() {
                self.end(Ending::Killed(signal));
            } else if let Some(code) = status.exit_status() {
                self.end(Ending::Exited(code));
            } else if let Some(signal) = status.stopping_signal().and_then(Signal::from_named_raw) {
                self.follow_stop(signal);
            }
        }
    }

    /// Sends the whole group TERM, and KILL if any of it is left at `deadline`.
    pub(crate) async fn terminate(mut self, deadline: Instant) {
        self.send(Signal::TERM);
        self.send(Signal::CONT);
        let all_gone = async {
            self.wait().await;
            while test_kill_process_group(self.group).is_ok() {
                sleep(POLL).await;
            }
        };
        if timeout_at(deadline.into(), all_gone).await.is_err() {
            self.send(Signal::KILL);
            self.wait().await;
        }
    }

    fn send(&self, signal: Signal) {
        // It fails only if the group has gone, or belongs to another user by now.
        let _ = kill_process_group(self.group, signal);
    }

    fn end(&mut self, ending: Ending) {
        self.ending = Some(ending);
        let is_killed = matches!(ending, Ending::Killed(_));
        let had_terminal = (self.terminal.as_ref())
            .is_some_and(|terminal| terminal.take_back(self.group, is_killed));
        if had_terminal && ending == Ending::Killed(Signal::INT.as_raw()) && !self.was_interrupted {
            // Ctrl-C reached the job alone, but is meant for us and for a script that runs us too.
            let _ = kill_current_process_group(Signal::INT);
        }
    }

    /// Makes the shell see the job's stop as ours, unless all that it needs is the terminal.
    fn follow_stop(&self, signal: Signal) {
        let Some(terminal) = &self.terminal else {
            return;
        };
        let wants_terminal = matches!(signal, Signal::TTIN | Signal::TTOU);
        if wants_terminal && terminal.lend(self.group) {
            return self.send(Signal::CONT);
        }
        let had_terminal = terminal.take_back(self.group, false);
        match signal {
            Signal::STOP if !had_terminal => return,
            Signal::STOP => signals::suspend(Signal::TSTP),
            _ => signals::suspend(signal),
        }
        if wants_terminal && !terminal.lend(self.group) {
            // With no shell to stop us, the job would only ask again at once.
            std::thread::sleep(POLL);
        }
        self.resume();
        self.send(Signal::CONT);
    }

    fn resume(&self) {
        if let Some(terminal) = self.terminal.as_ref().filter(|terminal| terminal.is_eager) {
            terminal.lend(self.group);
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.ending.is_none() {
            self.send(Signal::KILL);
            let _ = waitpid(Some(self.group), WaitOptions::empty());
            self.end(Ending::Killed(Signal::KILL.as_raw()));
        }
    }
}
