//! A run of the binary that a test talks to and signals while it lasts.

use std::io;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use testbed::{eventually, soon};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use crate::run::{Cli, Ran};

/// A test run that is started in the background, or under `nohup`, ignores some signals. A shell
/// that inherits that cannot undo it.
#[expect(unsafe_code, reason = "`signal` has no safe wrapper")]
pub(crate) fn heed_signals() -> io::Result<()> {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTSTP] {
        // SAFETY: it installs no handler.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}

pub(crate) struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    /// Starts `boxoffice LINE -- sh -c SCRIPT`.
    pub(crate) fn script(cli: &Cli, line: &str, script: &str) -> Self {
        let mut args: Vec<_> = line.split_whitespace().collect();
        args.extend(["--", "sh", "-c", script]);
        Self::start(&mut cli.command(&args))
    }

    #[expect(unsafe_code, reason = "`pre_exec` has no safe wrapper")]
    pub(crate) fn start(command: &mut Command) -> Self {
        // Its own group keeps it out of the foreground of the terminal that the tests may have.
        let command = command.stdin(Stdio::piped()).process_group(0);
        // SAFETY: the function may be called between fork and exec.
        unsafe { command.pre_exec(heed_signals) };
        let mut child = command.spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Self { child, stdout }
    }

    pub(crate) async fn hear(&mut self) -> String {
        let mut line = String::new();
        soon(self.stdout.read_line(&mut line)).await.unwrap();
        assert_eq!(line.pop(), Some('\n'), "the output ended");
        line
    }

    pub(crate) async fn say(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id().unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        let pid = Pid::from_raw(self.id().cast_signed());
        kill_process(pid.unwrap(), signal).unwrap();
    }

    /// The rest of standard output. It ends only once all of the job's processes have.
    pub(crate) async fn rest(&mut self) -> String {
        let mut rest = String::new();
        soon(self.stdout.read_to_string(&mut rest)).await.unwrap();
        rest
    }

    pub(crate) async fn finish(mut self) -> Ran {
        let stdout = self.rest().await;
        let output = soon(self.child.wait_with_output()).await.unwrap();
        Ran {
            status: output.status.code(),
            stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

/// Waits until `count` turns stand behind the holder of the lock "l".
pub(crate) async fn queued(cli: &Cli, count: u64) {
    eventually(async || cli.run("lock show l --json").await.json()["waiting"] == count).await;
}
