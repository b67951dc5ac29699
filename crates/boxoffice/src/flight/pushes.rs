//! Hands each message from the inbox to the claimants that watch its key.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::store::Notice;

/// A value that has just been published. Times are in microseconds on Redis's clock.
#[derive(Clone, Debug)]
pub(super) struct Published {
    pub generation: u64,
    pub expires_at: u64,
    pub life: u64,
    pub value: Bytes,
}

/// The latest push for each key. `None` says only that something has changed.
#[derive(Debug, Default)]
pub(super) struct Pushes(Mutex<HashMap<Arc<str>, Watched>>);

#[derive(Debug, Default)]
struct Watched {
    latest: watch::Sender<Option<Published>>,
    watchers: usize,
}

impl Pushes {
    pub(super) fn watch(self: &Arc<Self>, key: &Arc<str>) -> Watcher {
        let mut keys = self.0.lock();
        let watched = keys.entry(Arc::clone(key)).or_default();
        watched.watchers += 1;
        Watcher {
            pushes: Arc::clone(self),
            key: Arc::clone(key),
            latest: watched.latest.subscribe(),
        }
    }

    pub(super) fn deliver(&self, notice: Notice<'_>) {
        match notice {
            Notice::Message(message) => {
                if let Some((key, news)) = split(message)
                    && let Some(watched) = self.0.lock().get(key)
                {
                    watched.latest.send_replace(parse(news));
                }
            }
            Notice::Resync => {
                for watched in self.0.lock().values() {
                    watched.latest.send_replace(None);
                }
            }
        }
    }
}

fn split(mut message: &[u8]) -> Option<(&str, &[u8])> {
    let length = message.try_get_u16_le().ok()?;
    let (key, news) = message.split_at_checked(length.into())?;
    Some((str::from_utf8(key).ok()?, news))
}

fn parse(mut news: &[u8]) -> Option<Published> {
    let mut number = || news.try_get_f64_le().ok().map(|number| number as u64);
    Some(Published {
        generation: number()?,
        expires_at: number()?,
        life: number()?,
        value: Bytes::copy_from_slice(news),
    })
}

#[derive(Debug)]
pub(super) struct Watcher {
    pushes: Arc<Pushes>,
    key: Arc<str>,
    latest: watch::Receiver<Option<Published>>,
}

impl Watcher {
    /// Skips the pushes that have come so far.
    pub(super) fn catch_up(&mut self) {
        self.latest.mark_unchanged();
    }

    /// Waits for a push. Cancel safe.
    pub(super) async fn next(&mut self) -> Option<Published> {
        let changed = self.latest.changed().await;
        changed.expect("a key stays while it has a watcher");
        self.latest.borrow_and_update().clone()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let mut keys = self.pushes.0.lock();
        if let Some(watched) = keys.get_mut(&self.key) {
            watched.watchers -= 1;
            if watched.watchers == 0 {
                keys.remove(&self.key);
            }
        }
    }
}
