//! What a batcher asks of its user.

use std::hash::Hash;

use tokio::time::Instant;

use crate::Result;

/// How one kind of request is sent to Redis in bulk.
pub(crate) trait Combine: Send + Sync + 'static {
    /// Requests with equal lanes can share a batch.
    type Lane: Clone + Eq + Hash + Send + Sync;
    type Request: Send;
    type Reply: Send;

    /// Names the batcher in metrics and errors.
    const NAME: &'static str;
    /// The most that a batch weighs, unless one request alone weighs more.
    const MAX_WEIGHT: usize;

    fn weight(_request: &Self::Request) -> usize {
        1
    }

    /// `Store::shard_index` of the lane's keys. Each shard has its own room in the queue, so that
    /// a backlog for one that is down leaves the others alone.
    fn shard(&self, lane: &Self::Lane) -> usize;

    /// Answers each request, in order, by the deadline.
    fn send(
        &self,
        lane: &Self::Lane,
        requests: Vec<Self::Request>,
        deadline: Instant,
    ) -> impl Future<Output = Result<Vec<Result<Self::Reply>>>> + Send;
}
