use std::collections::BTreeSet;

use super::findings::{Findings, Kind};
use crate::history::{Answer, History, Request};

/// No period ends during a run, so each gate, counter and rate has a fixed number to give.
pub(super) fn check(history: &History, findings: &mut Findings) {
    let throttles = history.grouped(|call| match &call.request {
        Request::Gate { name } => Some(("gate", name, 1)),
        Request::Count { name, cap } => Some(("counter", name, *cap)),
        Request::Rate { name, burst } => Some(("rate", name, *burst)),
        _ => None,
    });
    for ((kind, name, most), calls) in throttles {
        let (mut admitted, mut totals) = (0, BTreeSet::new());
        for call in calls {
            match call.answer() {
                Some(Answer::Done) => admitted += 1,
                Some(Answer::Counted(total)) => {
                    admitted += 1;
                    if !totals.insert(total) {
                        findings.add(Kind::WrongValue, format!("{name} reached {total} twice"));
                    }
                }
                _ => {}
            }
        }
        if admitted > most {
            let evidence = format!("{kind} {name} admitted {admitted} of at most {most}");
            findings.add(Kind::OverAdmitted, evidence);
        }
    }
}
