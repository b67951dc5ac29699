use rand::RngExt;
use serde_json::json;

use super::{Reply, WAIT_MILLIS};
use crate::campaigns::ROOMY;
use crate::clock::pause;
use crate::history::{Answer, Request};
use crate::worker::caller::{Caller, LEASE_MILLIS};
use crate::worker::recorder::Recorder;

impl Caller {
    pub(in crate::worker) async fn fetch_remotely(&mut self) {
        let (key, offer) = (ROOMY[self.rng.random_range(..ROOMY.len())], self.new_id());
        let call = Recorder::ask_remotely(Request::Flight {
            key: key.into(),
            offer: offer.clone(),
        });
        let ending = self
            .claim(&format!("flights/{key}/claims/{offer}"), &offer)
            .await;
        call.tell(Ok(match ending {
            Some(reply) if reply.status == 200 => value_of(&reply),
            // Three leaders in a row were lost.
            Some(reply) if reply.code() == "load_failed" => Answer::NotApplied,
            Some(reply) => Answer::Failed(reply.body.to_string()),
            None => Answer::Unknown,
        }));
    }

    /// Waits for the value, and publishes `offer` whenever it leads.
    async fn claim(&self, claim: &str, offer: &str) -> Option<Reply> {
        let terms = json!({ "wait_ms": WAIT_MILLIS, "lease_ms": LEASE_MILLIS });
        loop {
            let lead = self.resend(&format!("PUT {claim}"), &terms).await?;
            if lead.status != 201 {
                return Some(lead);
            }
            pause(50).await;
            // Callers in Rust share these flights, and read their values as JSON.
            let (generation, value) = (&lead.body["generation"], json!(offer).to_string());
            let loaded = json!({ "generation": generation, "value": value, "ttl_ms": 1_000 });
            let stored = self
                .resend(&format!("POST {claim}/publish"), &loaded)
                .await?;
            if stored.code() != "lead_lost" {
                return Some(stored);
            }
        }
    }
}

fn value_of(reply: &Reply) -> Answer {
    let text = reply.body["value"].as_str().unwrap_or_default();
    match (
        reply.body["generation"].as_u64(),
        serde_json::from_str(text),
    ) {
        (Some(generation), Ok(value)) => Answer::Value { generation, value },
        _ => Answer::Failed(reply.body.to_string()),
    }
}
