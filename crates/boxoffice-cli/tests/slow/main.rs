//! Faults that take too much time or memory for every run. `scripts/check-slow` runs them.

mod full_disk;
mod overdue_holds;
mod resharding;
#[path = "../it/run.rs"]
#[allow(dead_code, reason = "it is shared with the other tests")]
mod run;
#[path = "../it/running.rs"]
#[allow(dead_code, reason = "it is shared with the other tests")]
mod running;
#[path = "../it/serve/node.rs"]
#[allow(dead_code, reason = "it is shared with the other tests")]
mod serve;
#[cfg(target_os = "linux")]
mod serve_memory;
