//! The changes that one caller can ask for. All that they need is in Redis, so each may go through
//! another process.

use std::time::Duration;

use bytes::Bytes;

use super::change::{Change, Clocks, Kind, Ruling, time_until};
use super::failure::Failure;
use super::named::Named;
use super::value::Awaited;
use super::{Loaded, Value};
use crate::{Result, name};

#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub named: &'a Named,
    pub id: &'a str,
    /// Redis must remember since when it has waited.
    pub is_remote: bool,
}

impl<'a> Caller<'a> {
    pub(super) fn local(named: &'a Named, id: &'a str) -> Self {
        Self {
            named,
            id,
            is_remote: false,
        }
    }

    pub(super) fn check_id(self) -> Result<()> {
        name::check("claim id", self.id)
    }

    pub(super) async fn change(self, generation: u64, kind: Kind) -> Result<(Ruling, Clocks)> {
        self.check_id()?;
        let named = self.named;
        let change = Change {
            place: named.place.clone(),
            id: self.id.into(),
            is_remote: self.is_remote,
            waits_for_replicas: named.settings.waits_for_replicas,
            generation,
            kind,
        };
        let (lane, priority) = change.route();
        named.shared.changes.call(lane, change, priority).await
    }

    /// How long the lead now lasts, unless it is lost.
    pub(super) async fn renew(self, generation: u64) -> Result<Option<Duration>> {
        Ok(match self.change(generation, Kind::Renew).await?.0 {
            Ruling::Lead { until, .. } => Some(time_until(until)),
            _ => None,
        })
    }

    /// The stored value, unless the lead was lost.
    pub(super) async fn publish(
        self,
        generation: u64,
        loaded: Loaded<Bytes>,
    ) -> Result<Option<Awaited>> {
        let (value, ttl) = (loaded.value.clone(), loaded.ttl);
        let (ruling, clocks) = self.change(generation, Kind::Publish(loaded)).await?;
        let (life, is_outdated) = match ruling {
            Ruling::Done => (ttl, false),
            Ruling::DoneOutdated => (Duration::ZERO, true),
            _ => return Ok(None),
        };
        let value = Value {
            value,
            generation,
            expires_in: life.saturating_sub(clocks.sent.elapsed()),
        };
        Ok(Some(Awaited { value, is_outdated }))
    }

    /// Whether the attempt was a refresh, unless the lead was lost.
    pub(super) async fn fail(self, generation: u64, failure: Failure) -> Result<Option<bool>> {
        Ok(
            match self.change(generation, Kind::Fail(failure)).await?.0 {
                Ruling::Done => Some(false),
                Ruling::DoneRefresh => Some(true),
                _ => None,
            },
        )
    }
}

pub(super) fn random_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}
