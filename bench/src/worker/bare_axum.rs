//! The baseline for HTTP: one axum route that runs the per-order script, with no middleware.

use anyhow::Result;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::put;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

use super::baselines::connect;
use super::orders::{Action, PerOrderScript, Request, Till};

#[derive(Deserialize)]
struct Order {
    subject: String,
    amount: i64,
}

#[derive(Serialize)]
struct Answer {
    accepted: bool,
}

#[tokio::main]
pub(crate) async fn serve(listen: &str, redis: &str) -> Result<()> {
    let script = PerOrderScript::load(connect(redis).await?).await?;
    let routes = Router::new().route("/v1/campaigns/{campaign}/orders/{order}", put(deduct));
    let listener = TcpListener::bind(listen).await?;
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    Ok(axum::serve(listener, routes.with_state(script)).await?)
}

async fn deduct(
    State(script): State<PerOrderScript>,
    Path((campaign, order)): Path<(String, String)>,
    Json(Order { subject, amount }): Json<Order>,
) -> Result<(StatusCode, Json<Answer>), StatusCode> {
    let action = Action::Deduct;
    let served = script
        .serve(Request {
            action,
            campaign,
            order,
            subject,
            amount,
        })
        .await;
    let accepted = served.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    let status = if accepted {
        StatusCode::CREATED
    } else {
        StatusCode::CONFLICT
    };
    Ok((status, Json(Answer { accepted })))
}
