//! The two formats of an export, written and read back.
//!
//! Each has one line for each entry. The first also carries a [`Summary`], so that a file which was
//! cut short or changed does not add up.

pub(super) mod csv;
pub(super) mod jsonl;

use boxoffice::campaign::{Status, Usage};
use serde::{Deserialize, Serialize};

/// The live balances at the export's last entry.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) campaign: String,
    pub(super) last_seq: u64,
    #[serde(with = "Measures")]
    pub(super) spent: Usage,
    #[serde(with = "Measures")]
    pub(super) held: Usage,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Usage")]
struct Measures {
    amount: u64,
    units: u64,
    orders: u64,
}

impl From<&Status> for Summary {
    fn from(status: &Status) -> Self {
        Self {
            campaign: status.name.clone(),
            last_seq: status.position.seq(),
            spent: status.spent,
            held: status.held,
        }
    }
}
