//! One client process. Its callers write each request and answer to standard output, and it ends
//! when its standard input closes.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use boxoffice::campaign::{Operation, Refund};
use boxoffice::throttle::Quota;
use boxoffice::{Client, Error, Loaded, Order};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::campaigns::{self, HOLD_MILLIS, ROOMY};
use crate::history::{Answer, Event, Micros, OrderKey, Record, Request, Step, now};
use crate::pause;

/// Each round has new throttles and a new campaign to exhaust.
pub(crate) const ROUND_SECONDS: u64 = 10;
const LEASE_MILLIS: u64 = 2_000;
const LEASE: Duration = Duration::from_millis(LEASE_MILLIS);
/// Longer than any run.
const FOR_GOOD: Duration = Duration::from_secs(24 * 60 * 60);
const THROTTLE_ROOM: u64 = 20;
const JOBS: [Job; 9] = [
    Job::Lock,
    Job::Lock,
    Job::Roomy(0),
    Job::Roomy(1),
    Job::Roomy(2),
    Job::Tight,
    Job::Tight,
    Job::Flight,
    Job::Throttle,
];

static CALLS: AtomicU64 = AtomicU64::new(0);

/// What a worker is told when it starts.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Brief {
    pub(crate) url: String,
    pub(crate) replicas: String,
    pub(crate) seed: u64,
    pub(crate) pace: u64,
    pub(crate) began: Micros,
    pub(crate) rounds: u64,
    pub(crate) worker: u32,
}

impl Brief {
    pub(crate) const VARIABLE: &str = "FAULT_RUN_WORKER";
}

#[derive(Clone, Copy)]
enum Job {
    Lock,
    Roomy(usize),
    Tight,
    Flight,
    Throttle,
}

pub(crate) async fn work(brief: Brief) -> Result<()> {
    let over = CancellationToken::new();
    let guard = over.clone().drop_guard();
    tokio::spawn(async move {
        let _guard = guard;
        tokio::io::stdin().read_u8().await
    });
    let builder = Client::builder(&brief.url).replicas(brief.replicas.parse()?);
    let client = loop {
        match builder.clone().connect().await {
            Ok(client) => break client,
            Err(Error::NotApplied(_)) if over.is_cancelled() => return Ok(()),
            Err(Error::NotApplied(_)) => pause(brief.pace).await,
            Err(error) => return Err(error.into()),
        }
    };

    let mut seeds = StdRng::seed_from_u64(brief.seed ^ u64::from(brief.worker) << 32);
    let (brief, mut callers) = (Arc::new(brief), JoinSet::new());
    for job in JOBS {
        let caller = Caller {
            client: client.clone(),
            brief: Arc::clone(&brief),
            over: over.clone(),
            rng: StdRng::from_rng(&mut seeds),
        };
        callers.spawn(caller.run(job));
    }
    callers.join_all().await;
    client.close().await;
    Ok(())
}

struct Caller {
    client: Client,
    brief: Arc<Brief>,
    over: CancellationToken,
    rng: StdRng,
}

impl Caller {
    async fn run(mut self, job: Job) {
        while !self.over.is_cancelled() {
            pause(
                self.rng
                    .random_range(self.brief.pace / 2..=self.brief.pace * 3 / 2),
            )
            .await;
            match job {
                Job::Lock => self.hold_a_lock().await,
                Job::Roomy(index) => self.buy_outright(ROOMY[index]).await,
                Job::Tight => self.buy_and_waver().await,
                Job::Flight => self.fetch().await,
                Job::Throttle => self.pass_a_throttle().await,
            }
        }
    }

    async fn hold_a_lock(&mut self) {
        let name = ROOMY[self.rng.random_range(..ROOMY.len())];
        let outlasts_its_lease = self.rng.random_ratio(1, 150);
        let millis = if outlasts_its_lease {
            LEASE_MILLIS * 3 / 2
        } else {
            30
        };
        let lock = self.client.lock(name).lease(LEASE);
        let call = Recorder::ask(Request::Lock { name: name.into() });
        let acquired = lock.acquire().await;
        if let Ok(guard) = &acquired {
            let (mut at, fence) = (now(), guard.fence());
            let end = at + 1_000 * millis.cast_signed();
            while at < end && guard.is_valid() {
                call.write(at, Event::Holding { fence });
                pause(millis / 30 + 10).await;
                at = now();
            }
        }
        call.tell(acquired.map(|_| Answer::Done));
    }

    async fn buy_outright(&mut self, campaign: &str) {
        let key = OrderKey {
            campaign: campaign.into(),
            id: self.new_id(),
        };
        let deduct = Step::Deduct {
            subject: key.id.clone(),
            amount: 100,
            hold: false,
        };
        self.insist(&key, deduct).await;
    }

