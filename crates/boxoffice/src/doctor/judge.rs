//! Turns what was measured into findings.

use std::time::Duration;

use super::health::FULL_PERCENT;
use super::report::{Finding, Level};
use crate::lease::Lease;
use crate::store::{Exam, ShardExam, Vitals};

const SLOW_ROUND_TRIP: Duration = Duration::from_millis(5);
const NEARLY_FULL_PERCENT: u64 = 80;

pub(super) struct Judge {
    pub(super) allows_volatile: bool,
    pub(super) trusts_failover: bool,
    pub(super) acl_rules: String,
}

struct Assessment {
    level: Level,
    summary: String,
    advice: Option<String>,
}

fn fine(summary: impl Into<String>) -> Assessment {
    Assessment {
        level: Level::Ok,
        summary: summary.into(),
        advice: None,
    }
}

fn flag(level: Level, summary: impl Into<String>, advice: impl Into<String>) -> Assessment {
    Assessment {
        level,
        summary: summary.into(),
        advice: Some(advice.into()),
    }
}

impl Judge {
    pub(super) fn shard(&self, shard: &ShardExam) -> Vec<Finding> {
        let mut assessments = Vec::new();
        match &shard.primary.vitals {
            Ok(vitals) if vitals.facts.is_loading => {
                assessments.push(("loading", loading(vitals)));
            }
            Ok(vitals) => assessments.extend([
                ("version", version(vitals)),
                ("round_trip", round_trip(vitals)),
                ("persistence", self.persistence(vitals)),
                ("eviction", self.eviction(vitals)),
                ("memory", memory(vitals)),
                ("clock", clock(vitals, None)),
                ("replicas", replicas(shard, vitals)),
                ("permissions", self.permissions(shard)),
            ]),
            Err(error) => {
                let advice = "check that the server is running, and can be reached from here";
                assessments.push((
                    "connection",
                    flag(Level::Problem, error.to_string(), advice),
                ));
            }
        }
        let mut all = findings(&shard.primary, assessments);
        for replica in &shard.replicas {
            all.extend(findings(replica, self.replica(replica, &shard.primary)));
        }
        all
    }

    /// What would matter once it is promoted.
    fn replica(&self, replica: &Exam, primary: &Exam) -> Vec<(&'static str, Assessment)> {
        match &replica.vitals {
            Ok(vitals) => vec![
                ("persistence", self.persistence(vitals)),
                ("eviction", self.eviction(vitals)),
                ("clock", clock(vitals, primary.vitals.as_ref().ok())),
            ],
            Err(error) => {
                let summary = format!("this replica could not be examined: {error}");
                let advice = "see that it has its primary's users, settings and time";
                vec![("connection", flag(Level::Warning, summary, advice))]
            }
        }
    }

    fn persistence(&self, vitals: &Vitals) -> Assessment {
        let has_failed = |field| vitals.field::<String>(field) == "err";
        let has_aof_failed = vitals.facts.has_aof && has_failed("aof_last_bgrewrite_status");
        if has_aof_failed
            || has_failed("aof_last_write_status")
            || has_failed("rdb_last_bgsave_status")
        {
            let summary = "the last write to disk failed, so Redis may refuse all writes";
            flag(Level::Problem, summary, "free its disk, and read its log")
        } else if vitals.facts.has_aof {
            fine("AOF is on")
        } else if self.trusts_failover {
            fine("AOF is off; --trust-failover says that a replica replaces a failed primary")
        } else {
            self.forgetful(
                "AOF is off, so a restart forgets orders and holders",
                "campaigns cannot be created, and locks pause for a lease after a restart",
                "set `appendonly yes`, as `boxoffice doctor --fix` does; or, on a managed service \
                 that replaces a failed primary with its replica, give --trust-failover",
            )
        }
    }

    fn eviction(&self, vitals: &Vitals) -> Assessment {
        let policy: String = vitals.field("maxmemory_policy");
        let advice = "set `maxmemory-policy noeviction`";
        if let Some(policy) = &vitals.facts.evicts_by {
            let risk = format!("maxmemory-policy {policy} can evict a budget or a lock");
            self.forgetful(&risk, "campaigns and locks are refused", advice)
        } else if vitals.facts.never_evicts {
            fine("nothing is evicted")
        } else {
            let summary = format!(
                "when memory is full, {policy} can evict throttles and flights, but no budget or lock"
            );
            flag(
                Level::Warning,
                summary,
                format!("keep memory free, or {advice}"),
            )
        }
    }

    fn forgetful(&self, risk: &str, refusal: &str, advice: &str) -> Assessment {
        if self.allows_volatile {
            flag(
                Level::Warning,
                format!("{risk}; --allow-volatile accepts that"),
                advice,
            )
        } else {
            let advice = format!("{advice}, or accept the risk with --allow-volatile");
            flag(Level::Problem, format!("{risk}: {refusal}"), advice)
        }
    }

