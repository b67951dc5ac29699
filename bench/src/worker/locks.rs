//! The lock workloads, and the locks that are not ours.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::time::Duration;
use std::{hint, thread};

use anyhow::Result;
use redis::{AsyncCommands, Script};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::baselines::client;
use super::callers::{Done, Operation, Wait, drive};
use super::shards::Shards;
use crate::protocol::{Implementation, Job, Report, Step, Workload};

const LEASE: Duration = Duration::from_secs(10);
/// Shorter work spins. Longer work sleeps, as a call to another service would.
const LONGEST_SPIN: Duration = Duration::from_micros(100);

static UNLOCK: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("lua/unlock.lua")));

pub(super) trait Lock: Send + Sync + 'static {
    /// Awaits `section` while it holds the lock called `name`.
    fn around<T: Send>(
        &self,
        name: &str,
        section: impl Future<Output = T> + Send,
    ) -> impl Future<Output = Result<T>> + Send;
}

pub(super) async fn run(job: &'static Job) -> Result<Report> {
    match job.implementation {
        Implementation::NoLock => run_with(job, NoLock).await,
        Implementation::LocalMutex => run_with(job, Mutex::new(())).await,
        Implementation::Rslock => {
            let mut manager = rslock::LockManager::from_clients(vec![client(&job.url())?]);
            // Its own delay between attempts, and as many attempts as it takes.
            manager.set_retry(u32::MAX, Duration::from_millis(200));
            run_with(job, manager).await
        }
        _ => run_with(job, Setnx::new(job, Shards::connect(&job.url()).await?)?).await,
    }
}

pub(super) async fn run_with(job: &'static Job, lock: impl Lock) -> Result<Report> {
    let section = Section::new(job).await?;
    drive(job, Locked { job, lock, section }).await
}

struct Locked<L> {
    job: &'static Job,
    lock: L,
    section: Section,
}

impl<L: Lock> Operation for Locked<L> {
    async fn perform(&self, step: Step) -> Result<Done> {
        let number = self.job.name_number(step);
        let name = self.job.name(number);
        let section = async {
            let wait = Wait::Until(Instant::now());
            self.section.add_one(&name, number).await?;
            Ok(Done { effect: 1, wait })
        };
        self.lock.around(&name, section).await?
    }
}

/// A read and a write that lose an update unless the lock excludes.
enum Section {
    GetSet(Shards),
    Work(File, Duration),
}

impl Section {
    async fn new(job: &Job) -> Result<Self> {
        let Workload::LockWork { micros } = job.load.workload else {
            return Ok(Self::GetSet(Shards::connect(&job.url()).await?));
        };
        let file = File::options()
            .read(true)
            .write(true)
            .open(&job.counter_file)?;
        Ok(Self::Work(file, Duration::from_micros(micros)))
    }

    async fn add_one(&self, name: &str, number: u64) -> Result<()> {
        match self {
            Self::GetSet(shards) => {
                let key = format!("count:{name}");
                let mut redis = shards.of(&key);
                let count: Option<u64> = redis.get(&key).await?;
                Ok(redis.set(&key, count.unwrap_or(0) + 1).await?)
            }
            &Self::Work(ref file, time) => {
                let (until, mut count) = (Instant::now() + time, [0; 8]);
                file.read_exact_at(&mut count, number * 8)?;
                if time > LONGEST_SPIN {
                    // Tokio's timer would round up to the next millisecond.
                    spawn_blocking(move || thread::sleep(until - Instant::now())).await?;
                }
                while Instant::now() < until {
                    hint::spin_loop();
                }
                Ok(file.write_all_at(&(u64::from_be_bytes(count) + 1).to_be_bytes(), number * 8)?)
            }
        }
    }
}

struct NoLock;

impl Lock for NoLock {
    async fn around<T>(&self, _: &str, section: impl Future<Output = T>) -> Result<T> {
        Ok(section.await)
    }
}

impl Lock for Mutex<()> {
    async fn around<T>(&self, _: &str, section: impl Future<Output = T>) -> Result<T> {
        let _guard = self.lock().await;
        Ok(section.await)
    }
}

impl Lock for rslock::LockManager {
    async fn around<T>(&self, name: &str, section: impl Future<Output = T>) -> Result<T> {
        let lock = self.lock(name, LEASE).await?;
        let result = section.await;
        self.unlock(&lock).await;
        Ok(result)
    }
}

/// `SET NX PX` in a loop, and a script that deletes only its owner's key.
pub(super) struct Setnx {
    shards: Shards,
    pause_ms: (u64, u64),
    /// One FIFO queue for each name, so that only its head asks Redis.
    queues: HashMap<String, Mutex<()>>,
}

impl Setnx {
    pub(super) fn new(job: &Job, shards: Shards) -> Result<Self> {
        let (pause_ms, queues) = match job.implementation {
            Implementation::SetnxSpin => ((0, 0), 0),
            Implementation::Setnx3ms => ((3, 3), 0),
            Implementation::SetnxRandom => ((5, 20), 0),
            Implementation::SetnxQueue => ((1, 1), job.load.names),
            _ => return Err(super::callers::unsupported(job)),
        };
        let queues = (0..queues).map(|number| (job.name(number), Mutex::new(())));
        Ok(Self {
            shards,
            pause_ms,
            queues: queues.collect(),
        })
    }
}

impl Lock for Setnx {
    async fn around<T>(&self, name: &str, section: impl Future<Output = T>) -> Result<T> {
        let _head = match self.queues.get(name) {
            Some(queue) => Some(queue.lock().await),
            None => None,
        };
        let (mut redis, owner) = (self.shards.of(name), rand::random::<u64>());
        let mut set = redis::cmd("SET");
        set.arg((name, owner, "NX", "PX", LEASE.as_millis() as u64));
        while !set.query_async::<bool>(&mut redis).await? {
            let pause_ms = rand::random_range(self.pause_ms.0..=self.pause_ms.1);
            if pause_ms > 0 {
                sleep(Duration::from_millis(pause_ms)).await;
            }
        }
        let result = section.await;
        UNLOCK
            .key(name)
            .arg(owner)
            .invoke_async::<()>(&mut redis)
            .await?;
        Ok(result)
    }
}
