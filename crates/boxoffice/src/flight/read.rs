//! Looks values up. A batch reads each key once, however many callers want it.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use tokio::time::Instant;

use super::Value;
use super::settings::pack;
use crate::batch::Combine;
use crate::distinct::Distinct;
use crate::store::{Call, Script, Slot, Store};
use crate::{Error, Result};

static READ: Script = Script::new(concat!(include_str!("state.lua"), include_str!("read.lua")));

/// The size of `HEADER` in `read.lua`.
const HEADER_BYTES: usize = 17;
/// Keeps one run of the script to a few milliseconds.
const MAX_KEYS: usize = 512;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Read {
    pub key: Arc<str>,
    pub refresh_ahead: Duration,
    pub min_gap: Duration,
    /// The first generation that the reader has waited for, or zero.
    pub since: u64,
}

#[derive(Clone, Debug)]
pub(super) enum Found {
    Fresh(Value<Bytes>),
    /// Still fresh, but somebody should load its successor.
    Due(Value<Bytes>),
    /// Only for this reader, which has waited since before its load began.
    Outdated(Value<Bytes>),
    /// A value with a generation below `lowest` had expired or been invalidated before this read,
    /// and the load of one above it had not begun.
    Nothing {
        lowest: u64,
    },
}

impl Found {
    pub(super) fn value(self) -> Option<Value<Bytes>> {
        match self {
            Self::Fresh(value) | Self::Due(value) | Self::Outdated(value) => Some(value),
            Self::Nothing { .. } => None,
        }
    }
}

pub(super) struct Reader(pub Store);

impl Combine for Reader {
    type Lane = Slot;
    type Request = Read;
    type Reply = Found;

    const NAME: &str = "flight read";
    const MAX_WEIGHT: usize = 8192;

    fn shard(&self, slot: &Slot) -> usize {
        self.0.shard_index(*slot)
    }

    async fn send(
        &self,
        &slot: &Slot,
        reads: Vec<Read>,
        deadline: Instant,
    ) -> Result<Vec<Result<Found>>> {
        let mut distinct = Distinct::with_capacity(1);
        let indexes: Vec<_> = reads.iter().map(|read| distinct.index(read)).collect();
        let distinct = distinct.items();

        let mut found = Vec::with_capacity(distinct.len());
        while found.len() < distinct.len() {
            let rest = &distinct[found.len()..];
            let some = &rest[..rest.len().min(MAX_KEYS)];
            found.extend(self.read_some(slot, some, deadline).await?);
        }
        Ok(indexes.iter().map(|&at| Ok(found[at].clone())).collect())
    }
}

impl Reader {
    /// Answers at least the first of `reads`, and all of them unless their values are large.
    async fn read_some(
        &self,
        slot: Slot,
        reads: &[&Read],
        deadline: Instant,
    ) -> Result<Vec<Found>> {
        let mut call = Call::new(&READ, slot, reads.iter().map(|read| &*read.key));
        let mut settings = Vec::new();
        for read in reads {
            pack(&[read.refresh_ahead, read.min_gap], &mut settings);
            settings.extend((read.since as f64).to_le_bytes());
        }
        call.arg(settings).read_only();

        let reply = self.0.run(call, deadline).await?;
        let age = reply.sent.elapsed();
        let pairs: Vec<(Vec<u8>, Vec<u8>)> = reply.parse()?;
        if pairs.is_empty() || pairs.iter().any(|(header, _)| header.len() != HEADER_BYTES) {
            return Err(malformed());
        }
        let found = |(header, value): (Vec<u8>, Vec<u8>)| decode(&header, value.into(), age);
        Ok(pairs.into_iter().map(found).collect())
    }
}

pub(super) fn malformed() -> Error {
    Error::Incompatible("a flight's reply is malformed".into())
}

fn decode(mut header: &[u8], value: Bytes, age: Duration) -> Found {
    let generation = header.get_f64_le() as u64;
    let life_left = Duration::from_micros(header.get_f64_le() as u64);
    let value = Value {
        value,
        generation,
        expires_in: life_left.saturating_sub(age),
    };
    match header.get_u8() {
        0 => Found::Nothing { lowest: generation },
        1 => Found::Fresh(value),
        2 => Found::Due(value),
        _ => Found::Outdated(value),
    }
}
