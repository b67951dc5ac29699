//! A proxy that makes the round trip to Redis take a set time.
//!
//! It delays only requests, which nobody can tell from delaying each direction by half. It runs on
//! threads, because async timers count in whole milliseconds.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const CHUNK: usize = 64 * 1024;
const PINGS: usize = 101;
const CALIBRATIONS: usize = 4;

/// Listens until it is dropped.
pub(super) struct Delay {
    pub(super) port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    delay_us: AtomicU64,
    closed: AtomicBool,
}

/// Bytes on their way to Redis. None at all mean that the client has hung up.
struct Parcel {
    due: Instant,
    to: Arc<TcpStream>,
    bytes: Vec<u8>,
}

impl Delay {
    /// Starts a proxy to a loopback port, and adjusts its delay until a PING takes `wanted`.
    pub(super) fn start(target: u16, wanted: Duration) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (port, shared) = (listener.local_addr()?.port(), Arc::<Shared>::default());
        thread::spawn({
            let shared = shared.clone();
            move || accept(&listener, target, &shared)
        });
        let wanted_us = wanted.as_micros() as u64;
        let mut delay_us = wanted_us;
        for _ in 0..CALIBRATIONS {
            shared.delay_us.store(delay_us, Relaxed);
            delay_us = (delay_us + wanted_us).saturating_sub(round_trip_us(port)?);
        }
        shared.delay_us.store(delay_us, Relaxed);
        Ok(Self { port, shared })
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        self.shared.closed.store(true, Relaxed);
        // Wakes the listener, so that it sees the flag.
        let _ = connect(self.port);
    }
}

/// The median time of a PING to a loopback port.
pub(super) fn round_trip_us(port: u16) -> io::Result<u64> {
    let mut stream = connect(port)?;
    let mut times = Vec::new();
    for _ in 0..PINGS {
        let sent = Instant::now();
        stream.write_all(b"PING\r\n")?;
        stream.read_exact(&mut [0; b"+PONG\r\n".len()])?;
        times.push(sent.elapsed().as_micros() as u64);
    }
    times.sort_unstable();
    Ok(times[PINGS / 2])
}

fn connect(port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

fn accept(listener: &TcpListener, target: u16, shared: &Arc<Shared>) -> io::Result<()> {
    let (post, parcels) = mpsc::channel();
    thread::spawn(move || parcels.iter().for_each(|parcel| deliver(&parcel)));
    loop {
        let client = Arc::new(listener.accept()?.0);
        if shared.closed.load(Relaxed) {
            return Ok(());
        }
        client.set_nodelay(true)?;
        let server = Arc::new(connect(target)?);
        let (from, to) = (server.clone(), client.clone());
        thread::spawn(move || {
            relay(&from, |bytes| send(&to, bytes));
        });
        let (post, shared) = (post.clone(), shared.clone());
        thread::spawn(move || {
            relay(&client, |bytes| {
                let due = Instant::now() + Duration::from_micros(shared.delay_us.load(Relaxed));
                let (to, bytes) = (server.clone(), bytes.to_vec());
                let _ = post.send(Parcel { due, to, bytes });
            });
        });
    }
}

/// Passes on what arrives, and an empty slice at the end.
fn relay(mut from: &TcpStream, mut pass: impl FnMut(&[u8])) {
    let mut buffer = vec![0; CHUNK];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        pass(&buffer[..length]);
    }
    pass(&[]);
}

/// Every parcel has the same delay, so they fall due in the order in which they were posted.
fn deliver(parcel: &Parcel) {
    thread::sleep(parcel.due.saturating_duration_since(Instant::now()));
    send(&parcel.to, &parcel.bytes);
}

fn send(mut to: &TcpStream, bytes: &[u8]) {
    if bytes.is_empty() || to.write_all(bytes).is_err() {
        let _ = to.shutdown(Shutdown::Both);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_request_takes_at_least_the_delay() {
        let node = testbed::Node::start().await;
        let proxy = Delay::start(node.port(), Duration::ZERO).unwrap();
        proxy.shared.delay_us.store(2_000, Relaxed);
        assert!(round_trip_us(proxy.port).unwrap() >= 2_000);
    }
}
