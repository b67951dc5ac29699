//! How a server is named: `host:port`, or the path of a socket.

/// Joins a host and port as a server reported them.
pub(super) fn endpoint(host: &str, port: &str) -> String {
    if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}
