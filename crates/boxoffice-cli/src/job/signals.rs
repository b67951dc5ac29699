//! Catching signals, and the two things about them that have no safe interface.

use std::future::poll_fn;
use std::task::Poll;
use std::{io, mem, ptr};

use rustix::process::{Signal, kill_current_process_group};
use tokio::signal::unix::{self, SignalKind};

/// Signals that this process catches.
#[derive(Default)]
pub(crate) struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    /// Those that would end the process before it had tidied up.
    pub(crate) fn fatal() -> io::Result<Self> {
        let mut signals = Self::default();
        signals.catch(&[Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM])?;
        signals.catch(&[Signal::USR1, Signal::USR2, Signal::ALARM])?;
        Ok(signals)
    }

    /// Adds the others that a job should get, and the one that says that it has stopped or ended.
    pub(super) fn add_job_control(&mut self) -> io::Result<()> {
        self.catch(&[Signal::TSTP, Signal::CONT, Signal::WINCH, Signal::CHILD])
    }

    fn catch(&mut self, signals: &[Signal]) -> io::Result<()> {
        for &signal in signals {
            // What we were started ignoring, as under `nohup`, stays ignored for the job too.
            if signal == Signal::CHILD || swap_action(signal, None).sa_sigaction != libc::SIG_IGN {
                let stream = unix::signal(SignalKind::from_raw(signal.as_raw()))?;
                self.0.push((signal, stream));
            }
        }
        Ok(())
    }

    /// Cancel safe.
    pub(crate) async fn next(&mut self) -> Signal {
        poll_fn(|context| {
            for (signal, stream) in &mut self.0 {
                if stream.poll_recv(context).is_ready() {
                    return Poll::Ready(*signal);
                }
            }
            Poll::Pending
        })
        .await
    }
}

/// Stops our whole process group, as the terminal would have, and returns once it is continued.
#[expect(unsafe_code, reason = "`raise` has no safe wrapper")]
pub(super) fn suspend(signal: Signal) {
    // Our own stop is raised apart, because only then does it come before the call returns.
    let _ = ignoring(signal, || kill_current_process_group(signal));
    // SAFETY: `raise` takes a number, and runs no handler here.
    with_handler(signal, libc::SIG_DFL, || unsafe {
        libc::raise(signal.as_raw())
    });
}

pub(super) fn ignoring<T>(signal: Signal, work: impl FnOnce() -> T) -> T {
    with_handler(signal, libc::SIG_IGN, work)
}

fn with_handler<T>(signal: Signal, handler: libc::sighandler_t, work: impl FnOnce() -> T) -> T {
    let before = swap_action(signal, None);
    let mut meanwhile = before;
    meanwhile.sa_sigaction = handler;
    swap_action(signal, Some(&meanwhile));
    let output = work();
    swap_action(signal, Some(&before));
    output
}

#[expect(unsafe_code, reason = "`sigaction` has no safe wrapper")]
fn swap_action(signal: Signal, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: the pointers are null or valid, and all zeroes is a valid action. The only handlers
    // that this module sets are "ignore", "default" and the one that it found.
    unsafe {
        let mut old = mem::zeroed();
        libc::sigaction(
            signal.as_raw(),
            new.map_or(ptr::null(), ptr::from_ref),
            &mut old,
        );
        old
    }
}
