//! A client's background tasks. They run on the runtime that it was connected on, so they can be
//! started from any thread, and from a destructor.

use tokio::runtime::Handle;
use tokio_util::task::TaskTracker;
/// Work that [`Tasks::flush`] waits for, until it is dropped.
pub(crate) use tokio_util::task::task_tracker::TaskTrackerToken as Unflushed;

#[derive(Clone, Debug)]
pub(crate) struct Tasks {
    runtime: Handle,
    flushed: TaskTracker,
}

impl Tasks {
    /// Must be called on a runtime.
    pub(crate) fn here() -> Self {
        let flushed = TaskTracker::new();
        // A closed tracker still takes tasks; closing only lets `wait` return when there are none.
        flushed.close();
        let runtime = Handle::current();
        Self { runtime, flushed }
    }

    /// Starts a task that nobody waits for.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(task);
    }

    /// Starts a task that [`flush`](Self::flush) waits for.
    pub(crate) fn spawn_flushed(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.flushed.spawn_on(task, &self.runtime);
    }

    pub(crate) fn unflushed(&self) -> Unflushed {
        self.flushed.token()
    }

    pub(crate) async fn flush(&self) {
        self.flushed.wait().await;
    }
}
