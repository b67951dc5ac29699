//! Judges a history by the documented guarantees. It shares no code with the library, and reports
//! only what no order of the concurrent calls could explain.

mod campaign;
mod findings;
mod flight;
mod lock;
#[cfg(test)]
mod tests;
mod throttle;

use self::findings::Findings;
pub(crate) use self::findings::{Kind, Violation};
use crate::history::{Answer, History};

pub(crate) fn check(history: &History) -> Vec<Violation> {
    let mut findings = Findings::default();
    lock::check(history, &mut findings);
    campaign::check(history, &mut findings);
    flight::check(history, &mut findings);
    throttle::check(history, &mut findings);
    for call in &history.calls {
        match call.answer() {
            None if !history.killed_workers.contains(&call.worker) => {
                findings.add(Kind::NeverFinished, format!("{call:?}"));
            }
            Some(Answer::Failed(_)) => findings.add(Kind::UnexpectedError, format!("{call:?}")),
            _ => {}
        }
    }
    findings.0
}
