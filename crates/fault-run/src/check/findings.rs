//! The ways in which a guarantee can be broken.

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    TwoHolders,
    TooManyPermits,
    NeverFreed,
    FenceOutOfOrder,
    Overspend,
    /// An acknowledged charge or return is gone, and the campaign sells on.
    LostUnnoticed,
    /// The same, but the campaign was suspended.
    LostAndNoticed,
    WrongBooks,
    WrongValue,
    OverAdmitted,
    NeverFinished,
    UnexpectedError,
}

#[derive(Debug, Serialize)]
pub(crate) struct Violation {
    pub(crate) kind: Kind,
    pub(crate) evidence: String,
}

#[derive(Debug, Default)]
pub(super) struct Findings(pub(super) Vec<Violation>);

impl Findings {
    pub(super) fn add(&mut self, kind: Kind, evidence: String) {
        self.0.push(Violation { kind, evidence });
    }
}
