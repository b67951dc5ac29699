//! A session's work: it connects, runs each request as a task, and ends in order.
//!
//! A request is one of `boxoffice-wire`'s calls, or else one of these:
//!
//! | call | does |
//! |---|---|
//! | `hold_lock` | acquires a lock, which is then renewed here |
//! | `release_guard` | releases its target |
//! | `watch_guard` | answers when its target is lost |
//! | `forget` | drops its target, or the guard that it has come to; it has no answer |
//! | `health` | fails with the cause if Redis cannot serve |
//! | `close_client` | ends the session, once nothing is in flight or held |

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use boxoffice::{Client, Error};
use boxoffice_wire::{self as wire, Answer, Context, Problem, Progress, Reply};
use foldhash::HashMap;
use futures_util::FutureExt;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::task::AbortHandle;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::connect::{Connection, Options, PrivateServer, connect};
use crate::frame::{self, Head, Request};
use crate::session::Session;

/// How often the taker is sent back to Java, at least, to show that the JVM runs.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// Renewal stops after the JVM has been silent for this many of the client's leases.
const SILENT_LEASES: u32 = 3;
/// A healthy JVM is heard several times in this, however short its leases are.
const SHORTEST_SILENCE: Duration = HEARTBEAT.saturating_mul(6);
/// How long one claim on a flight waits, before Java asks again.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How often a closed client looks whether its last guard has gone.
const LAST_GUARD_POLL: Duration = Duration::from_millis(50);

struct Server {
    session: Arc<Session>,
    client: Client,
    actor: String,
    /// The calls in flight, by number.
    running: Mutex<HashMap<i64, AbortHandle>>,
    tasks: TaskTracker,
    /// Java ends a wait by forgetting it, so nothing cancels this.
    no_interrupt: CancellationToken,
}

#[derive(Serialize)]
struct Connected {
    /// Where the private server is, if there is one.
    url: Option<String>,
}

#[derive(Serialize)]
struct Serving {
    /// What is wrong all the same.
    detail: Option<String>,
}

/// Gives a new session its work. Its first answer says whether it has connected.
pub(crate) fn start(session: &Arc<Session>, options: Vec<u8>) {
    let (served, outbox) = (Arc::clone(session), Arc::clone(&session.outbox));
    session.driver.spawn(async move {
        // As a task of its own, so that Java is told of the end even if it is a panic.
        let _ = tokio::spawn(serve(served, options)).await;
        outbox.end();
    });
}

async fn serve(session: Arc<Session>, options: Vec<u8>) {
    let connecting = async {
        let options: Options = wire::parse(&options)?;
        Ok((connect(&options).await?, options))
    };
    let (
        Connection {
            client,
            server: private,
        },
        options,
    ) = match connecting.await {
        Ok(connected) => connected,
        Err(problem) => return session.outbox.answer(frame::CONNECT, &Err(problem)),
    };
    let url = private.as_ref().map(PrivateServer::url);
    session
        .outbox
        .answer(frame::CONNECT, &written(&Connected { url }));

    let server = Arc::new(Server {
        session: Arc::clone(&session),
        client,
        actor: options.actor,
        running: Mutex::default(),
        tasks: TaskTracker::new(),
        no_interrupt: CancellationToken::new(),
    });
    let lease = Duration::from_millis(options.lease_ms);
    tokio::spawn(Arc::clone(&server).watch_jvm(lease));
    let closer = server.run_until_closed().await;
    drop(private);
    if let Some(number) = closer {
        session.outbox.answer(number, &done("closed"));
    }
}

impl Server {
    /// Gives the number of the request to close, unless that has been answered.
    async fn run_until_closed(self: Arc<Self>) -> Option<i64> {
        let closer = loop {
            if let Some(closer) = self.start_requests().await {
                break closer;
            }
        };
        // Guards can still be released meanwhile.
        let mut closing = pin!(self.close(closer));
        loop {
            tokio::select! {
                unanswered = &mut closing => return unanswered,
                _ = self.start_requests() => {}
            }
        }
    }

    /// Waits for requests and starts them. It gives the number of a request to close, if one came.
    async fn start_requests(self: &Arc<Self>) -> Option<i64> {
        let mut closer = None;
        let requests = self.session.requests().await;
        let mut rest = &requests[..];
        while let Some(frame) = frame::part(&mut rest) {
            let Some(Head { number, target }) = Head::read(&mut &*frame) else {
                continue;
            };
            match Request::call_of(frame) {
                Some("forget") => self.forget(target),
                Some("watch_guard") => self.watch(number, target),
                Some("close_client") => closer = Some(number),
                // The session could end between this call's effect and its answer.
                _ if target == 0 && self.tasks.is_closed() => {
                    self.session.outbox.answer(number, &Err(closed()));
                }
                _ => self.start(number, frame.to_vec()),
            }
        }
        closer
    }

