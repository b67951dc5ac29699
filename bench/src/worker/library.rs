//! Every workload through the boxoffice library, with its default settings.

use std::borrow::Cow;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use boxoffice::campaign::Operation::Deduct;
use boxoffice::{Client, Loaded, Order, Quota, Replicas};

use super::baselines::HOUR;
use super::callers::{Done, Operation, Wait, drive};
use super::locks::{self, Lock};
use super::orders::{self, Action, HOLD, Request, Till};
use crate::protocol::{Implementation, Job, Report, Step, Workload, epoch_micros, partner};

/// Long enough for every follower to be waiting by the end.
const LOAD_TIME: Duration = Duration::from_millis(25);

pub(super) async fn run(job: &'static Job) -> Result<Report> {
    let replicas = match job.implementation {
        Implementation::BoxofficeNoWait => Replicas::Exactly(0),
        _ => Replicas::Auto,
    };
    let client = &Client::builder(job.url())
        .replicas(replicas)
        .connect()
        .await?;
    let report = match job.load.workload {
        Workload::LockGetSet | Workload::LockWork { .. } => {
            let locks = Handles::new(job, client, |client, name| match job.implementation {
                Implementation::BoxofficeWindow0 => client.lock(name).window(Duration::ZERO),
                _ => client.lock(name),
            });
            locks::run_with(job, locks).await
        }
        Workload::Shares(sharing) => super::shares::run(job, sharing, Some(client)).await,
        Workload::Orders { mix } => {
            let campaigns = Handles::new(job, client, |client, name| client.campaign(name));
            orders::run_with(job, mix, (client.clone(), campaigns)).await
        }
        Workload::FlightHit { bytes } => {
            let flights = Handles::new(job, client, |client, key| client.flight(key));
            drive(job, Hit(flights, bytes)).await
        }
        Workload::FlightWake => drive(job, Wake(job, client.clone())).await,
        Workload::Rate { rate, per_ms } => {
            let quota = Quota::new(rate, Duration::from_millis(per_ms)).burst(rate);
            drive(
                job,
                Handles::new(job, client, move |client, name| client.rate(name, quota)),
            )
            .await
        }
        Workload::Counter => {
            let counters = Handles::new(job, client, |client, name| client.counter(name));
            drive(job, counters).await
        }
        Workload::Gate => {
            drive(
                job,
                Handles::new(job, client, |client, name| client.gate(name, HOUR)),
            )
            .await
        }
        Workload::Tour => Err(super::callers::unsupported(job)),
    };
    client.close().await;
    report
}

/// Keeps the handle of a lone name, as a service would, and makes the others as they are needed.
struct Handles<T> {
    job: &'static Job,
    kept: Option<T>,
    make: Box<dyn Fn(&str) -> T + Send + Sync>,
}

impl<T: Clone> Handles<T> {
    fn new(
        job: &'static Job,
        client: &Client,
        make: impl Fn(&Client, &str) -> T + Send + Sync + 'static,
    ) -> Self {
        let client = client.clone();
        Self {
            job,
            kept: (job.load.names == 1).then(|| make(&client, &job.name(0))),
            make: Box::new(move |name| make(&client, name)),
        }
    }

    fn get<N: AsRef<str>>(&self, name: impl FnOnce() -> N) -> Cow<'_, T> {
        let made = || Cow::Owned((self.make)(name().as_ref()));
        self.kept.as_ref().map_or_else(made, Cow::Borrowed)
    }

    fn at(&self, step: Step) -> Cow<'_, T> {
        self.get(|| self.job.name_at(step))
    }
}

impl Lock for Handles<boxoffice::Lock> {
    async fn around<T>(&self, name: &str, section: impl Future<Output = T>) -> Result<T> {
        let guard = self.get(|| name).acquire().await?;
        let result = section.await;
        if self.job.implementation == Implementation::BoxofficeAwaitRelease {
            guard.release().await?;
        }
        Ok(result)
    }
}

impl Till for (Client, Handles<boxoffice::Campaign>) {
    async fn serve(&self, request: Request) -> Result<bool> {
        let campaign = self.1.get(|| &request.campaign);
        let tags = request.tags();
        let order = |id| Order::new(id, request.amount as u64).subject(request.subject);
        let outcome = match request.action {
            Action::Deduct => campaign.deduct(order(request.order)).await?,
            Action::Hold => campaign.deduct(order(request.order).hold(HOLD)).await?,
            Action::DeductTags(_) => {
                let with_tag =
                    |order: Order, (tag, value): (_, u64)| order.tag(tag, value.to_string());
                campaign
                    .deduct(tags.fold(order(request.order), with_tag))
                    .await?
            }
            Action::DeductBoth => {
                let (deduct, other) = (Deduct(order(request.order)), partner(&request.campaign));
                let both = vec![(&request.campaign, deduct.clone()), (&other, deduct)];
                return Ok(self.0.together(both).await?.is_accepted());
            }
            Action::Confirm => campaign.confirm(request.order).await?,
            Action::Cancel => campaign.cancel(request.order).await?,
        };
        Ok(outcome.is_accepted())
    }
}

impl Operation for Handles<boxoffice::Rate> {
    async fn perform(&self, step: Step) -> Result<Done> {
        Ok(Done::with(self.at(step).take(1).await?.is_allowed()))
    }
}

impl Operation for Handles<boxoffice::Counter> {
    async fn perform(&self, step: Step) -> Result<Done> {
        Ok(Done::with(self.at(step).add(1).await?.added().is_some()))
    }
}

impl Operation for Handles<boxoffice::Gate> {
    async fn perform(&self, step: Step) -> Result<Done> {
        Ok(Done::with(self.at(step).enter().await?.is_admitted()))
    }
}

/// Loads run by this process, and not yet counted by a caller.
static LOADS: AtomicI64 = AtomicI64::new(0);

fn new_loads() -> i64 {
    LOADS.swap(0, Relaxed)
}

struct Hit(Handles<boxoffice::Flight>, usize);

impl Operation for Hit {
    async fn perform(&self, step: Step) -> Result<Done> {
        let &Self(ref flights, bytes) = self;
        let load = move || async move {
            LOADS.fetch_add(1, Relaxed);
            Ok(Loaded::new(vec![b'v'; bytes], HOUR))
        };
        let found = flights.at(step).get_or_load_bytes(load).await?;
        ensure!(found.value.len() == bytes, "the value has changed");
        Ok(Done::with(new_loads()))
    }
}

struct Wake(&'static Job, Client);

impl Operation for Wake {
    async fn perform(&self, step: Step) -> Result<Done> {
        let Self(job, client) = self;
        let load = || async {
            LOADS.fetch_add(1, Relaxed);
            tokio::time::sleep(LOAD_TIME).await;
            Ok(Loaded::new(epoch_micros(), HOUR))
        };
        let loaded_at: u64 = client
            .flight(job.name(step.index))
            .get_or_load(load)
            .await?
            .value;
        Ok(Done {
            wait: Wait::Exactly(Duration::from_micros(
                epoch_micros().saturating_sub(loaded_at),
            )),
            effect: new_loads(),
        })
    }
}
