//! What the examples share. Run one with `cargo run -p examples --example NAME`.

use boxoffice_local::Server;

/// The Redis that an example uses.
#[derive(Debug)]
pub struct Redis {
    /// Where it is.
    pub url: String,
    _private: Option<Server>,
}

impl Redis {
    /// The server at `BOXOFFICE_REDIS`, or else a private one that ends with this value.
    pub async fn for_example() -> anyhow::Result<Self> {
        if let Ok(url) = std::env::var("BOXOFFICE_REDIS") {
            return Ok(Self {
                url,
                _private: None,
            });
        }
        let server = Server::temporary().await?;
        println!("BOXOFFICE_REDIS is not set: using a private Redis");
        Ok(Self {
            url: server.url(),
            _private: Some(server),
        })
    }
}
