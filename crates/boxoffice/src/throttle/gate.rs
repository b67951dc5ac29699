use std::time::Duration;

use super::counter::{terms, window_left};
use super::request::{Action, Target, period_micros};
use crate::{Client, Result};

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
    target: Target,
    period: Duration,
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
            target: Target::new(self, "gate", name.as_ref()),
            period,
        }
    }
}

impl Gate {
    /// Enters if the gate is open, and shuts it for the period.
    pub async fn enter(&self) -> Result<Admission> {
        self.ask(None).await
    }

    /// Like [`enter`](Self::enter), but the id that shut the gate is admitted again until it opens.
    pub async fn enter_with_id(&self, id: impl AsRef<str>) -> Result<Admission> {
        self.ask(Some(id.as_ref())).await
    }

    async fn ask(&self, id: Option<&str>) -> Result<Admission> {
        let one_per_period = terms(Action::Take, 1, 1, period_micros(self.period)?);
        let answer = self.target.ask(id, one_per_period)?.await?;
        let left = window_left(&answer).unwrap_or_default();
        Ok(if answer.granted {
            Admission::Admitted {
                opens_in: left,
                replayed: answer.replayed,
            }
        } else {
            Admission::Refused { retry_after: left }
        })
    }
}
