//! The changes that one caller can ask for. All that they need is in Redis, so each may go through
//! another process.

use std::time::Duration;

use bytes::Bytes;

use super::change::{Change, Clocks, Kind, Verdict, time_until};
use super::{Flight, Loaded, Value};
use crate::{Result, name};

/// The rest of a longer message is left out.
const MAX_MESSAGE_BYTES: usize = 2048;

#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub flight: &'a Flight,
    pub id: &'a str,
    /// Redis must remember since when it has waited.
    pub is_remote: bool,
}

impl<'a> Caller<'a> {
    pub(super) fn local(flight: &'a Flight, id: &'a str) -> Self {
        Self {
            flight,
            id,
            is_remote: false,
        }
    }

    pub(super) fn check_id(self) -> Result<()> {
        name::check("claim id", self.id)
    }

    pub(super) async fn change(self, generation: u64, kind: Kind) -> Result<(Verdict, Clocks)> {
        self.check_id()?;
        let target = self.flight.target()?;
        let change = Change {
            place: target.place.clone(),
            id: self.id.into(),
            is_remote: self.is_remote,
            generation,
            kind,
        };
        let (lane, priority) = change.route();
        self.flight
            .shared
            .changes
            .call(lane, change, priority)
            .await
    }

    /// How long the lead now lasts, unless it is lost.
    pub(super) async fn renew(self, generation: u64) -> Result<Option<Duration>> {
        Ok(match self.change(generation, Kind::Renew).await?.0 {
            Verdict::Lead { until, .. } => Some(time_until(until)),
            _ => None,
        })
    }

    /// The stored value, unless the lead was lost.
    pub(super) async fn publish(
        self,
        generation: u64,
        loaded: Loaded<Bytes>,
    ) -> Result<Option<Value<Bytes>>> {
        let (value, ttl) = (loaded.value.clone(), loaded.ttl);
        let (verdict, clocks) = self.change(generation, Kind::Publish(loaded)).await?;
        Ok(matches!(verdict, Verdict::Done).then(|| Value {
            value,
            generation,
            expires_in: ttl.saturating_sub(clocks.sent.elapsed()),
        }))
    }

    /// Whether the lead was still held.
    pub(super) async fn fail(self, generation: u64, message: &str) -> Result<bool> {
        let fits = |&(at, c): &(usize, char)| at + c.len_utf8() <= MAX_MESSAGE_BYTES;
        let message = message.char_indices().take_while(fits).map(|(_, c)| c);
        let (verdict, _) = self
            .change(generation, Kind::Fail(message.collect()))
            .await?;
        Ok(matches!(verdict, Verdict::Done))
    }
}

pub(super) fn random_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
