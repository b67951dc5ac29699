//! The kinds of ending that a call can have.

/// The kind of an ending. The numbers are those of HTTP, because problems and batches carry them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    /// The number.
    pub code: u16,
    /// Its phrase.
    pub title: &'static str,
}

impl Status {
    pub(crate) const OK: Self = Self::new(200, "OK");
    pub(crate) const CREATED: Self = Self::new(201, "Created");
    pub(crate) const ACCEPTED: Self = Self::new(202, "Accepted");
    pub(crate) const BAD_REQUEST: Self = Self::new(400, "Bad Request");
    pub(crate) const NOT_FOUND: Self = Self::new(404, "Not Found");
    pub(crate) const CONFLICT: Self = Self::new(409, "Conflict");
    pub(crate) const TOO_LARGE: Self = Self::new(413, "Payload Too Large");
    pub(crate) const UNPROCESSABLE: Self = Self::new(422, "Unprocessable Entity");
    pub(crate) const TOO_MANY_REQUESTS: Self = Self::new(429, "Too Many Requests");
    pub(crate) const UNAVAILABLE: Self = Self::new(503, "Service Unavailable");
    pub(crate) const GATEWAY_TIMEOUT: Self = Self::new(504, "Gateway Timeout");

    const fn new(code: u16, title: &'static str) -> Self {
        Self { code, title }
    }
}
