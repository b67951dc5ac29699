//! Gathers what the doctor judges, from each primary and its replicas.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use redis::InfoDict;
use tokio::time::{Instant, sleep, timeout};

use super::Store;
use super::call::{Call, Purpose, Script};
use super::facts::Facts;
use super::failure::Failure;
use super::link::Link;
use super::map::Replication;
use super::node::Node;
use super::slot::Slot;
use super::survey::PATIENCE;
use crate::{Error, Result};

static PROBE: Script = Script::new(include_str!("probe.lua"));
const PINGS: usize = 5;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// Redis's default, for servers that do not tell their own.
const USUAL_NODE_TIMEOUT: Duration = Duration::from_secs(15);

/// What the client sends by itself.
const CLIENT_COMMANDS: &str =
    "eval evalsha info ping scan select subscribe wait asking cluster|nodes cluster|slots";
/// What its scripts call.
const SCRIPT_COMMANDS: &str = "del exists get hdel hexists hget hincrby hmget hset mget mset \
    pexpireat publish sadd set smembers time unlink xadd xrange zadd zrange zrangebyscore zrem";

pub(crate) struct ShardExam {
    pub(crate) primary: Exam,
    pub(crate) replicas: Vec<Exam>,
    pub(crate) replication: Replication,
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

    /// Turns AOF on at this server. Returns whether its configuration file has the change too.
    pub(crate) async fn turn_on_aof(&self, endpoint: &str) -> Result<bool> {
        let node = self.0.address.server(endpoint)?;
        let change = async {
            let link = node.link(Purpose::Survey).await?;
            let config = |words: &[&str]| redis::cmd("CONFIG").arg(words).take();
            link.query::<()>(&config(&["SET", "appendonly", "yes"]))
                .await?;
            Ok(link.query::<()>(&config(&["REWRITE"])).await.is_ok())
        };
        let is_saved = promptly(change).await?;
        // Until the first file is whole, a crash would lose what is sold.
        while is_writing_first_aof(&examine(Arc::clone(&node)).await.vitals?, endpoint)? {
            sleep(BETWEEN_LOOKS).await;
        }
        Ok(is_saved)
    }

    /// After how long a Cluster calls a silent server down, or `None` outside a Cluster.
    pub(crate) async fn node_timeout(&self) -> Option<Duration> {
        if !self.0.topology.is_cluster {
            return None;
        }
        let question = redis::cmd("CONFIG")
            .arg(("GET", "cluster-node-timeout"))
            .take();
        let answer = self.read::<(String, u64)>(Slot(0), &question).await;
        Some(answer.map_or(USUAL_NODE_TIMEOUT, |(_, millis)| {
            Duration::from_millis(millis)
        }))
    }

    async fn examine_shard(&self, slot: Slot) -> ShardExam {
        let shard = self.0.topology.shard(slot);
        let primary = examine(Arc::clone(&shard.primary)).await;
        let (attached, denied) = match &primary.vitals {
            Ok(vitals) => (
                vitals.facts.attached.in_step.as_slice(),
                self.denied(slot).await,
            ),
            Err(error) => (&[][..], Err(error.clone())),
        };
        let replicas = attached
            .iter()
            .filter_map(|replica| self.0.address.server(replica).ok());
        ShardExam {
            replicas: join_all(replicas.map(examine)).await,
            awaited: self.replicas_needed(&shard),
            replication: shard.replication,
            primary,
            denied,
        }
    }

    async fn denied(&self, slot: Slot) -> Result<Vec<String>> {
        let scratch = self.place_in("doctor", slot);
        let channel = format!("{}:inbox:doctor", self.namespace());
        let mut call = Call::new(&PROBE, scratch.slot(), [scratch.key_arg("probe")].iter());
        call.arg(&channel).read_only();
        for command in SCRIPT_COMMANDS.split(' ') {
            call.arg(command.to_uppercase());
        }
        let mut denied: Vec<String> = self.run(call, self.deadline()).await?.parse()?;

        let mut direct = vec![["SCAN", "0"].as_slice(), &["WAIT", "0", "1"]];
        direct.extend(self.0.topology.is_cluster.then_some(["ASKING"].as_slice()));
        for words in direct {
            let command = redis::cmd(words[0]).arg(&words[1..]).take();
            if self.read::<()>(slot, &command).await.is_err() {
                denied.push(words[0].into());
            }
        }
        let dialler = self.0.topology.shard(slot).primary.dialler.clone();
        let subscription = async { dialler.subscriber().await?.subscribe(channel).await };
        if matches!(timeout(PATIENCE, subscription).await, Ok(Err(_))) {
            denied.push("SUBSCRIBE".into());
        }
        Ok(denied)
    }
}

/// Redis tries a first file that has failed again and again, so that must end the wait.
fn is_writing_first_aof(vitals: &Vitals, endpoint: &str) -> Result<bool> {
    if vitals.field::<u8>("aof_rewrite_in_progress") > 0 {
        return Ok(true);
    }
    if vitals.field::<String>("aof_last_bgrewrite_status") == "err" {
        let cause = format!("Redis at {endpoint} cannot write its AOF: its log says why");
        return Err(Error::NotApplied(cause));
    }
    Ok(vitals.field::<u8>("aof_rewrite_scheduled") > 0)
}

async fn examine(node: Arc<Node>) -> Exam {
    let taken = async { vitals(&*node.link(Purpose::Survey).await?).await };
    Exam {
        vitals: promptly(taken).await,
        endpoint: node.endpoint.clone(),
    }
}

async fn promptly<T>(exchange: impl Future<Output = Result<T, Failure>>) -> Result<T> {
    let silent = |_| Err(Failure::NotRun("no answer in time".into()));
    let answer = timeout(PATIENCE, exchange).await.unwrap_or_else(silent);
    answer.map_err(Failure::into_error)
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
