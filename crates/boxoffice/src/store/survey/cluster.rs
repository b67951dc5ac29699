//! Cluster. A replica counts until it has the `fail` flag, which takes a majority of primaries.

use std::sync::Arc;

use rand::seq::SliceRandom;

use super::{Servers, ask, gather};
use crate::store::Slot;
use crate::store::address::endpoint;
use crate::store::topology::{Map, Shard};
use crate::{Error, Result};

/// How many servers are asked at a time.
const SAMPLE: usize = 3;

pub(super) struct Cluster {
    seeds: Vec<String>,
    members: Vec<Member>,
}

/// One line of CLUSTER NODES.
struct Member {
    id: String,
    endpoint: String,
    is_primary: bool,
    has_failed: bool,
    primary_id: String,
    epoch: u64,
    /// The first slot of each of its ranges.
    ranges: Vec<Slot>,
}

impl Cluster {
    pub(super) fn new(seeds: Vec<String>) -> Self {
        let members = Vec::new();
        Self { seeds, members }
    }

    pub(super) async fn survey(&mut self, servers: &mut Servers) -> Result<Map> {
        let alive = self.members.iter().filter(|member| !member.has_failed);
        let mut known: Vec<_> = alive.map(|member| member.endpoint.clone()).collect();
        known.shuffle(&mut rand::rng());
        known.truncate(SAMPLE);
        let members = match newest_listing(servers, &known).await {
            Ok(members) => members,
            Err(_) => newest_listing(servers, &self.seeds).await?,
        };
        // A server that was cut off still lists the old primaries. Epochs start again only in a
        // Cluster that was built anew.
        let is_same_cluster =
            (members.iter()).any(|new| self.members.iter().any(|old| old.id == new.id));
        if !is_same_cluster || epoch(&members) >= epoch(&self.members) {
            self.members = members;
        }
        self.map(servers)
    }

    fn map(&self, servers: &mut Servers) -> Result<Map> {
        let is_member = |known: &String| self.members.iter().any(|m| m.endpoint == *known);
        servers.nodes.retain(|known, _| is_member(known));
        let mut map = Map::default();
        // A primary without slots may be importing its first.
        let serves = |m: &&Member| m.is_primary && !(m.has_failed && m.ranges.is_empty());
        for primary in self.members.iter().filter(serves) {
            let could_replace = |m: &&Member| m.primary_id == primary.id && !m.has_failed;
            let index = map.shards.len();
            map.ranges
                .extend(primary.ranges.iter().map(|&first| (first, index)));
            map.shards.push(Shard {
                primary: servers.node(&primary.endpoint)?,
                replicas: self.members.iter().filter(could_replace).count(),
                run_id: None,
            });
        }
        if map.ranges.is_empty() {
            return Err(Error::NotApplied(
                "the Cluster has no slots assigned".into(),
            ));
        }
        map.ranges.sort_unstable();
        Ok(map)
    }
}

async fn newest_listing(servers: &mut Servers, endpoints: &[String]) -> Result<Vec<Member>> {
    let mut questions = Vec::new();
    for asked in endpoints {
        questions.push(ask(servers.node(asked)?, move |link: Arc<_>| async move {
            let listing: String = link.query(redis::cmd("CLUSTER").arg("NODES")).await?;
            Ok(listing
                .lines()
                .filter_map(|line| member(line, asked))
                .collect::<Vec<_>>())
        }));
    }
    let listings = gather(questions, |listings| !listings.is_empty()).await?;
    Ok(listings
        .into_iter()
        .max_by_key(|members| epoch(members))
        .unwrap_or_default())
}

fn epoch(members: &[Member]) -> u64 {
    members.iter().map(|member| member.epoch).max().unwrap_or(0)
}

/// Reads `id ip:port@bus[,hostname] flags primary ping pong epoch link slots…`.
fn member(line: &str, asked: &str) -> Option<Member> {
    let words: Vec<_> = line.split(' ').collect();
    let [id, address, flags, primary_id, _, _, epoch, _, slots @ ..] = words.as_slice() else {
        return None;
    };
    let has = |flag| flags.split(',').any(|other| other == flag);
    if has("noaddr") || has("handshake") {
        return None;
    }
    let (host, port) = address.split('@').next()?.rsplit_once(':')?;
    let first_slot = |range: &&str| range.split('-').next()?.parse().ok().map(Slot);
    Some(Member {
        id: (*id).into(),
        // A lone server does not know its own address.
        endpoint: if host.is_empty() {
            asked.into()
        } else {
            endpoint(host, port)
        },
        is_primary: has("master"),
        has_failed: has("fail"),
        primary_id: (*primary_id).into(),
        epoch: epoch.parse().ok()?,
        ranges: slots.iter().filter_map(first_slot).collect(),
    })
}
