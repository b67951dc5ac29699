//! What an audit can find.

use std::fmt;

use crate::campaign::Limit;

/// Something that is wrong with the books.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Discrepancy {
    /// An entry is missing, repeated or out of order.
    Gap {
        /// The sequence number that was due.
        expected: u64,
    },
    /// An entry cannot follow those before it.
    Impossible {
        /// The entry's sequence number.
        seq: u64,
        /// Why not.
        why: String,
    },
    /// A grant that was not a repair went past a limit.
    OverLimit {
        /// The entry's sequence number.
        seq: u64,
        /// Which limit.
        limit: Limit,
    },
    /// Redis has something other than what the journal adds up to.
    Differs {
        /// Which balance, order or subject.
        what: String,
        /// What the journal gives.
        journal: String,
        /// What Redis has.
        live: String,
    },
}

impl Discrepancy {
    /// A stable name for its kind, such as `gap`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Gap { .. } => "gap",
            Self::Impossible { .. } => "impossible",
            Self::OverLimit { .. } => "over_limit",
            Self::Differs { .. } => "differs",
        }
    }

    pub(super) fn between<T: PartialEq + fmt::Debug>(
        what: impl fmt::Display,
        journal: &T,
        live: &T,
    ) -> Option<Self> {
        (journal != live).then(|| Self::Differs {
            what: what.to_string(),
            journal: format!("{journal:?}"),
            live: format!("{live:?}"),
        })
    }
}

impl fmt::Display for Discrepancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gap { expected } => write!(f, "entry {expected} is missing or out of place"),
            Self::Impossible { seq, why } => write!(f, "entry {seq} is impossible: {why}"),
            Self::OverLimit { seq, limit } => write!(f, "entry {seq} goes past the limit {limit}"),
            Self::Differs {
                what,
                journal,
                live,
            } => write!(f, "{what}: the journal gives {journal}, Redis has {live}"),
        }
    }
}
