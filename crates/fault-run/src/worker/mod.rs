//! One client process. Its callers write each request and answer to standard output, and it ends
//! when its standard input closes.

mod caller;
mod campaign;
mod flight;
mod lock;
mod recorder;
mod remote;
mod throttle;

use std::sync::Arc;

use anyhow::Result;
use boxoffice::{Client, Error};
use hyper_util::rt::TokioExecutor;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::io::AsyncReadExt;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::caller::Caller;
pub(crate) use self::lock::never_freed;
use crate::brief::Brief;
use crate::campaigns::ROOMY;
use crate::clock::pause;

const JOBS: [Job; 11] = [
    Job::Lock,
    Job::Lock,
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
/// These go over HTTP.
const REMOTE_JOBS: [Job; 6] = [
    Job::Lock,
    Job::Lock,
    Job::Roomy(0),
    Job::Tight,
    Job::Flight,
    Job::Throttle,
];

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
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build_http();
    let local_jobs = JOBS.into_iter().map(|job| (job, false));
    for (job, is_remote) in local_jobs.chain(REMOTE_JOBS.map(|job| (job, true))) {
        let caller = Caller {
            client: client.clone(),
            http: http.clone(),
            is_remote,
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

impl Caller {
    async fn run(mut self, job: Job) {
        while !self.over.is_cancelled() {
            pause(
                self.rng
                    .random_range(self.brief.pace / 2..=self.brief.pace * 3 / 2),
            )
            .await;
            match job {
                Job::Lock if self.is_remote => self.hold_a_lock_remotely().await,
                Job::Flight if self.is_remote => self.fetch_remotely().await,
                Job::Throttle if self.is_remote => self.pass_a_throttle_remotely().await,
                Job::Lock => self.hold_a_lock().await,
                Job::Roomy(index) => self.buy_outright(ROOMY[index]).await,
                Job::Tight => self.buy_and_waver().await,
                Job::Flight => self.fetch().await,
                Job::Throttle => self.pass_a_throttle().await,
            }
        }
    }
}
