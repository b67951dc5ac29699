use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::ops::Range;

use socket2::{Domain, Socket, Type};

use crate::Error;

/// These, and the Cluster bus ports above them, are below the ports that Linux and macOS give to
/// outgoing connections, so nothing takes one by chance while its server restarts.
const CANDIDATES: Range<u16> = 12_000..22_000;
const CLUSTER_BUS_OFFSET: u16 = 10_000;
const ATTEMPTS: usize = 1_000;

/// A TCP port on loopback that no other `Port`, in any process, has until this one is dropped.
#[derive(Debug)]
pub struct Port {
    number: u16,
    /// Holding the UDP port of the same number is the reservation: it leaves the TCP port free for
    /// the server, and the system withdraws it when this process dies.
    _reservation: UdpSocket,
}

impl Port {
    /// Reserves a free port.
    pub fn reserve() -> Result<Self, Error> {
        (0..ATTEMPTS)
            .find_map(|_| Self::claim(rand::random_range(CANDIDATES)))
            .ok_or(Error::NoPort)
    }

    /// The port's number.
    pub fn number(&self) -> u16 {
        self.number
    }

    fn claim(number: u16) -> Option<Self> {
        let _reservation = UdpSocket::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        (is_free(number) && is_free(number + CLUSTER_BUS_OFFSET)).then_some(Self {
            number,
            _reservation,
        })
    }
}

/// Binds without listening, so a copy of the probe in a child that another thread is just
/// starting cannot keep the server from binding.
fn is_free(port: u16) -> bool {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    Socket::new(Domain::IPV4, Type::STREAM, None)
        .and_then(|probe| {
            probe.set_reuse_address(true)?;
            probe.bind(&address.into())
        })
        .is_ok()
}