    async fn buy_and_waver(&mut self) {
        let key = OrderKey {
            campaign: campaigns::tight(self.round()),
            id: self.new_id(),
        };
        let (amount, hold) = (self.rng.random_range(50..150), self.rng.random_bool(0.3));
        let subject = self.rng.random_range(0..60).to_string();
        let deduct = Step::Deduct {
            subject,
            amount,
            hold,
        };
        if self.rng.random_bool(0.2) {
            // This buyer does not find out what became of the order, but calls it off.
            self.try_step(&key, &deduct, false).await;
            self.insist(&key, Step::Cancel).await;
            return;
        }
        if self.insist(&key, deduct).await != Answer::Done {
            return;
        }
        if hold && self.rng.random_bool(0.8) {
            self.insist(&key, Step::Confirm).await;
        }
        if self.rng.random_bool(0.2) {
            self.insist(&key, Step::Refund { amount: amount / 2 }).await;
        }
        if self.rng.random_bool(0.3) {
            pause(self.brief.pace).await;
            self.insist(&key, Step::Cancel).await;
        }
    }

    /// Repeats a step until it is done or refused, or the run is over.
    async fn insist(&self, key: &OrderKey, step: Step) -> Answer {
        let mut is_retry = false;
        loop {
            let answer = self.try_step(key, &step, is_retry).await;
            is_retry |= answer == Answer::Unknown;
            if !matches!(answer, Answer::Unknown | Answer::NotApplied) || self.over.is_cancelled() {
                return answer;
            }
            pause(self.brief.pace).await;
        }
    }

    async fn try_step(&self, key: &OrderKey, step: &Step, is_retry: bool) -> Answer {
        let id = key.id.clone();
        let operation = match step {
            Step::Deduct {
                subject,
                amount,
                hold,
            } => {
                let mut order = Order::new(id, *amount).subject(subject);
                order.hold = hold.then_some(Duration::from_millis(HOLD_MILLIS));
                order.retry = is_retry;
                Operation::Deduct(order)
            }
            Step::Confirm => Operation::Confirm(id),
            Step::Cancel => Operation::Cancel(id),
            Step::Refund { amount } => Operation::Refund(Refund::new(id, "half", *amount)),
        };
        let call = Recorder::ask(Request::Order(key.clone(), step.clone()));
        let outcome = self.client.campaign(&key.campaign).apply(operation).await;
        call.tell(outcome.map(|outcome| done_if(outcome.is_accepted())))
    }

    async fn fetch(&mut self) {
        let key = ROOMY[self.rng.random_range(..ROOMY.len())];
        let offer = self.new_id();
        let call = Recorder::ask(Request::Flight {
            key: key.into(),
            offer: offer.clone(),
        });
        let load = move || {
            let offer = offer.clone();
            async move {
                pause(50).await;
                Ok(Loaded::new(offer, Duration::from_secs(1)))
            }
        };
        let got = self.client.flight(key).lease(LEASE).get_or_load(load).await;
        call.tell(got.map(|got| Answer::Value {
            generation: got.generation,
            value: got.value,
        }));
    }

    async fn pass_a_throttle(&mut self) {
        let (name, id) = (format!("round-{}", self.round()), self.new_id());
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

    fn round(&self) -> u64 {
        let seconds = (now() - self.brief.began).cast_unsigned() / 1_000_000;
        (seconds / ROUND_SECONDS).min(self.brief.rounds - 1)
    }

    fn new_id(&self) -> String {
        format!(
            "{}-{}",
            self.brief.worker,
            CALLS.fetch_add(1, Ordering::Relaxed)
        )
    }
}

fn done_if(is_granted: bool) -> Answer {
    if is_granted {
        Answer::Done
    } else {
        Answer::Refused
    }
}

/// The records of one call. Each is in the file before the caller goes on, so a kill loses none.
struct Recorder(u64);

impl Recorder {
    fn ask(request: Request) -> Self {
        let call = Self(CALLS.fetch_add(1, Ordering::Relaxed));
        call.write(now(), Event::Asked(request));
        call
    }

    fn tell(&self, result: boxoffice::Result<Answer>) -> Answer {
        let answer = result.unwrap_or_else(|error| match error {
            Error::OutcomeUnknown(_) => Answer::Unknown,
            // A flight fails if three leaders in a row are lost.
            Error::NotApplied(_) | Error::LoadFailed(_) => Answer::NotApplied,
            error => Answer::Failed(error.to_string()),
        });
        self.write(now(), Event::Told(answer.clone()));
        answer
    }

    fn write(&self, at: Micros, event: Event) {
        let record = Record {
            call: self.0,
            at,
            event,
        };
        let line = serde_json::to_string(&record).expect("a record is plain data") + "\n";
        std::io::stdout()
            .write_all(line.as_bytes())
            .expect("the record can be written");
    }
}
