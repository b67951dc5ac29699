//! One caller's way to a grant, local or remote: it takes each target in order, and if its wait
//! ends first, finds out why.

use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{MaybeDone, maybe_done};
use smallvec::SmallVec;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::alongside::RETRY_INTERVAL;
use super::driver::{Locks, Ticket};
use super::guard::{Held, any_lost, lost};
use super::profile::Profile;
use super::step::Id;
use super::table::{Caller, Grant, Told};
use super::target::Target;
use super::turn::{Dismissal, Obstacle, Options};
use crate::{Error, Result};

/// How many times one caller may lose its place before it fails.
const MAX_LOSSES: usize = 5;
/// A wait that has ended gives Redis this long from its start to say whether the lock is busy.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// What it gives a request that was sent at its last moment.
const LAST_PATIENCE: Duration = Duration::from_millis(500);
/// The store names the cause of a failure best, so it gets this long to report its own timeout.
const SLACK: Duration = Duration::from_millis(50);
const FIRST_LOOK: Duration = Duration::from_millis(2);
const LAST_LOOK: Duration = Duration::from_millis(100);

/// Why a wait ended without the lock, although Redis answers.
pub(super) enum Miss {
    Busy,
    Embargo(Instant),
    /// A remote caller's turn was lost, and only that caller can ask for another.
    Lapsed,
}

impl Miss {
    /// Only other callers are an ordinary answer.
    pub(super) fn check(self) -> Result<()> {
        Err(Error::NotApplied(match self {
            Self::Busy => return Ok(()),
            Self::Embargo(end) => format!(
                "Redis has no AOF and has just started, so it may have forgotten a holder, and \
                 grants no lock for another {:.1} s: wait, or set `appendonly yes`",
                (end - Instant::now()).as_secs_f64()
            ),
            Self::Lapsed => "the place in the lock's queue was lost as the wait ended".into(),
        }))
    }
}

pub(super) struct Attempt<'a> {
    locks: &'a Arc<Locks>,
    profile: &'a Profile,
    options: Options,
    remote: Option<Id>,
    /// How long Redis may stay silent before that is an error, once the wait has ended.
    patience: Duration,
    losses: usize,
    pub(super) held: SmallVec<[Held; 1]>,
    /// The seat that it waits in.
    pub(super) waiting: Option<Ticket>,
}

type End<'a, F> = Pin<&'a mut MaybeDone<F>>;

impl<'a> Attempt<'a> {
    pub(super) fn new(
        locks: &'a Arc<Locks>,
        profile: &'a Profile,
        options: Options,
        remote: Option<Id>,
    ) -> Self {
        let mut attempt = Self {
            locks,
            profile,
            options,
            remote,
            patience: LEAST_PATIENCE,
            losses: 0,
            held: SmallVec::new(),
            waiting: None,
        };
        if options.only_if_free {
            attempt.await_every_answer();
        }
        attempt
    }

    /// Gives Redis the client's whole timeout, however soon the wait ends.
    pub(super) fn await_every_answer(&mut self) {
        self.patience = self.locks.store.timeout() + SLACK;
    }

    /// Takes all the targets, unless `end` comes first. What it has taken is in `held` either way.
    pub(super) async fn take_all(
        &mut self,
        targets: &[Arc<Target>],
        end: impl Future<Output = ()>,
    ) -> Result<Option<Miss>> {
        let mut end = pin!(maybe_done(end));
        tokio::select! {
            biased;
            () = self.locks.store.inbox().ready() => {}
            () = &mut end => {}
        }
        while let Some(target) = targets.get(self.held.len()) {
            match self.take(target, end.as_mut()).await? {
                Some(Miss::Busy) if target.is_old() => tokio::select! {
                    biased;
                    () = &mut end => return Ok(Some(Miss::Busy)),
                    () = Box::pin(sleep(RETRY_INTERVAL)) => {}
                },
                Some(miss) => return Ok(Some(miss)),
                None => {}
            }
            // One that was lost while it waited for the next must be taken first again.
            if targets.len() > 1 && !self.held.iter().all(Held::is_valid) {
                (self.held, self.waiting) = Default::default();
                self.count_loss()?;
            }
        }
        Ok(None)
    }

