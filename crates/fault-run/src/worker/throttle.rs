//! Callers of gates, counters and rates.

use std::time::Duration;

use boxoffice::throttle::Quota;
use rand::RngExt;

use super::caller::Caller;
use super::recorder::{Recorder, done_if};
use crate::history::{Answer, Request};

/// Longer than any run.
pub(super) const FOR_GOOD: Duration = Duration::from_secs(24 * 60 * 60);
pub(super) const THROTTLE_ROOM: u64 = 20;

impl Caller {
    pub(super) fn throttle_name(&self) -> String {
        format!("round-{}", self.round())
    }

    pub(super) async fn pass_a_throttle(&mut self) {
        let (name, id) = (self.throttle_name(), self.new_id());
        let client = &self.client;
        match self.rng.random_range(..3_u8) {
            0 => {
                let gate = client.gate(&name, FOR_GOOD);
                let call = Recorder::ask(Request::Gate { name });
                call.tell(
                    gate.enter_with_id(&id)
                        .await
                        .map(|entry| done_if(entry.is_admitted())),
                )
            }
            1 => {
                let counter = client.counter(&name).cap(THROTTLE_ROOM);
                let call = Recorder::ask(Request::Count {
                    name,
                    cap: THROTTLE_ROOM,
                });
                let added = counter.add_with_id(&id, 1).await;
                call.tell(added.map(|added| added.added().map_or(Answer::Refused, Answer::Counted)))
            }
            _ => {
                let rate = client.rate(&name, Quota::new(1, FOR_GOOD).burst(THROTTLE_ROOM));
                let call = Recorder::ask(Request::Rate {
                    name,
                    burst: THROTTLE_ROOM,
                });
                call.tell(
                    rate.take(1)
                        .await
                        .map(|decision| done_if(decision.is_allowed())),
                )
            }
        };
    }
}
