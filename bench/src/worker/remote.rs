//! The workloads over HTTP, with a connection for each caller.

use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use super::baselines::HOUR;
use super::callers::{Done, Operation, drive};
use super::locks::{self, Lock};
use super::orders::{self, Action, Request, Till};
use crate::http::{Connection, Response};
use crate::protocol::{Job, Report, Step, Workload};

const WAIT: &str = r#"{"wait_ms":60000}"#;
const STILL_QUEUED: u16 = 202;
const YOU_LEAD: u16 = 201;

pub(super) async fn run(job: &'static Job) -> Result<Report> {
    let host = job.service.as_deref().context("the job names no service")?;
    let mut idle = Vec::new();
    for _ in 0..job.load.callers {
        idle.push(Connection::open(host).await?);
    }
    let service = Service {
        job,
        idle: idle.into(),
    };
    match job.load.workload {
        Workload::LockGetSet | Workload::LockWork { .. } => locks::run_with(job, service).await,
        Workload::Orders { mix } => orders::run_with(job, mix, service).await,
        _ => drive(job, service).await,
    }
}

struct Service {
    job: &'static Job,
    idle: Mutex<Vec<Connection>>,
}

impl Service {
    async fn send(&self, request: &str, body: &str) -> Result<Response> {
        let connection = self.idle.lock().expect("no caller panics").pop();
        let mut connection = connection.expect("there is one for each caller");
        let response = connection.send(request, body).await;
        self.idle.lock().expect("no caller panics").push(connection);
        response
    }

    async fn accepted(&self, request: &str, body: &str) -> Result<bool> {
        self.send(request, body).await?.accepted()
    }

    /// Asks again for as long as the caller is queued.
    async fn wait(&self, path: &str) -> Result<Response> {
        loop {
            let response = self.send(&format!("PUT {path}"), WAIT).await?;
            ensure!(response.accepted()?, "{path} was refused");
            if response.status != STILL_QUEUED {
                return Ok(response);
            }
        }
    }

    /// Whether this caller had to load the value.
    async fn get_or_load(&self, claim: &str, bytes: usize) -> Result<bool> {
        let response = self.wait(claim).await?;
        if response.status != YOU_LEAD {
            ensure!(response.body.len() > bytes, "the value has shrunk");
            return Ok(false);
        }
        let value = serde_json::json!({
            "generation": response.field("generation")?,
            "value": "v".repeat(bytes),
            "ttl_ms": HOUR.as_millis() as u64,
        });
        self.accepted(&format!("POST {claim}/publish"), &value.to_string())
            .await
    }
}

impl Lock for Service {
    async fn around<T>(&self, name: &str, section: impl Future<Output = T>) -> Result<T> {
        let lease = format!("/v1/locks/{name}/leases/{}", rand::random::<u64>());
        let fence = self.wait(&lease).await?.field("fence")?;
        let result = section.await;
        let (release, body) = (
            format!("POST {lease}/release"),
            format!(r#"{{"fence":{fence}}}"#),
        );
        ensure!(self.accepted(&release, &body).await?, "{lease} was lost");
        Ok(result)
    }
}

impl Till for Service {
    async fn serve(&self, request: Request) -> Result<bool> {
        let tags = match request.action {
            Action::Deduct => String::new(),
            Action::DeductTags(_) => {
                let tags = request
                    .tags()
                    .map(|(tag, value)| format!(r#""{tag}":"{value}""#));
                format!(r#","tags":{{{}}}"#, Vec::from_iter(tags).join(","))
            }
            Action::DeductBoth => {
                return self
                    .accepted("POST /v1/together", &request.together())
                    .await;
            }
            _ => return Err(super::callers::unsupported(self.job)),
        };
        let line = format!(
            "PUT /v1/campaigns/{}/orders/{}",
            request.campaign, request.order
        );
        let body = format!(
            r#"{{"subject":"{}","amount":{}{tags}}}"#,
            request.subject, request.amount
        );
        self.accepted(&line, &body).await
    }
}

impl Operation for Service {
    async fn perform(&self, step: Step) -> Result<Done> {
        let (name, id) = (self.job.name_at(step), self.job.order_id(step));
        let (request, body) = match self.job.load.workload {
            Workload::FlightHit { bytes } => {
                let claim = format!("/v1/flights/{name}/claims/{id}");
                return Ok(Done::with(self.get_or_load(&claim, bytes).await?));
            }
            Workload::Rate { rate, per_ms } => (
                format!("POST /v1/rates/{name}/take"),
                format!(r#"{{"rate":{rate},"per_ms":{per_ms},"burst":{rate}}}"#),
            ),
            Workload::Counter => (
                format!("POST /v1/counters/{name}/add"),
                r#"{"by":1}"#.into(),
            ),
            Workload::Gate => (
                format!("PUT /v1/gates/{name}/entries/{id}"),
                format!(r#"{{"period_ms":{}}}"#, HOUR.as_millis()),
            ),
            _ => return Err(super::callers::unsupported(self.job)),
        };
        Ok(Done::with(self.accepted(&request, &body).await?))
    }
}
