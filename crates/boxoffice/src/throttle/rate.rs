use std::time::Duration;

use super::Quota;
use super::quota::Scale;
use super::request::{Action, MAX_SPAN, Rule, Target, Terms};
use crate::{Client, Error, Result};

/// Gives out permits at a steady pace, with a burst for those who have been idle.
///
/// The quota travels with each call, so it may change while the rate is in use. Permits that are
/// owed stay owed. A faster rate applies at once, and a slower one from its first grant.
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
    target: Target,
    scale: Result<Scale>,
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
    /// The cost is above the burst, so waiting will not help.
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
            target: Target::new(self, "rate", name.as_ref()),
            scale: quota.scale(),
        }
    }
}

impl Rate {
    /// Sets how long an id has one effect: ten minutes by default, and at least the client's
    /// timeout.
    #[must_use]
    pub fn remember_ids(mut self, time: Duration) -> Self {
        self.target.id_memory = time;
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
        let scale = self.scale.clone()?;
        if cost == 0 && action == Action::Take {
            return Err(Error::Invalid("the cost must be at least 1".into()));
        }
        if cost > scale.burst {
            self.target.check(id)?;
            return Ok((Decision::NeverFits, Duration::ZERO));
        }
        let terms = Terms {
            action,
            asked: cost,
            memory: self.target.memory()?,
            rule: Rule::Rate { scale, patience },
        };
        let answer = self.target.ask(id, terms)?.await?;

        let (price, capacity) = (scale.ticks(cost), scale.ticks(scale.burst));
        let [paid_at, part] = answer.found;
        let owed = (scale.join(paid_at, part) + u128::from(answer.ahead) * price)
            .saturating_sub(scale.join(answer.now, 0));
        let early = scale.duration((owed + price).saturating_sub(capacity));
        if !answer.granted {
            let refusal = Decision::Refused {
                remaining: scale.permits(capacity.saturating_sub(owed)),
                retry_after: early,
            };
            return Ok((refusal, Duration::ZERO));
        }
        let owed = capacity.min(owed + price);
        let grant = Decision::Allowed {
            remaining: scale.permits(capacity - owed),
            resets_in: scale.duration(owed),
            replayed: answer.replayed,
        };
        Ok((grant, early))
    }
}
