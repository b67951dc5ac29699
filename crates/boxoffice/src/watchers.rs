//! Hands news about a key to those in this process who watch it.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

/// The latest news for each watched key. `None` says only that something has changed.
#[derive(Debug)]
pub(crate) struct Watchers<T>(Mutex<HashMap<Arc<str>, Watched<T>>>);

#[derive(Debug)]
struct Watched<T> {
    latest: watch::Sender<Option<T>>,
    watchers: usize,
}

impl<T> Watchers<T> {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::default()))
    }

    pub(crate) fn watch(self: &Arc<Self>, key: &Arc<str>) -> Watcher<T> {
        let mut keys = self.0.lock();
        let watched = keys.entry(Arc::clone(key)).or_insert_with(|| Watched {
            latest: watch::Sender::new(None),
            watchers: 0,
        });
        watched.watchers += 1;
        Watcher {
            all: Arc::clone(self),
            key: Arc::clone(key),
            latest: watched.latest.subscribe(),
        }
    }

    /// `news` is called only if someone watches.
    pub(crate) fn tell(&self, key: &str, news: impl FnOnce() -> Option<T>) {
        if let Some(watched) = self.0.lock().get(key) {
            watched.latest.send_replace(news());
        }
    }

    /// For when news may have been missed.
    pub(crate) fn wake_all(&self) {
        for watched in self.0.lock().values() {
            watched.latest.send_replace(None);
        }
    }
}

#[derive(Debug)]
pub(crate) struct Watcher<T> {
    all: Arc<Watchers<T>>,
    key: Arc<str>,
    latest: watch::Receiver<Option<T>>,
}

impl<T: Clone> Watcher<T> {
    /// Skips the news that has come so far.
    pub(crate) fn catch_up(&mut self) {
        self.latest.mark_unchanged();
    }

    /// Waits for news. Cancel safe.
    pub(crate) async fn next(&mut self) -> Option<T> {
        let changed = self.latest.changed().await;
        changed.expect("a key stays while it has a watcher");
        self.latest.borrow_and_update().clone()
    }
}

impl<T> Drop for Watcher<T> {
    fn drop(&mut self) {
        let mut keys = self.all.0.lock();
        if let Some(watched) = keys.get_mut(&self.key) {
            watched.watchers -= 1;
            if watched.watchers == 0 {
                keys.remove(&self.key);
            }
        }
    }
}
