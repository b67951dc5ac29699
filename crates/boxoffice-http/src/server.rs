//! Listens, bounds the connections, and drains them at the end.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use boxoffice::{Client, Error, Result};
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::Access;
use crate::answer::{PROBLEM_JSON, to_json};
use crate::app::{App, Shared};
use crate::router::Router;
use crate::wire::Problem;
use crate::{Tokens, limits, telemetry};

const BACKLOG: u32 = 4096;
/// After a failure to accept, which usually means that no file descriptor is left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The settings of a [`Server`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The tokens that callers must show. Without them, every caller is an admin.
    pub tokens: Option<Tokens>,
    /// Allows an address other than loopback without tokens.
    pub allow_anonymous: bool,
    /// Without tokens, the names that callers may use besides `localhost` and addresses.
    pub allowed_hosts: Vec<String>,
    /// Further connections are answered 503 and closed. It is 10,000 by default.
    pub max_connections: usize,
    /// How long to go on serving, while not ready, after being told to stop.
    pub drain_delay: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tokens: None,
            allow_anonymous: false,
            allowed_hosts: Vec::new(),
            max_connections: limits::CONNECTIONS,
            drain_delay: Duration::ZERO,
        }
    }
}

/// A node of the HTTP service, bound to its address.
#[derive(Debug)]
#[must_use = "a Server does nothing until it is run"]
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    options: Options,
}

impl Server {
    /// Binds `HOST:PORT`, where port 0 is any free one. An address other than loopback needs
    /// [`Options::tokens`] or [`Options::allow_anonymous`].
    pub async fn bind(address: &str, options: Options) -> Result<Self> {
        let failed = |cause| Error::Invalid(format!("cannot listen on {address}: {cause}"));
        let found = tokio::net::lookup_host(address)
            .await
            .map_err(failed)?
            .next();
        let wanted = found.ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;
        let is_protected = options.tokens.is_some() || wanted.ip().to_canonical().is_loopback();
        if !is_protected && !options.allow_anonymous {
            return Err(Error::Invalid(format!(
                "{address} is not a loopback address, so anyone who reaches it could change \
                 budgets: give --tokens FILE, or accept that with --allow-anonymous"
            )));
        }
        let listener = listen(wanted).map_err(failed)?;
        Ok(Self {
            address: listener.local_addr().map_err(failed)?,
            listener,
            options,
        })
    }

    /// The address that it is bound to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` is ready, and then drains: it takes no more connections, answers the
    /// requests that it has, and tells those who wait to ask again. Their places are kept.
    ///
    /// It installs the process's `metrics` recorder, unless there is one.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future stops the listening, but not the connections that are open. Use `stop`.
    pub async fn run(self, client: Client, stop: impl Future<Output = ()>) {
        let Self {
            listener,
            address,
            options,
        } = self;
        let has_tokens = options.tokens.is_some();
        let app = Shared::new(client, Access::new(options.tokens, options.allowed_hosts));
        let connections = TaskTracker::new();
        let leave = async {
            stop.await;
            tracing::info!(connections = connections.len(), "stopping");
            app.leaving.cancel();
            sleep(options.drain_delay).await;
        };
        tracing::info!(%address, has_tokens, max_connections = options.max_connections, "listening");
        tokio::select! {
            () = accept(listener, &app, &connections, options.max_connections) => {}
            _ = telemetry::keep_up() => {}
            () = leave => {}
        }
        app.draining.cancel();
        connections.close();
        let _ = timeout(limits::DRAIN_TIME, connections.wait()).await;
        app.client.close().await;
        tracing::info!(unfinished = connections.len(), "stopped");
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseaddr(true)?;
    // Connections inherit these. The second ends one whose peer has stopped reading.
    socket.set_nodelay(true)?;
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(limits::IDLE_TIME))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn accept(listener: TcpListener, app: &App, connections: &TaskTracker, most: usize) {
    let router = Arc::new(Router::new(App::clone(app)));
    let refusals = Arc::new(Semaphore::new(limits::REFUSALS));
    let (open, refused) = (
        metrics::gauge!(telemetry::CONNECTIONS),
        metrics::counter!(telemetry::REFUSED_CONNECTIONS),
    );
    loop {
        match listener.accept().await {
            Ok((stream, _)) if connections.len() < most => {
                // A token of its own, so that connections do not contend for one.
                let serving = serve(stream, Arc::clone(&router), app.draining.child_token());
                let open = open.clone();
                connections.spawn(async move {
                    open.increment(1);
                    serving.await;
                    open.decrement(1);
                });
            }
            Ok((stream, _)) => {
                refused.increment(1);
                if let Ok(permit) = Arc::clone(&refusals).try_acquire_owned() {
                    tokio::spawn(async move {
                        refuse(stream, most).await;
                        drop(permit);
                    });
                }
            }
            Err(cause) => {
                tracing::warn!(%cause, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn serve(mut stream: TcpStream, router: Arc<Router>, draining: CancellationToken) {
    {
        let service = service_fn(|request| router.answer(request).map(Ok::<_, Infallible>));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(limits::IDLE_TIME)
            .max_buf_size(limits::HEAD_BYTES)
            .serve_connection(TokioIo::new(&mut stream), service);
        let mut connection = pin!(connection);
        // An error here is the peer's own: it went away, fell silent or spoke no HTTP.
        if draining
            .run_until_cancelled(&mut connection)
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
    draining.run_until_cancelled(linger(stream)).await;
}

async fn refuse(mut stream: TcpStream, most: usize) {
    let cause = format!("this node has its limit of {most} connections");
    let body = to_json(&Problem::from(Error::Overloaded(cause)));
    let head = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: {PROBLEM_JSON}\r\n\
         content-length: {}\r\nconnection: close\r\n\r\n",
        body.len()
    );
    let _ = stream.write_all(&[head.into_bytes(), body].concat()).await;
    linger(stream).await;
}

/// Closing with input unread resets the connection, and the peer could then lose its answer.
async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = timeout(
        limits::LINGER,
        tokio::io::copy(&mut stream, &mut tokio::io::sink()),
    )
    .await;
}
