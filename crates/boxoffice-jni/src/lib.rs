//! The boxoffice library inside a JVM: the native half of `boxoffice.NativeEngine`.
//!
//! Each Java client has a `session`. Java's threads submit requests to it as `frame`s and park in
//! Java. One Java thread, the *taker*, comes in to run them (`serve`), and leaves with each batch
//! of answers (`outbox`). So only bytes cross, and Rust never calls Java or looks up a class, which
//! from a native thread would miss the application's class loader. While a collector's pause holds
//! the taker up, a native thread stands in for it and renews the leases (`driver`).
//!
//! Java names sessions and guards by number and never holds a pointer, so nothing that it passes
//! can reach freed memory. `exports` has all the unsafe code.
//!
//! It allocates with the system's allocator. mimalloc is a few percent faster, but leaves 10 MiB
//! behind each time that the JVM unloads this library, as when an application is redeployed.

mod connect;
mod driver;
mod exports;
mod frame;
mod guards;
mod log;
mod outbox;
mod serve;
mod session;
