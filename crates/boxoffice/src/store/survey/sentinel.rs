//! Sentinel. The primary is the one named under the highest epoch. A replica counts until a
//! majority of all Sentinels would not promote it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Servers, ask, gather};
use crate::Result;
use crate::store::address::endpoint;
use crate::store::failure::Failure;
use crate::store::link::Link;
use crate::store::node::Node;
use crate::store::topology::{Map, Shard};

type Fields = BTreeMap<String, String>;

pub(super) struct Sentinels {
    service: String,
    seeds: Vec<String>,
    /// The seeds, and the Sentinels that they know.
    endpoints: BTreeSet<String>,
    nodes: BTreeMap<String, Arc<Node>>,
}

/// What one Sentinel believes.
struct View {
    id: String,
    epoch: u64,
    primary: String,
    /// Each replica, and whether this Sentinel could promote it.
    replicas: BTreeMap<String, bool>,
    peers: Vec<String>,
}

impl Sentinels {
    pub(super) fn new(service: &str, seeds: Vec<String>) -> Self {
        Self {
            service: service.into(),
            endpoints: seeds.iter().cloned().collect(),
            seeds,
            nodes: BTreeMap::new(),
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

        // WAIT counts any replica, so one that the Sentinels have yet to find must count too.
        let facts = ask(Arc::clone(&primary), |link| async move {
            link.reread_facts().await
        });
        let facts = tokio::time::timeout(10 * super::STRAGGLERS, facts).await;
        let attached = facts
            .ok()
            .and_then(Result::ok)
            .map_or(0, |facts| facts.replicas);
        Ok(Map::of_one(Shard {
            primary,
            replicas: promotable(&views, &newest.primary).max(attached),
            run_id: None,
        }))
    }

    async fn views(&mut self, servers: &Servers) -> Result<Vec<View>> {
        self.nodes.retain(|known, _| self.endpoints.contains(known));
        for endpoint in &self.endpoints {
            if !self.nodes.contains_key(endpoint) {
                let node = Node::new(endpoint, servers.address.sentinel(endpoint)?);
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

fn promotable(views: &[View], primary: &str) -> usize {
    let agreeing = || views.iter().filter(|view| view.primary == primary);
    let listed: BTreeSet<_> = agreeing().flat_map(|view| view.replicas.keys()).collect();
    let is_called_down = |replica: &String| {
        let against = agreeing().filter(|view| view.replicas.get(replica) != Some(&true));
        against.count() >= majority(views)
    };
    (listed.into_iter())
        .filter(|replica| *replica != primary && !is_called_down(replica))
        .count()
}

async fn view(link: Arc<Link>, service: &str) -> Result<View, Failure> {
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
            .map(|replica| (endpoint_of(replica), could_promote(replica)))
            .collect(),
        peers: peers.iter().map(endpoint_of).collect(),
    })
}

/// A deposed primary is listed as a replica at once, with no `master-host` until it becomes one.
fn could_promote(replica: &Fields) -> bool {
    !field(replica, "flags").contains("s_down") && field(replica, "master-host") != "?"
}

fn endpoint_of(server: &Fields) -> String {
    endpoint(field(server, "ip"), field(server, "port"))
}

fn field<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}
