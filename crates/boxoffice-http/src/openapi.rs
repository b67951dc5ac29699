//! Completes the OpenAPI document with what all routes have in common.

use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, ObjectBuilder, OpenApi, Ref, RefOr, Required, Response, Type};

use crate::answer::PROBLEM_JSON;
use crate::tokens::Role;
use crate::wire::Problem;

const SCHEME: &str = "token";

const REFUSED_AT_THE_DOOR: [(&str, &str); 3] = [
    ("400", "`invalid`: the request is malformed or past a limit"),
    ("401", "`unauthorized`: the token is missing or unknown"),
    ("403", "`forbidden`, `cross_origin` or `unknown_host`"),
];
const OF_REDIS: [(&str, &str); 3] = [
    ("404", "`not_found`: what the path names does not exist"),
    ("503", "Nothing was changed, and it is safe to try again"),
    ("504", "`outcome_unknown`: send it again under the same id"),
];
const OF_BODIES: [(&str, &str); 2] = [
    ("408", "`too_slow`: the body did not arrive in time"),
    (
        "413",
        "`too_large`: the body or the batch is past its limit",
    ),
];

/// The document before any route is added.
pub(crate) fn start() -> OpenApi {
    #[derive(utoipa::OpenApi)]
    #[openapi(
        info(
            title = "boxoffice",
            description = "Campaign budgets, fair locks, single-flight and throttles. Amounts are \
                           integers in minor units. Any request may go to any node."
        ),
        components(schemas(Problem))
    )]
    struct Document;

    let mut document = <Document as utoipa::OpenApi>::openapi();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    (document.components.get_or_insert_default()).add_security_scheme(SCHEME, bearer);
    document
}

/// Adds the path's ids, the role, and the problems that any such operation can have.
pub(crate) fn complete(operation: &mut Operation, path: &str, role: Role) {
    let ids = path
        .split('/')
        .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    (operation.parameters.get_or_insert_default()).extend(ids.map(|name| id(name).build().into()));
    operation.tags = Some(vec![match path.split('/').collect::<Vec<_>>()[..] {
        [_, "v1", kind, ..] => kind.into(),
        _ => "service".into(),
    }]);

    let responses = &mut operation.responses.responses;
    if role > Role::Anyone {
        operation.security = Some(vec![SecurityRequirement::new(SCHEME, [role.name()])]);
        let of_bodies = OF_BODIES
            .iter()
            .filter(|_| operation.request_body.is_some());
        for &(status, meaning) in REFUSED_AT_THE_DOOR.iter().chain(&OF_REDIS).chain(of_bodies) {
            (responses.entry(status.into())).or_insert_with(|| Response::new(meaning).into());
        }
    }
    for (status, response) in responses {
        if let (RefOr::T(response), b'4' | b'5') = (response, status.as_bytes()[0]) {
            let problem = Content::new(Some(Ref::from_schema_name("Problem")));
            response.content.insert(PROBLEM_JSON.into(), problem.into());
        }
    }
}

fn id(name: &str) -> ParameterBuilder {
    let text = ObjectBuilder::new()
        .schema_type(Type::String)
        .min_length(Some(1))
        .max_length(Some(boxoffice::MAX_NAME_BYTES));
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .description(Some(
            "Any text of 1 to 256 bytes. Write `.` and `..` as `%FF.` and `%FF..`.",
        ))
        .schema(Some(text))
}