    /// Waits in one turn. With no miss, it has either been granted or lost its place.
    async fn take<F: Future<Output = ()>>(
        &mut self,
        target: &Arc<Target>,
        end: End<'_, F>,
    ) -> Result<Option<Miss>> {
        let (told, mut heard) = oneshot::channel();
        let (profile, mut options) = (self.profile.clone(), self.options);
        options.only_if_free |= target.is_old();
        let caller = Caller { profile, told };
        self.waiting = None;
        let Some(ticket) = self.locks.arrive(target, options, self.remote, caller)? else {
            return Ok(Some(Miss::Busy));
        };
        let (ticket, patience) = (&*self.waiting.insert(ticket), self.patience);
        let explained = async {
            let asked = Instant::now();
            end.await;
            let limit = (asked + patience).max(Instant::now() + LAST_PATIENCE.min(patience));
            // Every caller pays for the size of this future, and few get here.
            Box::pin(explain(ticket, target, limit)).await
        };
        let heard = tokio::select! {
            biased;
            heard = &mut heard => heard,
            () = any_lost(&self.held), if !self.held.is_empty() => return Ok(None),
            // A grant that came while the obstacle was read is the better answer.
            miss = explained => match heard.try_recv() {
                Ok(heard) => Ok(heard),
                Err(_) => return miss.map(Some),
            },
        };
        match heard.unwrap_or(Told::Dismissed(Dismissal::Lost)) {
            Told::Granted(grant) => self.hold(target, grant),
            Told::Failed(error) => return Err(error),
            Told::Dismissed(Dismissal::Busy) => return Ok(Some(Miss::Busy)),
            Told::Dismissed(Dismissal::Broken) if self.remote.is_some() => return Err(lost()),
            Told::Dismissed(Dismissal::Lost) if self.remote.is_some() => {
                return Ok(Some(Miss::Lapsed));
            }
            Told::Dismissed(Dismissal::Abandoned) => {
                let cause = "this client has stopped renewing its locks";
                return Err(Error::NotApplied(cause.into()));
            }
            Told::Dismissed(_) => self.count_loss()?,
        }
        Ok(None)
    }

    fn hold(&mut self, target: &Arc<Target>, grant: Grant) {
        self.held.extend(self.waiting.take().map(|ticket| Held {
            target: Arc::clone(target),
            grant,
            ticket,
        }));
    }

    fn count_loss(&mut self) -> Result<()> {
        self.losses += 1;
        if self.losses < MAX_LOSSES {
            return Ok(());
        }
        Err(Error::NotApplied(format!(
            "the place in the lock's queue was lost {MAX_LOSSES} times: a lease of {:?} may be too \
             short for the round trip to Redis",
            self.options.lease.length()
        )))
    }
}

/// Why a caller whose wait has ended has no grant. It looks only in this process's memory.
async fn explain(ticket: &Ticket, target: &Target, limit: Instant) -> Result<Miss> {
    let mut pause = FIRST_LOOK;
    let known = async {
        loop {
            match ticket.obstacle()? {
                Obstacle::OtherCallers => return Ok(Miss::Busy),
                Obstacle::Embargo(end) => return Ok(Miss::Embargo(end)),
                Obstacle::Silence => sleep(pause).await,
            }
            pause = LAST_LOOK.min(2 * pause);
        }
    };
    let known = timeout(limit - Instant::now(), known).await;
    known.unwrap_or_else(|_| {
        let store = &ticket.locks.store;
        let cause = store.trouble(target.slot(store));
        let cause = cause.unwrap_or_else(|| "Redis did not answer in time".into());
        Err(Error::NotApplied(format!(
            "cannot tell whether the lock is free: {cause}"
        )))
    })
}
