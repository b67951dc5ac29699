//! One server, and its connections. Each is opened on first use, and again after it fails.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::call::Purpose;
use super::dialler::Dialler;
use super::failure::Failure;
use super::link::Link;

type LazyLink = Arc<OnceCell<Arc<Link>>>;

pub(super) struct Node {
    pub(super) endpoint: String,
    pub(super) dialler: Dialler,
    /// See `Store::trouble`.
    pub(super) trouble: Mutex<Option<String>>,
    links: Mutex<[LazyLink; 4]>,
}

impl Node {
    pub(super) fn new(endpoint: &str, dialler: Dialler) -> Arc<Self> {
        Arc::new(Self {
            endpoint: endpoint.into(),
            dialler,
            trouble: Mutex::default(),
            links: Mutex::default(),
        })
    }

    pub(super) fn open_link(&self, purpose: Purpose) -> Option<Arc<Link>> {
        self.links.lock()[purpose as usize].get().cloned()
    }

    pub(super) async fn link(&self, purpose: Purpose) -> Result<Arc<Link>, Failure> {
        let lazy = Arc::clone(&self.links.lock()[purpose as usize]);
        let open = async || {
            Link::open(&self.endpoint, &self.dialler)
                .await
                .map(Arc::new)
        };
        // Boxed, because connecting is rare and its future is large.
        lazy.get_or_try_init(|| Box::pin(open())).await.cloned()
    }

    /// The next call opens a new connection. Calls that are under way finish on the old one.
    pub(super) fn discard(&self, link: &Arc<Link>) {
        for lazy in self.links.lock().iter_mut() {
            if lazy.get().is_some_and(|open| Arc::ptr_eq(open, link)) {
                *lazy = LazyLink::default();
            }
        }
    }

    pub(super) fn discard_for(&self, purpose: Purpose) {
        self.links.lock()[purpose as usize] = LazyLink::default();
    }

    pub(super) fn discard_all(&self) {
        *self.links.lock() = Default::default();
    }
}
