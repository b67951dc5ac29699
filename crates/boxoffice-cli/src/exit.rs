//! Exit statuses.

use std::io;
use std::process::ExitCode;

use boxoffice::Error;

pub(crate) const HELP: &str = "\
Exit status:
   0  done, or replayed               66  not found
   1  refused, or differences found   69  not applied: safe to try again
   2  bad usage or input              74  outcome unknown: send it again under the same id
  65  id conflict                     75  lock not acquired; 76 lock lost";

/// How the process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Exit(pub(crate) u8);

impl Exit {
    pub(crate) const DONE: Self = Self(0);
    /// Also: differences were found.
    pub(crate) const REFUSED: Self = Self(1);
    pub(crate) const BAD_INPUT: Self = Self(2);
    pub(crate) const CONFLICT: Self = Self(65);
    pub(crate) const NOT_FOUND: Self = Self(66);
    pub(crate) const NOT_APPLIED: Self = Self(69);
    pub(crate) const OUTCOME_UNKNOWN: Self = Self(74);
    /// Also: a flight's value did not come in time.
    pub(crate) const NOT_ACQUIRED: Self = Self(75);
    pub(crate) const LOCK_LOST: Self = Self(76);

    pub(crate) fn refused_if(is_refused: bool) -> Self {
        if is_refused {
            Self::REFUSED
        } else {
            Self::DONE
        }
    }

    /// An error that is not the library's or the output's is about the user's input.
    pub(crate) fn of(error: &anyhow::Error) -> Self {
        if error.is::<Unwritable>() {
            return Self::OUTCOME_UNKNOWN;
        }
        match error.downcast_ref() {
            None if error.is::<boxoffice_local::Error>() => Self::NOT_APPLIED,
            None | Some(Error::Invalid(_)) => Self::BAD_INPUT,
            Some(Error::Conflict(_)) => Self::CONFLICT,
            Some(Error::NotFound(_)) => Self::NOT_FOUND,
            Some(Error::OutcomeUnknown(_)) => Self::OUTCOME_UNKNOWN,
            Some(Error::LockLost(_)) => Self::LOCK_LOST,
            Some(Error::LoadFailed(_) | Error::HistoryLost(_)) => Self::REFUSED,
            Some(_) => Self::NOT_APPLIED,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}

/// Standard output failed. A stream whose reader has gone ends quietly with this.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the output: {0}")]
pub(crate) struct Unwritable(pub(crate) io::Error);
