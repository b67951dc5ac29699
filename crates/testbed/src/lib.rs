//! Redis topologies and a fault proxy, for tests and benchmarks.
