//! Reads a URL. No message here repeats any of it, because it may hold a password.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use redis::io::tcp::TcpSettings;
use redis::{ConnectionInfo, IntoConnectionInfo};
use socket2::TcpKeepalive;

use super::dialler::Dialler;
use super::node::Node;
use super::settings::Tls;
use crate::{Error, Result};

const KEEPALIVE: Duration = Duration::from_secs(30);
const SENTINEL_PORT: u16 = 26_379;
const REDIS_PORT: u16 = 6_379;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// A server, unless it turns out to be part of a Cluster.
    Single,
    Sentinel {
        service: String,
    },
    Cluster,
}

pub(super) struct Address {
    pub(super) mode: Mode,
    /// Each is `host:port`, or the path of a socket.
    pub(super) seeds: Vec<String>,
    server: Template,
    sentinel: Template,
    tls: Tls,
}

/// A plain Redis URL, but for its host.
#[derive(Clone)]
struct Template {
    before: String,
    after: String,
}

impl Address {
    pub(super) fn parse(url: &str, tls: Tls) -> Result<Self> {
        let (scheme, rest) = (url.trim().split_once("://"))
            .ok_or_else(|| invalid("it must look like redis://HOST:PORT"))?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let scheme = scheme.to_ascii_lowercase();
        let address = match scheme.split_once('+').unwrap_or((&scheme, "")) {
            ("unix", "") | ("redis", "unix") => Self::of_socket(rest, query, tls),
            (plain @ ("redis" | "rediss"), kind @ ("" | "sentinel" | "cluster")) => {
                Self::of_hosts(plain, kind, rest, query, tls)?
            }
            _ => {
                return Err(invalid(
                    "it must start with redis://, rediss://, redis+sentinel://, \
                     redis+cluster:// or redis+unix://",
                ));
            }
        };
        for seed in &address.seeds {
            address.server(seed)?;
        }
        Ok(address)
    }

    fn of_socket(path: &str, query: &str, tls: Tls) -> Self {
        let server = Template {
            before: "redis+unix://".into(),
            after: format!("?{query}"),
        };
        Self {
            mode: Mode::Single,
            seeds: vec![path.into()],
            sentinel: server.clone(),
            server,
            tls,
        }
    }

    fn of_hosts(scheme: &str, kind: &str, rest: &str, query: &str, tls: Tls) -> Result<Self> {
        let (user, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if user.contains(['/', '#']) || query.contains('@') || rest.contains('#') {
            return Err(invalid("write / ? # @ in a password as %2F %3F %23 %40"));
        }
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (mode, database, port) = match kind {
            "sentinel" => {
                let (service, database) = path.split_once('/').unwrap_or((path, ""));
                if service.is_empty() {
                    return Err(invalid("name the service: redis+sentinel://HOSTS/SERVICE"));
                }
                let service = percent_decode_str(service).decode_utf8_lossy().into();
                (Mode::Sentinel { service }, database, SENTINEL_PORT)
            }
            "cluster" => (Mode::Cluster, path, REDIS_PORT),
            _ if hosts.contains(',') => {
                return Err(invalid(
                    "several hosts need redis+sentinel:// or redis+cluster://",
                ));
            }
            _ => (Mode::Single, path, REDIS_PORT),
        };

        let (mut sentinel_user, mut sentinel_password) = ("", "");
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("sentinel_username", value)) => sentinel_user = value,
                Some(("sentinel_password", value)) => sentinel_password = value,
                _ => {
                    return Err(invalid(
                        "its only options are sentinel_username and sentinel_password",
                    ));
                }
            }
        }
        let with_port = |host: &str| match host.rsplit_once(':') {
            Some(_) if !host.ends_with(']') => host.to_owned(),
            _ => format!("{host}:{port}"),
        };
        Ok(Self {
            mode,
            seeds: hosts.split(',').map(with_port).collect(),
            server: Template {
                before: format!("{scheme}://{user}@"),
                after: format!("/{database}"),
            },
            sentinel: Template {
                before: format!("{scheme}://{sentinel_user}:{sentinel_password}@"),
                after: String::new(),
            },
            tls,
        })
    }

    pub(super) fn server(&self, endpoint: &str) -> Result<Arc<Node>> {
        let mut dialler = Dialler::new(self.client(&self.server, endpoint)?);
        let is_address = |endpoint: &str| endpoint.parse::<SocketAddr>().is_ok();
        if self.uses_tls()
            && !matches!(self.mode, Mode::Sentinel { .. })
            && let Ok(address) = endpoint.parse()
            && let Some(seed) = self.seeds.iter().find(|seed| !is_address(seed))
        {
            dialler = dialler.or_named_as(self.client(&self.server, seed)?, address);
        }
        Ok(Node::new(endpoint, dialler))
    }

    pub(super) fn sentinel(&self, endpoint: &str) -> Result<Arc<Node>> {
        let dialler = Dialler::new(self.client(&self.sentinel, endpoint)?);
        Ok(Node::new(endpoint, dialler))
    }

    pub(super) fn uses_tls(&self) -> bool {
        self.server.before.starts_with("rediss:")
    }

    fn client(&self, template: &Template, endpoint: &str) -> Result<redis::Client> {
        // Without a default, rustls panics if any other crate of the program enables its second
        // provider. One that the program has installed stays.
        #[cfg(feature = "tls")]
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds anywhere"
        )]
        if self.uses_tls() {
            let _ = rustls::crypto::ring::default_provider().install_default();
        }
        let tcp = TcpSettings::default()
            .set_nodelay(true)
            .set_keepalive(TcpKeepalive::new().with_time(KEEPALIVE));
        let url = [&template.before, endpoint, &template.after].concat();
        let info = url.into_connection_info().map_err(invalid)?;
        // CLIENT SETINFO would be one more command to permit, and unknown before Redis 7.2.
        let quiet = info.redis_settings().clone().set_skip_set_lib_name();
        let info = info.set_redis_settings(quiet);
        with_certificates(info.set_tcp_settings(tcp), &self.tls)
    }
}

fn with_certificates(info: ConnectionInfo, tls: &Tls) -> Result<redis::Client> {
    match (&tls.authority, &tls.identity) {
        #[cfg(feature = "tls")]
        (authority, identity) if authority.is_some() || identity.is_some() => {
            // Text without a certificate would be read as an empty list of them.
            let has_certificate = |pem: &Vec<u8>| {
                String::from_utf8_lossy(pem).contains("-----BEGIN CERTIFICATE-----")
            };
            if !authority
                .iter()
                .chain(identity.iter().map(|(certificate, _)| certificate))
                .all(has_certificate)
            {
                return Err(Error::Invalid(
                    "bad TLS options: found no certificate in PEM".into(),
                ));
            }
            let client_tls =
                identity
                    .clone()
                    .map(|(client_cert, client_key)| redis::ClientTlsConfig {
                        client_cert,
                        client_key,
                    });
            let root_cert = authority.clone();
            redis::Client::build_with_tls(
                info,
                redis::TlsCertificates {
                    client_tls,
                    root_cert,
                },
            )
            .map_err(|cause| Error::Invalid(format!("bad TLS options: {cause}")))
        }
        _ => redis::Client::open(info).map_err(invalid),
    }
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("bad Redis URL: {cause}"))
}
