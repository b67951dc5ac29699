//! Real child processes for a test. A child runs the *same test* again, which begins by asking
//! whether it is one:
//!
//! ```no_run
//! # use testbed::{Child, Parent};
//! # async fn test() {
//! if let Some(mut parent) = Parent::of_this_process() {
//!     let name = parent.hear().await;
//!     return parent.say(format!("{}, {name}", parent.args[0]));
//! }
//! let mut child = Child::spawn(&["hello"]);
//! child.say("world").await;
//! assert_eq!(child.hear().await, "hello, world");
//! # }
//! ```

use std::fmt::Display;
use std::process::Stdio;
use std::{env, io, process, thread};

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, Command};
use tokio::sync::mpsc;

use crate::{signal, soon};

const ARGS: &str = "TESTBED_CHILD_ARGS";
const SEPARATOR: &str = "\u{1f}";
/// Sets a child's own lines apart from what the test harness prints.
const MARK: &str = "\u{1e}";

/// A child process, seen from the test. It is killed when dropped.
#[derive(Debug)]
pub struct Child {
    process: tokio::process::Child,
    input: ChildStdin,
    lines: mpsc::UnboundedReceiver<String>,
}

impl Child {
    /// Runs the current test in a new process. Call it from the test's own thread, whose name is
    /// the test's, and not from a spawned task.
    pub fn spawn(args: &[&str]) -> Self {
        assert!(env::var_os(ARGS).is_none(), "a child must not spawn more");
        let thread = thread::current();
        let test = thread.name().expect("the test's thread has its name");
        let mut process = Command::new(env::current_exe().expect("the test binary exists"))
            .args([test, "--exact", "--include-ignored", "--nocapture"])
            .env(ARGS, args.join(SEPARATOR))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .expect("the test binary runs");

        let mut output = BufReader::new(process.stdout.take().expect("it is piped")).lines();
        let (heard, lines) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Ok(Some(line)) = output.next_line().await {
                if let Some((_, said)) = line.split_once(MARK) {
                    let _ = heard.send(said.to_owned());
                }
            }
        });
        Self {
            input: process.stdin.take().expect("it is piped"),
            process,
            lines,
        }
    }

    /// Sends the child one line.
    pub async fn say(&mut self, line: impl Display) {
        let line = format!("{line}\n");
        let sent = self.input.write_all(line.as_bytes()).await;
        sent.expect("the child is listening");
    }

    /// The child's next line. Panics if it has ended.
    pub async fn hear(&mut self) -> String {
        soon(self.lines.recv()).await.expect("the child says more")
    }

    /// Every line not yet heard, once the child has ended or been killed.
    pub async fn rest(&mut self) -> Vec<String> {
        let mut rest = Vec::new();
        while let Some(line) = soon(self.lines.recv()).await {
            rest.push(line);
        }
        rest
    }

    /// Waits for the child to end, requires that it passed, and returns the lines not yet heard.
    pub async fn finish(mut self) -> Vec<String> {
        let status = soon(self.process.wait()).await.expect("it was started");
        assert!(status.success(), "the child failed: {status}");
        self.rest().await
    }

    /// Kills the child with SIGKILL, and waits until it has gone.
    pub async fn kill(&mut self) {
        self.process.kill().await.expect("the child can be killed");
    }

    /// Stops the child with SIGSTOP.
    pub fn freeze(&self) {
        signal(self.process.id().expect("it is running"), Signal::STOP);
    }

    /// Continues a frozen child.
    pub fn thaw(&self) {
        signal(self.process.id().expect("it is running"), Signal::CONT);
    }
}

/// The test, seen from its child. The child exits if the test's process ends.
#[derive(Debug)]
pub struct Parent {
    /// What was given to [`Child::spawn`].
    pub args: Vec<String>,
    lines: mpsc::UnboundedReceiver<String>,
}

impl Parent {
    /// The parent, if this process is a child.
    pub fn of_this_process() -> Option<Self> {
        let args = env::var(ARGS).ok()?;
        let (heard, lines) = mpsc::unbounded_channel();
        thread::spawn(move || {
            for line in io::stdin().lines().map_while(Result::ok) {
                let _ = heard.send(line);
            }
            process::exit(1);
        });
        let args = args.split(SEPARATOR).map(str::to_owned).collect();
        Some(Self { args, lines })
    }

    /// Sends the parent one line.
    pub fn say(&self, line: impl Display) {
        Self::tell(line);
    }

    /// The same as [`say`](Self::say), for tasks that have no `Parent` at hand.
    pub fn tell(line: impl Display) {
        println!("{MARK}{line}");
    }

    /// The parent's next line.
    pub async fn hear(&mut self) -> String {
        self.lines.recv().await.expect("the reader never ends")
    }
}
