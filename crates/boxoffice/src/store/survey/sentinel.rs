//! Sentinel. The primary is the one named under the highest epoch. A replica counts until a
//! majority of all Sentinels would not promote it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::ask::{Servers, ask, gather};
use super::census::Census;
use super::followers::Followers;
use crate::Result;
use crate::store::endpoint::endpoint;
use crate::store::failure::Failure;
use crate::store::link::Link;
use crate::store::map::{Map, Shard};
use crate::store::node::Node;

/// A Sentinel chooses a replica by reports that are up to this old.
const VIEW_AGE_MILLIS: i64 = 5_000;
/// How long a replica takes to notice that its link is dead: Redis's default `repl-timeout`.
const LINK_TIMEOUT: Duration = Duration::from_secs(60);
const HIDDEN_IS_AWAY: &str = "one with `replica-announced no` is away; if it is gone for good, \
    run SENTINEL RESET on each Sentinel";

type Fields = BTreeMap<String, String>;

pub(super) struct Sentinels {
    service: String,
    seeds: Vec<String>,
    /// The seeds, and the Sentinels that they know.
    endpoints: BTreeSet<String>,
    nodes: BTreeMap<String, Arc<Node>>,
    census: Census,
    followers: Followers,
    absence: Option<Absence>,
}

/// Hidden replicas that every survey has missed for a while.
struct Absence {
    primary: String,
    count: usize,
    since: Instant,
    seen: Instant,
}

/// Whether a Sentinel could promote a replica.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Chance {
    None,
    /// It has not seen this server follow. A deposed primary is listed so at once, and stays so for
    /// a while after it has rejoined.
    Unconfirmed,
    Known,
}

/// What one Sentinel believes.
struct View {
    id: String,
    epoch: u64,
    primary: String,
    /// Each replica, and its chance with this Sentinel.
    replicas: BTreeMap<String, Chance>,
    /// How many more it counts but does not list, for they have `replica-announced no`.
    hidden: usize,
    /// It promotes no replica that has been parted from its primary for longer.
    max_parting: Duration,
    peers: Vec<String>,
}

impl Sentinels {
    pub(super) fn new(service: &str, seeds: Vec<String>) -> Self {
        Self {
            service: service.into(),
            endpoints: seeds.iter().cloned().collect(),
            seeds,
            nodes: BTreeMap::new(),
            census: Census::default(),
            followers: Followers::default(),
            absence: None,
        }
    }

    pub(super) async fn survey(&mut self, servers: &mut Servers) -> Result<Map> {
        let mut views = self.views(servers).await?;
        if self.meet_peers(&views) {
            views = self.views(servers).await?;
        }
        let newest = views
            .iter()
            .max_by_key(|view| view.epoch)
            .unwrap_or(&views[0]);
        let primary = servers.node(&newest.primary)?;
        servers.nodes.retain(|known, _| *known == newest.primary);

        let (mut candidates, others) = sort_replicas(&views, &newest.primary, Chance::Known);
        let (possible, _) = sort_replicas(&views, &newest.primary, Chance::Unconfirmed);
        let unconfirmed = &possible - &candidates;
        candidates.extend(
            self.followers
                .confirm(servers, &primary, &unconfirmed)
                .await?,
        );
        let listed = &candidates | &others;
        let facts = self.followers.primary();
        let count = self.census.take(&servers.address, candidates, facts).await;
        let present = facts.iter().flat_map(|facts| {
            let attached = &facts.attached;
            attached.in_step.iter().chain(&attached.copying)
        });
        let unlisted = present.filter(|one| !listed.contains(*one)).count();
        let present = unlisted.saturating_sub(count.renamed);
        let mut replication = count.replication;
        if let hidden @ 1.. = self.missing_hidden(&views, &newest.primary, present) {
            replication.needed += hidden;
            replication
                .missing
                .get_or_insert_with(|| HIDDEN_IS_AWAY.into());
        }
        let shard = Shard::new(primary, replication, self.followers.primary());
        Ok(Map::of_one(shard))
    }

    /// How many hidden replicas could be promoted, though they are not among the `present`. No
    /// Sentinel says when it calls one down, so it counts until it must be too far behind.
    fn missing_hidden(&mut self, views: &[View], primary: &str, present: usize) -> usize {
        let hidden = views.iter().map(|view| view.hidden).max().unwrap_or(0);
        let (count, now) = (hidden.saturating_sub(present), Instant::now());
        let goes_on = |absence: &Absence| {
            absence.primary == primary
                && count <= absence.count
                && now - absence.seen < LINK_TIMEOUT
        };
        let since = (self.absence.take().filter(goes_on)).map_or(now, |absence| absence.since);
        self.absence = Some(Absence {
            primary: primary.into(),
            count,
            since,
            seen: now,
        });
        let could_promote = |view: &View| now - since < view.max_parting + LINK_TIMEOUT;
        if views.iter().any(could_promote) {
            count
        } else {
            0
        }
    }

