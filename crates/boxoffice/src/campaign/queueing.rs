//! Chooses a request's lane and priority, and sees it through to its outcome.

use futures_util::FutureExt;
use tokio::time::{Instant, timeout_at};

use super::book::Books;
use super::request::{Lane, Reply, Request};
use super::settle::still_freeing;
use super::terms::Keys;
use crate::batch::{Batcher, Priority};
use crate::store::{Slot, Store};
use crate::{Error, Result};

/// How many lanes the campaigns of a Redis that is not sharded are spread over.
const STRIPES: u16 = 4;

/// What the campaigns of one client share.
pub(crate) struct Campaigns {
    pub(super) batcher: Batcher<Books>,
    /// The slot of every key, if Redis is not sharded.
    only_slot: Option<Slot>,
}

impl Campaigns {
    pub(crate) fn new(store: &Store) -> Self {
        Self {
            batcher: Batcher::new(Books::new(store.clone()), store),
            only_slot: (!store.is_sharded()).then(|| store.place(Keys::KIND, "").slot()),
        }
    }

    pub(super) fn lane(&self, campaign: &str, only_reads: bool) -> Lane {
        let books = self.batcher.combiner();
        let (slot, stripe) = match self.only_slot {
            Some(slot) => (
                slot,
                crc16::State::<crc16::ARC>::calculate(campaign.as_bytes()),
            ),
            None => (books.slot(campaign), 0),
        };
        Lane {
            slot,
            stripe: (stripe % STRIPES) as u8,
            only_reads,
        }
    }

    /// Queues the request now.
    pub(super) fn queue(
        &self,
        lane: Lane,
        request: Request,
        is_urgent: bool,
    ) -> impl Future<Output = Result<Reply>> + use<> {
        let priority = match is_urgent {
            true => Priority::Urgent,
            false => Priority::Normal,
        };
        let (stakes, reply) = (request.stakes(), self.batcher.call(lane, request, priority));
        async move { reply.await.map_err(|failure| stakes.judge(failure)) }
    }

    pub(super) async fn submit(&self, request: Request) -> Result<Reply> {
        let lane = self.lane(&request.members[0].campaign, request.only_reads());
        let (is_urgent, deadline) = (
            request.is_urgent(),
            self.batcher.combiner().store.deadline(),
        );
        match self.queue(lane, request, is_urgent).await {
            Ok(Reply::Later(request)) => self.insist(lane, *request, deadline).boxed().await,
            reply => reply,
        }
    }

    /// Queues it now, for a caller that has already spent some of its time.
    pub(super) fn queue_by(
        &self,
        lane: Lane,
        request: Request,
        is_urgent: bool,
        deadline: Instant,
    ) -> impl Future<Output = Result<Reply>> + use<> {
        // A call sent at the last moment would end with an unknown outcome, not a clean failure.
        let has_time = Instant::now() + self.batcher.combiner().store.timeout() / 5 < deadline;
        let stakes = request.stakes();
        let reply = has_time.then(|| timeout_at(deadline, self.queue(lane, request, is_urgent)));
        async move {
            let reply = reply.ok_or_else(|| stakes.judge(still_freeing()))?.await;
            reply.map_err(|_| stakes.judge(Error::OutcomeUnknown("the time ran out".into())))?
        }
    }

    /// Asks again while overdue holds are being freed. Other callers do not wait for that.
    pub(super) async fn insist(
        &self,
        lane: Lane,
        mut request: Request,
        deadline: Instant,
    ) -> Result<Reply> {
        loop {
            if lane.only_reads {
                let campaign = &request.members[0].campaign;
                (self.batcher.combiner().settle(campaign, 1, deadline)).await?;
            }
            let is_urgent = request.is_urgent();
            match self.queue_by(lane, request, is_urgent, deadline).await? {
                Reply::Later(again) => request = *again,
                reply => return Ok(reply),
            }
        }
    }
}
