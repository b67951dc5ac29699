//! Gives the model's server and the real scripts the same random steps, and compares what they
//! answer and push.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::StreamExt;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use redis::aio::PubSub;
use testbed::{Clock, Node};

use super::server::{LEASE_TICKS, Reply, Request, Server};
use crate::Client;
use crate::lease::Lease;
use crate::lock::profile::{Mode, Profile};
use crate::lock::protocol::{Push, Verb};
use crate::lock::script::unpack_push;
use crate::lock::step::{Answer, Id, Step};
use crate::lock::target::Target;

/// So long that the real time of the test does not count.
const TICK_SECONDS: u32 = 1_000;
const INBOX: u64 = 7;
const CHANNEL: &str = "boxoffice:inbox:0000000000000007";
const MODES: [Mode; 6] = [
    Mode::Exclusive,
    Mode::Shared,
    Mode::Shared,
    Mode::Permits { take: 1, of: 4 },
    Mode::Permits { take: 2, of: 4 },
    Mode::Permits { take: 1, of: 2 },
];

/// The real numbers, or stamps, by the model's. Each has one partner.
#[derive(Default)]
struct Pairs(HashMap<u64, u64>);

impl Pairs {
    fn agree(&mut self, modelled: u64, real: u64) -> bool {
        let is_taken = self
            .0
            .iter()
            .any(|pair| *pair.1 == real && *pair.0 != modelled);
        !is_taken && *self.0.entry(modelled).or_insert(real) == real
    }
}

/// `numbers` has each id's latest, in the model.
fn random_request(random: &mut StdRng, ids: u8, numbers: &HashMap<u8, u64>) -> Request {
    let id = random.random_range(0..ids);
    let verb = match (random.random_range(0..40), numbers.get(&id)) {
        (0, _) => Verb::Break(None),
        (1..=3, _) => Verb::Try,
        (4..=7, _) => Verb::Withdraw,
        (8..=10, _) => Verb::Interrupt,
        (11..=13, _) => Verb::Leave(None),
        (14..=15, Some(&number)) => Verb::Leave(Some(number)),
        (16..=20, Some(&number)) => Verb::Renew(number),
        (21..=25, Some(&number)) => Verb::Claim(number),
        _ => Verb::Join,
    };
    Request {
        id,
        recipient: 3 * id + random.random_range(0..3),
        verb,
        mode: MODES[usize::from(id) % MODES.len()],
        is_resent: false,
    }
}

/// Everything that has been pushed since the last call.
async fn pushes(node: &Node, inbox: &mut PubSub) -> Vec<(u8, Push)> {
    node.run(&["PUBLISH", CHANNEL, "."]).await;
    let mut pushes = Vec::new();
    while let Some(message) = inbox.on_message().next().await
        && let Some((to, push)) = unpack_push(&message.get_payload_bytes()[1..])
    {
        pushes.push((to.serial() as u8, push));
    }
    pushes
}

#[tokio::test]
async fn the_scripts_do_what_the_models_server_does() {
    let clock = Clock::create();
    let node = clock.node(&[]).await;
    let client = Client::connect(node.url()).await.unwrap();
    let redis = redis::Client::open(node.url()).unwrap();
    let mut inbox = redis.get_async_pubsub().await.unwrap();
    inbox.subscribe(CHANNEL).await.unwrap();
    let lease = Lease::new(Duration::from_secs(TICK_SECONDS.into()) * LEASE_TICKS.into()).unwrap();

    let mut now = 0;
    // With many ids, turns overflow the front.
    for (seed, ids, steps_in_a_tick) in [(0, 3, 15), (1, 6, 20), (2, 12, 30), (3, 60, 90)] {
        let mut random = StdRng::seed_from_u64(seed);
        let target = Target::queue(&client.0.store, &seed.to_string()).unwrap();
        let (mut server, mut latest) = (Server::default(), HashMap::new());
        let (mut numbers, mut stamps) = (Pairs::default(), Pairs::default());
        for count in 0..500 {
            now += u8::from(count % steps_in_a_tick == 0);
            clock.set_lead(i64::from(TICK_SECONDS) * i64::from(now));
            let request = random_request(&mut random, ids, &latest);
            let step = Step {
                target: target.clone(),
                verb: match request.verb {
                    Verb::Renew(number) => Verb::Renew(numbers.0[&number]),
                    Verb::Claim(number) => Verb::Claim(numbers.0[&number]),
                    Verb::Leave(number) => Verb::Leave(number.map(|number| numbers.0[&number])),
                    verb => verb,
                },
                id: Id::of_name(&request.id.to_string()),
                recipient: Id::new(INBOX, request.recipient.into()),
                lease,
                profile: Some(Profile {
                    mode: request.mode,
                    ..Profile::PLAIN
                }),
            };
            let (reply, needed) = server.run(request, now);
            let answer = client.0.locks.call(step).await.unwrap();
            let context = format!("{seed}/{count}: {request:?} gave {answer:?}, not {reply:?}");
            match (reply, answer) {
                (
                    Reply::Stands {
                        number,
                        stamp,
                        behind,
                        ..
                    },
                    Answer::Stands(real, _),
                ) => {
                    assert_eq!(behind.is_some(), real.behind_until.is_some(), "{context}");
                    assert!(numbers.agree(number, real.number), "{context}");
                    assert!(stamps.agree(stamp, real.stamp), "{context}");
                    latest.insert(request.id, number);
                }
                (Reply::Busy, Answer::Busy)
                | (Reply::Gone, Answer::Gone)
                | (Reply::Done, Answer::Done) => {}
                _ => panic!("{context}"),
            }

            // The scripts may repeat a push, but none is untrue, and none is missing.
            let (pushed, all_true) = (pushes(&node, &mut inbox).await, server.pushes());
            for (to, real) in &pushed {
                let (_, push) = all_true.iter().find(|push| push.0 == *to).expect(&context);
                assert!(numbers.agree(push.number, real.number), "{context}");
                assert!(stamps.agree(push.stamp, real.stamp), "{context}");
            }
            let was_pushed = |(to, _): &(u8, Push)| pushed.iter().any(|real| real.0 == *to);
            assert!(needed.iter().all(was_pushed), "{context}");
        }
    }
}
