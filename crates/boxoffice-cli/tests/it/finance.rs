//! Export, statement and verify.

use std::os::fd::AsFd;

use serde_json::{Value, json};
use testbed::{eventually, soon};
use tokio::io::AsyncReadExt;

use crate::run::{Cli, Ran};
use crate::sale::Sale;

/// A journal with most kinds of entry, which leaves ¥30.50 spent and ¥2.00 held.
async fn busy_sale() -> Sale {
    let sale = Sale::start().await;
    sale.write("lost.csv", "order,subject,amount\nlost,张三,0.50\n");
    sale.does(&[
        "campaign reconcile friday lost.csv --amounts major --apply",
        "order deduct friday 123456789012345678 --subject =1+1 --amount 1500 --units 2",
        "order refund friday 123456789012345678 --id @r --amount 500",
        "order deduct friday a,\"b;=c --subject 007 --amount 2000 --hold 1h",
        "order confirm friday a,\"b;=c",
        "order deduct friday held --subject h --amount 200 --hold 1h",
        "order deduct friday late --subject l --amount 300 --hold 1ms",
        "order cancel friday never --unseen",
        "campaign top-up friday --id t --amount -1000 --reason +cut",
        "campaign edit friday --limit day.units=50",
        "campaign pause friday",
    ])
    .await;
    eventually(async || {
        sale.run("order show friday late --json").await.json()["state"] == "expired"
    })
    .await;
    sale
}

#[tokio::test]
async fn a_csv_export_keeps_text_as_text_and_adds_up() {
    let sale = busy_sale().await;
    let export = sale.run("campaign export friday --format csv").await;
    assert_eq!(export.exits(0).stderr, "");
    export.says("+08:00,granted,'123456789012345678,'=1+1,1500,2,15.00,CNY");
    let mut fen = 0;
    for row in csv::Reader::from_reader(export.stdout.as_bytes()).records() {
        let row = row.unwrap();
        let is_formula =
            |cell: &str| cell.starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
        assert!(
            !row.iter().flat_map(|cell| cell.split(';')).any(is_formula),
            "{row:?}"
        );
        fen += row[7].replace('.', "").parse::<i64>().unwrap();
    }
    assert_eq!(fen, 3_250);
}

#[tokio::test]
async fn an_export_verifies_with_no_redis_unless_it_was_changed() {
    let sale = busy_sale().await;
    let live = sale
        .run("campaign verify friday --json")
        .await
        .exits(0)
        .json();
    assert_eq!(
        (&live["balanced"], &live["spent"]["amount"]),
        (&json!(true), &json!(3_050))
    );
    let verify = async |text: &str| {
        let line = format!(
            "campaign verify --json --file {}",
            sale.write("export", text)
        );
        Cli::without_redis().run(&line).await
    };
    for (format, amount, raised) in [
        ("csv", ",200,1,2.00,", ",100,1,1.00,"),
        (
            "jsonl",
            "\"amount\":200,\"units\":1,\"ex",
            "\"amount\":100,\"units\":1,\"ex",
        ),
    ] {
        let export = sale
            .run(&format!("campaign export friday --format {format}"))
            .await
            .stdout;
        assert_eq!(verify(&export).await.exits(0).json(), live);
        assert_eq!(
            verify(&export.replace('\n', "\r\n\r\n"))
                .await
                .exits(0)
                .json(),
            live
        );

        let lines: Vec<_> = export.lines().collect();
        verify(&lines[..lines.len() - 1].join("\n"))
            .await
            .exits(1)
            .says("the file ends at entry");
        let gapped = [&lines[..3], &lines[4..]].concat().join("\n");
        verify(&gapped)
            .await
            .exits(1)
            .says("is missing or out of place");
        verify(&export.replace(amount, raised))
            .await
            .exits(1)
            .says("held: the entries give ¥1.00");
        verify(&export.replace("granted", "gifted"))
            .await
            .exits(2)
            .complains(", line ");
    }
    let export = sale.run("campaign export friday").await.stdout;
    verify(
        &export
            .replace(",1500,2,15.00,", ",1500.0,2,15,")
            .replace(",-5.00,", ",(5.00),"),
    )
    .await
    .exits(0);
    verify(&export.replace(",15.00,", ",16.00,"))
        .await
        .exits(2)
        .complains("moves ¥15.00");
    verify("order,amount\nA,1\n")
        .await
        .exits(2)
        .complains("not an export");
    let as_a_name = sale.run("campaign verify export").await;
    as_a_name.exits(66).complains("--file");
}

