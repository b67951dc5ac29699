use std::io;
use std::path::{Path, PathBuf};

/// Why a private server could not be started or found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No server program is installed.
    #[error(
        "neither redis-server nor valkey-server is on PATH: install one, or name it in \
         BOXOFFICE_REDIS_SERVER"
    )]
    NotInstalled,
    /// Another process owns the data folder.
    #[error("{} is in use by another boxoffice process", .0.display())]
    InUse(PathBuf),
    /// No server is running in the data folder.
    #[error("no store is running in {}: start `boxoffice serve --data-dir` there", .0.display())]
    NotRunning(PathBuf),
    /// The server ended, or stayed silent, before it was ready.
    #[error("{} did not start:\n{log}", program.display())]
    DidNotStart {
        /// The program that was run.
        program: PathBuf,
        /// The end of its log.
        log: String,
    },
    /// No loopback port could be reserved.
    #[error("found no free port on 127.0.0.1")]
    NoPort,
    /// A file or folder could not be used.
    #[error("cannot use {}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        |cause| Self::File { path, cause }
    }
}
