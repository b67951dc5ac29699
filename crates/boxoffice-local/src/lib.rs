//! Starts and owns a private Redis server.
