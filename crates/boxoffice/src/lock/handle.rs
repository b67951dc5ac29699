use std::fmt;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use smallvec::{SmallVec, smallvec};
use tokio::time::sleep;

use super::alongside::OldLock;
use super::attempt::Attempt;
use super::driver::Locks;
use super::guard::{Guard, lost};
use super::profile::{Mode, Profile};
use super::step::Id;
use super::target::Target;
use super::turn::Options;
use crate::lease::Lease;
use crate::{Client, Error, Result};

const DEFAULT_WINDOW: Duration = Duration::from_millis(5);
const LONGEST_WINDOW: Duration = Duration::from_secs(1);
const LONGEST_MAX_HOLD: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const MAX_TARGETS: usize = 1_000;
const MAX_PERMITS: u32 = 10_000;
const MAX_LABEL_BYTES: usize = 200;
const MAX_VALUE_BYTES: usize = 4_096;

type Targets = SmallVec<[Arc<Target>; 1]>;

/// A fair lock by name, several of them, or a semaphore. It is not re-entrant. A bad name or option
/// is reported on use.
#[derive(Clone)]
#[must_use = "a Lock does nothing until it is acquired"]
pub struct Lock {
    pub(super) locks: Arc<Locks>,
    /// In the order that they are taken.
    targets: Result<Targets>,
    pub(super) profile: Profile,
    lease: Duration,
    window: Duration,
    max_hold: Option<Duration>,
}

impl Client {
    /// The lock of this name. It costs nothing until it is acquired.
    pub fn lock(&self, name: impl AsRef<str>) -> Lock {
        let target = Target::queue(&self.0.store, name.as_ref());
        Lock::new(&self.0.locks, target.map(|target| smallvec![target]))
    }

    /// Up to 1,000 locks under one guard. They are taken in byte order, so callers who name them
    /// in different orders cannot deadlock. A failure or a timeout keeps none.
    pub fn locks(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Lock {
        let names = names.into_iter().take(MAX_TARGETS + 1);
        let targets = names.map(|name| Target::queue(&self.0.store, name.as_ref()));
        Lock::new(
            &self.0.locks,
            targets.collect::<Result<_>>().and_then(in_order),
        )
    }

    /// The lock of this name, as a semaphore of 1 to 10,000 permits. A caller takes one, unless
    /// [`Lock::take`] says otherwise.
    ///
    /// A caller is let in only while the permits in use, with its own, fit the size that it names.
    pub fn semaphore(&self, name: impl AsRef<str>, permits: u32) -> Lock {
        let mut lock = self.lock(name);
        lock.profile.mode = Mode::Permits {
            take: 1,
            of: permits,
        };
        lock
    }
}

fn in_order(mut targets: Targets) -> Result<Targets> {
    if !(1..=MAX_TARGETS).contains(&targets.len()) {
        return Err(invalid("one guard holds from 1 to 1,000 locks"));
    }
    targets.sort_by(|left, right| left.rank().cmp(&right.rank()));
    targets.dedup();
    Ok(targets)
}

fn invalid(cause: &str) -> Error {
    Error::Invalid(cause.into())
}

impl Lock {
    fn new(locks: &Arc<Locks>, targets: Result<Targets>) -> Self {
        Self {
            locks: Arc::clone(locks),
            targets,
            profile: Profile::PLAIN,
            lease: locks.default_lease.length(),
            window: DEFAULT_WINDOW,
            max_hold: None,
        }
    }

    /// How long a dead holder or waiter delays the others: the client's lease by default, from
    /// 100 ms to 24 hours. It does not limit how long a living one holds the lock.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }

    /// How much later a caller may arrive and still share an earlier one's turn: 5 ms by default,
    /// and 1 s at most. Zero gives strict order, and costs a step in Redis for every grant. A
    /// semaphore is always in strict order.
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

    /// Holds the lock together with other shared callers, as a reader. It queues behind an
    /// exclusive caller who asked first, so a writer is never starved.
    pub fn shared(mut self) -> Self {
        if let Mode::Permits { .. } = self.profile.mode {
            self.targets = Err(invalid("a semaphore has no shared mode"));
        }
        self.profile.mode = Mode::Shared;
        self
    }

    /// Takes this many of a semaphore's permits, all at once.
    pub fn take(mut self, permits: u32) -> Self {
        match &mut self.profile.mode {
            Mode::Permits { take, .. } => *take = permits,
            _ => self.targets = Err(invalid("only a semaphore has permits to take")),
        }
        self
    }

    /// Names the caller in the lock's status, after its host and process: a thread or a job, say.
    /// Only the first 200 bytes are kept, without control characters.
    pub fn label(mut self, label: impl Into<Arc<str>>) -> Self {
        let mut label = label.into();
        if label.len() > MAX_LABEL_BYTES || label.contains(char::is_control) {
            let fits = |&(at, c): &(usize, char)| at + c.len_utf8() <= MAX_LABEL_BYTES;
            let kept = label.char_indices().take_while(fits).map(|(_, c)| c);
            label = String::from_iter(kept.filter(|c| !c.is_control())).into();
        }
        self.profile.label = Some(label);
        self
    }

