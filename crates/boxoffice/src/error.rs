/// The result of a call to boxoffice.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call got no answer. A refusal is an answer, so it is never an `Error`.
///
/// Only after [`OutcomeUnknown`](Self::OutcomeUnknown) can the call have changed anything.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument or option is malformed, or past a limit.
    #[error("{0}")]
    Invalid(String),
    /// The thing that was named does not exist.
    #[error("{0}")]
    NotFound(String),
    /// The id or name is in use with other content.
    #[error("{0}")]
    Conflict(String),
    /// Redis could not be reached, or turned the call away. It is safe to try again.
    #[error("not applied: {0}")]
    NotApplied(String),
    /// The call may or may not have taken effect. Send it again under the same id to find out.
    #[error("outcome unknown: {0}")]
    OutcomeUnknown(String),
    /// The lock was lost before its holder had finished.
    #[error("lock lost: {0}")]
    LockLost(String),
    /// Too many calls are waiting in this process. It is safe to try again later.
    #[error("overloaded: {0}")]
    Overloaded(String),
    /// Redis is set up in a way that could break a guarantee. The message names the fix.
    #[error("unsafe Redis: {0}")]
    UnsafeServer(String),
    /// The server is too old, or the stored data is of a newer format than this version reads.
    #[error("{0}")]
    Incompatible(String),
    /// Every attempt to load a flight's value failed. This is the last one's message.
    #[error("the load failed: {0}")]
    LoadFailed(String),
    /// Redis no longer has a part of a campaign's journal that it once had.
    #[error("history lost: {0}")]
    HistoryLost(String),
}

impl Error {
    /// A stable name for the kind of error, such as `not_applied`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Invalid(_) => "invalid",
            Self::NotFound(_) => "not_found",
            Self::Conflict(_) => "conflict",
            Self::NotApplied(_) => "not_applied",
            Self::OutcomeUnknown(_) => "outcome_unknown",
            Self::LockLost(_) => "lock_lost",
            Self::Overloaded(_) => "overloaded",
            Self::UnsafeServer(_) => "unsafe_server",
            Self::Incompatible(_) => "incompatible",
            Self::LoadFailed(_) => "load_failed",
            Self::HistoryLost(_) => "history_lost",
        }
    }
}
