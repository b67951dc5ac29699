//! Operations that stand or fall together.

use super::definition::at_most;
use super::request::{Member, Reply, Request};
use super::{Objection, Operation, Outcome, Receipt, format};
use crate::{Client, Error, Result};

/// The most operations in one [`Client::together`].
pub const MAX_TOGETHER: usize = 32;

impl Client {
    /// Carries out up to [`MAX_TOGETHER`] operations, each on the campaign that is named with it:
    /// all of them, or none. A refusal moves nothing anywhere.
    ///
    /// They are deducts, confirms, cancels, releases and refunds, each of another order. Several
    /// campaigns must be of one [`group`](super::Definition::group). Each operation sees what those
    /// before it take or give back, and one that was done before is a replay. After
    /// [`Error::OutcomeUnknown`], send the same again with [`Operation::retry`].
    ///
    /// ```no_run
    /// use boxoffice::Order;
    /// use boxoffice::campaign::Operation::Deduct;
    ///
    /// # async fn sell(client: boxoffice::Client) -> boxoffice::Result<()> {
    /// let both = vec![
    ///     ("spring", Deduct(Order::new("A1", 1500))),
    ///     ("bank", Deduct(Order::new("A1", 500))),
    /// ];
    /// if let Err(objection) = client.together(both).await?.into_result() {
    ///     println!("full price: {objection}");
    /// }
    /// # Ok(())
    /// # }
    /// ```
    pub async fn together(
        &self,
        operations: Vec<(impl AsRef<str>, Operation)>,
    ) -> Result<Outcome<Vec<Receipt>, Objection>> {
        at_most(
            "the number of operations",
            operations.len() as u64,
            MAX_TOGETHER as u64,
        )?;
        let mut request = Request {
            members: Default::default(),
            is_together: true,
            series: None,
        };
        for (campaign, operation) in operations {
            let member = Member::new(campaign.as_ref().into(), operation)?;
            check_member(&member, &request.members)?;
            request.members.push(member);
        }
        match request.members.iter().map(|member| member.doubt).max() {
            None => return Err(Error::Invalid("there are no operations".into())),
            Some(doubt) => (request.members.iter_mut()).for_each(|member| member.doubt = doubt),
        }
        match self.0.campaigns.submit(request).await? {
            Reply::Together(outcome) => Ok(outcome),
            _ => Err(format::damaged()),
        }
    }
}

fn check_member(member: &Member, earlier: &[Member]) -> Result<()> {
    let (operation, campaign) = (&member.operation, &member.campaign);
    let id = operation.order_id();
    if !operation.is_urgent() && !matches!(operation, Operation::Deduct(_)) {
        let name = operation.name();
        return Err(Error::Invalid(format!(
            "a {name} cannot be done together with others"
        )));
    }
    if (earlier.iter()).any(|it| it.operation.order_id() == id && it.campaign == *campaign) {
        return Err(Error::Invalid(format!(
            "two of the operations are on the order {id:?} of {campaign:?}"
        )));
    }
    Ok(())
}
