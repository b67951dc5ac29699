//! A network that can be partitioned.
//!
//! Each server announces the ports of a relay in place of its own, as it would behind NAT, so that
//! clients, replicas, Sentinels and the Cluster bus all pass through here. A connection's first
//! bytes say whose it is.

use std::io;
use std::net::Ipv4Addr;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::Node;
use crate::node::{PEER, Ports};

/// Enough for a login and a replica's handshake.
const GREETING_BYTES: usize = 256;
const CHUNK_BYTES: usize = 16 * 1024;

/// Carries every connection to the servers that it started, on the runtime that started them.
///
/// A partition passes nothing and closes nothing. What was sent arrives after
/// [`heal`](Self::heal), as it does over TCP.
#[derive(Debug, Default)]
pub struct Network {
    cuts: watch::Sender<Vec<Cut>>,
    relays: Mutex<JoinSet<()>>,
}

#[derive(Debug, PartialEq)]
enum Cut {
    FromPeers(u16),
    FromEveryone(u16),
    User(String),
}

impl Network {
    /// Starts a server on this network, with more lines of redis.conf.
    pub async fn node(&self, config: &[&str]) -> Node {
        let ((data, data_port), (bus, bus_port)) = (listen().await, listen().await);
        let announcement = format!(
            "replica-announce-port {data_port}
             cluster-announce-port {data_port}
             cluster-announce-bus-port {bus_port}"
        );
        let mut node = Node::with(&[config, &[&announcement]].concat()).await;
        let own = node.announce(Ports {
            data: data_port,
            bus: bus_port,
        });
        for (listener, target) in [(data, own.data), (bus, own.bus)] {
            let relay = accept(listener, data_port, target, self.cuts.subscribe());
            self.relays.lock().spawn(relay);
        }
        node
    }

    /// Parts `node` from all other servers and Sentinels. Clients still reach it.
    pub fn isolate(&self, node: &Node) {
        self.cut(Cut::FromPeers(node.port()));
    }

    /// Parts `node` from everyone.
    pub fn unplug(&self, node: &Node) {
        self.cut(Cut::FromEveryone(node.port()));
    }

    /// Parts the clients that log in as `user` from every server.
    pub fn cut_off(&self, user: &str) {
        self.cut(Cut::User(user.to_owned()));
    }

    /// Undoes [`isolate`](Self::isolate) and [`unplug`](Self::unplug).
    pub fn reconnect(&self, node: &Node) {
        self.mend(&Cut::FromPeers(node.port()));
        self.mend(&Cut::FromEveryone(node.port()));
    }

    /// Undoes [`cut_off`](Self::cut_off).
    pub fn let_in(&self, user: &str) {
        self.mend(&Cut::User(user.to_owned()));
    }

    /// Ends every partition.
    pub fn heal(&self) {
        self.cuts.send_replace(Vec::new());
    }

    fn mend(&self, mended: &Cut) {
        self.cuts
            .send_modify(|cuts| cuts.retain(|cut| cut != mended));
    }

    fn cut(&self, cut: Cut) {
        self.cuts.send_modify(|cuts| cuts.push(cut));
    }
}

async fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
    let listener = listener.expect("a loopback port is free");
    let port = listener.local_addr().expect("it is bound").port();
    (listener, port)
}

async fn accept(listener: TcpListener, node: u16, target: u16, cuts: watch::Receiver<Vec<Cut>>) {
    let mut links = JoinSet::new();
    while let Ok((caller, _)) = listener.accept().await {
        while links.try_join_next().is_some() {}
        let link = Link {
            node,
            greeting: Mutex::default(),
            cuts: cuts.clone(),
        };
        links.spawn(async move { link.relay(caller, target).await });
    }
}

struct Link {
    /// The announced port of the server that was called.
    node: u16,
    greeting: Mutex<Vec<u8>>,
    cuts: watch::Receiver<Vec<Cut>>,
}

impl Link {
    async fn relay(&self, mut caller: TcpStream, target: u16) -> io::Result<()> {
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, target)).await?;
        caller.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((from_caller, to_caller), (from_server, to_server)) = (caller.split(), server.split());
        let note_greeting = |bytes: &[u8]| {
            let mut greeting = self.greeting.lock();
            let room = GREETING_BYTES - greeting.len();
            greeting.extend(bytes.iter().take(room));
        };
        tokio::select! {
            ended = self.carry(from_caller, to_server, note_greeting) => ended,
            ended = self.carry(from_server, to_caller, |_| {}) => ended,
        }
    }

    async fn carry(
        &self,
        mut from: ReadHalf<'_>,
        mut to: WriteHalf<'_>,
        inspect: impl Fn(&[u8]),
    ) -> io::Result<()> {
        let mut cuts = self.cuts.clone();
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let length = from.read(&mut chunk).await.unwrap_or(0);
            inspect(&chunk[..length]);
            let is_open = |cuts: &Vec<Cut>| !cuts.iter().any(|cut| self.crosses(cut));
            if cuts.wait_for(is_open).await.is_err() || length == 0 {
                return Ok(());
            }
            to.write_all(&chunk[..length]).await?;
        }
    }

    fn crosses(&self, cut: &Cut) -> bool {
        let greeting = self.greeting.lock();
        let says = |word: &str| {
            let word = format!("\r\n{word}\r\n");
            greeting.windows(word.len()).any(|at| at == word.as_bytes())
        };
        // A message on the Cluster bus has its sender's port at a fixed place. A replica tells its
        // port in words.
        let on_the_bus = greeting.starts_with(b"RCmb");
        let comes_from = |port: u16| match on_the_bus {
            true => greeting.get(10..12) == Some(&port.to_be_bytes()),
            false => says("listening-port") && says(&port.to_string()),
        };
        match cut {
            Cut::FromPeers(port) if self.node == *port => on_the_bus || says(PEER),
            Cut::FromPeers(port) => comes_from(*port),
            Cut::FromEveryone(port) => self.node == *port || comes_from(*port),
            Cut::User(user) => says(user),
        }
    }
}

/// Starts a server on `network` if there is one, and else on plain loopback.
pub(crate) async fn start_node(network: Option<&Network>, config: &[&str]) -> Node {
    match network {
        Some(network) => network.node(config).await,
        None => Node::with(config).await,
    }
}
