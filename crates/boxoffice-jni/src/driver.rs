//! Decides which thread runs a session's tasks.
//!
//! Java's taker runs them itself while it waits for answers, so an answer needs no wake-up to reach
//! Java. But a pause of the JVM stops that thread as soon as it is back in Java. So a native
//! *stand-in* runs them whenever the taker stays away, and leases are renewed all the same.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{self, Handle, Runtime};
use tokio::sync::Notify;
use tracing::{Dispatch, dispatcher};

/// Tasks stand still for twice this at most. The shortest lease leaves over 50 ms for a renewal.
const LONGEST_ABSENCE: Duration = Duration::from_millis(5);
/// The runtime runs this many ready tasks before it lets the taker go. So one reply of Redis makes
/// one batch of answers, and the next request to Redis has left by then.
const TASKS_AT_ONCE: u32 = 2_048;
/// How long the end of a session waits for a look-up in the DNS.
const LAST_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Driver {
    tasks: Handle,
    shared: Arc<Shared>,
    stand_in: Thread,
    stand_in_end: Mutex<Option<JoinHandle<()>>>,
}

struct Shared {
    /// Whoever has this locked runs the tasks. It is `None` once they are stopped.
    runtime: Mutex<Option<Runtime>>,
    log: Dispatch,
    visits: AtomicU64,
    /// Whether the taker runs the tasks, or waits to.
    is_visited: AtomicBool,
    is_stopped: AtomicBool,
    taker_is_back: Notify,
}

impl Driver {
    pub(crate) fn start(log: Dispatch) -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .event_interval(TASKS_AT_ONCE)
            .build()?;
        let tasks = runtime.handle().clone();
        let shared = Arc::new(Shared {
            runtime: Mutex::new(Some(runtime)),
            log,
            visits: AtomicU64::new(0),
            is_visited: AtomicBool::new(false),
            is_stopped: AtomicBool::new(false),
            taker_is_back: Notify::new(),
        });
        let theirs = Arc::clone(&shared);
        let stand_in = thread::Builder::new()
            .name("boxoffice-stand-in".into())
            .spawn(move || theirs.stand_in())?;
        Ok(Self {
            tasks,
            shared,
            stand_in: stand_in.thread().clone(),
            stand_in_end: Mutex::new(Some(stand_in)),
        })
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    /// Runs the tasks on this thread until `end`. It gives `None` once they are stopped, or if the
    /// runtime panics.
    pub(crate) fn run_until<T>(&self, end: impl Future<Output = T>) -> Option<T> {
        let shared = &*self.shared;
        shared.visits.fetch_add(1, Relaxed);
        shared.is_visited.store(true, Relaxed);
        let runtime = shared.runtime.try_lock().unwrap_or_else(|| {
            shared.taker_is_back.notify_one();
            shared.runtime.lock()
        });
        let output = (runtime.as_ref()).and_then(|runtime| shared.block_on(runtime, end));
        drop(runtime);
        shared.is_visited.store(false, Relaxed);
        self.stand_in.unpark();
        output
    }

    /// How often the taker has come.
    pub(crate) fn visits(&self) -> u64 {
        self.shared.visits.load(Relaxed)
    }

    /// Drops the tasks. The JVM may unload this library once the taker has gone, so this also waits
    /// for the stand-in to end.
    pub(crate) fn stop(&self) {
        self.shared.is_stopped.store(true, Relaxed);
        self.shared.taker_is_back.notify_one();
        let runtime = self.shared.runtime.lock().take();
        if let Some(runtime) = runtime {
            runtime.shutdown_timeout(LAST_WAIT);
        }
        self.stand_in.unpark();
        let _ = self.stand_in_end.lock().take().map(JoinHandle::join);
    }
}

impl Shared {
    fn stand_in(&self) {
        while !self.is_stopped.load(Relaxed) {
            let visits = self.visits.load(Relaxed);
            thread::sleep(LONGEST_ABSENCE);
            let is_away = !self.is_visited.load(Relaxed) && self.visits.load(Relaxed) == visits;
            if is_away && let Some(Some(runtime)) = self.runtime.try_lock().as_deref() {
                self.block_on(runtime, self.taker_is_back.notified());
            }
            // Until the taker next leaves, so that an idle client costs nothing.
            thread::park();
        }
    }

    fn block_on<T>(&self, runtime: &Runtime, end: impl Future<Output = T>) -> Option<T> {
        let run = || dispatcher::with_default(&self.log, || runtime.block_on(end));
        catch_unwind(AssertUnwindSafe(run)).ok()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn await_stand_in(driver: &Driver) {
        let (tell, told) = mpsc::channel();
        driver.spawn(async move { tell.send(thread::current().id()).unwrap() });
        assert_eq!(told.recv(), Ok(driver.stand_in.id()));
    }

    #[test]
    fn the_stand_in_takes_over_each_time_that_the_taker_stays_away() {
        let driver = Driver::start(Dispatch::none()).unwrap();
        for visit in 0..3 {
            await_stand_in(&driver);
            assert_eq!(driver.run_until(async { visit }), Some(visit));
        }
        driver.stop();
        assert_eq!(driver.run_until(async {}), None);
    }

    #[test]
    fn a_panic_ends_the_visit_and_lets_the_driver_stop() {
        let driver = Driver::start(Dispatch::none()).unwrap();
        assert_eq!(driver.run_until(async { panic!("broken") }), None::<()>);
        assert!(!driver.shared.is_visited.load(Relaxed));
        driver.stop();
    }

    #[test]
    fn the_stand_in_leaves_the_tasks_to_a_taker_who_is_slow_to_wake() {
        let driver = Driver::start(Dispatch::none()).unwrap();
        await_stand_in(&driver);
        driver.stand_in.unpark();
        driver.shared.is_visited.store(true, Relaxed);
        driver.shared.taker_is_back.notify_one();
        thread::sleep(4 * LONGEST_ABSENCE);

        let runtime = driver.shared.runtime.try_lock_for(Duration::from_secs(60));
        assert!(runtime.is_some());
    }
}
