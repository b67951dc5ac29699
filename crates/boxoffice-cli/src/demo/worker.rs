//! A process of the sale. It hears its [`Job`], says that it is ready, starts at the next line, and
//! reports in JSON Lines. It ends when its input does, so it never outlives the demo.

use std::ops::AddAssign;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem, process, thread, vec};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, interval, sleep_until};

use super::crowd::{CALLERS, Crowd, Wish};
use super::stage::{Stage, Venue};
use super::till::{Answer, Method, Step, Till};
use crate::connection::Connection;
use crate::exit::Exit;
use crate::output::write_json_line;

const REPORT_EVERY: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    pub(super) venue: Venue,
    pub(super) crowd: Crowd,
    pub(super) process: u32,
    pub(super) method: Method,
    pub(super) campaign: String,
    /// The time between two orders of the crowd. Without it, all are waiting from the start.
    pub(super) pace: Option<Duration>,
    /// After this long no order is begun, and no lock is waited for.
    pub(super) time_limit: Duration,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Ready,
    Progress(Tally),
    Finished(Told),
    Failed(String),
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) orders: u64,
    /// Orders that arrived a second time.
    pub(super) repeats: u64,
    pub(super) granted: u64,
    pub(super) refused: u64,
    pub(super) cancelled: u64,
    pub(super) charged_amount: u64,
    pub(super) returned_amount: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.orders += other.orders;
        self.repeats += other.repeats;
        self.granted += other.granted;
        self.refused += other.refused;
        self.cancelled += other.cancelled;
        self.charged_amount += other.charged_amount;
        self.returned_amount += other.returned_amount;
    }
}

/// What callers were told, by order number.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Told {
    pub(super) tally: Tally,
    pub(super) granted: Vec<u32>,
    pub(super) replayed: Vec<u32>,
    pub(super) cancelled: Vec<u32>,
    pub(super) worst_wait: Duration,
    /// From the start to the last answer.
    pub(super) elapsed: Duration,
}

impl Told {
    pub(super) fn merge(&mut self, other: Self) {
        self.tally += other.tally;
        self.granted.extend(other.granted);
        self.replayed.extend(other.replayed);
        self.cancelled.extend(other.cancelled);
        self.worst_wait = self.worst_wait.max(other.worst_wait);
        self.elapsed = self.elapsed.max(other.elapsed);
    }

    fn record(&mut self, step: Step, wish: &Wish, answer: Answer) {
        match (step, answer) {
            (_, Answer::GaveUp) => {}
            (_, Answer::Refused) => self.tally.refused += 1,
            (Step::Deduct, Answer::Replayed) => self.replayed.push(wish.number),
            (Step::Deduct, Answer::Done) => {
                self.granted.push(wish.number);
                self.tally.granted += 1;
                self.tally.charged_amount += wish.amount;
            }
            (Step::Cancel, _) => {
                self.cancelled.push(wish.number);
                self.tally.cancelled += 1;
                self.tally.returned_amount += wish.amount;
            }
        }
    }
}

pub(super) async fn serve(connection: &Connection) -> Result<Exit> {
    let (heard, mut lines) = mpsc::unbounded_channel();
    thread::spawn(move || {
        (io::stdin().lines().map_while(Result::ok)).for_each(|line| drop(heard.send(line)));
        process::exit(0);
    });
    let work = async {
        let job: Job = serde_json::from_str(&lines.recv().await.context("no job")?)?;
        let stage = Stage::join(job.venue.clone(), connection).await?;
        let till = Till::new(stage, job.method, &job.campaign);
        let arrivals = job
            .crowd
            .arrivals(job.process)
            .collect::<Vec<_>>()
            .into_iter();
        say(&Report::Ready)?;
        lines.recv().await;
        let shift = Shift {
            job,
            till,
            start: Instant::now(),
            arrivals: arrivals.into(),
            told: Mutex::default(),
        };
        Arc::new(shift).work().await
    };
    say(&work.await.map_or_else(
        |error| Report::Failed(format!("{error:#}")),
        Report::Finished,
    ))?;
    Ok(Exit::DONE)
}

fn say(report: &Report) -> io::Result<()> {
    write_json_line(io::stdout().lock(), report)
}

/// What the callers of one process share.
struct Shift {
    job: Job,
    till: Till,
    start: Instant,
    arrivals: Mutex<vec::IntoIter<(Wish, bool)>>,
    told: Mutex<Told>,
}

impl Shift {
    async fn work(self: Arc<Self>) -> Result<Told> {
        let mut callers: JoinSet<_> = (0..CALLERS).map(|_| Arc::clone(&self).call()).collect();
        let mut reports = interval(REPORT_EVERY);
        loop {
            tokio::select! {
                _ = reports.tick() => {
                    let tally = self.told.lock().tally;
                    say(&Report::Progress(tally))?;
                }
                ended = callers.join_next() => match ended {
                    Some(ended) => ended??,
                    None => break,
                },
            }
        }
        let elapsed = self.start.elapsed();
        self.till.close().await;
        Ok(Told {
            elapsed,
            ..mem::take(&mut self.told.lock())
        })
    }

    async fn call(self: Arc<Self>) -> Result<()> {
        while let Some((wish, is_copy)) = self.next_arrival() {
            if let Some(pace) = self.job.pace {
                sleep_until(self.start + pace * wish.number).await;
            }
            let answer = self.ask(Step::Deduct, &wish).await?;
            if answer == Answer::GaveUp {
                break;
            } else if answer == Answer::Done && wish.is_cancelled {
                self.ask(Step::Cancel, &wish).await?;
            }
            let tally = &mut self.told.lock().tally;
            tally.repeats += u64::from(is_copy);
            tally.orders += u64::from(!is_copy);
        }
        Ok(())
    }

    fn next_arrival(&self) -> Option<(Wish, bool)> {
        (self.arrivals.lock().next()).filter(|_| self.start.elapsed() < self.job.time_limit)
    }

    async fn ask(&self, step: Step, wish: &Wish) -> Result<Answer> {
        let asked = Instant::now();
        let answer = self
            .till
            .serve(step, wish, self.start + self.job.time_limit)
            .await?;
        let mut told = self.told.lock();
        told.worst_wait = told.worst_wait.max(asked.elapsed());
        told.record(step, wish, answer);
        Ok(answer)
    }
}