    fn permissions(&self, shard: &ShardExam) -> Assessment {
        let advice = format!("give this user, on every server: {}", self.acl_rules);
        match &shard.denied {
            Ok(denied) if denied.is_empty() => fine("every command that is needed is allowed"),
            // Not needed until there is a replica to wait for.
            Ok(denied) if denied == &["WAIT"] && shard.awaited == 0 => flag(
                Level::Warning,
                "WAIT is denied, so no replica can be waited for",
                advice,
            ),
            Ok(denied) => flag(
                Level::Problem,
                format!("denied: {}", denied.join(", ")),
                advice,
            ),
            Err(error) => {
                let advice = format!("if that is for want of a permission, {advice}");
                flag(
                    Level::Problem,
                    format!("a trial script failed: {error}"),
                    advice,
                )
            }
        }
    }
}

fn findings(exam: &Exam, assessments: Vec<(&'static str, Assessment)>) -> Vec<Finding> {
    let finding = |(
        check,
        Assessment {
            level,
            summary,
            advice,
        },
    )| Finding {
        server: exam.endpoint.clone(),
        check,
        level,
        summary,
        advice,
    };
    assessments.into_iter().map(finding).collect()
}

/// A server that is too old has been refused on connecting.
fn version(vitals: &Vitals) -> Assessment {
    match vitals.field::<String>("valkey_version").as_str() {
        "" => fine(format!("Redis {}", vitals.facts.version)),
        valkey => fine(format!("Valkey {valkey}")),
    }
}

fn loading(vitals: &Vitals) -> Assessment {
    let percent: f64 = vitals.field("loading_loaded_perc");
    let summary = format!("Redis is loading its data ({percent:.0}% so far), and answers no call");
    flag(
        Level::Problem,
        summary,
        "wait, and then run the doctor again",
    )
}

fn round_trip(vitals: &Vitals) -> Assessment {
    let summary = format!("{:.2} ms", vitals.round_trip.as_secs_f64() * 1e3);
    if vitals.round_trip < SLOW_ROUND_TRIP {
        return fine(summary);
    }
    let summary = format!("{summary}, which every call and every change of holder takes at least");
    flag(
        Level::Warning,
        summary,
        "run closer to Redis, or look for slow commands with SLOWLOG",
    )
}

fn memory(vitals: &Vitals) -> Assessment {
    let used = vitals.field::<String>("used_memory_human");
    let Some(percent) = vitals.facts.memory_percent else {
        return fine(format!("{used} used, and no cap is reported"));
    };
    let summary = format!("{used} used, {percent}% of the cap");
    let advice = "raise `maxmemory`, or export and purge closed campaigns";
    match percent {
        ..NEARLY_FULL_PERCENT => fine(summary),
        NEARLY_FULL_PERCENT..FULL_PERCENT => flag(Level::Warning, summary, advice),
        _ => flag(
            Level::Problem,
            format!("{summary}: a full Redis refuses writes"),
            advice,
        ),
    }
}

/// A replica's clock is held against its primary's, whose leases it would inherit.
fn clock(vitals: &Vitals, primary: Option<&Vitals>) -> Assessment {
    let (reference, whose, risk) = match primary {
        Some(primary) => (
            primary.clock_lead,
            "its primary's",
            "a failover could end a lease early",
        ),
        None => (
            Some(Default::default()),
            "this machine's",
            "holds and schedules go by Redis's",
        ),
    };
    let (Some(lead), Some(reference)) = (vitals.clock_lead, reference) else {
        return flag(
            Level::Warning,
            "the server does not tell the time",
            "allow TIME",
        );
    };
    let skew = (lead - reference).unsigned_abs();
    let summary = format!("{} ms from {whose}", skew.as_millis());
    if skew < Lease::DEFAULT.margin() / 2 + vitals.round_trip {
        fine(summary)
    } else {
        flag(
            Level::Warning,
            format!("{summary}: {risk}"),
            "run NTP on both machines",
        )
    }
}

fn replicas(shard: &ShardExam, vitals: &Vitals) -> Assessment {
    let (replication, awaited) = (&shard.replication, shard.awaited);
    let promotable = replication.needed;
    let in_step = vitals.facts.attached.in_step.len();
    if in_step < awaited {
        let mut summary = format!("writes wait for {awaited}, but {in_step} in step, so they fail");
        summary.extend(replication.missing.iter().map(|who| format!(": {who}")));
        flag(
            Level::Problem,
            summary,
            "repair or stop the replica that is missing, or lower --replicas",
        )
    } else if replication.newcomers > 0 {
        let summary =
            "a replica is loading or being filled, and would lose grants if it were promoted";
        flag(
            Level::Problem,
            summary,
            "wait for it before any restart or failover",
        )
    } else if awaited < promotable {
        let summary = format!(
            "writes wait for {awaited} of {promotable}, so a failover can lose grants and make two holders"
        );
        flag(Level::Warning, summary, "use --replicas auto")
    } else if awaited == 0 {
        let summary = "none in step, so nothing is waited for: the loss of this server's disk, or a \
                       failover to a replica that is hidden from clients, loses grants";
        flag(
            Level::Warning,
            summary,
            "add a replica, or for hidden ones use --replicas N",
        )
    } else {
        fine(format!("writes wait for all {awaited}"))
    }
}
