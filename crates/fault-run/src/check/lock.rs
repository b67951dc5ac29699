use super::{Findings, Kind, grouped};
use crate::history::{History, Request};

pub(super) fn check(history: &History, findings: &mut Findings) {
    let locks = grouped(history, |call| match &call.request {
        Request::Lock { name } => Some(name),
        _ => None,
    });
    for (name, calls) in locks {
        let mut holds: Vec<_> = calls.iter().filter_map(|call| call.hold).collect();
        holds.sort_by_key(|hold| hold.from);
        // If any two holds overlap or are out of order, then so are two neighbours.
        for (earlier, later) in holds.iter().zip(holds.iter().skip(1)) {
            let evidence = || format!("{name}: {earlier:?}, then {later:?}");
            if later.from < earlier.until {
                findings.add(Kind::TwoHolders, evidence());
            }
            if later.fence <= earlier.fence {
                findings.add(Kind::FenceOutOfOrder, evidence());
            }
        }
    }
}