#[tokio::test]
async fn a_live_verify_finds_a_lost_entry() {
    let sale = busy_sale().await;
    let keys = sale.node.keys().await;
    let journal = keys.iter().find(|key| key.ends_with("journal")).unwrap();
    sale.node.run(&["XDEL", journal, "3-0"]).await;
    sale.run("campaign verify friday")
        .await
        .exits(1)
        .says("entry 3 is missing")
        .says("do not balance");
    sale.run("campaign export friday")
        .await
        .exits(1)
        .complains("history lost");
}

#[tokio::test]
async fn a_statement_adds_up_whole_and_by_day() {
    let sale = busy_sale().await;
    sale.run("campaign statement friday").await.exits(0).says(
        "granted ¥40.50 6 5 by repairs ¥0.50 1 1 returned ¥8.00 1 1 \
         spent ¥30.50 4 3 held ¥2.00 1 1 available ¥57.50 - -",
    );
    let ran = sale.run("campaign statement friday --by-day").await;
    ran.exits(0)
        .says("in all 5 ¥40.50 ¥8.00 ¥30.50 ¥2.00 ¥57.50");

    let statement = sale
        .run("campaign statement friday --by-day --json")
        .await
        .json();
    let days = statement["days"].as_array().unwrap();
    let granted = |day: &Value| day["granted"]["amount"].as_u64().unwrap();
    assert_eq!(days.iter().map(granted).sum::<u64>(), 4_050);
    let of_day = async |day: &str| {
        sale.run(&format!("campaign statement friday --json --day {day}"))
            .await
    };
    let first = of_day(days[0]["day"].as_str().unwrap())
        .await
        .exits(0)
        .json();
    assert_eq!(first["granted"], days[0]["granted"]);
    let before = of_day("2020-01-01").await.exits(0).json();
    assert_eq!((granted(&before), &before["finished"]), (0, &json!(true)));
    of_day("2999-01-01").await.exits(2);
    of_day("2020/1/1").await.exits(2).complains("2030-05-01");
}

#[tokio::test]
async fn a_long_journal_is_exported_whole_with_progress_on_a_terminal() {
    let sale = Sale::start().await;
    let orders = boxoffice::campaign::MAX_BATCH + 1;
    let rows: String = (0..orders).map(|n| format!("A{n},s{n},1\n")).collect();
    sale.write("many.csv", format!("order,subject,amount\n{rows}"));
    sale.does(&["campaign reconcile friday many.csv --amounts minor --apply"])
        .await;
    assert_eq!(sale.spent().await, orders as u64);

    let (mut terminal, device) = pty_process::open().unwrap();
    let mut export = sale.cli.command(&["campaign", "export", "friday"]);
    export
        .env("TERM", "xterm")
        .stderr(device.as_fd().try_clone_to_owned().unwrap());
    drop(device);
    let mut screen = Vec::new();
    let watch = async {
        while terminal
            .read_buf(&mut screen)
            .await
            .is_ok_and(|read| read > 0)
        {}
    };
    let run = async move { Ran::of(&mut export).await };
    let (ran, ()) = tokio::join!(run, soon(watch));
    assert!(String::from_utf8_lossy(&screen).contains("exporting"));
    assert_eq!(ran.exits(0).stdout.lines().count(), orders + 2);
    let pages = sale.run("campaign journal friday --json").await.stdout;
    assert_eq!(pages.matches("\"seq\"").count(), orders + 1);
}
