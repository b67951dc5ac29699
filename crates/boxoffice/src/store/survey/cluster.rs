//! Cluster. A replica counts until it has the `fail` flag, which takes a majority of primaries.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rand::seq::SliceRandom;
use tokio::time::Instant;

use super::newcomers::Newcomers;
use super::{Servers, ask, gather};
use crate::store::Slot;
use crate::store::address::endpoint;
use crate::store::topology::{Map, Shard};
use crate::{Error, Result};

/// How many servers are asked at a time.
const SAMPLE: usize = 3;
/// For how long a listing is preferred to those with older epochs. An old one costs only time: its
/// primaries cannot reach the replicas that it lists.
const MAX_DISTRUST: Duration = Duration::from_secs(5);

pub(super) struct Cluster {
    seeds: Vec<String>,
    members: Vec<Member>,
    adopted: Instant,
    newcomers: Newcomers,
}

/// One line of CLUSTER NODES.
struct Member {
    id: String,
    endpoint: String,
    /// Its other address, if it announces a host name.
    alias: Option<String>,
    is_primary: bool,
    has_failed: bool,
    primary_id: String,
    epoch: u64,
    /// The first slot of each of its ranges.
    ranges: Vec<Slot>,
}

impl Cluster {
    pub(super) fn new(seeds: Vec<String>) -> Self {
        Self {
            seeds,
            members: Vec::new(),
            adopted: Instant::now(),
            newcomers: Newcomers::default(),
        }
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
        // A server that was cut off still lists the old primaries, under older epochs. But the
        // highest epoch also falls when its owner is removed, or the Cluster is built anew.
        if epoch(&members) >= epoch(&self.members) || self.adopted.elapsed() > MAX_DISTRUST {
            (self.members, self.adopted) = (members, Instant::now());
        }
        let replicas = self
            .members
            .iter()
            .filter(|m| !m.is_primary && !m.has_failed);
        let replicas = replicas.map(|replica| replica.endpoint.clone()).collect();
        let awaited = self.newcomers.sift(servers, replicas).await?.clone();
        self.map(servers, &awaited)
    }

    fn map(&self, servers: &mut Servers, awaited: &BTreeSet<String>) -> Result<Map> {
        let is_member = |known: &String| self.members.iter().any(|m| m.endpoint == *known);
        servers.nodes.retain(|known, _| is_member(known));
        let mut map = Map::default();
        // A primary without slots may be importing its first.
        let serves = |m: &&Member| m.is_primary && !(m.has_failed && m.ranges.is_empty());
        for primary in self.members.iter().filter(serves) {
            let could_replace =
                |m: &&Member| m.primary_id == primary.id && awaited.contains(&m.endpoint);
            let index = map.shards.len();
            map.ranges
                .extend(primary.ranges.iter().map(|&first| (first, index)));
            let replicas = self.members.iter().filter(could_replace).count();
            map.shards.push(Shard {
                alias: primary.alias.as_deref().map(Arc::from),
                has_slots: !primary.ranges.is_empty(),
                ..Shard::new(servers.node(&primary.endpoint)?, replicas)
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
    let by_name = servers.address.uses_tls();
    let mut questions = Vec::new();
    for asked in endpoints {
        questions.push(ask(servers.node(asked)?, move |link: Arc<_>| async move {
            let listing: String = link.query(redis::cmd("CLUSTER").arg("NODES")).await?;
            Ok(listing
                .lines()
                .filter_map(|line| member(line, asked, by_name))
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

/// Reads `id ip:port@bus[,hostname] flags primary ping pong epoch link slots…`. Certificates are
/// issued for names, so TLS goes `by_name`.
fn member(line: &str, asked: &str, by_name: bool) -> Option<Member> {
    let words: Vec<_> = line.split(' ').collect();
    let [id, address, flags, primary_id, _, _, epoch, _, slots @ ..] = words.as_slice() else {
        return None;
    };
    let has = |flag| flags.split(',').any(|other| other == flag);
    if has("noaddr") || has("handshake") {
        return None;
    }
    let (host, port) = address.split('@').next()?.rsplit_once(':')?;
    // A lone server does not know its own address.
    let by_address = if host.is_empty() {
        asked.into()
    } else {
        endpoint(host, port)
    };
    let name = address.split(',').nth(1).filter(|name| !name.is_empty());
    let (endpoint, alias) = match name.map(|name| endpoint(name, port)) {
        Some(named) if by_name => (named, Some(by_address)),
        named => (by_address, named),
    };
    let first_slot = |range: &&str| range.split('-').next()?.parse().ok().map(Slot);
    Some(Member {
        id: (*id).into(),
        endpoint,
        alias,
        is_primary: has("master"),
        has_failed: has("fail"),
        primary_id: (*primary_id).into(),
        epoch: epoch.parse().ok()?,
        ranges: slots.iter().filter_map(first_slot).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_announced_name_is_dialled_under_tls_and_else_is_an_alias() {
        let line = "id 10.0.0.1:7000@17000,a.example master - 0 0 3 connected 0-9 [5->-other]";
        let read = |by_name| member(line, "seed:1", by_name).unwrap();
        assert_eq!(read(true).endpoint, "a.example:7000");
        assert_eq!(read(false).endpoint, "10.0.0.1:7000");
        assert_eq!(read(false).alias.as_deref(), Some("a.example:7000"));
        assert_eq!(read(false).ranges, [Slot(0)]);
    }
}
