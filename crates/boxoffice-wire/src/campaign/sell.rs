//! Operations on orders, alone and in batches.

use std::borrow::Cow;
use std::cell::RefCell;

use boxoffice::Outcome;
use boxoffice::campaign::{MAX_BATCH, Operation, Refund};
use metrics::{Counter, counter};

use super::{
    BatchAnswer, BatchRequest, BatchResult, CheckRequest, DeductRequest, Receipt, RefundRequest,
    StepRequest, TogetherAnswer, TogetherRequest,
};
use crate::{Answer, Context, Problem, Reply};

/// The name of the metric that counts operations on orders.
pub const OPERATIONS_METRIC: &str = "boxoffice_order_operations_total";

/// Takes an order from the budget.
pub async fn deduct(
    context: Context<'_>,
    [name, id]: [String; 2],
    request: DeductRequest,
) -> Answer<Receipt> {
    let deduct = Operation::Deduct(request.into_order(id));
    change(context, name, deduct, false).await
}

/// Asks what a deduct would answer, and changes nothing.
pub async fn check(
    context: Context<'_>,
    [name]: [String; 1],
    request: CheckRequest,
) -> Answer<Receipt> {
    apply(context, name, Operation::Check(request.into())).await
}

/// Turns a held order into a spent one.
pub async fn confirm(
    context: Context<'_>,
    [name, id]: [String; 2],
    step: StepRequest,
) -> Answer<Receipt> {
    change(context, name, Operation::Confirm(id), step.retry).await
}

/// Ends an order and gives back what it has, or blocks an unknown id.
pub async fn cancel(
    context: Context<'_>,
    [name, id]: [String; 2],
    step: StepRequest,
) -> Answer<Receipt> {
    change(context, name, Operation::Cancel(id), step.retry).await
}

/// Ends a hold, unless it has been confirmed.
pub async fn release(
    context: Context<'_>,
    [name, id]: [String; 2],
    step: StepRequest,
) -> Answer<Receipt> {
    change(context, name, Operation::Release(id), step.retry).await
}

/// Gives back part of a spent order.
pub async fn refund(
    context: Context<'_>,
    [name, order, id]: [String; 3],
    request: RefundRequest,
) -> Answer<Receipt> {
    let refund = Refund::new(order, id, request.amount).units(request.units);
    change(context, name, Operation::Refund(refund), request.retry).await
}

/// Carries out many operations, each of which succeeds or fails alone.
pub async fn batch(
    context: Context<'_>,
    [name]: [String; 1],
    request: BatchRequest,
) -> Answer<BatchAnswer> {
    if request.operations.len() > MAX_BATCH {
        let detail = format!("a batch has at most {MAX_BATCH} operations");
        return Err(Problem::too_large(detail));
    }
    let operations: Vec<_> = (request.operations.into_iter().map(Operation::from)).collect();
    let verbs: Vec<_> = operations.iter().map(Verb::of).collect();
    let outcomes = context.client.campaign(name).batch(operations).await?;

    let labels: Vec<_> = (verbs.iter().zip(&outcomes))
        .map(|(verb, outcome)| (verb.name, label(outcome)))
        .collect();
    for run in labels.chunk_by(PartialEq::eq) {
        count_operations(run[0].0, &run[0].1, run.len() as u64);
    }
    let results = (verbs.into_iter().zip(outcomes))
        .map(|(verb, outcome)| match verb.settle(outcome) {
            Ok(Reply { status, body }) => BatchResult::Done {
                status,
                receipt: body,
            },
            Err(problem) => BatchResult::Problem(problem),
        })
        .collect();
    Ok(Reply::ok(BatchAnswer { results }))
}

/// Carries out operations on one or several campaigns: all of them, or none.
pub async fn together(
    context: Context<'_>,
    []: [String; 0],
    request: TogetherRequest,
) -> Answer<TogetherAnswer> {
    let outcome = context.client.together(request.into_operations()).await;
    let label = match &outcome {
        Ok(Outcome::Accepted(all)) if all.iter().all(|it| it.replayed) => "replayed".into(),
        Ok(Outcome::Accepted(_)) => "accepted".into(),
        Ok(Outcome::Refused(objection)) => objection.refusal.reason(),
        Err(failure) => failure.code().into(),
    };
    count_operations("together", &label, 1);
    let results = outcome?
        .into_result()?
        .into_iter()
        .map(Receipt::from)
        .collect();
    Ok(Reply::ok(TogetherAnswer { results }))
}

/// Applies an operation of which another copy may exist.
fn change(
    context: Context<'_>,
    campaign: String,
    operation: Operation,
    is_retry: bool,
) -> impl Future<Output = Answer<Receipt>> {
    let doubt = context.doubt(is_retry);
    apply(context, campaign, operation.in_doubt(doubt))
}

async fn apply(context: Context<'_>, campaign: String, operation: Operation) -> Answer<Receipt> {
    let verb = Verb::of(&operation);
    let outcome = context.client.campaign(campaign).apply(operation).await;
    count_operations(verb.name, &label(&outcome), 1);
    verb.settle(outcome)
}

/// What must be remembered of an operation to report on it.
#[derive(Clone, Copy)]
struct Verb {
    name: &'static str,
    /// Whether its first success is a 201.
    makes: bool,
}

impl Verb {
    fn of(operation: &Operation) -> Self {
        let name = operation.name();
        let makes = matches!(
            operation.plain(),
            Operation::Deduct(_) | Operation::Refund(_)
        );
        Self { name, makes }
    }

    fn settle(self, outcome: boxoffice::Result<Outcome>) -> Answer<Receipt> {
        let receipt = outcome?.into_result()?;
        Ok(Reply::made_unless(
            receipt.replayed || !self.makes,
            receipt.into(),
        ))
    }
}

fn label(outcome: &boxoffice::Result<Outcome>) -> Cow<'static, str> {
    match outcome {
        Ok(Outcome::Accepted(receipt)) if receipt.replayed => "replayed".into(),
        Ok(Outcome::Accepted(_)) => "accepted".into(),
        Ok(Outcome::Refused(why)) => why.reason(),
        Err(error) => error.code().into(),
    }
}

fn count_operations(operation: &'static str, outcome: &str, count: u64) {
    thread_local! {
        /// The few series in use. Finding one in the recorder takes an allocation and a lock.
        static KNOWN: RefCell<Vec<(&'static str, String, Counter)>> = RefCell::default();
    }
    KNOWN.with_borrow_mut(|known| {
        let at = known
            .iter()
            .position(|it| (it.0, &*it.1) == (operation, outcome))
            .unwrap_or_else(|| {
                let counter =
                    counter!(OPERATIONS_METRIC, "operation" => operation, "outcome" => outcome.to_owned());
                known.push((operation, outcome.into(), counter));
                known.len() - 1
            });
        known[at].2.increment(count);
    });
}
