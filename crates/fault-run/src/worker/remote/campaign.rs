use serde_json::json;

use crate::campaigns::HOLD_MILLIS;
use crate::history::{Answer, OrderKey, Request, Step};
use crate::worker::caller::Caller;
use crate::worker::recorder::Recorder;

impl Caller {
    pub(in crate::worker) async fn try_step_remotely(
        &self,
        key: &OrderKey,
        step: &Step,
        is_retry: bool,
    ) -> Answer {
        let order = format!("campaigns/{}/orders/{}", key.campaign, key.id);
        let (line, body) = match step {
            Step::Deduct {
                subject,
                amount,
                hold,
                ..
            } => {
                let hold_ms = hold.then_some(HOLD_MILLIS);
                let body = json!({
                    "subject": subject, "amount": amount, "hold_ms": hold_ms, "retry": is_retry,
                });
                (format!("PUT {order}"), body)
            }
            Step::Confirm => (format!("POST {order}/confirm"), json!({})),
            Step::Cancel => (format!("POST {order}/cancel"), json!({})),
            Step::Refund { amount } => (
                format!("PUT {order}/refunds/half"),
                json!({ "amount": amount }),
            ),
        };
        let call = Recorder::ask_remotely(Request::Order(key.clone(), step.clone()));
        call.tell(Ok(self.send(&line, &body).await.answer()))
    }
}
