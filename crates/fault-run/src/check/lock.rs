use super::findings::{Findings, Kind};
use crate::history::{Call, History, Hold, Mode, Request};

pub(super) fn check(history: &History, findings: &mut Findings) {
    let locks = history.grouped(|call| match &call.request {
        Request::Lock { name, .. } => Some(name),
        _ => None,
    });
    for (name, calls) in locks {
        let mut holds: Vec<_> = calls.into_iter().filter_map(held).collect();
        holds.sort_by_key(|(_, hold)| hold.from);
        check_overlaps(name, &holds, findings);
        check_fences(name, &holds, findings);
    }
    for name in &history.never_freed {
        findings.add(Kind::NeverFreed, name.clone());
    }
}

fn held(call: &Call) -> Option<(Mode, Hold)> {
    match call.request {
        Request::Lock { mode, .. } => Some((mode, call.hold?)),
        _ => None,
    }
}

fn check_overlaps(name: &str, holds: &[(Mode, Hold)], findings: &mut Findings) {
    let mut inside = Vec::<(Mode, Hold)>::new();
    for &(mode, hold) in holds {
        inside.retain(|(_, earlier)| hold.from < earlier.until);
        inside.push((mode, hold));
        let permits = inside.iter().map(|(mode, _)| match mode {
            Mode::Permits { take, .. } => *take,
            _ => 0,
        });
        if inside.len() > 1 && inside.iter().any(|(mode, _)| *mode == Mode::Exclusive) {
            findings.add(Kind::TwoHolders, format!("{name}: {inside:?}"));
        } else if matches!(mode, Mode::Permits { of, .. } if permits.sum::<u32>() > of) {
            findings.add(Kind::TooManyPermits, format!("{name}: {inside:?}"));
        }
    }
}

/// An exclusive holder's fence parts all earlier ones from all later ones.
fn check_fences(name: &str, holds: &[(Mode, Hold)], findings: &mut Findings) {
    let (mut highest, mut last_exclusive) = (0, 0);
    for &(mode, hold) in holds {
        let is_exclusive = mode == Mode::Exclusive;
        let floor = if is_exclusive {
            highest
        } else {
            last_exclusive
        };
        if hold.fence <= floor {
            findings.add(
                Kind::FenceOutOfOrder,
                format!("{name}: {floor}, then {hold:?}"),
            );
        }
        highest = highest.max(hold.fence);
        if is_exclusive {
            last_exclusive = hold.fence;
        }
    }
}
