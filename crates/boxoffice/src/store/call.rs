//! A run of a Lua script, and its reply.

use std::sync::OnceLock;

use redis::{Arg, Cmd, FromRedisValue, ToRedisArgs, Value};
use tokio::time::Instant;

use super::Slot;
use crate::{Error, Result};

pub(crate) struct Script {
    source: &'static str,
    digest: OnceLock<String>,
}

impl Script {
    pub(crate) const fn new(source: &'static str) -> Self {
        let digest = OnceLock::new();
        Self { source, digest }
    }

    fn digest(&self) -> &str {
        (self.digest).get_or_init(|| sha1_smol::Sha1::from(self.source).digest().to_string())
    }
}

/// What a call asks of the server's set-up. Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Needs {
    Nothing,
    /// Keys without a TTL are never evicted.
    NoEviction,
    /// AOF is on.
    Persistence,
}

/// One of the connections to a server. Waiting for replicas blocks a connection, so what must not
/// be held up has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    Main,
    Leases,
    Survey,
}

/// How a command is delivered.
#[derive(Clone, Copy)]
pub(super) struct Delivery {
    pub(super) slot: Slot,
    pub(super) channel: Channel,
    pub(super) needs: Needs,
    pub(super) writes: bool,
    pub(super) is_replicated: bool,
}

impl Delivery {
    pub(super) fn of_read(slot: Slot) -> Self {
        Self {
            slot,
            channel: Channel::Main,
            needs: Needs::Nothing,
            writes: false,
            is_replicated: false,
        }
    }
}

/// The script gets one more argument after the caller's: `1` if an earlier copy of this call may
/// have run, or may still run, and otherwise `0`.
pub(crate) struct Call {
    script: &'static Script,
    keys: Cmd,
    args: Cmd,
    pub(super) delivery: Delivery,
}

impl Call {
    pub(crate) fn new(script: &'static Script, slot: Slot) -> Self {
        Self {
            script,
            keys: Cmd::new(),
            args: Cmd::new(),
            delivery: Delivery {
                writes: true,
                ..Delivery::of_read(slot)
            },
        }
    }

    pub(crate) fn key(&mut self, key: impl ToRedisArgs) -> &mut Self {
        self.keys.arg(key);
        self
    }

    pub(crate) fn arg(&mut self, arg: impl ToRedisArgs) -> &mut Self {
        self.args.arg(arg);
        self
    }

    /// The script changes nothing, so its outcome is never unknown.
    pub(crate) fn read_only(&mut self) -> &mut Self {
        self.delivery.writes = false;
        self
    }

    /// The reply counts only once the replicas have what the script wrote. A script that repeats
    /// an earlier answer must write too, because WAIT covers only this connection's writes.
    pub(crate) fn replicated(&mut self) -> &mut Self {
        self.delivery.is_replicated = true;
        self
    }

    pub(crate) fn needs(&mut self, needs: Needs) -> &mut Self {
        self.delivery.needs = needs;
        self
    }

    pub(crate) fn on(&mut self, channel: Channel) -> &mut Self {
        self.delivery.channel = channel;
        self
    }

    pub(super) fn command(&self, copy: Resend) -> Cmd {
        let words = || {
            let all = self.keys.args_iter().chain(self.args.args_iter());
            all.filter_map(|word| match word {
                Arg::Simple(bytes) => Some(bytes),
                _ => None,
            })
        };
        let (verb, script) = if copy.with_source {
            ("EVAL", self.script.source)
        } else {
            ("EVALSHA", self.script.digest())
        };
        let (count, size) = words().fold((4, script.len() + 16), |(count, size), word| {
            (count + 1, size + word.len())
        });
        let mut command = Cmd::with_capacity(count, size);
        command
            .arg(verb)
            .arg(script)
            .arg(self.keys.args_iter().len());
        for word in words() {
            command.arg(word);
        }
        command.arg(copy.may_have_run);
        command
    }
}

/// What earlier attempts at a call have shown.
#[derive(Clone, Copy, Default)]
pub(super) struct Resend {
    pub(super) may_have_run: bool,
    /// The server lacks the script. EVAL loads it, even where SCRIPT LOAD is blocked.
    pub(super) with_source: bool,
}

pub(crate) struct Reply {
    pub(super) value: Value,
    pub(super) writes: bool,
    /// When the attempt that was answered was sent.
    pub(crate) sent: Instant,
    /// The server has no AOF, and had started by this time: it knows nothing from before.
    pub(crate) remembers_since: Option<Instant>,
}

impl Reply {
    pub(crate) fn parse<T: FromRedisValue>(self) -> Result<T> {
        T::from_redis_value(self.value)
            .map_err(|cause| unanswered(self.writes, format!("unexpected reply: {cause}")))
    }
}

pub(super) fn unanswered(may_have_written: bool, cause: String) -> Error {
    if may_have_written {
        Error::OutcomeUnknown(cause)
    } else {
        Error::NotApplied(cause)
    }
}
