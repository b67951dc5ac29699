//! One connection to one server.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, InfoDict, Pipeline, Value};
use tokio::time::Instant;

use super::dialler::Dialler;
use super::facts::Facts;
use super::failure::Failure;

/// WAIT blocks the connection, so it is asked for a short time, again and again.
const WAIT_MILLIS: u32 = 100;

pub(super) struct Link {
    pub(super) endpoint: String,
    connection: MultiplexedConnection,
    facts: Mutex<Facts>,
    last_heard: Mutex<Instant>,
    /// How many WAITs have been sent.
    waits_sent: AtomicU64,
    /// The last WAIT that was answered: its number among them, and how many replicas it counted.
    last_wait: tokio::sync::Mutex<(u64, usize)>,
}

impl Link {
    pub(super) async fn open(endpoint: &str, dialler: &Dialler) -> Result<Self, Failure> {
        let failed = |error| Failure::of_connecting(endpoint, &error);
        let mut connection = dialler.connect().await.map_err(failed)?;
        let info = redis::cmd("INFO").query_async(&mut connection).await;
        let facts = Facts::from_info(&info.map_err(failed)?);
        facts.check_version().map_err(Failure::Refused)?;
        Ok(Self {
            endpoint: endpoint.into(),
            connection,
            facts: Mutex::new(facts),
            last_heard: Mutex::new(Instant::now()),
            waits_sent: AtomicU64::new(0),
            last_wait: tokio::sync::Mutex::default(),
        })
    }

    pub(super) fn facts(&self) -> parking_lot::MutexGuard<'_, Facts> {
        self.facts.lock()
    }

    pub(super) async fn reread_facts(&self) -> Result<Facts, Failure> {
        let info: InfoDict = self.query(&redis::cmd("INFO")).await?;
        let facts = Facts::from_info(&info);
        *self.facts.lock() = facts.clone();
        Ok(facts)
    }

    pub(super) fn silence(&self) -> Duration {
        self.last_heard.lock().elapsed()
    }

    pub(super) async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Failure> {
        self.heard(command.query_async(&mut self.connection.clone()).await)
    }

    pub(super) async fn query_all<T: FromRedisValue>(&self, all: &Pipeline) -> Result<T, Failure> {
        self.heard(all.query_async(&mut self.connection.clone()).await)
    }

    /// Sends a command for a slot that is moving to this server.
    pub(super) async fn query_asking(&self, command: &Cmd) -> Result<Value, Failure> {
        let mut both = redis::pipe();
        both.ignore_errors()
            .cmd("ASKING")
            .add_command(command.clone());
        let (_, reply): (Value, Value) = self.query_all(&both).await?;
        self.heard(reply.extract_error())
    }

    /// Waits briefly for `needed` replicas to have every write that this link has been answered,
    /// and returns how many do. Callers that wait together share one WAIT.
    pub(super) async fn count_replicas(&self, needed: usize) -> Result<usize, Failure> {
        let sent_before = self.waits_sent.load(Ordering::SeqCst);
        let mut last_wait = self.last_wait.lock().await;
        if last_wait.0 <= sent_before {
            let number = self.waits_sent.fetch_add(1, Ordering::SeqCst) + 1;
            let wait = redis::cmd("WAIT").arg(needed).arg(WAIT_MILLIS).take();
            *last_wait = (number, self.query(&wait).await?);
        }
        Ok(last_wait.1)
    }

    fn heard<T>(&self, result: redis::RedisResult<T>) -> Result<T, Failure> {
        *self.last_heard.lock() = Instant::now();
        result.map_err(|error| Failure::of_command(&self.endpoint, &error))
    }
}
