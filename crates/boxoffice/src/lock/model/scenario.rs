//! What one run of the model is made of.

use crate::lock::profile::Mode;

#[derive(Clone, Copy)]
pub(super) struct Scenario {
    /// In the order that they are opened.
    pub(super) turns: &'static [TurnOf],
    pub(super) most_holders: usize,
    /// How long the run is. A lease lasts three ticks.
    pub(super) ticks: u8,
    pub(super) faults: u8,
    pub(super) flaw: Option<Flaw>,
}

#[derive(Clone, Copy)]
pub(super) struct TurnOf {
    /// For one request of a remote caller, that caller's id.
    pub(super) process: u8,
    pub(super) callers: u16,
    pub(super) mode: Mode,
    pub(super) is_remote: bool,
}

/// A way to break the protocol on purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Flaw {
    NoAcknowledgement,
    NoStampOnExpiry,
    CounterAsStamp,
    NoStampOnResend,
    NoStampOnWithdrawal,
    SecondForgotten,
    TurnsCountedForWeights,
}
