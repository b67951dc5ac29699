use std::fmt;
use std::time::Instant;

use super::driver::Ticket;
use crate::lease::Validity;
use crate::{Error, Result};

/// A held lock. It is renewed in the background until the guard is released or dropped.
///
/// Dropping the guard releases the lock without waiting, on any thread.
#[must_use = "dropping a guard releases the lock"]
pub struct Guard {
    pub(super) fence: i64,
    pub(super) validity: Validity,
    pub(super) ticket: Ticket,
}

impl Guard {
    /// A positive number above that of every earlier grant of this lock. Have the resource refuse
    /// a fence below the highest that it has seen, and even a frozen holder can do no harm.
    pub fn fence(&self) -> i64 {
        self.fence
    }

    /// Whether the lock is still held. Once false, it stays so.
    pub fn is_valid(&self) -> bool {
        self.validity.is_valid()
    }

    /// When the lock will be lost unless it is renewed. Nobody else is granted it until a tenth of
    /// the lease after that.
    pub fn valid_until(&self) -> Instant {
        self.validity.ends_at().into_std()
    }

    /// Returns once the lock is lost: it could not be renewed, it was broken, or `max_hold` has
    /// run out. Stop the work, then drop the guard. Cancel safe.
    pub async fn lost(&self) {
        self.validity.lost().await;
    }

    /// Releases the lock, and waits until the next caller can have it. It fails with
    /// [`Error::LockLost`] if the lock had been lost before. After any other error, or if this
    /// future is dropped, the lock is free within a lease.
    pub async fn release(self) -> Result<()> {
        let was_valid = self.is_valid();
        let released = self.ticket.hand_in().await;
        if was_valid { released } else { Err(lost()) }
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard")
            .field("fence", &self.fence)
            .finish_non_exhaustive()
    }
}

pub(super) fn lost() -> Error {
    Error::LockLost("its lease or max_hold ran out, or it was broken".into())
}
