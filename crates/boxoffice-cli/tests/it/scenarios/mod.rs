//! Plays `clients/scenarios.txt` through the library, the CLI and HTTP. Each client's own tests play
//! it too.

mod cli;
mod http;
mod library;

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use testbed::Node;

const SCENARIOS: &str = include_str!("../../../../../clients/scenarios.txt");

#[tokio::test]
async fn the_library_answers_as_every_interface_does() {
    let redis = Node::start().await;
    play_all(library::Library::on(&redis).await).await;
}

#[tokio::test]
async fn the_cli_answers_as_every_interface_does() {
    let redis = Node::start().await;
    play_all(cli::Shell::on(&redis)).await;
}

#[tokio::test]
async fn http_answers_as_every_interface_does() {
    let redis = Node::start().await;
    play_all(http::Service::on(&redis).await).await;
}

trait Interface {
    /// Gives how the step ended, and the JSON of its answer.
    async fn play(&mut self, step: &Step) -> (Ending, Value);
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Done,
    Refused,
    Failed,
}

struct Step {
    /// The scenario's, and so that of the campaign, lock, flight or throttle.
    name: &'static str,
    verb: &'static str,
    arguments: BTreeMap<&'static str, &'static str>,
}

impl Step {
    fn text(&self, argument: &str) -> Option<&'static str> {
        self.arguments.get(argument).copied()
    }

    fn number(&self, argument: &str) -> Option<u64> {
        self.text(argument).map(|text| text.parse().unwrap())
    }

    fn millis(&self, argument: &str) -> Option<Duration> {
        self.number(argument).map(Duration::from_millis)
    }
}

async fn play_all(mut interface: impl Interface) {
    for scenario in SCENARIOS.split("\n== ").skip(1) {
        let (name, steps) = scenario.split_once('\n').unwrap();
        for line in steps.lines() {
            let (asked, expected) = line.split_once(" -> ").unwrap();
            let ((verb, arguments), (ending, members)) = (parse(asked), parse(expected));
            let step = Step {
                name,
                verb,
                arguments,
            };
            if verb == "sleep" {
                tokio::time::sleep(step.millis("ms").unwrap()).await;
                continue;
            }
            let (ended, answer) = interface.play(&step).await;
            let context = format!("{name}: {line}\n{answer}");
            assert_eq!(format!("{ended:?}").to_lowercase(), ending, "{context}");
            for (path, value) in members {
                let found = path.split('.').fold(&answer, |object, key| &object[key]);
                let found = (found.as_str()).map_or_else(|| found.to_string(), str::to_owned);
                assert_eq!(found, value, "{context}");
            }
        }
    }
}

/// Reads `WORD KEY=VALUE...`.
fn parse(text: &str) -> (&str, BTreeMap<&str, &str>) {
    let mut words = text.split(' ');
    let first = words.next().unwrap();
    let pairs = words.map(|pair| pair.split_once('=').unwrap());
    (first, pairs.collect())
}
