//! Callers of flights.

use std::time::Duration;

use boxoffice::Loaded;
use rand::RngExt;

use super::caller::{Caller, LEASE};
use super::recorder::Recorder;
use crate::campaigns::ROOMY;
use crate::clock::pause;
use crate::history::{Answer, Request};

impl Caller {
    pub(super) async fn fetch(&mut self) {
        let key = ROOMY[self.rng.random_range(..ROOMY.len())];
        let offer = self.new_id();
        let call = Recorder::ask(Request::Flight {
            key: key.into(),
            offer: offer.clone(),
        });
        let load = move || {
            let offer = offer.clone();
            async move {
                pause(50).await;
                Ok(Loaded::new(offer, Duration::from_secs(1)))
            }
        };
        let got = self.client.flight(key).lease(LEASE).get_or_load(load).await;
        call.tell(got.map(|got| Answer::Value {
            generation: got.generation,
            value: got.value,
        }));
    }
}
