//! Gathers what the doctor judges, from each primary and its replicas.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use redis::InfoDict;
use tokio::time::{Instant, timeout};

use super::facts::Facts;
use super::failure::Failure;
use super::link::Link;
use super::node::Node;
use super::survey::PATIENCE;
use super::{Call, Channel, Place, Script, Slot, Store};
use crate::{Error, Result};

static PROBE: Script = Script::new(include_str!("probe.lua"));
const PINGS: usize = 5;

/// What the client sends by itself.
const CLIENT_COMMANDS: &str =
    "eval evalsha info ping scan select subscribe wait asking cluster|nodes";
/// What its scripts call.
const SCRIPT_COMMANDS: &str = "del exists get hdel hexists hget hincrby hmget hset mget mset \
    pexpireat publish sadd set smembers time unlink xadd xrange zadd zrange zrangebyscore zrem";

pub(crate) struct ShardExam {
    pub(crate) primary: Exam,
    pub(crate) replicas: Vec<Exam>,
    /// How many replicas could be promoted.
    pub(crate) promotable: usize,
    /// How many this client waits for.
    pub(crate) awaited: usize,
    /// The commands that this user lacks.
    pub(crate) denied: Result<Vec<String>>,
}

pub(crate) struct Exam {
    pub(crate) endpoint: String,
    pub(crate) vitals: Result<Vitals>,
}

pub(crate) struct Vitals {
    pub(crate) facts: Facts,
    info: InfoDict,
    pub(crate) round_trip: Duration,
    /// How far the server's clock is ahead of this machine's, if it tells the time.
    pub(crate) clock_lead: Option<SignedDuration>,
}

impl Vitals {
    /// A field of INFO, or its type's default.
    pub(crate) fn field<T: std::str::FromStr + Default>(&self, name: &str) -> T {
        let text = self.info.get::<String>(name);
        text.and_then(|text| text.parse().ok()).unwrap_or_default()
    }
}

impl Store {
    /// The least that an ACL user needs, as rules for `ACL SETUSER`.
    pub(crate) fn acl_rules(&self) -> String {
        let commands = CLIENT_COMMANDS.split(' ').chain(SCRIPT_COMMANDS.split(' '));
        let commands: Vec<_> = commands.collect();
        format!(
            "~{0}:* resetchannels &{0}:* +{1}",
            self.namespace(),
            commands.join(" +")
        )
    }

    pub(crate) async fn examine(&self) -> Vec<ShardExam> {
        let topology = &self.0.topology;
        self.freshen_map().await;
        join_all(
            topology
                .slots()
                .into_iter()
                .map(|slot| self.examine_shard(slot)),
        )
        .await
    }

    async fn examine_shard(&self, slot: Slot) -> ShardExam {
        let shard = self.0.topology.shard(slot);
        let primary = examine(Arc::clone(&shard.primary)).await;
        let (attached, denied) = match &primary.vitals {
            Ok(vitals) => (vitals.facts.replicas.as_slice(), self.denied(slot).await),
            Err(error) => (&[][..], Err(error.clone())),
        };
        let replicas = attached
            .iter()
            .filter_map(|replica| self.0.address.server(replica).ok());
        ShardExam {
            replicas: join_all(replicas.map(examine)).await,
            promotable: shard.replicas,
            awaited: self.replicas_needed(&shard),
            primary,
            denied,
        }
    }

    async fn denied(&self, slot: Slot) -> Result<Vec<String>> {
        let scratch = self.place_beside(slot)?;
        let channel = format!("{}:inbox:doctor", self.namespace());
        let mut call = Call::new(&PROBE, scratch.slot(), [scratch.key_arg("probe")].iter());
        call.arg(&channel).read_only();
        for command in SCRIPT_COMMANDS.split(' ') {
            call.arg(command.to_uppercase());
        }
        let mut denied: Vec<String> = self.run(call, self.deadline()).await?.parse()?;

        let mut direct = vec![["SCAN", "0"].as_slice(), &["WAIT", "0", "1"]];
        direct.extend(self.0.topology.is_sharded.then_some(["ASKING"].as_slice()));
        for words in direct {
            let command = redis::cmd(words[0]).arg(&words[1..]).take();
            if self.read::<()>(slot, &command).await.is_err() {
                denied.push(words[0].into());
            }
        }
        let dialler = self.0.topology.shard(slot).primary.dialler.clone();
        let subscription = async { dialler.get_async_pubsub().await?.subscribe(channel).await };
        if matches!(timeout(PATIENCE, subscription).await, Ok(Err(_))) {
            denied.push("SUBSCRIBE".into());
        }
        Ok(denied)
    }

    /// A scratch place on the same shard as `slot`.
    fn place_beside(&self, slot: Slot) -> Result<Place> {
        let primary = |slot| self.0.topology.shard(slot).primary;
        // The first 110,000 numbers hash to every slot between them.
        let mut places = (0..110_000).map(|number| self.place("doctor", &number.to_string()));
        let place = places.find(|place| Arc::ptr_eq(&primary(place.slot()), &primary(slot)));
        place.ok_or_else(|| Error::NotApplied("the shard has just lost its slots".into()))
    }
}

async fn examine(node: Arc<Node>) -> Exam {
    let taken = timeout(PATIENCE, async {
        vitals(&*node.link(Channel::Survey).await?).await
    });
    let silent = |_| Err(Failure::NotRun("no answer in time".into()));
    let vitals = taken
        .await
        .unwrap_or_else(silent)
        .map_err(Failure::into_error);
    Exam {
        endpoint: node.endpoint.clone(),
        vitals,
    }
}

async fn vitals(link: &Link) -> Result<Vitals, Failure> {
    let info: InfoDict = link.query(&redis::cmd("INFO")).await?;
    let mut round_trip = Duration::MAX;
    let mut clock_lead = None;
    // The quickest exchange is the least disturbed.
    for _ in 0..PINGS {
        let (sent, local) = (Instant::now(), Timestamp::now());
        let time = link.query::<(i64, i32)>(&redis::cmd("TIME")).await.ok();
        if sent.elapsed() < round_trip {
            round_trip = sent.elapsed();
            let time =
                time.and_then(|(seconds, micros)| Timestamp::new(seconds, micros * 1_000).ok());
            clock_lead = time.map(|time| time.duration_since(local + round_trip / 2));
        }
    }
    Ok(Vitals {
        facts: Facts::from_info(&info),
        info,
        round_trip,
        clock_lead,
    })
}
