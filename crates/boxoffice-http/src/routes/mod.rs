//! Every route, with the role that it needs. The router and the OpenAPI document are made from
//! this one list.

mod campaigns;
mod flights;
mod locks;
mod orders;
mod service;
mod throttles;

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use axum::routing::{MethodRouter, get};
use bytes::Bytes;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use utoipa::openapi::RefOr;
use utoipa::openapi::path::ParameterIn;
use utoipa_axum::router::{OpenApiRouter, UtoipaMethodRouter};
use utoipa_axum::routes;

use crate::answer::{JSON, to_json};
use crate::app::App;
use crate::endpoint::{self, Endpoint};
use crate::telemetry::Meter;
use crate::tokens::Role::{self, Admin, Anyone, Read, Use};
use crate::wire::Problem;
use crate::{console, openapi};

fn table() -> Vec<(Role, UtoipaMethodRouter<App>)> {
    vec![
        (Read, routes!(campaigns::list_campaigns)),
        (Read, routes!(campaigns::show_campaign)),
        (Read, routes!(campaigns::read_journal)),
        (Read, routes!(campaigns::show_subject)),
        (Admin, routes!(campaigns::create_campaign)),
        (Admin, routes!(campaigns::edit_campaign)),
        (Admin, routes!(campaigns::top_up)),
        (Admin, routes!(campaigns::pause)),
        (Admin, routes!(campaigns::resume)),
        (Admin, routes!(campaigns::close)),
        (Admin, routes!(campaigns::purge)),
        (Read, routes!(orders::show_order)),
        (Read, routes!(orders::show_history)),
        (Read, routes!(orders::check)),
        (Use, routes!(orders::deduct)),
        (Use, routes!(orders::confirm)),
        (Use, routes!(orders::cancel)),
        (Use, routes!(orders::refund)),
        (Use, routes!(orders::batch)),
        (Read, routes!(locks::show_lock)),
        (Use, routes!(locks::acquire_lock)),
        (Use, routes!(locks::renew_lock)),
        (Use, routes!(locks::release_lock)),
        (Admin, routes!(locks::break_lock)),
        // A flight's value is often a credential, which is not for dashboards.
        (Use, routes!(flights::show_flight)),
        (Use, routes!(flights::claim_flight)),
        (Use, routes!(flights::renew_flight)),
        (Use, routes!(flights::publish_flight)),
        (Use, routes!(flights::fail_flight)),
        (Use, routes!(flights::invalidate_flight)),
        (Use, routes!(throttles::enter_gate)),
        (Read, routes!(throttles::show_counter)),
        (Use, routes!(throttles::add_to_counter)),
        (Use, routes!(throttles::reset_counter)),
        (Use, routes!(throttles::take_rate)),
        (Anyone, routes!(service::liveness)),
        (Anyone, routes!(service::readiness)),
        (Read, routes!(service::scrape)),
        (Read, routes!(service::show_caller)),
    ]
}

pub(crate) fn router(app: &App) -> Router {
    let mut api = OpenApiRouter::with_openapi(openapi::start());
    for (role, route) in table() {
        api = api.routes(documented(app, role, route));
    }
    let (mut router, document) = api.split_for_parts();
    let document = Bytes::from(to_json(&document));
    let document = get(async move || ([(CONTENT_TYPE, JSON)], document.clone()));
    let public = |name: &str, route| guarded(app, name.into(), Anyone, true, route);
    for (path, file) in console::routes() {
        router = router.route(path, public("console", file));
    }
    router
        .route("/openapi.json", public("openapi", document))
        .fallback(async || {
            let detail = "there is no such route; in an id, write `/` as %2F";
            Problem::new(StatusCode::NOT_FOUND, "no_route", detail)
        })
        .method_not_allowed_fallback(async || {
            let detail = "this route has other methods";
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", detail)
        })
        .with_state(Arc::clone(app))
}

fn documented(app: &App, role: Role, route: UtoipaMethodRouter<App>) -> UtoipaMethodRouter<App> {
    let (schemas, mut paths, handler) = route;
    let (path, item) = paths.paths.iter_mut().next().expect("a route has a path");
    let methods = [
        &mut item.get,
        &mut item.put,
        &mut item.post,
        &mut item.patch,
        &mut item.delete,
    ];
    let operation = methods
        .into_iter()
        .flatten()
        .next()
        .expect("a route has a method");
    openapi::complete(operation, path, role);
    let takes_query = !path.starts_with("/v1/") || (operation.parameters.iter().flatten())
        .any(|parameter| matches!(parameter, RefOr::T(parameter) if parameter.parameter_in == ParameterIn::Query));
    let name = operation.operation_id.clone().unwrap_or_default();
    (
        schemas,
        paths,
        guarded(app, name, role, takes_query, handler),
    )
}

fn guarded(
    app: &App,
    name: String,
    role: Role,
    takes_query: bool,
    handler: MethodRouter<App>,
) -> MethodRouter<App> {
    let endpoint = Arc::new(Endpoint {
        app: Arc::clone(app),
        role,
        takes_query,
        meter: Meter::new(name, role),
    });
    handler.route_layer(from_fn_with_state(endpoint, endpoint::around))
}
