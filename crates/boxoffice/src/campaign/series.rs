//! Many operations of one caller, which keep their order.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use futures_util::FutureExt;

use super::definition::at_most;
use super::request::{Member, Reply, Request, Series};
use super::settle::still_freeing;
use super::{Campaign, Operation, Outcome};
use crate::{Result, name};

/// The most operations in one [`Campaign::batch`].
pub const MAX_BATCH: usize = 10_000;

impl Campaign {
    /// Carries out up to [`MAX_BATCH`] operations in their order, and answers them in that order.
    /// Each succeeds or fails alone, and those of other callers may come between them.
    ///
    /// Behind a backlog, an [urgent](Operation::is_urgent) operation goes first, unless the batch
    /// has another on the same order.
    pub async fn batch(&self, operations: Vec<Operation>) -> Result<Vec<Result<Outcome>>> {
        name::check("campaign name", &self.name)?;
        at_most(
            "the number of operations",
            operations.len() as u64,
            MAX_BATCH as u64,
        )?;
        let (campaigns, deadline) = (&self.campaigns, self.books().store.deadline());
        let lane = campaigns.lane(&self.name, operations.iter().all(Operation::only_reads));
        let (overtakes, series) = (
            overtakers(&operations, campaigns.batcher.has_backlog(&lane)),
            Series::default(),
        );
        let queue = |(operation, overtakes): (Operation, bool)| {
            let mut request = Request::alone(Member::new(Arc::clone(&self.name), operation)?);
            request.series = (!overtakes).then(|| series.clone());
            Ok(campaigns.queue(lane, request, overtakes))
        };
        let queued: Vec<Result<_>> = operations.into_iter().zip(overtakes).map(queue).collect();
        let (mut answers, mut halted) = (Vec::with_capacity(queued.len()), VecDeque::new());
        for reply in queued {
            answers.push(match async { reply?.await }.await {
                Ok(Reply::Later(request)) => {
                    halted.push_back((answers.len(), *request));
                    Err(still_freeing())
                }
                reply => reply.and_then(Reply::alone),
            });
        }
        // The first that had to wait is seen through, and then those behind it go again.
        while let Some((position, mut first)) = halted.pop_front() {
            first.series = None;
            let reply = campaigns.insist(lane, first, deadline).boxed().await;
            answers[position] = reply.and_then(Reply::alone);
            let series = Series::default();
            let again = |(position, mut request): (usize, Request)| {
                request.series = Some(series.clone());
                (position, campaigns.queue_by(lane, request, false, deadline))
            };
            for (position, reply) in Vec::from_iter(halted.drain(..).map(again)) {
                match reply.await {
                    Ok(Reply::Later(request)) => halted.push_back((position, *request)),
                    reply => answers[position] = reply.and_then(Reply::alone),
                }
            }
        }
        Ok(answers)
    }
}

/// Which operations of a batch go ahead of the rest.
fn overtakers(operations: &[Operation], has_backlog: bool) -> Vec<bool> {
    let mut uses = HashMap::<_, usize>::default();
    for operation in operations.iter().filter(|_| has_backlog) {
        *uses.entry(operation.order_id()).or_default() += 1;
    }
    let overtakes = |it: &Operation| it.is_urgent() && uses.get(it.order_id()) == Some(&1);
    operations.iter().map(overtakes).collect()
}
