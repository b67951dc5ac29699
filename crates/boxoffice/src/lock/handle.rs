use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::timeout;

use super::driver::Locks;
use super::guard::{Guard, lost};
use super::keys::KIND;
use super::table::{Terms, Verdict};
use super::wire::{Answer, Id, Step, Verb};
use crate::lease::Lease;
use crate::store::Place;
use crate::{Client, Error, Result, name};

const DEFAULT_WINDOW: Duration = Duration::from_millis(5);
/// How many turns one caller may lose before it fails.
const MAX_TURNS: usize = 5;
const LONGEST_WINDOW: Duration = Duration::from_secs(1);
const LONGEST_MAX_HOLD: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A fair lock, by name. It is not re-entrant. A bad name or option is reported on use.
#[derive(Clone)]
#[must_use = "a Lock does nothing until it is acquired"]
pub struct Lock {
    pub(super) locks: Arc<Locks>,
    place: Result<Arc<Place>>,
    pub(super) lease: Duration,
    window: Duration,
    max_hold: Option<Duration>,
}

impl Client {
    /// The lock of this name. It costs nothing until it is acquired.
    pub fn lock(&self, name: impl AsRef<str>) -> Lock {
        let name = name.as_ref();
        let place = name::check("lock name", name);
        Lock {
            locks: Arc::clone(&self.0.locks),
            place: place.map(|()| Arc::new(self.0.store.place(KIND, name))),
            lease: Lease::DEFAULT.length(),
            window: DEFAULT_WINDOW,
            max_hold: None,
        }
    }
}

impl Lock {
    /// How long a dead holder or waiter delays the others: 10 s by default, from 100 ms to 24
    /// hours. It does not limit how long a living one holds the lock.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// How much later a caller may arrive and still share an earlier one's turn: 5 ms by default,
    /// and 1 s at most. Zero gives strict order, and costs a step in Redis for every grant.
    pub fn window(mut self, window: Duration) -> Self {
        self.window = window;
        self
    }

    /// Takes the lock from a holder that has had it this long. The guard reports the loss, and the
    /// lock passes on when the guard is dropped, or a tenth of the lease later.
    pub fn max_hold(mut self, max_hold: Duration) -> Self {
        self.max_hold = Some(max_hold);
        self
    }

    /// Waits for the lock, first come, first served. It fails if Redis cannot be reached.
    ///
    /// Cancel safe: dropping the future gives up its place, and passes on a grant that has come.
    pub async fn acquire(&self) -> Result<Guard> {
        let guard = self.ask(false).await?;
        Ok(guard.expect("only a try is told that the lock is busy"))
    }

    /// Takes the lock if nobody holds it or waits for it. Cancel safe.
    pub async fn try_acquire(&self) -> Result<Option<Guard>> {
        self.ask(true).await
    }

    /// Waits for the lock, for `wait` at most. A zero wait is [`try_acquire`](Self::try_acquire).
    /// Cancel safe.
    pub async fn acquire_timeout(&self, wait: Duration) -> Result<Option<Guard>> {
        if wait.is_zero() {
            return self.try_acquire().await;
        }
        timeout(wait, self.acquire()).await.ok().transpose()
    }

    /// Runs `work` under the lock, and gives it the fence. If the lock is lost, the work is dropped
    /// where it stands, and the result is [`Error::LockLost`]. Dropping the future drops the work,
    /// and releases the lock.
    ///
    /// ```no_run
    /// # async fn book_seat(_fence: i64) {}
    /// # async fn example(client: boxoffice::Client) -> boxoffice::Result<()> {
    /// client.lock("seats:42").run(|fence| book_seat(fence)).await?;
    /// # Ok(()) }
    /// ```
    pub async fn run<F: Future>(&self, work: impl FnOnce(i64) -> F) -> Result<F::Output> {
        let guard = self.acquire().await?;
        tokio::select! {
            biased;
            () = guard.lost() => Err(lost()),
            // Work that blocked its thread may have outlasted the lock.
            output = work(guard.fence()) => guard.is_valid().then_some(output).ok_or_else(lost),
        }
    }

    pub(super) fn place(&self) -> Result<&Arc<Place>> {
        self.place.as_ref().map_err(Error::clone)
    }

    /// Takes a step in Redis that belongs to none of this client's turns.
    pub(super) async fn take(&self, id: Id, verb: Verb) -> Result<Answer> {
        let place = Arc::clone(self.place()?);
        self.locks.call(Step { place, id, verb }).await
    }

    async fn ask(&self, only_if_free: bool) -> Result<Option<Guard>> {
        let (place, terms) = (self.place()?, self.terms(only_if_free)?);
        self.locks.store.inbox().ready().await;
        for _ in 0..MAX_TURNS {
            let (caller, verdict) = oneshot::channel();
            let Some(ticket) = self.locks.arrive(place, terms, caller)? else {
                return Ok(None);
            };
            match verdict.await {
                Ok(Verdict::Granted { fence, validity }) => {
                    return Ok(Some(Guard {
                        fence,
                        validity,
                        ticket,
                    }));
                }
                Ok(Verdict::Busy) => return Ok(None),
                Ok(Verdict::Failed(error)) => return Err(error),
                Ok(Verdict::AskAgain) | Err(_) => {}
            }
        }
        Err(Error::NotApplied(format!(
            "the place in the lock's queue was lost {MAX_TURNS} times: a lease of {:?} may be too \
             short for the round trip to Redis",
            self.lease
        )))
    }

    fn terms(&self, only_if_free: bool) -> Result<Terms> {
        let Self {
            window, max_hold, ..
        } = *self;
        if window > LONGEST_WINDOW {
            return Err(Error::Invalid(format!(
                "a window lasts 1 s at most, not {window:?}"
            )));
        }
        if max_hold.is_some_and(|time| time.is_zero() || time > LONGEST_MAX_HOLD) {
            return Err(Error::Invalid(
                "max_hold is above zero, and a year at most".into(),
            ));
        }
        let lease = Lease::new(self.lease)?;
        Ok(Terms {
            lease,
            window,
            max_hold,
            only_if_free,
        })
    }
}

impl fmt::Debug for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock")
            .field("place", &self.place)
            .finish_non_exhaustive()
    }
}