    fn start(self: &Arc<Self>, number: i64, frame: Vec<u8>) {
        let server = Arc::clone(self);
        let task = self.tasks.spawn(async move {
            let answer = AssertUnwindSafe(server.carry_out(frame))
                .catch_unwind()
                .await;
            server.running.lock().remove(&number);
            server.session.outbox.answer(
                number,
                &answer.unwrap_or_else(|cause| Err(panicked(&*cause))),
            );
        });
        // One thread at a time runs the tasks, so this one has not begun.
        self.running.lock().insert(number, task.abort_handle());
    }

    async fn carry_out(&self, frame: Vec<u8>) -> Answer<Vec<u8>> {
        let Request {
            head,
            call,
            ids,
            json,
        } = Request::read(&frame)?;
        let guards = &self.session.guards;
        match (call, &ids[..]) {
            ("hold_lock", [name]) => {
                // Boxed, so that the tasks of all other calls stay small.
                let acquiring = guards.acquire(head.number, &self.client, name, wire::parse(json)?);
                written(&Box::pin(acquiring).await?)
            }
            ("release_guard", []) => {
                guards.release(head.target).await?;
                done("released")
            }
            ("health", []) => Box::pin(self.health()).await,
            _ => wire::carry_out(self.context(), call, ids, json).await,
        }
    }

    async fn health(&self) -> Answer<Vec<u8>> {
        let health = self.client.health().await;
        let troubles: Vec<_> = health.troubles.iter().map(ToString::to_string).collect();
        let detail = (!troubles.is_empty()).then(|| troubles.join("; "));
        if !health.is_serving {
            let detail = detail.unwrap_or_default();
            return Err(Problem {
                detail,
                ..Error::NotApplied(String::new()).into()
            });
        }
        written(&Serving { detail })
    }

    fn context(&self) -> Context<'_> {
        Context {
            client: &self.client,
            actor: &self.actor,
            is_read_only: false,
            is_relayed: false,
            longest_wait: LONGEST_WAIT,
            interrupt: &self.no_interrupt,
        }
    }

    fn forget(&self, number: i64) {
        if let Some(task) = self.running.lock().remove(&number) {
            task.abort();
        }
        self.session.guards.forget(number);
    }

    fn watch(&self, number: i64, guard: i64) {
        let session = Arc::clone(&self.session);
        (self.session.guards).watch(guard, move || session.outbox.answer(number, &done("lost")));
    }

    /// Lets calls finish and guards run out. The caller does not wait for the guards, since it may
    /// be the one who holds them.
    async fn close(&self, closer: i64) -> Option<i64> {
        let guards = &self.session.guards;
        self.client.stop_renewing_locks();
        self.tasks.close();
        self.tasks.wait().await;
        let mut unanswered = Some(closer);
        while guards.any_is_valid() {
            if let Some(number) = unanswered.take() {
                self.client.close().await;
                self.session.outbox.answer(number, &done("closed"));
            }
            sleep(LAST_GUARD_POLL).await;
        }
        self.tasks.wait().await;
        guards.forget_all();
        self.client.close().await;
        unanswered
    }

    /// Keeps a JVM that hangs from holding its locks for good. It counts beats and not time, so a
    /// process that was frozen whole does not take its own sleep for the JVM's silence.
    async fn watch_jvm(self: Arc<Self>, lease: Duration) {
        let limit = (lease * SILENT_LEASES).max(SHORTEST_SILENCE);
        let (driver, outbox) = (&self.session.driver, &self.session.outbox);
        let mut silence = Duration::ZERO;
        loop {
            let visits = driver.visits();
            outbox.send(|_| ());
            sleep(HEARTBEAT).await;
            if driver.visits() != visits {
                silence = Duration::ZERO;
                continue;
            }
            silence += HEARTBEAT;
            if (limit..limit + HEARTBEAT).contains(&silence) {
                tracing::warn!("the JVM has stood still for {silence:?}: its locks will run out");
                self.client.stop_renewing_locks();
            }
        }
    }
}

fn written(body: &impl Serialize) -> Answer<Vec<u8>> {
    let body = wire::to_json(body);
    Ok(Reply { status: 200, body })
}

fn done(state: &'static str) -> Answer<Vec<u8>> {
    written(&Progress { state })
}

fn closed() -> Problem {
    Problem {
        code: "client_closed",
        detail: "the client is closed".into(),
        ..Error::NotApplied(String::new()).into()
    }
}

fn panicked(cause: &(dyn std::any::Any + Send)) -> Problem {
    let text = cause.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| cause.downcast_ref::<&str>().copied());
    let detail = format!(
        "a bug in boxoffice ended the call: {}",
        text.unwrap_or("a panic")
    );
    Error::OutcomeUnknown(detail).into()
}
