//! Several operations in one request: a batch, or linked ones.

use std::collections::BTreeMap;

use boxoffice::campaign::{self as library, Doubt};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CheckRequest, DeductRequest, Receipt};
use crate::Problem;

/// One step of a batch. Its members are those of the route of its name, with the ids.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each call's own request has them")]
pub enum Operation {
    Deduct {
        order: String,
        subject: Option<String>,
        amount: u64,
        units: Option<u64>,
        hold_ms: Option<u64>,
        #[serde(default, deserialize_with = "crate::strict::texts")]
        tags: BTreeMap<String, String>,
        at_least: Option<u64>,
        #[serde(default)]
        retry: bool,
    },
    Check {
        order: Option<String>,
        subject: Option<String>,
        amount: u64,
        units: Option<u64>,
        hold_ms: Option<u64>,
        #[serde(default, deserialize_with = "crate::strict::texts")]
        tags: BTreeMap<String, String>,
        at_least: Option<u64>,
    },
    Confirm {
        order: String,
        #[serde(default)]
        retry: bool,
    },
    Cancel {
        order: String,
        #[serde(default)]
        retry: bool,
    },
    Release {
        order: String,
        #[serde(default)]
        retry: bool,
    },
    Refund {
        order: String,
        id: String,
        amount: u64,
        #[serde(default)]
        units: u64,
        #[serde(default)]
        retry: bool,
    },
    Show {
        order: String,
    },
}

impl From<Operation> for library::Operation {
    #[rustfmt::skip]
    fn from(operation: Operation) -> Self {
        let doubted = |operation: Self, retry| operation.in_doubt(Doubt::None.or_retry(retry));
        match operation {
            Operation::Deduct { order, subject, amount, units, hold_ms, tags, at_least, retry } => {
                let deduct = DeductRequest { subject, amount, units, tags, at_least, hold_ms, retry };
                Self::Deduct(deduct.into_order(order))
            }
            Operation::Check { order, subject, amount, units, hold_ms, tags, at_least } => {
                let check = CheckRequest { order, subject, amount, units, tags, at_least, hold_ms };
                Self::Check(check.into())
            }
            Operation::Confirm { order, retry } => doubted(Self::Confirm(order), retry),
            Operation::Cancel { order, retry } => doubted(Self::Cancel(order), retry),
            Operation::Release { order, retry } => doubted(Self::Release(order), retry),
            Operation::Refund { order, id, amount, units, retry } => {
                doubted(Self::Refund(library::Refund::new(order, id, amount).units(units)), retry)
            }
            Operation::Show { order } => Self::Show(order),
        }
    }
}

/// Many operations on one campaign. They run in order, and each succeeds or fails alone.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchRequest {
    /// The operations.
    #[serde(deserialize_with = "crate::strict::objects")]
    #[schema(max_items = 10_000)]
    pub operations: Vec<Operation>,
}

/// The answers to a batch.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct BatchAnswer {
    /// One for each operation, in their order.
    pub results: Vec<BatchResult>,
}

/// What the operation's own route would have answered. Its `status` comes first.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum BatchResult {
    /// It is done.
    Done {
        /// 201 or 200.
        status: u16,
        /// The order afterwards.
        #[serde(flatten)]
        receipt: Receipt,
    },
    /// It was refused, or failed.
    Problem(Problem),
}

/// An operation, and the campaign that it is on.
#[derive(Clone, Debug, Deserialize, ToSchema)]
pub struct LinkedOperation {
    /// The campaign's name.
    #[schema(min_length = 1, max_length = 256)]
    pub campaign: String,
    /// A deduct, confirm, cancel, release or refund.
    #[serde(flatten)]
    pub operation: Operation,
}

/// Operations that are all done, or none. Several campaigns must be of one group.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TogetherRequest {
    /// The operations, each on another order.
    #[schema(min_items = 1, max_items = 32)]
    pub operations: Vec<LinkedOperation>,
    /// An earlier attempt had an unknown outcome.
    #[serde(default)]
    pub retry: bool,
}

impl TogetherRequest {
    /// What the library takes.
    pub fn into_operations(self) -> Vec<(String, library::Operation)> {
        let doubt = Doubt::None.or_retry(self.retry);
        let convert = |it: LinkedOperation| {
            (
                it.campaign,
                library::Operation::from(it.operation).in_doubt(doubt),
            )
        };
        self.operations.into_iter().map(convert).collect()
    }
}

/// The answers to operations that were done together.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TogetherAnswer {
    /// One for each operation, in their order.
    pub results: Vec<Receipt>,
}
