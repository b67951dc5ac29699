//! A second process, which kills a job's group if `boxoffice` dies, or is frozen past a deadline.
//!
//! It is this program under another name. Its standard input is a pipe that only `boxoffice` holds
//! open, so the system closes it however `boxoffice` ends. The pipe carries 64-bit numbers: the
//! job's process group, and then deadlines, in microseconds on the system's monotonic clock.

use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process_group};
use rustix::time::{ClockId, clock_gettime};

/// Unlike our own, so that killing every `boxoffice` by name leaves the watchdogs to do their work.
const NAME: &str = "job-watchdog";

pub(super) struct Watchdog {
    process: Child,
    pipe: PipeWriter,
}

impl Watchdog {
    /// Starts a watchdog over the process that `job` will start.
    pub(super) fn start(job: &mut Command) -> io::Result<Self> {
        let program = if cfg!(target_os = "linux") {
            // This still works after an upgrade has replaced the file.
            "/proc/self/exe".into()
        } else {
            env::current_exe()?
        };
        let (input, pipe) = io::pipe()?;
        let report = pipe.try_clone()?;
        let process = Command::new(program)
            .arg0(NAME)
            .process_group(0)
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|cause| io::Error::other(format!("its watchdog did not start: {cause}")))?;

        // The job reports itself, so that there is no moment at which it runs unwatched.
        let report = move || (&report).write_all(&u64::from(process::id()).to_ne_bytes());
        #[expect(unsafe_code, reason = "no safe call runs between fork and exec")]
        // SAFETY: `getpid` and `write` are async-signal-safe, and nothing is allocated.
        unsafe {
            job.pre_exec(report);
        }
        Ok(Self { process, pipe })
    }

    pub(super) fn set_deadline(&mut self, deadline: Instant) {
        // In this order, a pause between the two readings makes the deadline earlier, not later.
        let deadline = monotonic() + deadline.saturating_duration_since(Instant::now());
        let _ = (self.pipe).write_all(&(deadline.as_micros() as u64).to_ne_bytes());
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// If this process was started as a watchdog, does that job and exits.
pub(crate) fn serve_if_asked() {
    if env::args_os().next().is_none_or(|name| name != NAME) {
        return;
    }
    let (heard, numbers) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = [0; 8];
        while io::stdin().read_exact(&mut bytes).is_ok() {
            let _ = heard.send(u64::from_ne_bytes(bytes));
        }
    });
    if let Some(group) = numbers.recv().ok().and_then(|id| Pid::from_raw(id as i32)) {
        let mut patience = Duration::MAX;
        while let Ok(deadline) = numbers.recv_timeout(patience) {
            patience = Duration::from_micros(deadline).saturating_sub(monotonic());
        }
        let _ = kill_process_group(group, Signal::KILL);
    }
    process::exit(0);
}

fn monotonic() -> Duration {
    let time = clock_gettime(ClockId::Monotonic);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
