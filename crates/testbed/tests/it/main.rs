//! The testbed and the launcher do what other tests rely on.

mod launcher;
mod proxy;
mod topologies;
