//! A channel on which scripts wake this client, however many names it waits on.
//!
//! A message is a topic byte and a payload. It is only a hint: any may be lost.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::StreamExt;
use parking_lot::Mutex;
use redis::aio::{PubSubSink, PubSubStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::node::Node;
use super::topology::Topology;
use crate::tasks::Tasks;

const PING_INTERVAL: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(2);
const BETWEEN_ATTEMPTS: Duration = Duration::from_millis(100);
const AFTER_REFUSAL: Duration = Duration::from_secs(10);

/// Whom a message is for. The value is the message's first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Topic {
    Lock = b'L',
    Flight = b'F',
}

const TOPICS: [Topic; 2] = [Topic::Lock, Topic::Flight];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Notice<'a> {
    /// A payload, without its topic byte.
    Message(&'a [u8]),
    /// The subscription is back after a break, in which messages may have been missed.
    Resync,
}

type Handler = Box<dyn Fn(Notice<'_>) + Send + Sync>;
type Handlers = [(Topic, OnceLock<Handler>); TOPICS.len()];

pub(crate) struct Inbox {
    subscriber: Subscriber,
    /// Passes to the task when that starts, so that nobody waits for a task that has been dropped.
    unstarted: Mutex<Option<DropGuard>>,
    tasks: Tasks,
    /// Set once subscribing has been tried. It wakes its waiters in order, which a `watch` does not.
    tried: CancellationToken,
    dropped: CancellationToken,
}

#[derive(Clone)]
struct Subscriber {
    channel: String,
    handlers: Arc<Handlers>,
    topology: Topology,
}

impl Inbox {
    pub(super) fn new(channel: String, topology: Topology, tasks: Tasks) -> Self {
        let tried = CancellationToken::new();
        let subscriber = Subscriber {
            channel,
            handlers: Arc::new(TOPICS.map(|topic| (topic, OnceLock::new()))),
            topology,
        };
        Self {
            subscriber,
            unstarted: Mutex::new(Some(tried.clone().drop_guard())),
            tasks,
            tried,
            dropped: CancellationToken::new(),
        }
    }

    pub(crate) fn channel(&self) -> &str {
        &self.subscriber.channel
    }

    /// Sets the topic's one handler. It must not block, and must hold the store only weakly.
    pub(crate) fn listen(
        &self,
        topic: Topic,
        handler: impl Fn(Notice<'_>) + Send + Sync + 'static,
    ) {
        if let Some((_, slot)) = self.subscriber.handlers.iter().find(|(t, _)| *t == topic) {
            slot.get_or_init(|| Box::new(handler));
        }
    }

    /// Subscribes on first use. Returns once that has worked or failed; after a failure, handlers
    /// get [`Notice::Resync`] when it works.
    pub(crate) async fn ready(&self) {
        if self.tried.is_cancelled() {
            return;
        }
        let unstarted = self.unstarted.lock().take();
        if let Some(untried) = unstarted {
            let (subscriber, dropped) = (self.subscriber.clone(), self.dropped.clone());
            self.tasks.spawn(async move {
                (dropped.run_until_cancelled(subscriber.stay_subscribed(untried))).await;
            });
        }
        self.tried.cancelled().await;
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.dropped.cancel();
    }
}

impl Subscriber {
    async fn stay_subscribed(&self, untried: DropGuard) {
        let mut untried = Some(untried);
        loop {
            // A Cluster passes each message to all of its servers, so any one will do.
            let slots = self.topology.slots();
            let shard = self
                .topology
                .shard(slots[rand::random_range(..slots.len())]);
            let subscription = timeout(PATIENCE, self.subscribe(&shard.primary)).await;
            let is_resumed = untried.take().is_none();
            match subscription {
                Ok(Ok((sink, stream))) => {
                    if is_resumed {
                        self.handlers()
                            .for_each(|(_, handler)| handler(Notice::Resync));
                    }
                    tokio::select! {
                        () = self.dispatch(stream) => {}
                        () = until_silent(sink) => {}
                        () = self.topology.deposed(&shard) => {}
                    }
                }
                Ok(Err(error)) if error.code() == Some("NOPERM") => {
                    tracing::warn!(%error, "may not subscribe to wake-ups, so waiting is slow");
                    sleep(AFTER_REFUSAL).await;
                }
                Ok(Err(error)) => tracing::debug!(%error, "could not subscribe to wake-ups"),
                Err(_) => tracing::debug!("Redis did not answer a subscription to wake-ups"),
            }
            self.topology.survey_soon();
            sleep(BETWEEN_ATTEMPTS).await;
        }
    }

    async fn subscribe(&self, node: &Node) -> redis::RedisResult<(PubSubSink, PubSubStream)> {
        let mut connection = node.dialler.subscriber().await?;
        connection.subscribe(&self.channel).await?;
        Ok(connection.split())
    }

    async fn dispatch(&self, mut stream: PubSubStream) {
        while let Some(message) = stream.next().await {
            if let Some((&byte, payload)) = message.get_payload_bytes().split_first()
                && let Some((_, handler)) = self.handlers().find(|&(t, _)| t as u8 == byte)
            {
                handler(Notice::Message(payload));
            }
        }
    }

    fn handlers(&self) -> impl Iterator<Item = (Topic, &Handler)> {
        (self.handlers.iter()).filter_map(|(topic, slot)| Some((*topic, slot.get()?)))
    }
}

async fn until_silent(mut sink: PubSubSink) {
    loop {
        sleep(PING_INTERVAL).await;
        if !matches!(
            timeout(PATIENCE, sink.ping::<redis::Value>()).await,
            Ok(Ok(_))
        ) {
            return;
        }
    }
}
