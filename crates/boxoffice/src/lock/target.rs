//! What a turn takes, and which keys that is.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::alongside::OldLock;
use crate::store::{Call, Place, Script, Slot, Store};
use crate::{Result, name};

pub(super) const KIND: &str = "lock";
pub(super) const QUEUE: &str = "queue";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Target {
    Queue { name: Box<str>, place: Place },
    Old(OldLock),
}

impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.rank().1.as_bytes());
    }
}

impl Target {
    pub(super) fn queue(store: &Store, name: &str) -> Result<Arc<Self>> {
        name::check("lock name", name)?;
        let (name, place) = (name.into(), store.place(KIND, name));
        Ok(Arc::new(Self::Queue { name, place }))
    }

    /// `None` for an old lock.
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Queue { name, .. } => Some(name),
            Self::Old(_) => None,
        }
    }

    pub(super) fn is_old(&self) -> bool {
        matches!(self, Self::Old(_))
    }

    /// Every caller takes its targets in this order, so that none can deadlock.
    pub(super) fn rank(&self) -> (bool, &str) {
        match self {
            Self::Queue { name, .. } => (false, name),
            Self::Old(old) => (true, old.key()),
        }
    }

    pub(super) fn slot(&self, store: &Store) -> Slot {
        match self {
            Self::Queue { place, .. } => place.slot(),
            Self::Old(old) => store.slot_of(old.key()),
        }
    }

    pub(super) fn place(&self) -> Option<&Place> {
        match self {
            Self::Queue { place, .. } => Some(place),
            Self::Old(_) => None,
        }
    }
}

/// A call with the keys that format.lua expects. On a Cluster it can serve only one lock.
pub(super) fn call_on(script: &'static Script, store: &Store, locks: &[&Place]) -> Call {
    let all = (!store.is_sharded()).then(|| store.place("locks", "all"));
    let shared = all.as_ref().unwrap_or(locks[0]);
    let shared_keys = ["order", "turns", "floor"].map(|key| shared.key_arg(key));
    let queues = locks.iter().map(|lock| lock.key_arg(QUEUE));
    Call::new(script, shared.slot(), shared_keys.into_iter().chain(queues))
}
