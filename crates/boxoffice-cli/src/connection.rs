//! Which Redis to use, and how.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use boxoffice::{Client, ClientBuilder, Error, Replicas};
use clap::builder::BoolishValueParser;
use redis::{ClientTlsConfig, TlsCertificates};
use tokio::sync::OnceCell;

use crate::parse;

pub(crate) const REDIS_VARIABLE: &str = "BOXOFFICE_REDIS";
const DATA_DIR_VARIABLE: &str = "BOXOFFICE_DATA_DIR";

#[derive(clap::Args)]
pub(crate) struct Connection {
    // These two variables are not left to clap, because either flag must win over both.
    #[arg(long, global = true, value_name = "URL")]
    #[arg(help = "The Redis to use, such as redis://127.0.0.1 [env: BOXOFFICE_REDIS]")]
    redis: Option<String>,
    #[arg(long, global = true, value_name = "DIR")]
    #[arg(
        help = "Use the private store that `serve` runs in this folder [env: BOXOFFICE_DATA_DIR]"
    )]
    data_dir: Option<PathBuf>,
    /// The prefix of every key
    #[arg(long, global = true, value_name = "NAME")]
    #[arg(env = "BOXOFFICE_NAMESPACE", default_value = "boxoffice")]
    pub(crate) namespace: String,
    /// How many replicas must have a write before it counts
    #[arg(long, global = true, value_name = "auto|N")]
    #[arg(env = "BOXOFFICE_REPLICAS", default_value = "auto")]
    pub(crate) replicas: Replicas,
    /// Accept a Redis that can forget: one without AOF, or one that evicts any key
    #[arg(long, global = true, env = "BOXOFFICE_ALLOW_VOLATILE", value_parser = BoolishValueParser::new())]
    pub(crate) allow_volatile: bool,
    /// Accept no AOF, because a managed service replaces a failed primary with its replica
    #[arg(long, global = true, env = "BOXOFFICE_TRUST_FAILOVER", value_parser = BoolishValueParser::new())]
    trust_failover: bool,
    /// How long a call to Redis may take
    #[arg(long, global = true, value_name = "DURATION")]
    #[arg(env = "BOXOFFICE_TIMEOUT", default_value = "5s", value_parser = parse::duration)]
    pub(crate) timeout: Duration,
    /// Trust this certificate authority (PEM) for Redis, instead of the system's
    #[arg(long, global = true, value_name = "FILE", env = "BOXOFFICE_TLS_CA")]
    tls_ca: Option<PathBuf>,
    /// Present this certificate (PEM) to Redis
    #[arg(long, global = true, value_name = "FILE", env = "BOXOFFICE_TLS_CERT")]
    tls_cert: Option<PathBuf>,
    /// The key (PEM) of --tls-cert
    #[arg(long, global = true, value_name = "FILE", env = "BOXOFFICE_TLS_KEY")]
    tls_key: Option<PathBuf>,
    #[arg(skip)]
    client: OnceCell<Client>,
}

/// The Redis that the user named.
pub(crate) enum Choice {
    Url(String),
    DataDir(PathBuf),
}

impl Connection {
    /// The client, connected on first use.
    pub(crate) async fn client(&self) -> Result<&Client> {
        let connect = async || Ok(self.builder(&self.url()?)?.connect().await?);
        self.client.get_or_try_init(connect).await
    }

    pub(crate) fn choice(&self) -> Result<Option<Choice>> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        Ok(match (&self.redis, &self.data_dir) {
            (Some(_), Some(_)) => bail!("give --redis or --data-dir, not both"),
            (Some(url), None) => Some(Choice::Url(url.clone())),
            (None, Some(dir)) => Some(Choice::DataDir(dir.clone())),
            (None, None) => match (variable(REDIS_VARIABLE), variable(DATA_DIR_VARIABLE)) {
                (Some(_), Some(_)) => {
                    bail!("set {REDIS_VARIABLE} or {DATA_DIR_VARIABLE}, not both")
                }
                (url, dir) => url
                    .map(Choice::Url)
                    .or(dir.map(|dir| Choice::DataDir(dir.into()))),
            },
        })
    }

    pub(crate) fn url(&self) -> Result<String> {
        match self.choice()? {
            Some(Choice::Url(url)) => Ok(url),
            Some(Choice::DataDir(dir)) => boxoffice_local::find(&dir)
                .map_err(|cause| Error::NotApplied(cause.to_string()).into()),
            None => {
                bail!("name a Redis: give --redis URL (or {REDIS_VARIABLE}), or --data-dir DIR")
            }
        }
    }

    /// A client of `url` with every other option applied.
    pub(crate) fn builder(&self, url: &str) -> Result<ClientBuilder> {
        let mut builder = Client::builder(url)
            .namespace(&self.namespace)
            .replicas(self.replicas)
            .allow_volatile(self.allow_volatile)
            .trust_failover(self.trust_failover)
            .timeout(self.timeout);
        let Some(certificates) = self.certificates()? else {
            return Ok(builder);
        };
        if let Some(authority) = certificates.root_cert {
            builder = builder.tls_ca(authority);
        }
        if let Some(identity) = certificates.client_tls {
            builder = builder.tls_identity(identity.client_cert, identity.client_key);
        }
        Ok(builder)
    }

    /// The contents of the TLS files, if any is named.
    pub(crate) fn certificates(&self) -> Result<Option<TlsCertificates>> {
        let read = |path: &PathBuf| {
            fs::read(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let root_cert = self.tls_ca.as_ref().map(read).transpose()?;
        let client_tls = match (&self.tls_cert, &self.tls_key) {
            (Some(certificate), Some(key)) => Some(ClientTlsConfig {
                client_cert: read(certificate)?,
                client_key: read(key)?,
            }),
            (None, None) => None,
            _ => bail!("--tls-cert and --tls-key go together"),
        };
        let is_named = root_cert.is_some() || client_tls.is_some();
        Ok(is_named.then_some(TlsCertificates {
            client_tls,
            root_cert,
        }))
    }

    /// Sends what the client still has queued.
    pub(crate) async fn close(&self) {
        if let Some(client) = self.client.get() {
            client.close().await;
        }
    }
}
