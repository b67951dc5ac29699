//! A quick look at whether each shard serves.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::timeout;

use super::Store;
use super::call::Purpose;
use super::facts::Facts;
use super::failure::{Failure, is_out_of_disk};
use super::slot::Slot;

/// Load balancers commonly give a probe one second.
const PATIENCE: Duration = Duration::from_millis(800);

/// What a primary that answers says.
pub(crate) struct Pulse {
    pub(crate) facts: Facts,
    /// How many replicas its writes wait for.
    pub(crate) awaited: usize,
    pub(crate) is_out_of_disk: bool,
    /// A Cluster that lacks a shard or a majority refuses every key.
    pub(crate) serves_keys: bool,
}

impl Store {
    /// One for each shard, or `None` where the primary does not answer.
    pub(crate) async fn pulses(&self) -> Vec<Option<Pulse>> {
        let slots = self.0.topology.slots().into_iter();
        join_all(slots.map(|slot| self.pulse(slot))).await
    }

    async fn pulse(&self, slot: Slot) -> Option<Pulse> {
        let shard = self.0.topology.shard(slot);
        let key = self.place_in("doctor", slot).key("probe");
        let taken = async {
            let link = shard.primary.link(Purpose::Survey).await?;
            let facts = link.reread_facts().await?;
            let ping = link.query::<()>(&redis::cmd("PING")).await;
            let read = link.query::<()>(redis::cmd("EXISTS").arg(key)).await;
            Ok::<_, Failure>(Pulse {
                facts,
                awaited: self.replicas_needed(&shard),
                is_out_of_disk: ping.is_err_and(|why| is_out_of_disk(&why.into_error())),
                serves_keys: matches!(read, Ok(()) | Err(Failure::Elsewhere { .. })),
            })
        };
        let pulse = timeout(PATIENCE, taken).await.ok().and_then(Result::ok);
        if pulse.is_none() {
            shard.primary.discard_for(Purpose::Survey);
            self.0.topology.survey_soon();
        }
        pulse
    }
}
