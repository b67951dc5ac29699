//! Cluster. A replica counts until it has the `fail` flag, which takes a majority of primaries.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use rand::seq::SliceRandom;
use redis::{FromRedisValue, Value};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};

use super::ask::{GLANCE, Servers, ask, gather};
use super::census::Census;
use super::listing::{Member, epoch, list};
use super::moves::{moving_slots, recent_primaries};
use crate::store::address::Address;
use crate::store::endpoint::endpoint;
use crate::store::facts::Facts;
use crate::store::link::Link;
use crate::store::map::{Map, Replication, Shard};
use crate::store::node::Node;
use crate::store::slot::Slot;
use crate::{Error, Result};

/// How many servers are asked for the listing at a time.
const SAMPLE: usize = 3;
/// For how long a listing is preferred to those with older epochs. An old one costs only time: its
/// primaries cannot reach the replicas that it lists.
const MAX_DISTRUST: Duration = Duration::from_secs(5);
/// How often each primary is asked about itself, while nothing changes.
const BETWEEN_REPORTS: Duration = Duration::from_millis(900);
/// How long the first answer is waited for, which takes a new connection.
const FIRST_REPORT: Duration = Duration::from_secs(1);
/// A client that has not asked for longer may have missed the start of an import.
const LAPSE: Duration = Duration::from_secs(3);

pub(super) struct Cluster {
    seeds: Vec<String>,
    /// Whether members are dialled by the host names that they announce, once that is decided.
    by_name: Option<bool>,
    members: Vec<Member>,
    adopted: Instant,
    /// By the primary's id.
    reports: BTreeMap<String, Report>,
}

type Answer = (Facts, Vec<Member>);

/// What a primary last said of itself. It stands while the primary is silent.
#[derive(Default)]
struct Report {
    /// When it was last asked, and the Cluster's epoch then.
    asked: Option<(Instant, u64)>,
    pending: Option<JoinHandle<Result<Answer>>>,
    facts: Option<Facts>,
    own_line: Option<Member>,
    census: Census,
}

impl Cluster {
    pub(super) fn new(seeds: Vec<String>) -> Self {
        Self {
            seeds,
            by_name: None,
            members: Vec::new(),
            adopted: Instant::now(),
            reports: BTreeMap::new(),
        }
    }

    pub(super) async fn survey(&mut self, servers: &mut Servers) -> Result<Map> {
        let by_name = match self.by_name {
            Some(by_name) => by_name,
            None => *self
                .by_name
                .insert(wants_names(servers, &self.seeds).await?),
        };
        let alive = self.members.iter().filter(|member| !member.has_failed);
        let mut known: Vec<_> = alive.map(|member| member.endpoint.clone()).collect();
        known.shuffle(&mut rand::rng());
        known.truncate(SAMPLE);
        let members = match newest_listing(servers, &known, by_name).await {
            Ok(members) => members,
            Err(_) => newest_listing(servers, &self.seeds, by_name).await?,
        };
        // A server that was cut off still lists the old primaries, under older epochs. But the
        // highest epoch also falls when its owner is removed, or the Cluster is built anew.
        if epoch(&members) >= epoch(&self.members) || self.adopted.elapsed() > MAX_DISTRUST {
            (self.members, self.adopted) = (members, Instant::now());
        }
        let is_member = |known: &String| self.members.iter().any(|m| m.endpoint == *known);
        servers.nodes.retain(|known, _| is_member(known));
        self.map(servers).await
    }

    async fn map(&mut self, servers: &mut Servers) -> Result<Map> {
        let members = &self.members;
        let mut primaries: Vec<_> = members.iter().filter(|m| m.is_primary).collect();
        // So that a shard keeps its index from one survey to the next.
        primaries.sort_by_key(|primary| primary.ranges.first().map_or(u16::MAX, |r| *r.start()));
        let mut visits = Vec::new();
        for primary in primaries {
            let mut report = self.reports.remove(&primary.id).unwrap_or_default();
            let (node, address) = (
                servers.node(&primary.endpoint)?,
                Arc::clone(&servers.address),
            );
            visits.push(async move {
                report.refresh(&node, primary, members).await;
                let replication = report.count_replicas(&address, primary, members).await;
                let shard = Shard::new(node, replication, report.facts.as_ref());
                (primary, report, shard)
            });
        }

        let visited = join_all(visits).await;
        self.reports.clear();
        let mut map = Map::default();
        for (primary, report, shard) in visited {
            self.reports.insert(primary.id.clone(), report);
            // A primary without slots may be importing its first.
            if primary.has_failed && primary.ranges.is_empty() {
                continue;
            }
            let index = map.shards.len();
            let firsts = primary.ranges.iter().map(|range| Slot(*range.start()));
            map.ranges.extend(firsts.map(|first| (first, index)));
            map.shards.push(Shard {
                alias: primary.alias.as_deref().map(Arc::from),
                has_slots: !primary.ranges.is_empty(),
                ..shard
            });
        }
        if map.ranges.is_empty() {
            return Err(Error::NotApplied(
                "the Cluster has no slots assigned".into(),
            ));
        }
        map.ranges.sort_unstable();
        map.moving = moving_slots(members, |m| self.reports.get(&m.id)?.own_line.as_ref());
        Ok(map)
    }
}