    /// Also holds a lock of another library, so that nodes which still use that one are excluded.
    /// Call it once for each old lock. Fences and order hold only among boxoffice's callers.
    pub fn alongside(mut self, old: OldLock) -> Self {
        self.targets = self.targets.and_then(|mut targets| {
            old.check(self.locks.store.namespace())?;
            targets.push(Arc::new(Target::Old(old)));
            in_order(targets)
        });
        self
    }

    /// Waits for the lock, first come, first served. It fails if Redis cannot be reached.
    ///
    /// Cancel safe: dropping the future gives up its place, and passes on a grant that has come.
    pub async fn acquire(&self) -> Result<Guard> {
        let guard = self.acquire_by(false, pending()).await?;
        Ok(guard.expect("an endless wait ends only in a grant"))
    }

    /// Takes the lock if it can be had at once, without passing anyone who waits. `None` means that
    /// other callers have it: an outage is an error. Cancel safe.
    pub async fn try_acquire(&self) -> Result<Option<Guard>> {
        self.acquire_by(true, async {}).await
    }

    /// Waits for the lock, for `wait` at most. `None` means that other callers have it: an outage
    /// is an error. To tell which it is, a short wait gives Redis up to a second to answer. A zero
    /// wait is [`try_acquire`](Self::try_acquire). Cancel safe.
    pub async fn acquire_timeout(&self, wait: Duration) -> Result<Option<Guard>> {
        let end = async {
            if !wait.is_zero() {
                sleep(wait).await;
            }
        };
        self.acquire_by(wait.is_zero(), end).await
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

    async fn acquire_by(
        &self,
        only_if_free: bool,
        end: impl Future<Output = ()>,
    ) -> Result<Option<Guard>> {
        let mut attempt = self.attempt(self.options(only_if_free)?, None);
        match attempt.take_all(self.targets()?, end).await? {
            None => Ok(Some(Guard::new(attempt.held))),
            Some(miss) => miss.check().map(|()| None),
        }
    }

    pub(super) fn attempt(&self, options: Options, remote: Option<Id>) -> Attempt<'_> {
        Attempt::new(&self.locks, &self.profile, options, remote)
    }

    pub(super) fn targets(&self) -> Result<&[Arc<Target>]> {
        self.targets.as_deref().map_err(Error::clone)
    }

    /// For calls that concern one lock.
    pub(super) fn only_target(&self) -> Result<&Arc<Target>> {
        match self.targets()? {
            [_, second, ..] if !second.is_old() => Err(invalid("this call takes only one lock")),
            targets => Ok(&targets[0]),
        }
    }

    pub(super) fn options(&self, only_if_free: bool) -> Result<Options> {
        let (mode, max_hold, mut window) = (self.profile.mode, self.max_hold, self.window);
        if window > LONGEST_WINDOW {
            return Err(Error::Invalid(format!(
                "a window lasts 1 s at most, not {window:?}"
            )));
        }
        if max_hold.is_some_and(|time| time.is_zero() || time > LONGEST_MAX_HOLD) {
            return Err(invalid("max_hold is above zero, and a year at most"));
        }
        if (self.profile.value.as_ref()).is_some_and(|value| value.len() > MAX_VALUE_BYTES) {
            return Err(invalid("a leader's value has 4,096 bytes at most"));
        }
        if mode != Mode::Exclusive && self.targets()?.iter().any(|target| target.is_old()) {
            return Err(invalid(
                "only an exclusive lock can be held alongside an old one",
            ));
        }
        if let Mode::Permits { take, of } = mode {
            check_permits(take, of)?;
            // Callers in one turn would take turns, and leave the other permits idle.
            window = Duration::ZERO;
        } else if self.profile.value.is_some() {
            // A turn has one value.
            window = Duration::ZERO;
        }
        Ok(Options {
            mode,
            lease: Lease::new(self.lease)?,
            window,
            max_hold,
            only_if_free,
            is_remote: false,
        })
    }
}

fn check_permits(take: u32, of: u32) -> Result<()> {
    if !(1..=MAX_PERMITS).contains(&of) {
        let cause = format!("a semaphore has from 1 to 10,000 permits, not {of}");
        return Err(Error::Invalid(cause));
    }
    if !(1..=of).contains(&take) {
        let cause =
            format!("a caller takes from 1 to {of} of this semaphore's permits, not {take}");
        return Err(Error::Invalid(cause));
    }
    Ok(())
}

impl fmt::Debug for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lock")
            .field("targets", &self.targets)
            .field("mode", &self.profile.mode)
            .finish_non_exhaustive()
    }
}
