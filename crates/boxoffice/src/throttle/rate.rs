use std::time::Duration;

use super::Quota;
use super::bounds::MAX_SPAN;
use super::named::Named;
use super::quota::Scale;
use super::request::{Action, Answer, PerQuota, Rule, Terms};
use crate::{Client, Error, Result};

const MAX_QUOTAS: usize = 8;

/// Gives out permits at a steady pace, with a burst for those who have been idle.
///
/// The quota travels with each call, and a name counts each period apart. Within a period, the rate
/// and burst may change while in use: permits that are owed stay owed, a faster rate applies at
/// once, and a slower one from its first grant.
///
/// ```no_run
/// # use boxoffice::throttle::{Decision, Quota};
/// # async fn example(client: boxoffice::Client) -> boxoffice::Result<()> {
/// let searches = client.rate("search:alice", Quota::per_second(10).burst(30));
/// if let Decision::Refused { retry_after, .. } = searches.take(1).await? {
///     println!("try again in {retry_after:?}");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Rate {
    named: Named,
    scales: Result<PerQuota<Scale>>,
}

/// A rate's answer.
#[must_use = "the call may have been refused"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// The permits were taken.
    Allowed {
        /// How many more could be taken at once.
        remaining: u64,
        /// How long until the whole burst is back, if nobody takes any.
        resets_in: Duration,
        /// Whether this id had been allowed already.
        replayed: bool,
    },
    /// There are too few permits yet, so none was taken.
    Refused {
        /// How many could be taken at once.
        remaining: u64,
        /// How long until there are enough, if nobody else takes any.
        retry_after: Duration,
    },
    /// The cost is above a burst, so waiting will not help.
    NeverFits,
}

impl Decision {
    /// Whether the permits were taken.
    pub fn is_allowed(&self) -> bool {
        matches!(self, Self::Allowed { .. })
    }
}

impl Client {
    /// The rate with this name. A bad name or setting is reported by the first call.
    pub fn rate(&self, name: impl AsRef<str>, quota: Quota) -> Rate {
        Rate {
            named: Named::new(self, "rate", name.as_ref()),
            scales: quota.scale().map(|scale| [scale].into()),
        }
    }
}

impl Rate {
    /// Adds a quota with another period, such as five a day beside ten a second. A call then takes
    /// from all of its quotas or from none. There may be eight.
    #[must_use]
    pub fn and(mut self, quota: Quota) -> Self {
        self.scales = self.scales.and_then(|mut scales| {
            let scale = quota.scale()?;
            if scales.len() == MAX_QUOTAS || scales.iter().any(|other| other.per == scale.per) {
                let message =
                    format!("a call has up to {MAX_QUOTAS} quotas, each with its own period");
                return Err(Error::Invalid(message));
            }
            scales.push(scale);
            Ok(scales)
        });
        self
    }

    /// With `false`, answers come without waiting for the replicas, and so also while one is down.
    /// A failover may then give the latest permits out again. Other handles are not affected.
    #[must_use]
    pub fn wait_for_replicas(mut self, waits: bool) -> Self {
        self.named.waits_for_replicas = waits;
        self
    }

    /// Sets how long an id has one effect: ten minutes by default, and at least the client's
    /// timeout.
    #[must_use]
    pub fn remember_ids(mut self, time: Duration) -> Self {
        self.named.id_memory = time;
        self
    }

    /// Takes `cost` permits if they are there now.
    pub async fn take(&self, cost: u64) -> Result<Decision> {
        Ok(self.ask(Action::Take, None, cost, 0).await?.0)
    }

    /// Like [`take`](Self::take), but an id that was allowed is allowed again for nothing. The same
    /// id with another cost is an [`Error::Conflict`]. A refused id is not remembered.
    pub async fn take_with_id(&self, id: impl AsRef<str>, cost: u64) -> Result<Decision> {
        Ok(self.ask(Action::Take, Some(id.as_ref()), cost, 0).await?.0)
    }

    /// What [`take`](Self::take) would answer, without taking anything. A cost of zero shows how
    /// many permits there are.
    pub async fn peek(&self, cost: u64) -> Result<Decision> {
        Ok(self.ask(Action::Look, None, cost, 0).await?.0)
    }

    /// Reserves the next turn for `cost` permits, and sleeps until it comes. If that is more than
    /// `limit` away, it reserves nothing and is refused at once.
    ///
    /// Turns go in order of arrival, across processes, and each costs one request to Redis.
    ///
    /// # Cancel safety
    ///
    /// The turn of a caller who stops waiting passes unused.
    pub async fn wait(&self, cost: u64, limit: Duration) -> Result<Decision> {
        let patience = limit.min(MAX_SPAN).as_micros() as u64;
        let (decision, delay) = self.ask(Action::Take, None, cost, patience).await?;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        Ok(decision)
    }

    /// The decision, and how long from now it takes effect.
    async fn ask(
        &self,
        action: Action,
        id: Option<&str>,
        cost: u64,
        patience: u64,
    ) -> Result<(Decision, Duration)> {
        let scales = self.scales.as_ref().map_err(Error::clone)?;
        if cost == 0 && action == Action::Take {
            return Err(Error::Invalid("the cost must be at least 1".into()));
        }
        if scales.iter().any(|scale| cost > scale.burst) {
            self.named.check(id)?;
            return Ok((Decision::NeverFits, Duration::ZERO));
        }
        let terms = Terms {
            action,
            asked: cost,
            memory: self.named.memory()?,
            grace: 0,
            rule: Rule::Rate {
                scales: scales.clone(),
                patience,
            },
        };
        let answer = self.named.ask(id, terms)?.await?;
        Ok(decide(scales, cost, &answer))
    }
}

/// One quota, as a caller finds it. All is in its scale's ticks.
struct Bucket {
    scale: Scale,
    capacity: u128,
    price: u128,
    owed: u128,
}

/// One caller's decision, and how long from now it takes effect. The tightest quota speaks for all.
fn decide(scales: &[Scale], cost: u64, answer: &Answer) -> (Decision, Duration) {
    let buckets = (scales.iter().zip(&answer.found)).map(|(&scale, &[paid_at, part])| {
        let price = scale.ticks(cost);
        let paid_at = scale.join(paid_at, part) + u128::from(answer.ahead) * price;
        Bucket {
            scale,
            capacity: scale.ticks(scale.burst),
            price,
            owed: paid_at.saturating_sub(scale.join(answer.now, 0)),
        }
    });
    let waits = buckets.clone().map(|bucket| {
        let lacking = (bucket.owed + bucket.price).saturating_sub(bucket.capacity);
        bucket.scale.duration(lacking)
    });
    let wait = waits.max().unwrap_or_default();

    let (mut remaining, mut resets_in) = (u64::MAX, Duration::ZERO);
    for Bucket {
        scale,
        capacity,
        price,
        mut owed,
    } in buckets
    {
        if answer.granted {
            owed = owed.saturating_sub(scale.join(wait.as_micros() as u64, 0)) + price;
            resets_in = resets_in.max(scale.duration(owed));
        }
        remaining = remaining.min(scale.permits(capacity.saturating_sub(owed)));
    }
    if !answer.granted {
        let refusal = Decision::Refused {
            remaining,
            retry_after: wait,
        };
        return (refusal, Duration::ZERO);
    }
    let grant = Decision::Allowed {
        remaining,
        resets_in,
        replayed: answer.replayed,
    };
    (grant, wait)
}
