//! Why one attempt at a command failed, and what may be done about it.

use redis::{ErrorKind, RedisError};

use super::endpoint::endpoint;
use crate::Error;

/// The server did nothing, and may do better soon or elsewhere.
const PASSING: [&str; 8] = [
    "BUSY",
    "CLUSTERDOWN",
    "LOADING",
    "MASTERDOWN",
    "NOREPLICAS",
    "READONLY",
    "TRYAGAIN",
    "UNBLOCKED",
];
/// The server did nothing, and an operator must act.
const LASTING: [&str; 3] = ["NOAUTH", "NOPERM", "WRONGPASS"];
const NO_MEMORY: &str = "no memory is left";
const NO_DISK: &str = "the disk is full or failing";
/// How Alibaba's proxy refuses, unseen by Redis, a script that names a key through a variable.
const SCRIPT_CHECK: &str = "bad lua script for redis cluster";

/// Whether the server turned a command away because it is full.
pub(crate) fn is_out_of_memory(error: &Error) -> bool {
    matches!(error, Error::NotApplied(cause) if cause.starts_with(NO_MEMORY))
}

/// Whether the server turned a command away because it cannot write to its disk.
pub(super) fn is_out_of_disk(error: &Error) -> bool {
    matches!(error, Error::NotApplied(cause) if cause.starts_with(NO_DISK))
}

#[derive(Debug)]
pub(super) enum Failure {
    /// The command did not run. Try again.
    NotRun(String),
    /// The command may have run, or may yet. Try again on a new connection.
    Unanswered(String),
    /// The server lacks the script.
    NoScript,
    /// The slot is at this endpoint: for good, or while it moves (`is_moving`).
    Elsewhere { endpoint: String, is_moving: bool },
    /// The command did not run, and would not on another try.
    Refused(Error),
    /// The script failed, perhaps after a write.
    Crashed(String),
}

impl Failure {
    pub(super) fn of_command(asked: &str, error: &RedisError) -> Self {
        let cause = format!("Redis at {asked}: {error}");
        if let Some((target, _)) = error.redirect_node() {
            // An empty host means the host that was asked.
            let (host, port) = target.rsplit_once(':').unwrap_or_default();
            let endpoint = match asked.rsplit_once(':') {
                Some((same_host, _)) if host.is_empty() => format!("{same_host}:{port}"),
                _ => endpoint(host, port),
            };
            let is_moving = error.code() == Some("ASK");
            return Self::Elsewhere {
                endpoint,
                is_moving,
            };
        }
        let Some(code) = error.code() else {
            return Self::Unanswered(cause);
        };
        // Redis 6.2 reports a refused command inside a script as `ERR … -CODE …`.
        let detail = error.detail().unwrap_or_default();
        let is = |wanted: &&str| code == *wanted || detail.contains(&format!(" -{wanted} "));
        if code == "NOSCRIPT" {
            Self::NoScript
        } else if PASSING.iter().any(is) {
            Self::NotRun(cause)
        } else if is(&"OOM") {
            Self::Refused(Error::NotApplied(format!("{NO_MEMORY}: {cause}")))
        } else if is(&"CROSSSLOT") || detail.contains("same slot") {
            let cure = "if the server has been sharded since this client connected, connect again";
            Self::Refused(Error::NotApplied(format!("{cause}; {cure}")))
        } else if detail.contains(SCRIPT_CHECK) {
            let cure = "set the instance's parameter `script_check_enable` to 0";
            Self::Refused(Error::NotApplied(format!("{cure}: {cause}")))
        } else if is(&"MISCONF") {
            Self::Refused(Error::NotApplied(format!("{NO_DISK}: {cause}")))
        } else if LASTING.iter().any(is) {
            Self::Refused(Error::NotApplied(cause))
        } else {
            Self::Crashed(cause)
        }
    }

    pub(super) fn of_connecting(endpoint: &str, error: &RedisError) -> Self {
        if error.kind() == ErrorKind::Parse {
            return Self::NotRun(format!("what answers at {endpoint} is not Redis"));
        }
        let cause = format!("cannot connect to Redis at {endpoint}: {error}");
        let is_denied = error.kind() == ErrorKind::AuthenticationFailed
            || error.code().is_some_and(|code| LASTING.contains(&code));
        if is_denied {
            Self::Refused(Error::NotApplied(cause))
        } else {
            Self::NotRun(cause)
        }
    }

    /// The cause, if the server is away or unwell and the call will be tried again.
    pub(super) fn outage(&self) -> Option<String> {
        match self {
            Self::NotRun(cause) | Self::Unanswered(cause) => Some(cause.clone()),
            _ => None,
        }
    }

    /// For commands that change nothing.
    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Refused(error) => error,
            Self::NotRun(cause) | Self::Unanswered(cause) | Self::Crashed(cause) => {
                Error::NotApplied(cause)
            }
            Self::NoScript => Error::NotApplied("Redis lacks the script".into()),
            Self::Elsewhere { endpoint, .. } => {
                Error::NotApplied(format!("the keys have moved to {endpoint}"))
            }
        }
    }
}
