//! Combines waiting calls into one call to Redis.
//!
//! Calls that can share a script run wait in one *lane*. A lane has one batch in flight, and the
//! next gathers meanwhile. There is no timer: a lone call goes at once, and batches grow with the
//! load. A lane, and its task, end soon after its work does.

mod combine;
mod queue;
#[cfg(test)]
mod tests;

use std::collections::hash_map::Entry;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, Sleep, sleep, sleep_until};

pub(crate) use self::combine::Combine;
pub(crate) use self::queue::Priority;
use self::queue::{Answer, Callback, Queue, Taken, Waiting, runtime_stopped};
use crate::store::Store;
use crate::tasks::{Tasks, Unflushed};
use crate::{Error, Result};

/// The weight that may wait in one batcher for one shard. Urgent calls have as much room again.
const MAX_QUEUED: usize = 250_000;

/// An idle lane is kept for this long at most, because starting its task costs a lone call more than
/// the rest of the batcher does.
const LINGER: Duration = Duration::from_millis(20);

pub(crate) struct Batcher<C: Combine>(Arc<Shared<C>>);

struct Shared<C: Combine> {
    combiner: C,
    timeout: Duration,
    tasks: Tasks,
    lanes: Mutex<Lanes<C>>,
}

struct Lanes<C: Combine> {
    open: HashMap<C::Lane, Lane<C>>,
    /// The weight that waits for each shard.
    weights: Vec<usize>,
}

struct Lane<C: Combine> {
    queue: Queue<C>,
    shard: usize,
    /// Held from a call's arrival until the lane is idle again.
    work: Option<Unflushed>,
    /// The task, while it waits for a call.
    idler: Option<Waker>,
}

impl<C: Combine> Batcher<C> {
    pub(crate) fn new(combiner: C, store: &Store) -> Self {
        Self::on(store.tasks().clone(), store.timeout(), combiner)
    }

    fn on(tasks: Tasks, timeout: Duration, combiner: C) -> Self {
        let lanes = Mutex::new(Lanes {
            open: HashMap::default(),
            weights: Vec::new(),
        });
        Self(Arc::new(Shared {
            combiner,
            timeout,
            tasks,
            lanes,
        }))
    }

    pub(crate) fn combiner(&self) -> &C {
        &self.0.combiner
    }

    /// Whether more than one batch's worth waits in this lane.
    pub(crate) fn has_backlog(&self, lane: &C::Lane) -> bool {
        let lanes = self.0.lanes.lock();
        (lanes.open.get(lane)).is_some_and(|lane| lane.queue.weight() >= C::MAX_WEIGHT)
    }

    /// Queues the request now. If the future is dropped before its batch leaves, it is never sent.
    pub(crate) fn call(
        &self,
        lane: C::Lane,
        request: C::Request,
        priority: Priority,
    ) -> impl Future<Output = Result<C::Reply>> + Send + use<C> {
        let (caller, answer) = oneshot::channel();
        self.queue(lane, request, priority, Answer::Caller(caller));
        async { answer.await.unwrap_or_else(|_| Err(runtime_stopped())) }
    }

    /// Queues a request that is sent whether or not anyone waits. It works on any thread. If the
    /// batcher is overloaded, `then` runs before this returns.
    pub(crate) fn post(
        &self,
        lane: C::Lane,
        request: C::Request,
        priority: Priority,
        then: impl FnOnce(Result<C::Reply>) + Send + 'static,
    ) {
        let callback = Callback(Some(Box::new(then)));
        self.queue(lane, request, priority, Answer::Callback(callback));
    }

    fn queue(&self, lane: C::Lane, request: C::Request, priority: Priority, answer: Answer<C>) {
        let room = match priority {
            Priority::Normal => MAX_QUEUED,
            Priority::Urgent => 2 * MAX_QUEUED,
        };
        let waiting = Waiting {
            weight: C::weight(&request),
            deadline: Instant::now() + self.0.timeout,
            request,
            answer,
        };

        let mut lanes = self.0.lanes.lock();
        let Lanes { open, weights } = &mut *lanes;
        let lane = open.entry(lane);
        let shard = match &lane {
            Entry::Occupied(open) => open.get().shard,
            Entry::Vacant(new) => self.0.combiner.shard(new.key()),
        };
        weights.resize(weights.len().max(shard + 1), 0);
        if weights[shard] >= room {
            drop(lanes);
            let cause = format!("the {} queue of this process is full", C::NAME);
            return waiting.answer.give(Err(Error::Overloaded(cause)));
        }
        weights[shard] += waiting.weight;
        let mut sender = None;
        let lane = lane.or_insert_with_key(|lane| {
            sender = Some(LaneSender {
                shared: Arc::clone(&self.0),
                lane: lane.clone(),
                is_open: true,
            });
            Lane {
                queue: Queue::new(),
                shard,
                work: None,
                idler: None,
            }
        });
        lane.queue.push(waiting, priority);
        lane.work.get_or_insert_with(|| self.0.tasks.unflushed());
        let idler = lane.idler.take();
        drop(lanes);
        if let Some(sender) = sender {
            self.0.tasks.spawn(sender.run());
        } else if let Some(idler) = idler {
            idler.wake();
        }
    }
}

