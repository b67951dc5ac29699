//! Times every HTTP route, one request at a time.
//!
//! Each line of `tour.txt` is a route and a body. It is requested once for each of many names,
//! before the next line is. The tour fails if the service documents a route that it leaves out.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::service::Service;
use super::stage::Stage;
use crate::http::Connection;
use crate::plan::Contender;
use crate::protocol::{Job, Tally};
use crate::report::{Entry, Figures};

const TOUR: &str = include_str!("tour.txt");
const NAMES: u64 = 200;
const NAMED: [&str; 7] = ["campaign", "order", "subject", "name", "key", "id", "value"];
/// Fields of an answer that later requests about the same name send back.
const REMEMBERED: [&str; 2] = ["fence", "generation"];

/// What fills the braces in the requests about one name.
type Blanks = HashMap<&'static str, String>;

pub(super) async fn tour(stage: &Stage, job: &Job) -> Result<Vec<Entry>> {
    let service = Service::start(job)
        .await?
        .context("a tour needs a service")?;
    let mut connection = Connection::open(&service.address).await?;
    check_complete(&mut connection).await?;

    let blanks = |number: u64| {
        let named = NAMED.map(|blank| (blank, number.to_string()));
        named.into_iter().chain([("tag", "show".into())]).collect()
    };
    let mut names: Vec<Blanks> = (0..NAMES).map(blanks).collect();
    let mut entries: Vec<Entry> = Vec::new();
    for (route, body) in TOUR.lines().map(split) {
        let (before, cpu_before) = (stage.meters().await?, service.cpu_us());
        let mut tally = Tally::default();
        for blanks in &mut names {
            let wait_us = visit(&mut connection, route, body, blanks).await;
            tally.waits_us.push(wait_us.context(route)?);
        }
        let cpu_us = service.cpu_us().unwrap_or(0.0) - cpu_before.unwrap_or(0.0);
        let costs = stage.meters().await?.costs_since(&before, cpu_us);

        (tally.operations, tally.in_round) = (NAMES, NAMES);
        let round_ms = u64::from(tally.waits_us.iter().sum::<u32>()).div_ceil(1_000);
        let figures = Figures::new(
            &Job {
                round_ms,
                ..job.clone()
            },
            &[tally],
            &costs,
        );
        let name = format!("`{route}`");
        if entries.iter().all(|entry| entry.name != name) {
            let mut entry = Entry::new(&Contender {
                name,
                ..job.implementation.into()
            });
            entry.rounds.push(figures);
            entries.push(entry);
        }
    }
    Ok(entries)
}

/// Returns how many microseconds the request took.
async fn visit(
    connection: &mut Connection,
    route: &str,
    body: &str,
    blanks: &mut Blanks,
) -> Result<u32> {
    let [request, body] = [route, body].map(|text| {
        let fill = |text: String, (blank, value): (_, &String)| {
            text.replace(&format!("{{{blank}}}"), value)
        };
        blanks.iter().fold(text.to_owned(), fill)
    });
    let sent = Instant::now();
    let response = connection.send(&request, &body).await?;
    let wait_us = sent.elapsed().as_micros() as u32;
    ensure!(response.accepted()?, "refused: {}", response.field("code")?);
    for field in REMEMBERED {
        if let Ok(value) = response.field(field) {
            blanks.insert(field, value.to_string());
        }
    }
    Ok(wait_us)
}

fn split(line: &str) -> (&str, &str) {
    line.find(" {")
        .map_or((line, ""), |body| line.split_at(body))
}

async fn check_complete(connection: &mut Connection) -> Result<()> {
    let paths = connection
        .send("GET /openapi.json", "")
        .await?
        .field("paths")?;
    let paths: HashMap<String, HashMap<String, serde_json::Value>> = serde_json::from_value(paths)?;
    for (path, methods) in paths {
        for method in methods.keys() {
            let route = format!("{} {path}", method.to_uppercase());
            let is_toured = TOUR.lines().any(|line| split(line).0 == route);
            ensure!(is_toured, "tour.txt leaves out {route}");
        }
    }
    Ok(())
}
