//! One timer for all turns, so that a turn needs no task of its own.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Arc;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

#[derive(Default)]
pub(super) struct Alarm {
    /// Each time, with the serial number of its turn.
    ticks: BTreeSet<(Instant, u64)>,
    /// When the task will next wake. `None` if there is no task.
    armed: Option<Instant>,
    needs_task: bool,
    sooner: Arc<Notify>,
}

impl Alarm {
    /// Moves a turn's tick.
    pub(super) fn reset(&mut self, serial: u64, tick: &mut Option<Instant>, to: Option<Instant>) {
        if *tick == to {
            return;
        }
        if let Some(time) = mem::replace(tick, to) {
            self.ticks.remove(&(time, serial));
        }
        let Some(time) = to else { return };
        self.ticks.insert((time, serial));
        self.needs_task |= self.armed.is_none();
        if self.armed.is_none_or(|armed| time < armed) {
            self.armed = Some(time);
            self.sooner.notify_one();
        }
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

    /// The task to start, if there are ticks and none is running.
    pub(super) fn take_task(&mut self) -> Option<AlarmTask> {
        mem::take(&mut self.needs_task).then(|| AlarmTask(Arc::clone(&self.sooner)))
    }
}

pub(super) struct AlarmTask(Arc<Notify>);

impl AlarmTask {
    /// `ring` handles the ticks that are due, and returns what [`Alarm::rearm`] says.
    pub(super) async fn run(self, ring: Box<dyn Fn() -> Option<Instant> + Send>) {
        while let Some(next) = ring() {
            let _ = timeout_at(next, self.0.notified()).await;
        }
    }
}
