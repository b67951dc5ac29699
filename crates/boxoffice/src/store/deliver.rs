//! Gets one command to the right primary, and onto its replicas, by a deadline.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use tokio::time::{Instant, sleep, timeout_at};

use super::call::{Delivery, Parcel, Reply, Resend, unanswered};
use super::failure::Failure;
use super::link::Link;
use super::map::Shard;
use super::{Needs, Purpose, Replicas, Slot, Store};
use crate::{Error, Result};

/// A connection that says nothing for this long is given up. Each copy of a call gets twice as long
/// as the last, so that a large value or a slow disk is not taken for a break every time.
const MAX_SILENCE: Duration = Duration::from_secs(2);
/// While a call is slow, it looks this often for a new primary.
const SLOW: Duration = Duration::from_millis(250);
/// A connection that has been idle for longer may have been closed unnoticed.
const IDLE: Duration = Duration::from_secs(1);
/// How long a server's persistence and eviction settings are taken on trust.
const FACTS_LIFE: Duration = Duration::from_secs(10);
/// Redirections and script loads are followed without a pause, this many times.
const MAX_HOPS: usize = 5;
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(5))
    .with_max_delay(Duration::from_millis(100))
    .with_jitter()
    .without_max_times();

/// The shard to try, and whether the slot is only moving there.
type Destination = (Shard, bool);

/// How long one attempt may wait.
#[derive(Clone, Copy)]
struct Patience {
    deadline: Instant,
    silence: Duration,
}

