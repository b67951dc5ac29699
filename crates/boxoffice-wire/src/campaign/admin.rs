//! What operators do to campaigns.

use boxoffice::Outcome;
use boxoffice::campaign::{self as library, Note, TopUp};

use super::{ActRequest, AllotRequest, Applied, CreateRequest, EditRequest, TopUpRequest};
use crate::{Answer, Context, Nothing, Problem, Progress, Reply};

const MOST_ALLOTMENTS: usize = 10_000;

/// Creates a campaign.
pub async fn create_campaign(
    context: Context<'_>,
    [name]: [String; 1],
    mut request: CreateRequest,
) -> Answer<Applied> {
    let by = note(context, request.reason.take());
    let campaign = context.client.campaign(name);
    Ok(made(campaign.create(&request.into(), &by).await?))
}

/// Changes a campaign's limits or times.
pub async fn edit_campaign(
    context: Context<'_>,
    [name]: [String; 1],
    request: EditRequest,
) -> Answer<Applied> {
    let campaign = context.client.campaign(name);
    let by = note(context, request.reason.clone());
    let change = |definition: &mut _| request.apply_to(definition);
    applied(campaign.amend(request.revision, change, &by).await?)
}

/// Raises or lowers the total limits.
pub async fn top_up(
    context: Context<'_>,
    [name, id]: [String; 2],
    request: TopUpRequest,
) -> Answer<Applied> {
    let mut top_up = TopUp::new(id, request.amount)
        .units(request.units)
        .orders(request.orders);
    top_up.doubt = context.doubt(request.retry);
    let by = note(context, request.reason);
    let outcome = context.client.campaign(name).top_up(&top_up, &by).await?;
    Ok(made(outcome.into_result()?))
}

/// Gives single values of a tag limits of their own.
pub async fn allot(
    context: Context<'_>,
    [name]: [String; 1],
    request: AllotRequest,
) -> Answer<Applied> {
    if request.values.len() > MOST_ALLOTMENTS {
        let detail = format!("a request has at most {MOST_ALLOTMENTS} values");
        return Err(Problem::too_large(detail));
    }
    let values = Vec::from_iter(request.values.into_iter().map(library::Allotment::from));
    let (scope, by) = (request.scope.parse()?, note(context, request.reason));
    let campaign = context.client.campaign(name);
    applied(campaign.allot(scope, &values, &by).await?)
}

/// Stops new orders.
pub async fn pause(context: Context<'_>, [name]: [String; 1], act: ActRequest) -> Answer<Applied> {
    let by = note(context, act.reason);
    applied(context.client.campaign(name).pause(&by).await?)
}

/// Ends a pause or a suspension.
pub async fn resume(context: Context<'_>, [name]: [String; 1], act: ActRequest) -> Answer<Applied> {
    let by = note(context, act.reason);
    applied(context.client.campaign(name).resume(&by).await?)
}

/// Ends a campaign for good.
pub async fn close(context: Context<'_>, [name]: [String; 1], act: ActRequest) -> Answer<Applied> {
    let by = note(context, act.reason);
    applied(context.client.campaign(name).close(&by).await?)
}

/// Sets a campaign's clock back to Redis's.
pub async fn reset_clock(
    context: Context<'_>,
    [name]: [String; 1],
    act: ActRequest,
) -> Answer<Applied> {
    let by = note(context, act.reason);
    applied(context.client.campaign(name).reset_clock(&by).await?)
}

/// Deletes a closed campaign.
pub async fn purge(context: Context<'_>, [name]: [String; 1], _: Nothing) -> Answer<Progress> {
    context.client.campaign(name).purge().await?.into_result()?;
    Ok(Reply::done("purged"))
}

fn note(context: Context<'_>, reason: Option<String>) -> Note {
    Note::new(context.actor, reason.unwrap_or_default())
}

fn made(applied: library::Applied) -> Reply<Applied> {
    Reply::made_unless(applied.replayed, applied.into())
}

fn applied(outcome: Outcome<library::Applied>) -> Answer<Applied> {
    Ok(Reply::ok(outcome.into_result()?.into()))
}
