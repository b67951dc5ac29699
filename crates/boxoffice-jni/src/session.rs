//! The native half of one Java client: requests go in, and answers come out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::{io, mem};

use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use crate::driver::Driver;
use crate::frame::{self, Head};
use crate::guards::Guards;
use crate::log;
use crate::outbox::Outbox;

/// New work is refused while this much waits to be started.
const MAX_INBOX_BYTES: usize = 256 << 20;
/// An empty inbox has room for a few requests, so that a caller seldom allocates.
const FIRST_INBOX_BYTES: usize = 512;

static SESSIONS: RwLock<BTreeMap<i64, Arc<Session>>> = RwLock::new(BTreeMap::new());
static NEXT_NUMBER: AtomicI64 = AtomicI64::new(1);

/// What became of a request. `Native.java` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Submission {
    Queued = 0,
    Ended = 1,
    Full = 2,
}

pub(crate) struct Session {
    pub(crate) number: i64,
    /// Requests, each as a part.
    inbox: Mutex<Vec<u8>>,
    submitted: Notify,
    pub(crate) outbox: Arc<Outbox>,
    pub(crate) guards: Guards,
    pub(crate) driver: Driver,
}

impl Session {
    /// Makes a session with no tasks. It is found by its number until its last answer is taken.
    pub(crate) fn open() -> io::Result<Arc<Self>> {
        let outbox = Arc::default();
        let number = NEXT_NUMBER.fetch_add(1, Relaxed);
        let session = Arc::new(Self {
            number,
            inbox: Mutex::default(),
            submitted: Notify::new(),
            driver: Driver::start(log::to(&outbox))?,
            outbox,
            guards: Guards::default(),
        });
        SESSIONS.write().insert(number, Arc::clone(&session));
        Ok(session)
    }

    pub(crate) fn find(number: i64) -> Option<Arc<Self>> {
        SESSIONS.read().get(&number).cloned()
    }

    pub(crate) fn submit(&self, request: &[u8]) -> Submission {
        let mut inbox = self.inbox.lock();
        // A request with a target gives something back, so it always has room.
        let is_new_work = || Head::read(&mut &*request).is_none_or(|head| head.target == 0);
        if inbox.len() > MAX_INBOX_BYTES && is_new_work() {
            return Submission::Full;
        }
        let is_first = inbox.is_empty();
        frame::put_part(&mut inbox, request);
        drop(inbox);
        if is_first {
            self.submitted.notify_one();
        }
        Submission::Queued
    }

    /// Waits for requests, and gives them as parts, in the order of their submission. Cancel safe.
    pub(crate) async fn requests(&self) -> Vec<u8> {
        self.submitted.notified().await;
        let empty = Vec::with_capacity(FIRST_INBOX_BYTES);
        mem::replace(&mut *self.inbox.lock(), empty)
    }

    /// Runs the session until it has a batch of answers. `None` is its end.
    pub(crate) fn take(&self) -> Option<Vec<u8>> {
        let batch = self.driver.run_until(self.outbox.next()).flatten();
        if batch.is_none() {
            SESSIONS.write().remove(&self.number);
            self.driver.stop();
        }
        batch
    }
}
