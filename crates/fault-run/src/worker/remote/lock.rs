use rand::RngExt;
use serde_json::json;

use super::{Reply, WAIT_MILLIS};
use crate::clock::{Micros, now, pause};
use crate::history::{Answer, Event, Mode, Request};
use crate::worker::caller::{Caller, LEASE_MILLIS};
use crate::worker::recorder::Recorder;

const RENEWAL_GAP: Micros = 1_000 * LEASE_MILLIS.cast_signed() / 3;

impl Caller {
    pub(in crate::worker) async fn hold_a_lock_remotely(&mut self) {
        let (name, mode) = self.choose_a_lock();
        let outlasts_its_lease = self.rng.random_ratio(1, 50);
        let millis = if outlasts_its_lease {
            LEASE_MILLIS * 3 / 2
        } else {
            30
        };
        let lease = format!("locks/{name}/leases/{}", self.new_id());
        let call = Recorder::ask_remotely(Request::Lock {
            name: name.into(),
            mode,
        });
        let mut terms = json!({ "wait_ms": WAIT_MILLIS, "lease_ms": LEASE_MILLIS });
        match mode {
            Mode::Exclusive => {}
            Mode::Shared => terms["shared"] = json!(true),
            Mode::Permits { take, of } => {
                (terms["take"], terms["permits"]) = (json!(take), json!(of))
            }
        }
        let grant = match self.resend(&format!("PUT {lease}"), &terms).await {
            Some(grant) if grant.status == 200 => grant,
            other => {
                call.tell(Ok(other.map_or(Answer::Unknown, |reply| reply.answer())));
                return;
            }
        };

        let proof = json!({ "fence": grant.body["fence"] });
        let fence = grant.body["fence"]
            .as_str()
            .and_then(|text| text.parse().ok());
        let fence = fence.expect("a grant has a fence");
        let (mut at, mut renewed, mut valid_until) = (now(), grant.sent, end_of(&grant));
        let end = at + 1_000 * millis.cast_signed();
        while at < end.min(valid_until) {
            call.write(at, Event::Holding { fence });
            pause(millis / 30 + 10).await;
            if now() - renewed > RENEWAL_GAP {
                let renewal = self.send(&format!("POST {lease}/renew"), &proof).await;
                match renewal.answer() {
                    Answer::Done => (renewed, valid_until) = (renewal.sent, end_of(&renewal)),
                    Answer::Refused => break,
                    _ => {}
                }
            }
            at = now();
        }
        let release = self.resend(&format!("POST {lease}/release"), &proof).await;
        call.tell(Ok(release.map_or(Answer::Done, |reply| reply.answer())));
    }
}

/// Until when a grant or a renewal may be trusted.
fn end_of(lease: &Reply) -> Micros {
    lease.sent
        + 1_000
            * lease.body["valid_ms"]
                .as_i64()
                .expect("a lease has a length")
}
