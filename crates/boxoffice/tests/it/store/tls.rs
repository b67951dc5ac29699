use std::fs::read;

use boxoffice::{Client, ClientBuilder};
use testbed::Authority;

use super::assert_says;
use crate::conformance::conform;

fn trusting(url: &str, authority: &Authority) -> ClientBuilder {
    Client::builder(url).tls_ca(read(authority.ca()).unwrap())
}

fn known_to(builder: ClientBuilder, authority: &Authority) -> ClientBuilder {
    let (certificate, key) = (authority.client_cert(), authority.client_key());
    builder.tls_identity(read(certificate).unwrap(), read(key).unwrap())
}

#[tokio::test]
async fn everything_works_with_a_private_authority_and_a_client_certificate() {
    let authority = Authority::create();
    let server = authority.node(&[]).await;
    conform(known_to(trusting(&server.url(), &authority), &authority)).await;
}

#[tokio::test]
async fn strangers_are_refused_on_both_sides() {
    let (authority, stranger) = (Authority::create(), Authority::create());
    let server = authority.node(&[]).await;
    let url = server.url();
    let other_name = url.replace("127.0.0.1", "localhost");
    for (builder, cause) in [
        (known_to(Client::builder(&url), &authority), "certificate"),
        (
            known_to(trusting(&url, &stranger), &authority),
            "certificate",
        ),
        (
            known_to(trusting(&other_name, &authority), &authority),
            "certificate",
        ),
        (trusting(&url, &authority), "cannot connect"),
        (
            known_to(trusting(&url, &authority), &stranger),
            "cannot connect",
        ),
    ] {
        assert_says(
            &builder.connect().await.unwrap_err(),
            "not_applied",
            &[cause],
        );
    }
}

#[tokio::test]
async fn certificates_are_never_silently_ignored() {
    let authority = Authority::create();
    let server = authority.node(&[]).await;
    for (builder, cause) in [
        (trusting(&server.node.url(), &authority), "rediss"),
        (
            Client::builder(server.url()).tls_ca("not PEM"),
            "no certificate",
        ),
        (
            trusting(&server.url(), &authority).tls_identity("not PEM", "nor this"),
            "TLS options",
        ),
    ] {
        assert_says(&builder.connect().await.unwrap_err(), "invalid", &[cause]);
    }
}
