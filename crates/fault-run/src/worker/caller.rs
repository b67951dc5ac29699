//! What each of a worker's callers has. The files beside this one give it its jobs.

use std::sync::Arc;
use std::time::Duration;

use boxoffice::Client;
use hyper_util::client::legacy::{Client as HttpClient, connect::HttpConnector};
use rand::rngs::StdRng;
use tokio_util::sync::CancellationToken;

use super::recorder;
use crate::brief::{Brief, ROUND_SECONDS};
use crate::clock::now;

pub(super) const LEASE_MILLIS: u64 = 2_000;
pub(super) const LEASE: Duration = Duration::from_millis(LEASE_MILLIS);

pub(super) struct Caller {
    pub(super) client: Client,
    pub(super) http: HttpClient<HttpConnector, String>,
    pub(super) is_remote: bool,
    pub(super) brief: Arc<Brief>,
    pub(super) over: CancellationToken,
    pub(super) rng: StdRng,
}

impl Caller {
    pub(super) fn round(&self) -> u64 {
        let seconds = (now() - self.brief.began).cast_unsigned() / 1_000_000;
        (seconds / ROUND_SECONDS).min(self.brief.rounds - 1)
    }

    pub(super) fn new_id(&self) -> String {
        format!("{}-{}", self.brief.worker, recorder::serial())
    }
}
