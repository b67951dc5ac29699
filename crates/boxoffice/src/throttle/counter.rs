use std::time::Duration;

use super::bounds::{period_micros, positive};
use super::named::Named;
use super::request::{Action, Answer, Rule, Terms};
use crate::{Client, Error, Result};

/// `GRAIN` in `stored.lua`: a window starts and ends on a multiple of this many microseconds.
const GRAIN: u64 = 100;

/// A total that all processes share: a sequence, or with a cap and a period, a limit per window.
///
/// ```no_run
/// # use std::time::Duration;
/// # use boxoffice::throttle::Addition;
/// # async fn example(client: boxoffice::Client) -> boxoffice::Result<()> {
/// let texts = client.counter("texts:alice").cap(5).period(Duration::from_secs(3600));
/// match texts.add(1).await? {
///     Addition::Added { value, .. } => println!("text {value} of 5"),
///     Addition::Refused { resets_in, .. } => println!("try again in {resets_in:?}"),
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Counter {
    named: Named,
    cap: u64,
    period: Option<Duration>,
}

/// A counter's answer to an add.
#[must_use = "the add may have been refused"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addition {
    /// The whole amount was added.
    Added {
        /// The total just after this add.
        value: u64,
        /// How long until that total returns to zero, if it has a window.
        resets_in: Option<Duration>,
        /// Whether this id had been added already.
        replayed: bool,
    },
    /// The total would have passed the cap, so nothing was added.
    Refused {
        /// The total.
        value: u64,
        /// How long until the total returns to zero, if it has a window.
        resets_in: Option<Duration>,
    },
}

impl Addition {
    /// The new total, or `None` if the add was refused.
    pub fn added(&self) -> Option<u64> {
        match *self {
            Self::Added { value, .. } => Some(value),
            Self::Refused { .. } => None,
        }
    }
}

/// A counter's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Count {
    /// The total, which is zero for a counter that nobody has used.
    pub value: u64,
    /// How long until the total returns to zero, if it has a window.
    pub resets_in: Option<Duration>,
}

impl Client {
    /// The counter with this name. A bad name or setting is reported by the first call.
    pub fn counter(&self, name: impl AsRef<str>) -> Counter {
        Counter {
            named: Named::new(self, "counter", name.as_ref()),
            cap: Counter::MAX,
            period: None,
        }
    }
}

impl Counter {
    /// The highest total and the default cap: 2<sup>53</sup> − 1, which Lua and JSON keep exact.
    pub const MAX: u64 = (1 << 53) - 1;

    /// Refuses an add that would take the total past `cap`.
    #[must_use]
    pub fn cap(mut self, cap: u64) -> Self {
        self.cap = cap;
        self
    }

    /// Returns the total to zero `period` after the add that opened its window. A window that is
    /// open keeps its end. Without a period, the total stays until it is [reset](Self::reset).
    #[must_use]
    pub fn period(mut self, period: Duration) -> Self {
        self.period = Some(period);
        self
    }

    /// Sets how long an id has one effect: ten minutes by default, and at least the client's
    /// timeout.
    #[must_use]
    pub fn remember_ids(mut self, time: Duration) -> Self {
        self.named.id_memory = time;
        self
    }

    /// With `false`, answers come without waiting for the replicas, and so also while one is down.
    /// A failover may then forget the latest adds. Other handles are not affected.
    #[must_use]
    pub fn wait_for_replicas(mut self, waits: bool) -> Self {
        self.named.waits_for_replicas = waits;
        self
    }

    /// Adds `by`, unless that would pass the cap.
    pub async fn add(&self, by: u64) -> Result<Addition> {
        self.ask(None, by).await
    }

    /// Like [`add`](Self::add), but an id that was added gets its first answer again. The same id
    /// with another amount is an [`Error::Conflict`]. A refused id is not remembered.
    pub async fn add_with_id(&self, id: impl AsRef<str>, by: u64) -> Result<Addition> {
        self.ask(Some(id.as_ref()), by).await
    }

    /// The total now.
    pub async fn read(&self) -> Result<Count> {
        let look = terms(Action::Look, 1, Self::MAX, 0);
        let answer = self.named.ask(None, look)?.await?;
        Ok(count(&answer))
    }

    /// Returns the total to zero and closes its window. Ids stay remembered.
    pub async fn reset(&self) -> Result<()> {
        let reset = terms(Action::Reset, 0, 0, 0);
        self.named.ask(None, reset)?.await.map(drop)
    }

    async fn ask(&self, id: Option<&str>, by: u64) -> Result<Addition> {
        let by = positive("the amount to add", by, Self::MAX)?;
        if self.cap > Self::MAX {
            let message = format!("the cap must be at most {}, not {}", Self::MAX, self.cap);
            return Err(Error::Invalid(message));
        }
        let period = self.period.map_or(Ok(0), period_micros)?;
        let add = Terms {
            memory: self.named.memory()?,
            ..terms(Action::Take, by, self.cap, period)
        };
        let answer = self.named.ask(id, add)?.await?;
        let Count { value, resets_in } = count(&answer);
        let value = value + answer.ahead * by;
        Ok(if answer.granted {
            Addition::Added {
                value: value + by,
                resets_in,
                replayed: answer.replayed,
            }
        } else {
            Addition::Refused { value, resets_in }
        })
    }
}

pub(super) fn terms(action: Action, by: u64, cap: u64, period: u64) -> Terms {
    Terms {
        action,
        asked: by,
        memory: 0,
        grace: 0,
        rule: Rule::Counter { cap, period },
    }
}

/// The counter as a run found it.
pub(super) fn count(answer: &Answer) -> Count {
    let [value, ends_at] = answer.found.first().copied().unwrap_or_default();
    let left = ends_at.saturating_sub(answer.now.next_multiple_of(GRAIN));
    Count {
        value,
        resets_in: (ends_at > 0).then(|| Duration::from_micros(left)),
    }
}
