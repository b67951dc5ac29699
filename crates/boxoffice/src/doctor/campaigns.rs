//! Findings about the campaigns that Redis holds.

use std::collections::BTreeMap;
use std::time::Duration;

use super::report::{Finding, Level};
use crate::campaign::Status;
use crate::store::Store;

/// How long Redis takes to move one order to another shard, with a UUID for its id.
const MOVE_PER_ORDER: Duration = Duration::from_micros(8);
/// Fewer move in a moment.
const FEW_ORDERS: u64 = 1_000;
/// A smaller lead is soon caught up.
const MAX_CLOCK_LEAD: Duration = Duration::from_secs(60);

pub(super) async fn judge(campaigns: &[Status], store: &Store) -> Vec<Finding> {
    let mut findings: Vec<_> = campaigns.iter().filter_map(clock).collect();
    // The least ACL denies the question, so it is not asked for nothing.
    if campaigns
        .iter()
        .any(|campaign| campaign.grants >= FEW_ORDERS)
        && let Some(node_timeout) = store.node_timeout().await
    {
        // The campaigns of a group share a slot, and so move together.
        let mut orders = BTreeMap::<_, u64>::new();
        for campaign in campaigns {
            let mover = match &campaign.definition.group {
                Some(group) => format!("the group {group:?}"),
                None => format!("the campaign {:?}", campaign.name),
            };
            *orders.entry(mover).or_default() += campaign.grants;
        }
        let too_large = |(mover, &orders): (&String, _)| resharding(mover, orders, node_timeout);
        findings.extend(orders.iter().filter_map(too_large));
    }
    findings
}

fn clock(campaign: &Status) -> Option<Finding> {
    let (name, lead) = (&campaign.name, campaign.clock_ahead.as_secs());
    (campaign.clock_ahead > MAX_CLOCK_LEAD).then(|| Finding {
        server: "campaigns".into(),
        check: "campaign_clock",
        level: Level::Problem,
        summary: format!(
            "the clock of {name:?} is {lead} s ahead of Redis's, so its holds and periods do not end"
        ),
        advice: Some("put Redis's clock right, then run `boxoffice campaign reset-clock NAME`".into()),
    })
}

fn resharding(mover: &str, orders: u64, node_timeout: Duration) -> Option<Finding> {
    let time = MOVE_PER_ORDER.mul_f64(orders as f64);
    (2 * time > node_timeout).then(|| Finding {
        server: "campaigns".into(),
        check: "resharding",
        level: Level::Warning,
        summary: format!(
            "to move {mover}, with {orders} orders, would block its shard for about {time:.1?}, \
             and a server is called down after {node_timeout:?}"
        ),
        advice: Some(format!(
            "leave its slot where it is, or first raise `cluster-node-timeout` to {}",
            (4 * time).as_millis()
        )),
    })
}
