use std::time::Duration;

use super::bounds::period_micros;
use super::counter::{count, terms};
use super::named::Named;
use super::request::{Action, Terms};
use crate::{Client, Result};

/// The most by which a caller may be early for an aligned period. It covers the skew between clocks.
const MAX_GRACE: Duration = Duration::from_secs(1);

/// Admits the first caller, and nobody else until its period is over.
///
/// ```no_run
/// # use std::time::Duration;
/// # async fn example(client: boxoffice::Client) -> boxoffice::Result<()> {
/// let gate = client.gate("daily-report", Duration::from_secs(3600));
/// if gate.enter().await?.is_admitted() {
///     println!("this node sends the report");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Gate {
    named: Named,
    period: Duration,
    is_aligned: bool,
}

/// A gate's answer.
#[must_use = "the caller may have been refused"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// This caller came first.
    Admitted {
        /// How long the gate stays shut to others.
        opens_in: Duration,
        /// Whether this id had been admitted already.
        replayed: bool,
    },
    /// Another caller came first.
    Refused {
        /// How long until the gate opens again.
        retry_after: Duration,
    },
}

impl Admission {
    /// Whether this caller came first.
    pub fn is_admitted(&self) -> bool {
        matches!(self, Self::Admitted { .. })
    }
}

impl Client {
    /// The gate with this name. A bad name or setting is reported by the first call.
    pub fn gate(&self, name: impl AsRef<str>, period: Duration) -> Gate {
        Gate {
            named: Named::new(self, "gate", name.as_ref()),
            period,
            is_aligned: false,
        }
    }
}

impl Gate {
    /// Makes the periods follow Redis's clock, in UTC: an hour's gate opens on each hour. So a job
    /// that many machines start by their own clocks runs once in each tick.
    ///
    /// A call in the last second of a period, or its last tenth if that is shorter, counts for the
    /// next period. If it is admitted, it returns once that has begun.
    #[must_use]
    pub fn aligned(mut self) -> Self {
        self.is_aligned = true;
        self
    }

    /// With `false`, answers come without waiting for the replicas, and so also while one is down.
    /// A failover may then admit a second caller. Other handles are not affected.
    #[must_use]
    pub fn wait_for_replicas(mut self, waits: bool) -> Self {
        self.named.waits_for_replicas = waits;
        self
    }

    /// Enters if the gate is open, and shuts it for the period.
    pub async fn enter(&self) -> Result<Admission> {
        self.ask(None).await
    }

    /// Like [`enter`](Self::enter), but the id that shut the gate is admitted again until it opens.
    pub async fn enter_with_id(&self, id: impl AsRef<str>) -> Result<Admission> {
        self.ask(Some(id.as_ref())).await
    }

    async fn ask(&self, id: Option<&str>) -> Result<Admission> {
        let grace = if self.is_aligned {
            MAX_GRACE.min(self.period / 10)
        } else {
            Duration::ZERO
        };
        let one_per_period = Terms {
            grace: grace.as_micros() as u64,
            ..terms(Action::Take, 1, 1, period_micros(self.period)?)
        };
        let answer = self.named.ask(id, one_per_period)?.await?;
        let left = count(&answer).resets_in.unwrap_or_default();
        Ok(if answer.granted {
            let early = left.saturating_sub(self.period).min(grace);
            if !early.is_zero() {
                tokio::time::sleep(early).await;
            }
            Admission::Admitted {
                opens_in: left - early,
                replayed: answer.replayed,
            }
        } else {
            Admission::Refused { retry_after: left }
        })
    }
}
