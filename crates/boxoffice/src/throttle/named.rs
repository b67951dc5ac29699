//! The part of a handle that names one throttle and reaches its script.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::batch::{Effect, Lane, Throttles};
use super::bounds::micros;
use super::request::{Action, Answer, Request, Rule, Terms};
use crate::batch::Priority;
use crate::store::Place;
use crate::{Client, Error, Result, name};

const DEFAULT_ID_MEMORY: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub(super) struct Named {
    throttles: Arc<Throttles>,
    keys: Result<(Place, Arc<str>)>,
    pub id_memory: Duration,
    pub waits_for_replicas: bool,
}

impl Named {
    pub(super) fn new(client: &Client, kind: &str, name: &str) -> Self {
        let throttles = Arc::clone(&client.0.throttles);
        let keys = name::check("name", name).map(|()| {
            let place = throttles.store.place(kind, name);
            let state = place.key("state").into();
            (place, state)
        });
        Self {
            throttles,
            keys,
            id_memory: DEFAULT_ID_MEMORY,
            waits_for_replicas: true,
        }
    }

    /// How long to remember an id: never so briefly that the client's own resend could outlast it.
    pub(super) fn memory(&self) -> Result<u64> {
        let memory = self.id_memory.max(self.throttles.store.timeout());
        micros("the time to remember ids", memory)
    }

    /// The throttle's place and state key, if its name and the id are good.
    pub(super) fn check(&self, id: Option<&str>) -> Result<&(Place, Arc<str>)> {
        let keys = self.keys.as_ref().map_err(Error::clone)?;
        id.map_or(Ok(()), |id| name::check("id", id))?;
        Ok(keys)
    }

    /// Queues the request. It is no `async fn`, so that a waiting caller's future stays small.
    pub(super) fn ask(
        &self,
        id: Option<&str>,
        terms: Terms,
    ) -> Result<impl Future<Output = Result<Answer>> + use<>> {
        let (place, state) = self.check(id)?;
        let lane = Lane {
            slot: place.slot(),
            is_rate: matches!(terms.rule, Rule::Rate { .. }),
            effect: match terms.action {
                Action::Look => Effect::Read,
                _ if self.waits_for_replicas => Effect::ReplicatedWrite,
                _ => Effect::Write,
            },
        };
        let request = Request {
            state: state.clone(),
            receipt: id.map(|id| place.key(&format!("id:{id}")).into()),
            terms,
        };
        let batcher = &self.throttles.batcher;
        Ok(batcher.call(lane, request, Priority::Normal))
    }
}

impl fmt::Debug for Named {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.keys.as_ref().map(|(_, state)| state).fmt(f)
    }
}
