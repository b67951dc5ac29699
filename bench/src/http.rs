//! Just enough of an HTTP/1.1 client to make load. It shares the machine with the server, so it
//! must cost far less than the server does.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

/// One connection that is kept alive.
pub(crate) struct Connection {
    stream: BufReader<TcpStream>,
    host: String,
}

pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) body: Vec<u8>,
}

impl Connection {
    pub(crate) async fn open(host: &str) -> Result<Self> {
        let stream = TcpStream::connect(host).await?;
        stream.set_nodelay(true)?;
        Ok(Self {
            stream: BufReader::new(stream),
            host: host.into(),
        })
    }

    /// Sends a request such as `GET /healthz`, with a body of JSON or none.
    pub(crate) async fn send(&mut self, request: &str, body: &str) -> Result<Response> {
        let (host, length) = (&self.host, body.len());
        let mut bytes = Vec::with_capacity(256 + length);
        write!(bytes, "{request} HTTP/1.1\r\nhost: {host}\r\n")?;
        write!(
            bytes,
            "content-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
        )?;
        self.stream.write_all(&bytes).await?;

        let mut line = String::new();
        self.stream.read_line(&mut line).await?;
        let status = line
            .split(' ')
            .nth(1)
            .context("the server hung up")?
            .parse()?;
        let mut length = None;
        while line.len() > "\r\n".len() {
            line.clear();
            self.stream.read_line(&mut line).await?;
            if let Some(value) = line.strip_prefix("content-length:") {
                length = Some(value.trim().parse()?);
            }
        }
        let body = match length {
            Some(length) => self.read(length).await?,
            None => self.read_chunks().await?,
        };
        Ok(Response { status, body })
    }

    async fn read(&mut self, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes).await?;
        Ok(bytes)
    }

    async fn read_chunks(&mut self) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        loop {
            let mut line = String::new();
            self.stream.read_line(&mut line).await?;
            let length = usize::from_str_radix(line.trim(), 16)?;
            body.extend(&self.read(length + "\r\n".len()).await?[..length]);
            if length == 0 {
                return Ok(body);
            }
        }
    }
}

impl Response {
    /// True for a success and false for a refusal. Anything else is an error.
    pub(crate) fn accepted(&self) -> Result<bool> {
        let text = || String::from_utf8_lossy(&self.body);
        ensure!(
            matches!(self.status, 200..300 | 409 | 429),
            "{}: {}",
            self.status,
            text()
        );
        Ok(self.status < 300)
    }

    /// One field of the body, as JSON.
    pub(crate) fn field(&self, name: &str) -> Result<serde_json::Value> {
        let mut body: serde_json::Value = serde_json::from_slice(&self.body)?;
        let field = body.get_mut(name).map(serde_json::Value::take);
        field.with_context(|| format!("no {name} in {body}"))
    }
}
