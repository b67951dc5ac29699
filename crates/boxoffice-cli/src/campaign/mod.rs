//! `boxoffice campaign`.

mod admin;
mod journal;
mod tags;
mod view;

use anyhow::Result;
use boxoffice::Campaign;
use boxoffice_wire as wire;

use crate::context::Context;
use crate::exit::Exit;
use crate::finance;
use crate::sale::Sale;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Create a campaign
    Create(admin::Create),
    /// List every campaign
    List,
    /// Show a campaign's state, limits and balances
    Show {
        /// The campaign's name
        name: String,
    },
    /// Show what one customer has had, and has left
    Subject {
        /// The campaign's name
        name: String,
        /// The customer
        subject: String,
        /// List the subject's orders from this one back
        #[arg(long, value_name = "ORDER")]
        from: Option<String>,
    },
    /// Show what a tag's values have had and have left, the nearest to a limit first
    Tag(tags::Show),
    /// Give one value of a tag, or those of a file, limits of their own
    Allot(tags::Allot),
    /// Stop new orders in every process
    Pause(admin::Act),
    /// End a pause or a suspension
    Resume(admin::Act),
    /// Raise or lower the total limits, once for an id
    TopUp(admin::TopUp),
    /// Change limits, times and hours, or add tags
    Edit(admin::Edit),
    /// Set the campaign's clock back to Redis's, which ends all holds and begins all periods anew
    ResetClock(admin::Act),
    /// End a campaign for good
    Close(admin::Close),
    /// Delete a closed campaign, with its orders and journal
    Purge(admin::Purge),
    /// Read the journal from a cursor, or follow it
    Journal(journal::Read),
    #[command(flatten)]
    Finance(finance::Command),
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Create(create) => create.run(context).await,
            Self::List => list(context).await,
            Self::Show { name } => show(context, &name).await,
            Self::Subject {
                name,
                subject,
                from,
            } => show_subject(context, &name, &subject, from.as_deref()).await,
            Self::Tag(show) => show.run(context).await,
            Self::Allot(allot) => allot.run(context).await,
            Self::ResetClock(act) => act.run(context, "reset", Campaign::reset_clock).await,
            Self::Pause(act) => act.run(context, "paused", Campaign::pause).await,
            Self::Resume(act) => act.run(context, "resumed", Campaign::resume).await,
            Self::TopUp(top_up) => top_up.run(context).await,
            Self::Edit(edit) => edit.run(context).await,
            Self::Close(close) => close.run(context).await,
            Self::Purge(purge) => purge.run(context).await,
            Self::Journal(read) => read.run(context).await,
            Self::Finance(command) => command.run(context).await,
        }
    }
}

async fn list(context: &Context) -> Result<Exit> {
    let statuses = context.connection.client().await?.campaigns().await?;
    let words = view::campaigns(&statuses);
    (context.output).show(&wire::Campaigns::from(statuses), words)?;
    Ok(Exit::DONE)
}

async fn show(context: &Context, name: &str) -> Result<Exit> {
    let status = Sale::open(context, name).await?.status;
    let words = view::campaign(&status);
    context.output.show(&wire::Campaign::from(status), words)?;
    Ok(Exit::DONE)
}

async fn show_subject(
    context: &Context,
    name: &str,
    subject: &str,
    from: Option<&str>,
) -> Result<Exit> {
    let sale = Sale::open(context, name).await?;
    let status = match from {
        Some(order) => sale.campaign.subject_from(subject, order).await?,
        None => sale.campaign.subject(subject).await?,
    };
    let words = view::subject(&status, &sale.style);
    sale.output.show(&wire::Subject::from(status), words)?;
    Ok(Exit::DONE)
}
