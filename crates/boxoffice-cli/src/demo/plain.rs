//! A connection to one server that bypasses the library, as a hand-written lock would.

use anyhow::Result;
use boxoffice::Error;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Cmd, FromRedisValue, InfoDict, IntoConnectionInfo, RedisError,
    ScriptInvocation,
};

use crate::connection::Connection;

#[derive(Clone)]
pub(super) struct Plain(MultiplexedConnection);

impl Plain {
    pub(super) async fn connect(url: &str, connection: &Connection) -> Result<Self> {
        let no_delay = TcpSettings::default().set_nodelay(true);
        let address = url.into_connection_info()?.set_tcp_settings(no_delay);
        let dialler = match connection.certificates()? {
            Some(certificates) => redis::Client::build_with_tls(address, certificates),
            None => redis::Client::open(address),
        }?;
        let timeout = Some(connection.timeout);
        let config = (AsyncConnectionConfig::new().set_connection_timeout(timeout))
            .set_response_timeout(timeout);
        let dialling = dialler.get_multiplexed_async_connection_with_config(&config);
        Ok(Self(dialling.await.map_err(not_applied)?))
    }

    pub(super) async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, Error> {
        (command.query_async(&mut self.0.clone()).await).map_err(not_applied)
    }

    pub(super) async fn invoke(&self, script: &ScriptInvocation<'_>) -> Result<(), Error> {
        (script.invoke_async(&mut self.0.clone()).await).map_err(not_applied)
    }

    /// False if a Cluster has the key on another shard.
    pub(super) async fn serves(&self, key: &str) -> Result<bool, Error> {
        let mut exists = redis::cmd("EXISTS");
        match exists.arg(key).exec_async(&mut self.0.clone()).await {
            Err(error) if error.code() == Some("MOVED") => Ok(false),
            answer => answer.map(|()| true).map_err(not_applied),
        }
    }

    pub(super) async fn commands(&self) -> Result<u64, Error> {
        let stats: InfoDict = self.query(redis::cmd("INFO").arg("stats")).await?;
        Ok(stats.get("total_commands_processed").unwrap_or(0))
    }

    /// Removes the keys that match, one by one, since a Cluster takes only one slot in a command.
    pub(super) async fn remove(&self, pattern: &str) -> Result<(), Error> {
        let mut cursor = 0_u64;
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg(("MATCH", pattern, "COUNT", 1_000));
            let (next, keys): (u64, Vec<Vec<u8>>) = self.query(&scan).await?;
            for key in keys {
                self.query::<()>(redis::cmd("UNLINK").arg(key)).await?;
            }
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }
}

/// The URL of one `server` behind a `url` that the library has accepted.
pub(super) fn url_of_server(url: &str, server: &str) -> String {
    let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
    let scheme = scheme.to_ascii_lowercase();
    if scheme.ends_with("unix") {
        return url.trim().into();
    }
    let (scheme, kind) = scheme.split_once('+').unwrap_or((&scheme, ""));
    let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    let place = if kind == "sentinel" { 2 } else { 1 };
    let path = rest.split('?').next().unwrap_or_default();
    let database = path.split('/').nth(place).unwrap_or_default();
    format!("{scheme}://{login}@{server}/{database}")
}

#[expect(clippy::needless_pass_by_value, reason = "it is for `map_err`")]
fn not_applied(cause: RedisError) -> Error {
    Error::NotApplied(cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_url_keeps_tls_the_login_and_the_database() {
        for (url, expected) in [
            ("redis://a", "redis://@b:1/"),
            ("rediss+cluster://me:pw@a,c:2", "rediss://me:pw@b:1/"),
            ("redis://:pw@a:2/3", "redis://:pw@b:1/3"),
            (
                "redis+sentinel://a,c/main/3?sentinel_password=x",
                "redis://@b:1/3",
            ),
            ("redis+unix:///run/a?db=3", "redis+unix:///run/a?db=3"),
        ] {
            assert_eq!(url_of_server(url, "b:1"), expected);
        }
    }
}
