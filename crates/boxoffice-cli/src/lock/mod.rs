//! `boxoffice lock`, `semaphore` and `election`.

mod run;
mod view;

use anyhow::Result;
use boxoffice::lock::{Mode, OldLock};
use boxoffice::{Client, Error, Lock};
use boxoffice_wire::{self as wire, Fence};

use self::run::{Run, inherited_fences};
use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a command while holding the lock, as flock does, across machines
    ///
    /// The command gets the fence in `BOXOFFICE_FENCE`, and its exit status is passed on. If the
    /// lock is lost, the command's process group is ended first, and the status is 76.
    Run {
        /// The lock's name. Several are all held, and can be named in any order
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
        /// Hold it together with other shared callers, as a reader
        #[arg(short, long, conflicts_with = "alongside")]
        shared: bool,
        /// Also hold a lock of another library: `setnx=KEY`, `redisson=NAME` or
        /// `spring=REGISTRY:NAME`
        #[arg(long, value_name = "OLD")]
        alongside: Vec<OldLock>,
        #[command(flatten)]
        run: Run,
    },
    /// List the locks that anyone holds
    List {
        /// The most to list
        #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..))]
        limit: u16,
    },
    /// Show who holds the lock, and who waits
    Show {
        /// The lock's name
        name: String,
    },
    /// Take the lock from a stuck holder. It passes on when that lets go, or its lease runs out
    Break {
        /// The lock's name
        name: String,
        /// Only the holder with this fence [default: every holder]
        #[arg(long)]
        fence: Option<i64>,
    },
}

#[derive(clap::Subcommand)]
pub(crate) enum SemaphoreCommand {
    /// Run a command while holding permits, as `lock run` does with a lock
    Run {
        /// The semaphore's name
        name: String,
        /// How many permits there are
        #[arg(long, value_name = "N")]
        permits: u32,
        /// How many of them the command needs
        #[arg(long, value_name = "N", default_value_t = 1)]
        take: u32,
        #[command(flatten)]
        run: Run,
    },
    /// Show who holds permits, and who waits
    Show {
        /// The semaphore's name
        name: String,
    },
}

#[derive(clap::Subcommand)]
pub(crate) enum ElectionCommand {
    /// Run a command as the leader, as `lock run` does with a lock. The fence is its term
    Run {
        /// The election's name
        name: String,
        /// What to publish while it leads, such as an address
        #[arg(long, value_name = "TEXT")]
        value: String,
        #[command(flatten)]
        run: Run,
    },
    /// Show who leads
    Show {
        /// The election's name
        name: String,
        /// Go on, and print a line for each change
        #[arg(long)]
        watch: bool,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.connection.client().await?;
        match self {
            Self::Run {
                names,
                shared,
                alongside,
                run,
            } => {
                let mut lock = (alongside.into_iter()).fold(client.locks(&names), Lock::alongside);
                if shared {
                    lock = lock.shared();
                } else {
                    refuse_upgrade(client, &names).await?;
                }
                return run.under(lock, context).await;
            }
            Self::List { limit } => {
                let limit = usize::from(limit);
                let held = client.held_locks(limit + 1).await?;
                let words = view::list(&held, limit);
                (context.output).show(&wire::LockList::new(held, limit), words)?;
            }
            Self::Show { name } => return show(&client.lock(name), context).await,
            Self::Break { name, fence } => {
                let request = wire::BreakRequest {
                    fence: fence.map(Fence),
                };
                let answer = request.apply_to(&client.lock(name)).await?;
                let words = match (answer.broken, fence) {
                    (true, _) => {
                        "broken: the lock passes on when its holder lets go, or its lease runs out"
                    }
                    (false, Some(_)) => "no holder has that fence",
                    (false, None) => "nobody holds the lock",
                };
                context.output.show(&answer, words)?;
            }
        }
        Ok(Exit::DONE)
    }
}

/// A command that runs under a shared lock would wait for itself.
async fn refuse_upgrade(client: &Client, names: &[String]) -> Result<(), Error> {
    let inherited = inherited_fences().into_iter();
    for (name, Fence(fence)) in inherited.filter(|(name, _)| names.contains(name)) {
        let holders = client.lock(&name).status().await?.holders;
        if (holders.iter()).any(|turn| turn.fence == fence && turn.mode == Mode::Shared) {
            return Err(Error::Conflict(format!(
                "this command runs under the shared lock {name:?}, which cannot be upgraded"
            )));
        }
    }
    Ok(())
}

async fn show(lock: &Lock, context: &Context) -> Result<Exit> {
    let status = lock.status().await?;
    let words = view::queue(&status);
    context.output.show(&wire::Lock::from(status), words)?;
    Ok(Exit::DONE)
}

impl SemaphoreCommand {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.connection.client().await?;
        match self {
            Self::Run {
                name,
                permits,
                take,
                run,
            } => (run.under(client.semaphore(name, permits).take(take), context)).await,
            Self::Show { name } => show(&client.lock(name), context).await,
        }
    }
}

impl ElectionCommand {
    pub(crate) async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.connection.client().await?;
        let (election, watch) = match self {
            Self::Run { name, value, run } => {
                return (run.under(client.election(name).candidate(value), context)).await;
            }
            Self::Show { name, watch } => (client.election(name), watch),
        };
        let mut leader = election.leader().await?;
        loop {
            let term = leader.as_ref().map(|leader| leader.term);
            let words = view::leader(leader.as_ref());
            context.output.show(&wire::Election::from(leader), words)?;
            if !watch {
                return Ok(Exit::DONE);
            }
            leader = election.changed(term).await?;
        }
    }
}