impl<C: Combine> Clone for Batcher<C> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

fn fail_overdue<C: Combine>(answers: Vec<Answer<C>>) {
    for answer in answers {
        let cause = "the call's time ran out while it waited for Redis";
        answer.give(Err(Error::NotApplied(cause.into())));
    }
}

/// The task that empties one lane.
struct LaneSender<C: Combine> {
    shared: Arc<Shared<C>>,
    lane: C::Lane,
    is_open: bool,
}

impl<C: Combine> LaneSender<C> {
    async fn run(mut self) {
        let mut closing = pin!(sleep(LINGER));
        'batches: while let Some(taken) = poll_fn(|cx| self.poll_next(cx, closing.as_mut())).await {
            fail_overdue(taken.overdue);
            let size = taken.requests.len();
            if size > 0 {
                metrics::histogram!("boxoffice_batch_size", "batcher" => C::NAME)
                    .record(size as f64);
                let mut sending = pin!(self.send(taken.requests, taken.answers, taken.deadline));
                // Calls that this batch has overtaken must not wait for it past their own time.
                let mut overtaken = taken.next_due;
                while let Some(due) = overtaken.filter(|&due| due < taken.deadline) {
                    tokio::select! {
                        () = &mut sending => continue 'batches,
                        () = Box::pin(sleep_until(due)) => overtaken = self.drop_overdue(),
                    }
                }
                sending.await;
            }
            if size > 1 {
                // Callers who come straight back should share the next batch.
                tokio::task::yield_now().await;
            }
        }
    }

    /// The next batch, or `None` once the lane is closed.
    fn poll_next(
        &mut self,
        cx: &mut Context<'_>,
        mut closing: Pin<&mut Sleep>,
    ) -> Poll<Option<Taken<C>>> {
        let mut lanes = self.shared.lanes.lock();
        let Lanes { open, weights } = &mut *lanes;
        let Some(Lane {
            queue,
            shard,
            work,
            idler,
        }) = open.get_mut(&self.lane)
        else {
            return Poll::Ready(None);
        };
        if queue.is_empty() {
            let has_worked = work.take().is_some();
            if has_worked && closing.deadline() <= Instant::now() {
                closing.as_mut().reset(Instant::now() + LINGER);
            }
            *idler = Some(cx.waker().clone());
            ready!(closing.poll(cx));
            open.remove(&self.lane);
            self.is_open = false;
            return Poll::Ready(None);
        }
        let before = queue.weight();
        let taken = queue.take(self.shared.timeout);
        weights[*shard] -= before - queue.weight();
        let depth: usize = weights.iter().sum();
        metrics::gauge!("boxoffice_queue_depth", "batcher" => C::NAME).set(depth as f64);
        Poll::Ready(Some(taken))
    }

    /// Fails the waiting calls whose time has run out, and returns when the next one's will.
    fn drop_overdue(&self) -> Option<Instant> {
        let mut lanes = self.shared.lanes.lock();
        let Lanes { open, weights } = &mut *lanes;
        let Lane { queue, shard, .. } = open.get_mut(&self.lane)?;
        let before = queue.weight();
        let (overdue, next_due) = (queue.take_overdue(self.shared.timeout), queue.next_due());
        weights[*shard] -= before - queue.weight();
        drop(lanes);
        fail_overdue(overdue);
        next_due
    }

    async fn send(&self, requests: Vec<C::Request>, answers: Vec<Answer<C>>, deadline: Instant) {
        let sent = self.shared.combiner.send(&self.lane, requests, deadline);
        let error = match sent.await {
            Ok(replies) if replies.len() == answers.len() => {
                return (answers.into_iter().zip(replies))
                    .for_each(|(answer, reply)| answer.give(reply));
            }
            Ok(_) => Error::OutcomeUnknown("Redis's reply does not fit the batch".into()),
            Err(error) => error,
        };
        for answer in answers {
            answer.give(Err(error.clone()));
        }
    }
}

impl<C: Combine> Drop for LaneSender<C> {
    /// If the runtime stops, nobody is left waiting for this task.
    fn drop(&mut self) {
        if self.is_open {
            let mut lanes = self.shared.lanes.lock();
            let abandoned = lanes.open.remove(&self.lane);
            if let Some(lane) = &abandoned {
                lanes.weights[lane.shard] -= lane.queue.weight();
            }
            drop(lanes);
        }
    }
}
