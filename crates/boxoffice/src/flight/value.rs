//! What a loader gives, and what callers get.

use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::LoadError;
use super::settings::LONGEST;
use crate::{Error, Result};

/// The largest value of a flight, in bytes.
pub const MAX_VALUE_BYTES: usize = 16 * 1024 * 1024;

/// A loader's result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loaded<T> {
    pub(super) value: T,
    pub(super) ttl: Duration,
}

impl<T> Loaded<T> {
    /// A value that lives for `ttl` from when it is published, and at most ten years. With a `ttl`
    /// of zero, it goes only to the callers who are waiting.
    pub fn new(value: T, ttl: Duration) -> Self {
        let ttl = ttl.min(LONGEST);
        Self { value, ttl }
    }
}

impl<T: Into<Bytes>> Loaded<T> {
    pub(super) fn into_bytes(self) -> Result<Loaded<Bytes>> {
        let value: Bytes = self.value.into();
        if value.len() > MAX_VALUE_BYTES {
            return Err(Error::Invalid(format!(
                "the value has {} bytes, and the limit is {MAX_VALUE_BYTES}",
                value.len()
            )));
        }
        Ok(Loaded::new(value, self.ttl))
    }
}

impl<T: Serialize + DeserializeOwned> Loaded<T> {
    pub(super) fn into_json(self) -> Result<Loaded<Vec<u8>>, LoadError> {
        let json = serde_json::to_vec(&self.value)?;
        // Some values, such as NaN, would fail every reader for as long as they lived.
        serde_json::from_slice::<T>(&json)
            .map_err(|cause| format!("the value does not survive JSON: {}", blame(&cause)))?;
        Ok(Loaded::new(json, self.ttl))
    }
}

/// A flight's value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Value<T> {
    /// What the loader returned.
    pub value: T,
    /// Names this load. A later load of the key has a higher generation.
    pub generation: u64,
    /// How much of the value's life was left when it was read.
    pub expires_in: Duration,
}

/// A value on its way to the callers who waited for it.
#[derive(Clone, Debug)]
pub(super) struct Awaited {
    pub value: Value<Bytes>,
    /// It was invalidated while it was loaded, so it is only for those who came before that began.
    pub is_outdated: bool,
}

impl Awaited {
    /// Whether it may go to a caller whose read found nothing, and that the next value has at least
    /// the generation `lowest`.
    pub(super) fn is_for(&self, lowest: u64) -> bool {
        self.value.generation >= lowest + u64::from(self.is_outdated)
    }
}

impl Value<Bytes> {
    pub(super) fn parse_json<T: DeserializeOwned>(self) -> Result<Value<T>> {
        let value = serde_json::from_slice(&self.value).map_err(|cause| {
            let (wanted, cause) = (std::any::type_name::<T>(), blame(&cause));
            Error::Incompatible(format!(
                "the flight's value is not a {wanted} in JSON: {cause}"
            ))
        })?;
        Ok(Value {
            value,
            generation: self.generation,
            expires_in: self.expires_in,
        })
    }
}

/// Where JSON went wrong. serde's own message would quote the value, which is often a secret.
fn blame(error: &serde_json::Error) -> String {
    format!("see line {}, column {}", error.line(), error.column())
}
