//! What a client's flights share, and the part of a handle that names one of them.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::change::Changer;
use super::pushes::{Pushes, deliver};
use super::read::{Found, Read, Reader};
use super::settings::Settings;
use super::value::Awaited;
use crate::Result;
use crate::batch::{Batcher, Priority};
use crate::store::{Place, Store, Topic};

/// How a round has ended: `None` until it has, or if it stopped short.
pub(super) type Ending = Option<Result<Awaited>>;

pub(crate) struct Flights {
    pub(super) store: Store,
    reads: Batcher<Reader>,
    pub(super) changes: Batcher<Changer>,
    pub(super) pushes: Arc<Pushes>,
    /// The rounds that are running, by key.
    pub(super) rounds: Mutex<HashMap<Arc<str>, watch::Sender<Ending>>>,
}

impl Flights {
    pub(crate) fn new(store: &Store) -> Self {
        let pushes = Pushes::new();
        let listener = Arc::clone(&pushes);
        (store.inbox()).listen(Topic::Flight, move |notice| deliver(&listener, notice));
        Self {
            store: store.clone(),
            reads: Batcher::new(Reader(store.clone()), store),
            changes: Batcher::new(Changer(store.clone()), store),
            pushes,
            rounds: Mutex::default(),
        }
    }
}

/// A flight whose key and settings are good.
#[derive(Clone)]
pub(super) struct Named {
    pub shared: Arc<Flights>,
    pub place: Place,
    pub key: Arc<str>,
    pub settings: Settings,
}

impl Named {
    /// `since` is the first generation that the reader has waited for, or zero.
    pub(super) fn read(&self, since: u64) -> impl Future<Output = Result<Found>> + use<> {
        let read = Read {
            key: Arc::clone(&self.key),
            refresh_ahead: self.settings.refresh_ahead,
            min_gap: self.settings.min_gap,
            since,
        };
        (self.shared.reads).call(self.place.slot(), read, Priority::Normal)
    }
}
