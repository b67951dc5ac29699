use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Findings, Kind};
use crate::history::{Answer, History, Request};

pub(super) fn check(history: &History, findings: &mut Findings) {
    let flights = history.grouped(|call| match &call.request {
        Request::Flight { key, .. } => Some(key),
        _ => None,
    });
    for (key, calls) in flights {
        let offers = calls.iter().filter_map(|call| match &call.request {
            Request::Flight { offer, .. } => Some(offer),
            _ => None,
        });
        let offers: BTreeSet<_> = offers.collect();
        let mut values = BTreeMap::new();
        for call in &calls {
            let Some(Answer::Value { generation, value }) = call.answer() else {
                continue;
            };
            let first = *values.entry(generation).or_insert(value);
            if first != value || !offers.contains(value) {
                let evidence = format!("{key}: generation {generation} was {first} and {value}");
                findings.add(Kind::WrongValue, evidence);
            }
        }
    }
}