impl Report {
    async fn refresh(&mut self, node: &Arc<Node>, primary: &Member, members: &[Member]) {
        self.listen(Duration::ZERO).await;
        let is_changing = |own: &Member| !own.imports.is_empty() || own.ranges != primary.ranges;
        let is_changing = !primary.has_failed && self.own_line.as_ref().is_some_and(is_changing);
        let is_fresh = (self.asked)
            .is_some_and(|(at, then)| at.elapsed() < BETWEEN_REPORTS && then == epoch(members));
        let is_recent = recent_primaries(members).any(|recent| recent.id == primary.id);
        if (is_fresh && !is_changing) || !is_recent || self.pending.is_some() {
            return;
        }
        if self.asked.is_some_and(|(at, _)| at.elapsed() > LAPSE) {
            self.own_line.take_if(|own| own.imports.is_empty());
        }
        let patience = match self.asked {
            None if !primary.has_failed => FIRST_REPORT,
            _ => GLANCE,
        };
        self.asked = Some((Instant::now(), epoch(members)));
        let question = ask(Arc::clone(node), |link: Arc<Link>| async move {
            tokio::try_join!(link.reread_facts(), list(&link, false))
        });
        self.pending = Some(tokio::spawn(question));
        self.listen(patience).await;
    }

    /// Takes the answer if it comes in time. A late one is kept for the next survey.
    async fn listen(&mut self, patience: Duration) {
        let Some(pending) = &mut self.pending else {
            return;
        };
        let Ok(answer) = timeout(patience, pending).await else {
            return;
        };
        self.pending = None;
        if let Ok(Ok((facts, listing))) = answer {
            self.facts = Some(facts);
            self.own_line = listing.into_iter().find(|member| member.is_myself);
        }
    }

    async fn count_replicas(
        &mut self,
        address: &Address,
        primary: &Member,
        all: &[Member],
    ) -> Replication {
        let could_replace = |m: &&Member| m.primary_id == primary.id && !m.has_failed;
        let candidates = all.iter().filter(could_replace);
        let candidates = candidates.map(|member| member.endpoint.clone()).collect();
        let census = self.census.take(address, candidates, self.facts.as_ref());
        census.await.replication
    }
}

/// Certificates are issued for names. Without TLS, CLUSTER SLOTS shows which the Cluster prefers.
async fn wants_names(servers: &mut Servers, seeds: &[String]) -> Result<bool> {
    if servers.address.uses_tls() {
        return Ok(true);
    }
    let prefers_names = |link: Arc<Link>| async move {
        let members = list(&link, false).await?;
        let names: Vec<_> = members.into_iter().filter_map(|m| m.alias).collect();
        if names.is_empty() {
            return Ok(false);
        }
        let ranges = link
            .query::<Vec<Vec<Value>>>(redis::cmd("CLUSTER").arg("SLOTS"))
            .await;
        let owner = |range: &Vec<Value>| {
            let [host, port, ..] = range.get(2)?.as_sequence()? else {
                return None;
            };
            let text = |value| String::from_redis_value_ref(value).ok();
            Some(endpoint(&text(host)?, &text(port)?))
        };
        let mut owners = ranges.iter().flatten().filter_map(owner);
        Ok(owners.any(|owner| names.contains(&owner)))
    };
    let mut questions = Vec::new();
    for seed in seeds {
        questions.push(ask(servers.node(seed)?, prefers_names));
    }
    let answers = gather(questions, |answers| !answers.is_empty()).await?;
    Ok(answers.contains(&true))
}

async fn newest_listing(
    servers: &mut Servers,
    endpoints: &[String],
    by_name: bool,
) -> Result<Vec<Member>> {
    let mut questions = Vec::new();
    for asked in endpoints {
        let question = move |link: Arc<Link>| async move { list(&link, by_name).await };
        questions.push(ask(servers.node(asked)?, question));
    }
    let listings = gather(questions, |listings| !listings.is_empty()).await?;
    let newest = listings.into_iter().max_by_key(|members| epoch(members));
    Ok(newest.unwrap_or_default())
}
