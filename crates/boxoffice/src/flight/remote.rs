//! Claims for callers whose loaders run in other processes, such as those of the HTTP service.

use std::time::Duration;

use bytes::Bytes;
use tokio::time::sleep;

use super::caller::Caller;
use super::change::time_until;
use super::claim::{Claimant, Role};
use super::failure::{self, Failure};
use super::read::Found;
use super::{Flight, Loaded, Value};
use crate::Result;

/// A remote caller's claim on a flight: the steps that [`Flight::get_or_load`] takes, one by one.
///
/// Each step is safe to repeat, through any client. A step that is dropped may still take effect.
#[derive(Clone, Debug)]
#[must_use = "a RemoteClaim does nothing until it is claimed"]
pub struct RemoteClaim {
    flight: Flight,
    id: String,
}

/// The answer to [`RemoteClaim::claim`].
#[must_use = "a caller who leads must publish or fail"]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// There is a value.
    Ready(Value<Bytes>),
    /// This caller must load it.
    Lead(Lead),
    /// The wait ran out first. Ask again, under the same id.
    Pending,
}

/// The right to make one attempt at a load.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lead {
    /// Names the attempt, and the value that it publishes.
    pub generation: u64,
    /// How long the lead lasts unless it is renewed.
    pub valid_for: Duration,
    /// If this attempt is a refresh, the value that is still good meanwhile.
    pub current: Option<Value<Bytes>>,
}

impl Flight {
    /// The claim of a caller in another process. `id` is that caller's choice, and is used for one
    /// value only.
    pub fn remote(&self, id: impl Into<String>) -> RemoteClaim {
        RemoteClaim {
            flight: self.clone(),
            id: id.into(),
        }
    }
}

impl RemoteClaim {
    /// Waits up to `wait` for the value, or for the lead. It fails with
    /// [`Error::LoadFailed`](crate::Error::LoadFailed) if the last attempt has failed since this
    /// id first asked, also between two of its calls that are up to a minute apart.
    ///
    /// # Cancel safety
    ///
    /// If a dropped call has won the lead, the same id is given it again. Otherwise the others wait
    /// for its lease to run out.
    pub async fn claim(&self, wait: Duration) -> Result<Claim> {
        let caller = self.caller()?;
        caller.check_id()?;
        let patience = sleep(wait);
        let current = match caller.named.read(0).await? {
            Found::Fresh(value) => return Ok(Claim::Ready(value)),
            found => found.value(),
        };
        let mut claimant = Claimant::new(caller).await;
        Ok(match claimant.contend(patience).await? {
            Some(Role::Reader(awaited)) => Claim::Ready(awaited.value),
            Some(Role::Leader(attempt)) => Claim::Lead(Lead {
                generation: attempt.generation,
                valid_for: time_until(attempt.lease_ends),
                current,
            }),
            None => Claim::Pending,
        })
    }

    /// Keeps the lead for another lease, within the attempt time, and says how long that is. `None`
    /// means that the lead is lost, and its holder should stop loading.
    pub async fn renew(&self, generation: u64) -> Result<Option<Duration>> {
        self.caller()?.renew(generation).await
    }

    /// Stores the value and pushes it to all who wait. `None` means that the lead was lost, and
    /// nothing was stored. A value that comes back with no life is for this claim alone.
    pub async fn publish(
        &self,
        generation: u64,
        loaded: Loaded<impl Into<Bytes>>,
    ) -> Result<Option<Value<Bytes>>> {
        let loaded = loaded.into_bytes()?;
        let awaited = self.caller()?.publish(generation, loaded).await?;
        Ok(awaited.map(|awaited| awaited.value))
    }

    /// Gives up the lead, so that another caller takes over at once. If this was the last attempt,
    /// all who wait get the first 2,048 bytes of `message`. `false` means that the lead was lost
    /// already. To go on waiting, claim again.
    pub async fn fail(&self, generation: u64, message: impl AsRef<str>) -> Result<bool> {
        self.report(generation, Failure::passing(message.as_ref()))
            .await
    }

    /// Like [`fail`](Self::fail), for a failure that another attempt would not cure: this attempt
    /// is the last.
    pub async fn fail_permanently(
        &self,
        generation: u64,
        message: impl AsRef<str>,
    ) -> Result<bool> {
        self.report(generation, Failure::new(message.as_ref(), true))
            .await
    }

    async fn report(&self, generation: u64, failure: Failure) -> Result<bool> {
        let noted = self.caller()?.fail(generation, failure).await?;
        if let Some(is_refresh) = noted {
            // The key and the message are another program's, and may hold its secrets.
            let attempt = failure::count(is_refresh);
            tracing::warn!(attempt, "a remote leader's attempt at a flight failed");
        }
        Ok(noted.is_some())
    }

    fn caller(&self) -> Result<Caller<'_>> {
        Ok(Caller {
            named: self.flight.named()?,
            id: &self.id,
            is_remote: true,
        })
    }
}
