//! Measures boxoffice beside its baselines and peers.

fn main() {}
