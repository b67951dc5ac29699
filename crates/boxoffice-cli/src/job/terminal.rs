//! Only the foreground process group may read the terminal, so a job has to be lent it.

use std::fs::File;
use std::io::{IsTerminal, stdin, stdout};
use std::sync::OnceLock;

use rustix::process::{Pid, Signal, getpgrp};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use super::signals::ignoring;

pub(super) struct Terminal {
    device: File,
    /// The settings from before the job first had the terminal.
    modes: OnceLock<Termios>,
    /// Whether to lend it unasked. In a pipeline that would take it from, say, a pager.
    pub(super) is_eager: bool,
}

impl Terminal {
    /// The controlling terminal, if there is one.
    pub(super) fn open(may_be_eager: bool) -> Option<Self> {
        Some(Self {
            device: File::open("/dev/tty").ok()?,
            modes: OnceLock::new(),
            is_eager: may_be_eager && stdin().is_terminal() && stdout().is_terminal(),
        })
    }

    /// Puts `group` in the foreground if we are there, and says whether it now is.
    pub(super) fn lend(&self, group: Pid) -> bool {
        if self.is_with(getpgrp()) {
            if let Ok(modes) = tcgetattr(&self.device) {
                self.modes.get_or_init(|| modes);
            }
            self.give(group);
        }
        self.is_with(group)
    }

    /// Takes the foreground back if `group` has it, and says whether it had. A job that was killed
    /// had no chance to undo its settings, so we `restore` them.
    pub(super) fn take_back(&self, group: Pid, restore: bool) -> bool {
        let had_it = self.is_with(group);
        if had_it {
            self.give(getpgrp());
            if let Some(modes) = self.modes.get().filter(|_| restore) {
                let _ = tcsetattr(&self.device, OptionalActions::Now, modes);
            }
        }
        had_it
    }

    fn is_with(&self, group: Pid) -> bool {
        tcgetpgrp(&self.device) == Ok(group)
    }

    fn give(&self, group: Pid) {
        // From the background, the call itself would stop us.
        let _ = ignoring(Signal::TTOU, || tcsetpgrp(&self.device, group));
    }
}
