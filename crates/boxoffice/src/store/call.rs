//! A run of a Lua script, and its reply.

use std::borrow::Cow;
use std::sync::OnceLock;

use bytes::BufMut;
use redis::{Arg, Cmd, FromRedisValue, RedisWrite, ToRedisArgs, Value};
use tokio::time::Instant;

use super::slot::Slot;
use crate::{Error, Result};

/// A lone call fits in this much, so that its command never has to grow.
const USUAL_WORDS: usize = 16;
const USUAL_BYTES: usize = 512;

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

/// What a connection to a server is for. Waiting for replicas blocks a connection, so what must not
/// be held up has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Main,
    /// Takes the calls of `Main` that wait for no replica.
    Direct,
    Leases,
    Survey,
}

/// How a command is delivered.
#[derive(Clone, Copy)]
pub(super) struct Delivery {
    pub(super) slot: Slot,
    pub(super) purpose: Purpose,
    pub(super) needs: Needs,
    pub(super) writes: bool,
    pub(super) is_replicated: bool,
}

impl Delivery {
    fn of_read(slot: Slot) -> Self {
        Self {
            slot,
            purpose: Purpose::Direct,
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
    /// EVALSHA, as far as it has been written.
    command: Cmd,
    delivery: Delivery,
}

impl Call {
    pub(crate) fn new(
        script: &'static Script,
        slot: Slot,
        keys: impl Iterator<Item: ToRedisArgs> + Clone,
    ) -> Self {
        let mut command = Cmd::with_capacity(USUAL_WORDS, USUAL_BYTES);
        command.arg(("EVALSHA", script.digest(), keys.clone().count()));
        keys.for_each(|key| key.write_redis_args(&mut command));
        let delivery = Delivery {
            purpose: Purpose::Main,
            writes: true,
            ..Delivery::of_read(slot)
        };
        Self {
            script,
            command,
            delivery,
        }
    }

    pub(crate) fn arg(&mut self, arg: impl ToRedisArgs) -> &mut Self {
        self.command.arg(arg);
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

    pub(crate) fn on(&mut self, purpose: Purpose) -> &mut Self {
        self.delivery.purpose = purpose;
        self
    }

    pub(super) fn seal(mut self) -> Parcel<'static> {
        self.command.arg("0");
        if self.delivery.purpose == Purpose::Main && !self.delivery.is_replicated {
            self.delivery.purpose = Purpose::Direct;
        }
        Parcel {
            command: Cow::Owned(self.command),
            script: Some(self.script),
            delivery: self.delivery,
        }
    }
}

/// One argument, in two parts.
#[derive(Clone, Copy)]
pub(crate) struct Joined<'a>(pub(crate) &'a [u8], pub(crate) &'a [u8]);

impl Joined<'_> {
    pub(crate) fn append_to(self, mut out: impl BufMut) {
        out.put_slice(self.0);
        out.put_slice(self.1);
    }

    pub(crate) fn to_vec(self) -> Vec<u8> {
        [self.0, self.1].concat()
    }
}

impl ToRedisArgs for Joined<'_> {
    fn write_redis_args<W: RedisWrite + ?Sized>(&self, out: &mut W) {
        self.append_to(out.bufmut_for_next_arg(self.0.len() + self.1.len()));
    }
}

/// A command that is ready to be sent, as often as it takes.
pub(super) struct Parcel<'a> {
    pub(super) command: Cow<'a, Cmd>,
    script: Option<&'static Script>,
    pub(super) delivery: Delivery,
}

impl<'a> Parcel<'a> {
    pub(super) fn of_read(slot: Slot, command: &'a Cmd) -> Self {
        Self {
            command: Cow::Borrowed(command),
            script: None,
            delivery: Delivery::of_read(slot),
        }
    }

    /// Asks, harmlessly, for the keys that the script would use.
    pub(super) fn look_for_keys(&self) -> Cmd {
        let mut words = self
            .command
            .args_iter()
            .skip(2)
            .filter_map(|word| match word {
                Arg::Simple(bytes) => Some(bytes),
                _ => None,
            });
        let count = (words.next()).and_then(|count| str::from_utf8(count).ok()?.parse().ok());
        let keys: Vec<_> = words.take(count.unwrap_or(0)).collect();
        redis::cmd("EXISTS").arg(keys).take()
    }

    /// Rewrites a script's call for the next attempt.
    pub(super) fn readdress(&mut self, copy: Resend) {
        let Some(script) = self.script else { return };
        let mut command = Cmd::new();
        if copy.with_source {
            command.arg(("EVAL", script.source));
        } else {
            command.arg(("EVALSHA", script.digest()));
        }
        let words = self.command.args_iter();
        let all_but_last = words.len() - 1;
        for word in words.take(all_but_last).skip(2) {
            if let Arg::Simple(bytes) = word {
                command.arg(bytes);
            }
        }
        command.arg(copy.may_have_run);
        self.command = Cow::Owned(command);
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