impl Store {
    /// What is rare here is boxed, because every call pays for the size of this future.
    pub(super) async fn deliver(&self, mut parcel: Parcel<'_>, deadline: Instant) -> Result<Reply> {
        let how = parcel.delivery;
        let topology = &self.0.topology;
        let mut resend = Resend::default();
        let mut redirected = None;
        let mut hops = 0;
        let mut pauses = None;
        let mut patience = Patience {
            deadline,
            silence: MAX_SILENCE,
        };
        loop {
            let destination = redirected
                .take()
                .unwrap_or_else(|| (topology.shard(how.slot), false));
            let attempted = self.attempt(&parcel, &destination, patience).await;
            if how.purpose != Purpose::Direct {
                *destination.0.primary.trouble.lock() =
                    attempted.as_ref().err().and_then(Failure::outage);
            }
            let failure = match attempted {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let mut is_hop = false;
            match &failure {
                Failure::NoScript => (resend.with_source, is_hop) = (true, true),
                Failure::Elsewhere {
                    endpoint,
                    is_moving,
                } => {
                    redirected = topology
                        .shard_at(endpoint, *is_moving)
                        .map(|shard| (shard, *is_moving));
                    is_hop = redirected.is_some();
                }
                Failure::Unanswered(_) | Failure::Crashed(_) => {
                    resend.may_have_run = how.writes;
                    patience.silence = (2 * patience.silence).min(self.timeout().max(MAX_SILENCE));
                }
                Failure::NotRun(_) | Failure::Refused(_) => {}
            }
            let is_final = matches!(failure, Failure::Refused(_) | Failure::Crashed(_));
            if !is_final && !matches!(failure, Failure::NoScript) {
                topology.survey_soon();
            }
            parcel.readdress(resend);
            hops += 1;
            if is_hop && hops <= MAX_HOPS {
                continue;
            }
            let pause = pauses.get_or_insert_with(|| BACKOFF.build()).next();
            match pause.filter(|&pause| !is_final && Instant::now() + 2 * pause < deadline) {
                Some(pause) => Box::pin(sleep(pause)).await,
                None => return Err(give_up(failure, resend.may_have_run)),
            }
        }
    }

    async fn attempt(
        &self,
        parcel: &Parcel<'_>,
        (shard, is_importer): &Destination,
        patience: Patience,
    ) -> Result<Reply, Failure> {
        let (how, node) = (parcel.delivery, &shard.primary);
        let link = match node.open_link(how.purpose) {
            Some(link) if !self.is_in_doubt(how, &link) => link,
            _ => Box::pin(self.prepare(how, shard, patience)).await?,
        };
        let remembers_since = self.vet(how, shard, &link)?;
        // The owner of a moving slot may hold a copy that is about to be replaced.
        let is_contested =
            || how.is_replicated && !is_importer && self.0.topology.is_moving(how.slot);
        if is_contested() {
            return Err(Box::pin(self.follow_move(parcel, shard, &link, patience)).await);
        }
        let sent = Instant::now();
        let answered = async {
            let value = if *is_importer {
                let exchange = Box::pin(link.query_asking(&parcel.command));
                self.watch(shard, patience, exchange).await
            } else {
                let exchange = pin!(link.query(&parcel.command));
                self.watch(shard, patience, exchange).await
            };
            let value = value.map_err(Failure::Unanswered)??;
            if how.is_replicated {
                self.replicate(shard, &link, patience)
                    .await
                    .map_err(Failure::Unanswered)?;
            }
            if is_contested() {
                return Err(Failure::Unanswered(moving(how.slot)));
            }
            Ok(value)
        };
        let value = answered.await.inspect_err(|failure| {
            if matches!(failure, Failure::Unanswered(_)) {
                node.discard(&link);
            }
        })?;
        Ok(Reply {
            value,
            writes: how.writes,
            sent,
            remembers_since,
        })
    }

    /// Leads to the importer if the keys are there already, and otherwise says to wait.
    async fn follow_move(
        &self,
        parcel: &Parcel<'_>,
        shard: &Shard,
        link: &Link,
        patience: Patience,
    ) -> Failure {
        let question = parcel.look_for_keys();
        match (self.watch(shard, patience, pin!(link.query::<()>(&question)))).await {
            Ok(Err(elsewhere @ Failure::Elsewhere { .. })) => elsewhere,
            _ => Failure::NotRun(moving(parcel.delivery.slot)),
        }
    }

    fn needs(&self, how: Delivery) -> Needs {
        if self.0.settings.allow_volatile {
            Needs::Nothing
        } else if self.0.settings.trust_failover {
            how.needs.min(Needs::NoEviction)
        } else {
            how.needs
        }
    }

    /// A write into a dead connection would have an unknown outcome. And an operator may have
    /// changed the server's set-up since it was read.
    fn is_in_doubt(&self, how: Delivery, link: &Link) -> bool {
        let may_be_dead = how.writes && how.purpose != Purpose::Leases && link.silence() > IDLE;
        let (needs, facts) = (self.needs(how), link.facts());
        may_be_dead
            || facts.is_loading
            || needs > Needs::Nothing
                && (facts.read_at.elapsed() > FACTS_LIFE || facts.check(needs).is_err())
    }

    /// A live connection, with fresh facts about its server.
    async fn prepare(
        &self,
        how: Delivery,
        shard: &Shard,
        patience: Patience,
    ) -> Result<Arc<Link>, Failure> {
        let node = &shard.primary;
        let prepare = pin!(async {
            let link = node.link(how.purpose).await?;
            if self.is_in_doubt(how, &link) {
                link.reread_facts().await.map_err(|failure| {
                    node.discard(&link);
                    Failure::NotRun(failure.into_error().to_string())
                })?;
            }
            Ok(link)
        });
        (self.watch(shard, patience, prepare).await).unwrap_or_else(|cause| {
            node.discard_all();
            Err(Failure::NotRun(cause))
        })
    }

    /// Checks that the server is fit for the call. Returns [`Reply::remembers_since`].
    fn vet(&self, how: Delivery, shard: &Shard, link: &Link) -> Result<Option<Instant>, Failure> {
        let (node, facts) = (&shard.primary, link.facts());
        if (shard.run_id.as_deref()).is_some_and(|surveyed| surveyed != facts.run_id) {
            node.discard_all();
            let cause = format!("Redis at {} was replaced", node.endpoint);
            return Err(Failure::NotRun(cause));
        }
        if facts.is_loading {
            return Err(Failure::NotRun(format!(
                "Redis at {} is loading its data",
                node.endpoint
            )));
        }
        facts.check(self.needs(how)).map_err(Failure::Refused)?;
        let can_forget = !facts.has_aof && !self.0.settings.allow_volatile;
        Ok(can_forget.then_some(facts.started))
    }

    /// Waits until the replicas have what was written through `link`, or says why they may not.
    async fn replicate(
        &self,
        shard: &Shard,
        link: &Link,
        patience: Patience,
    ) -> Result<(), String> {
        let topology = &self.0.topology;
        let endpoint = &shard.primary.endpoint;
        if self.0.settings.replicas == Replicas::Auto && !topology.is_reliable() {
            let surveyed = Box::pin(timeout_at(patience.deadline, topology.reliable())).await;
            surveyed.map_err(|_| format!("could not count the replicas of {endpoint}"))?;
        }
        loop {
            let now = topology.refresh(shard).ok_or_else(|| deposed(endpoint))?;
            let needed = self.replicas_needed(&now);
            if needed == 0 {
                return Ok(());
            }
            let wait = Box::pin(link.count_replicas(needed));
            let count = self.watch(shard, patience, wait).await;
            let count = count.and_then(|count| count.map_err(|why| why.into_error().to_string()));
            let waiting = || match &now.replication.missing {
                Some(who) => format!("waiting for {needed} replica(s) to have it ({who})"),
                None => format!("waiting for {needed} replica(s) to have it"),
            };
            match count {
                Ok(count) if count >= needed => return Ok(()),
                Ok(_) => {
                    *shard.primary.trouble.lock() = Some(waiting());
                    topology.survey_soon();
                }
                Err(cause) => return Err(format!("{}: {cause}", waiting())),
            }
        }
    }

    pub(super) fn replicas_needed(&self, shard: &Shard) -> usize {
        match self.0.settings.replicas {
            Replicas::Auto => shard.replication.needed,
            Replicas::Exactly(count) => count.into(),
        }
    }

    /// Runs one step, unless the server stays silent or is deposed.
    async fn watch<T>(
        &self,
        shard: &Shard,
        patience: Patience,
        mut step: impl Future<Output = T> + Unpin,
    ) -> Result<T, String> {
        let endpoint = &shard.primary.endpoint;

        let mut next_look = Instant::now();
        let limit = patience.deadline.min(next_look + patience.silence);
        loop {
            next_look = limit.min(next_look + SLOW);
            match timeout_at(next_look, &mut step).await {
                Ok(done) => return Ok(done),
                Err(_) if next_look == limit => {
                    return Err(format!("Redis at {endpoint} did not answer in time"));
                }
                Err(_) if self.0.topology.refresh(shard).is_none() => {
                    return Err(deposed(endpoint));
                }
                Err(_) => self.0.topology.survey_soon(),
            }
        }
    }
}

fn deposed(endpoint: &str) -> String {
    format!("Redis at {endpoint} is no longer the primary")
}

fn moving(Slot(slot): Slot) -> String {
    format!("slot {slot} is being moved to another shard; if that move was interrupted, finish it")
}

fn give_up(failure: Failure, may_have_run: bool) -> Error {
    match failure.into_error() {
        Error::NotApplied(cause) => unanswered(may_have_run, cause),
        error if may_have_run => Error::OutcomeUnknown(error.to_string()),
        error => error,
    }
}
