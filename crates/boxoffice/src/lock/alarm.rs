//! One timer for all turns, so that a turn needs no task of its own.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

#[derive(Default)]
pub(super) struct Alarm {
    /// Each time, with the serial number of its turn.
    ticks: BTreeSet<(Instant, u64)>,
    /// When the task will next wake. `None` if there is no task.
    armed: Option<Instant>,
    sooner: Arc<Notify>,
}

impl Alarm {
    /// Moves a turn's tick. Returns whether the caller must start [`run`](Self::run).
    pub(super) fn reset(
        &mut self,
        serial: u64,
        tick: &mut Option<Instant>,
        to: Option<Instant>,
    ) -> bool {
        if *tick == to {
            return false;
        }
        if let Some(time) = std::mem::replace(tick, to) {
            self.ticks.remove(&(time, serial));
        }
        let Some(time) = to else { return false };
        self.ticks.insert((time, serial));
        let was_idle = self.armed.is_none();
        if self.armed.is_none_or(|armed| time < armed) {
            self.armed = Some(time);
            self.sooner.notify_one();
        }
        was_idle
    }

    pub(super) fn pop_due(&mut self, now: Instant) -> Option<u64> {
        self.ticks.first().filter(|(time, _)| *time <= now)?;
        self.ticks.pop_first().map(|(_, serial)| serial)
    }

    /// The time of the next tick. If there is none, the task must end.
    pub(super) fn rearm(&mut self) -> Option<Instant> {
        self.armed = self.ticks.first().map(|&(time, _)| time);
        self.armed
    }

    /// The task. `ring` handles the ticks that are due, and returns what `rearm` says.
    pub(super) fn run<R>(&self, ring: R) -> impl Future<Output = ()> + use<R>
    where
        R: Fn() -> Option<Instant>,
    {
        let sooner = Arc::clone(&self.sooner);
        async move {
            while let Some(next) = ring() {
                let _ = timeout_at(next, sooner.notified()).await;
            }
        }
    }
}
