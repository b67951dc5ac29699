//! The console's files, built into the binary. They hold no data, so anyone may fetch them.

use axum::response::IntoResponse;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};

/// Nothing from outside, nothing inline, no markup from strings, and no framing.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! asset {
    ($name:literal, $kind:expr) => {
        (
            concat!("/console/", $name),
            $kind,
            include_str!(concat!("../console/", $name)),
        )
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("../console/index.html")),
    asset!("icon.svg", "image/svg+xml"),
    asset!("base.css", CSS),
    asset!("page.css", CSS),
    asset!("acts.js", SCRIPT),
    asset!("api.js", SCRIPT),
    asset!("budget.js", SCRIPT),
    asset!("chart.js", SCRIPT),
    asset!("dom.js", SCRIPT),
    asset!("format.js", SCRIPT),
    asset!("lookup.js", SCRIPT),
    asset!("main.js", SCRIPT),
    asset!("overview.js", SCRIPT),
    asset!("samples.js", SCRIPT),
    asset!("sidebar.js", SCRIPT),
];

pub(crate) fn files() -> impl Iterator<Item = (&'static str, impl IntoResponse + Clone)> {
    FILES.iter().map(|&(path, kind, text)| {
        let headers = [(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, POLICY)];
        (path, (headers, text))
    })
}
