//! Reads what CLUSTER NODES lists.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::store::endpoint::endpoint;
use crate::store::failure::Failure;
use crate::store::link::Link;

/// One server, as the server that was asked knows it.
#[derive(Clone)]
pub(super) struct Member {
    pub(super) id: String,
    pub(super) endpoint: String,
    /// Its other address, if it announces a host name.
    pub(super) alias: Option<String>,
    pub(super) is_myself: bool,
    pub(super) is_primary: bool,
    pub(super) has_failed: bool,
    pub(super) primary_id: String,
    /// When it last answered, by the clock of the server that was asked.
    pub(super) heard: Duration,
    pub(super) epoch: u64,
    pub(super) ranges: Vec<RangeInclusive<u16>>,
    /// The slots that are on their way to it. A server lists only its own.
    pub(super) imports: Vec<u16>,
}

impl Member {
    pub(super) fn serves(&self, slot: u16) -> bool {
        self.ranges.iter().any(|range| range.contains(&slot))
    }
}

/// With `by_name`, a member that announces a host name is dialled by it.
pub(super) async fn list(link: &Link, by_name: bool) -> Result<Vec<Member>, Failure> {
    let listing: String = link.query(redis::cmd("CLUSTER").arg("NODES")).await?;
    Ok(read(&listing, &link.endpoint, by_name))
}

pub(super) fn read(listing: &str, asked: &str, by_name: bool) -> Vec<Member> {
    let lines = listing.lines();
    lines
        .filter_map(|line| member(line, asked, by_name))
        .collect()
}

/// It rises with every failover, and with most moves of a slot.
pub(super) fn epoch(members: &[Member]) -> u64 {
    members.iter().map(|member| member.epoch).max().unwrap_or(0)
}

/// Reads `id ip:port@bus[,hostname] flags primary ping pong epoch link slots…`.
fn member(line: &str, asked: &str, by_name: bool) -> Option<Member> {
    let words: Vec<_> = line.split(' ').collect();
    let [
        id,
        address,
        flags,
        primary_id,
        _,
        pong,
        epoch,
        _,
        slots @ ..,
    ] = words.as_slice()
    else {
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
    let range = |word: &&str| {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    let import = |word: &&str| word.strip_prefix('[')?.split_once("-<-")?.0.parse().ok();
    Some(Member {
        id: (*id).into(),
        endpoint,
        alias,
        is_myself: has("myself"),
        is_primary: has("master"),
        has_failed: has("fail"),
        primary_id: (*primary_id).into(),
        heard: Duration::from_millis(pong.parse().unwrap_or(0)),
        epoch: epoch.parse().ok()?,
        ranges: slots.iter().filter_map(range).collect(),
        imports: slots
            .iter()
            .filter_map(import)
            .filter(|_| has("myself"))
            .collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_announced_name_is_dialled_if_wanted_and_else_is_an_alias() {
        let line = "id 10.0.0.1:7000@17000,a.example myself,master - 0 0 3 connected \
                    0-9 12 [5->-other] [77-<-other]";
        let read = |by_name| member(line, "seed:1", by_name).unwrap();
        assert_eq!(read(true).endpoint, "a.example:7000");
        assert_eq!(read(false).endpoint, "10.0.0.1:7000");
        assert_eq!(read(false).alias.as_deref(), Some("a.example:7000"));
        assert_eq!(read(false).ranges, [0..=9, 12..=12]);
        assert_eq!(read(false).imports, [77]);
    }
}
