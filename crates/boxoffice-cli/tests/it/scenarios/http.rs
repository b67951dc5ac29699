//! Each step as a request to `serve`.

use serde_json::{Value, json};
use testbed::Node;

use super::{Ending, Interface, Step};
use crate::run::Cli;
use crate::serve::node::{Reply, Serve, segment};

pub(super) struct Service {
    serve: Serve,
    /// The request that releases the held lock.
    release: String,
}

impl Service {
    pub(super) async fn on(redis: &Node) -> Self {
        Self {
            serve: Serve::start(&Cli::on(redis.url()), &[]).await,
            release: String::new(),
        }
    }

    async fn send(&self, line: &str) -> Reply {
        self.serve.http.send(line).await
    }

    async fn lock(&mut self, name: &str) -> Reply {
        let lease = format!("/v1/locks/{name}/leases/{}", rand::random::<u64>());
        let reply = self.send(&format!("PUT {lease}")).await;
        if let Some(fence) = reply.json.get("fence") {
            self.release = format!("POST {lease}/release {}", json!({ "fence": fence }));
        }
        reply
    }

    async fn load(&self, key: &str, value: &str) -> Reply {
        let claim = format!("/v1/flights/{key}/claims/{}", rand::random::<u64>());
        let reply = self.send(&format!("PUT {claim}")).await;
        if reply.status != 201 {
            return reply;
        }
        let generation = &reply.json["generation"];
        let loaded = json!({ "generation": generation, "value": value, "ttl_ms": 3_600_000 });
        self.send(&format!("POST {claim}/publish {loaded}")).await
    }
}

impl Interface for Service {
    async fn play(&mut self, step: &Step) -> (Ending, Value) {
        let name = segment(step.name);
        let reply = match step.verb {
            "lock" => self.lock(&name).await,
            "unlock" => self.send(&self.release).await,
            "load" => self.load(&name, step.arguments["value"]).await,
            _ => self.send(&request(step, &name)).await,
        };
        let ending = match reply.status {
            200 | 201 => Ending::Done,
            409 | 429 => Ending::Refused,
            _ => Ending::Failed,
        };
        (ending, reply.json)
    }
}

/// The arguments that have no place in the path make the body.
fn request(step: &Step, name: &str) -> String {
    let route = match step.verb {
        "create" => "PUT /v1/campaigns/{name}",
        "status" => "GET /v1/campaigns/{name}",
        "top-up" => "PUT /v1/campaigns/{name}/top-ups/{id}",
        "deduct" => "PUT /v1/campaigns/{name}/orders/{order}",
        "show" => "GET /v1/campaigns/{name}/orders/{order}",
        "confirm" | "cancel" => "POST /v1/campaigns/{name}/orders/{order}/{verb}",
        "refund" => "PUT /v1/campaigns/{name}/orders/{order}/refunds/{id}",
        "invalidate" => "POST /v1/flights/{name}/invalidate",
        "enter" => "PUT /v1/gates/{name}/entries/{id}",
        "add" => "POST /v1/counters/{name}/add",
        "read" => "GET /v1/counters/{name}",
        "reset" => "DELETE /v1/counters/{name}",
        "take" => "POST /v1/rates/{name}/take",
        _ => "POST /v1/campaigns/{name}/{verb}",
    };
    let mut line = route.replace("{name}", name).replace("{verb}", step.verb);
    let mut body = json!({});
    for (&key, &text) in &step.arguments {
        let value = (text.parse::<u64>()).map_or_else(|_| Value::from(text), Value::from);
        let slot = format!("{{{key}}}");
        match key.split_once('.') {
            Some((scope, measure)) => body["limits"][scope][measure] = value,
            None if line.contains(&slot) => line = line.replace(&slot, &segment(text)),
            None => body[key] = value,
        }
    }
    format!("{line} {body}")
}
