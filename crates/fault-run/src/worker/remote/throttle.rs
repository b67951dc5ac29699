use rand::RngExt;
use serde_json::json;

use crate::history::{Answer, Request};
use crate::worker::caller::Caller;
use crate::worker::recorder::Recorder;
use crate::worker::throttle::{FOR_GOOD, THROTTLE_ROOM};

impl Caller {
    /// Every copy of a request has the same id, so together they are one call.
    pub(in crate::worker) async fn pass_a_throttle_remotely(&mut self) {
        let (name, id) = (self.throttle_name(), self.new_id());
        let (period, room) = (FOR_GOOD.as_millis() as u64, THROTTLE_ROOM);
        let (line, body, request) = match self.rng.random_range(..3_u8) {
            0 => (
                format!("PUT gates/{name}/entries/{id}"),
                json!({ "period_ms": period }),
                Request::Gate { name },
            ),
            1 => (
                format!("POST counters/{name}/add"),
                json!({ "cap": room, "id": id }),
                Request::Count { name, cap: room },
            ),
            _ => (
                format!("POST rates/{name}/take"),
                json!({ "rate": 1, "per_ms": period, "burst": room, "id": id }),
                Request::Rate { name, burst: room },
            ),
        };
        let call = Recorder::ask_remotely(request);
        call.tell(Ok(match self.resend(&line, &body).await {
            Some(reply) => match (reply.answer(), reply.body["value"].as_u64()) {
                (Answer::Done, Some(total)) => Answer::Counted(total),
                (answer, _) => answer,
            },
            None => Answer::Unknown,
        }));
    }
}