    async fn views(&mut self, servers: &Servers) -> Result<Vec<View>> {
        self.nodes.retain(|known, _| self.endpoints.contains(known));
        for endpoint in &self.endpoints {
            if !self.nodes.contains_key(endpoint) {
                let node = servers.address.sentinel(endpoint)?;
                self.nodes.insert(endpoint.clone(), node);
            }
        }
        let service = self.service.as_str();
        let questions: Vec<_> = (self.nodes.values())
            .map(|node| ask(Arc::clone(node), move |link| view(link, service)))
            .collect();
        let has_majority = |views: &[View]| {
            let ids: BTreeSet<_> = views.iter().map(|view| &view.id).collect();
            ids.len() >= majority(views)
        };
        let mut views = gather(questions, has_majority).await?;
        // One Sentinel may be known by two names.
        views.sort_by(|a, b| a.id.cmp(&b.id));
        views.dedup_by(|a, b| a.id == b.id);
        Ok(views)
    }

    /// Returns whether any is new.
    fn meet_peers(&mut self, views: &[View]) -> bool {
        let peers = views.iter().flat_map(|view| &view.peers);
        let endpoints: BTreeSet<_> = self.seeds.iter().chain(peers).cloned().collect();
        let has_new = !endpoints.is_subset(&self.endpoints);
        self.endpoints = endpoints;
        has_new
    }
}

fn majority(views: &[View]) -> usize {
    let peers = views.iter().map(|view| view.peers.len()).max();
    peers.unwrap_or(0).div_ceil(2) + 1
}

/// The replicas that have at least this chance unless a majority denies it, and the rest.
fn sort_replicas(
    views: &[View],
    primary: &str,
    least: Chance,
) -> (BTreeSet<String>, BTreeSet<String>) {
    let agreeing = || views.iter().filter(|view| view.primary == primary);
    let has_a_chance = |replica: &String| {
        let against = agreeing().filter(|view| view.replicas.get(replica) < Some(&least));
        against.count() < majority(views)
    };
    let listed = agreeing().flat_map(|view| view.replicas.keys());
    listed
        .filter(|replica| *replica != primary)
        .cloned()
        .partition(has_a_chance)
}

async fn view(link: Arc<Link>, service: &str) -> Result<View, Failure> {
    if !link.facts().is_sentinel {
        return Err(Failure::NotRun(format!(
            "{} is not a Sentinel",
            link.endpoint
        )));
    }
    let mut questions = redis::pipe();
    questions.cmd("SENTINEL").arg("MYID");
    // During a failover, only GET-MASTER-ADDR-BY-NAME already names the promoted replica.
    for question in ["MASTER", "GET-MASTER-ADDR-BY-NAME", "REPLICAS", "SENTINELS"] {
        questions.cmd("SENTINEL").arg(question).arg(service);
    }
    type Answers = (String, Fields, (String, String), Vec<Fields>, Vec<Fields>);
    let (id, primary, (host, port), replicas, peers): Answers = link.query_all(&questions).await?;
    Ok(View {
        id,
        epoch: field(&primary, "config-epoch").parse().unwrap_or(0),
        primary: endpoint(&host, &port),
        replicas: (replicas.iter())
            .map(|replica| (endpoint_of(replica), chance(replica, &primary)))
            .collect(),
        hidden: (field(&primary, "num-slaves").parse::<usize>())
            .map_or(0, |all| all.saturating_sub(replicas.len())),
        max_parting: Duration::from_millis(max_parting_millis(&primary).unsigned_abs()),
        peers: peers.iter().map(endpoint_of).collect(),
    })
}

/// Sentinel's own rule for choosing a replica, with its doubts settled in the replica's favour.
fn chance(replica: &Fields, primary: &Fields) -> Chance {
    let parted_for = millis(replica, "master-link-down-time") - millis(primary, "s-down-time");
    if parted_for > max_parting_millis(primary)
        || field(replica, "slave-priority") == "0"
        || field(replica, "flags").contains("s_down")
    {
        Chance::None
    } else if field(replica, "master-host") == "?" {
        Chance::Unconfirmed
    } else {
        Chance::Known
    }
}

fn max_parting_millis(primary: &Fields) -> i64 {
    10 * millis(primary, "down-after-milliseconds") + VIEW_AGE_MILLIS
}

fn millis(fields: &Fields, name: &str) -> i64 {
    field(fields, name).parse().unwrap_or(0)
}

fn endpoint_of(server: &Fields) -> String {
    endpoint(field(server, "ip"), field(server, "port"))
}

fn field<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}
