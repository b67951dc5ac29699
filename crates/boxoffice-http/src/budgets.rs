//! The campaigns' balances as metrics. They are read from Redis at each scrape, so every node gives
//! the same figures, and a campaign that is gone leaves no series behind.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use boxoffice::Client;
use boxoffice::campaign::{Measure, State, Status};
use futures_util::future::join_all;
use metrics::{describe_gauge, gauge};
use metrics_exporter_prometheus::PrometheusBuilder;
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::limits;

const AVAILABLE: &str = "boxoffice_campaign_available";
const SPENT: &str = "boxoffice_campaign_spent";
const HELD: &str = "boxoffice_campaign_held";
const STATE: &str = "boxoffice_campaign_state";

/// A listing reads every campaign. One that takes longer than this is not repeated until `REST`
/// times the excess has passed.
const CHEAP_LISTING: Duration = Duration::from_millis(250);
const REST: u32 = 100;

pub(crate) struct Budgets {
    client: Client,
    names: Arc<Mutex<Vec<String>>>,
    /// Locked while a listing runs.
    next_listing: Arc<tokio::sync::Mutex<Instant>>,
}

impl Budgets {
    pub(crate) fn new(client: Client) -> Self {
        Self {
            client,
            names: Arc::default(),
            next_listing: Arc::new(Instant::now().into()),
        }
    }

    /// Leaves out what Redis does not give in time, since a scrape matters most in an outage.
    pub(crate) async fn render(&self) -> String {
        self.refresh_names().await;
        let names = self.names.lock().clone();
        let read = async |name| {
            let campaign = self.client.campaign(name);
            timeout(limits::PROBE_TIME, campaign.glance())
                .await
                .ok()?
                .ok()
        };
        let statuses = join_all(names.into_iter().map(read)).await;
        let recorder = PrometheusBuilder::new().build_recorder();
        metrics::with_local_recorder(&recorder, || {
            describe_gauge!(AVAILABLE, "What a campaign's total limits leave.");
            describe_gauge!(SPENT, "What a campaign's spent orders take.");
            describe_gauge!(HELD, "What a campaign's held orders take.");
            describe_gauge!(STATE, "1 for the state that a campaign is in.");
            statuses.iter().flatten().for_each(report);
        });
        recorder.handle().render()
    }

    /// A slow listing goes on in the background, for a later scrape.
    async fn refresh_names(&self) {
        let turn = Arc::clone(&self.next_listing).try_lock_owned().ok();
        let Some(mut next) = turn.filter(|next| **next <= Instant::now()) else {
            return;
        };
        let (client, names) = (self.client.clone(), Arc::clone(&self.names));
        let listing = tokio::spawn(async move {
            let started = Instant::now();
            let Ok(mut all) = client.campaigns().await else {
                return;
            };
            all.retain(|status| status.state != State::Closed);
            all.sort_by_key(|status| Reverse(status.created_at));
            all.truncate(limits::MEASURED_CAMPAIGNS);
            *names.lock() = all.into_iter().map(|status| status.name).collect();
            *next = Instant::now() + started.elapsed().saturating_sub(CHEAP_LISTING) * REST;
        });
        let _ = timeout(limits::PROBE_TIME, listing).await;
    }
}

fn report(status: &Status) {
    // The exporter takes a backslash for an escape that is already made.
    let campaign = ("campaign", status.name.replace('\\', r"\\"));
    gauge!(
        STATE,
        &[campaign.clone(), ("state", status.state.name().into())]
    )
    .set(1);
    for measure in Measure::ALL {
        let labels = [campaign.clone(), ("measure", measure.name().into())];
        gauge!(SPENT, &labels).set(status.spent.get(measure) as f64);
        gauge!(HELD, &labels).set(status.held.get(measure) as f64);
        if let Some(left) = status.available().get(measure) {
            gauge!(AVAILABLE, &labels).set(left as f64);
        }
    }
}
