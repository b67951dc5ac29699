//! The commands on orders.

use serde_json::json;

use crate::sale::Sale;

#[tokio::test]
async fn a_deduct_tells_its_answer_by_its_status() {
    let sale = Sale::start().await;
    let deduct = "order deduct friday A --subject s --amount 1500";
    sale.run("order check friday --subject s --amount 1500")
        .await
        .exits(0)
        .says("would grant");
    sale.run(deduct)
        .await
        .exits(0)
        .says("granted A: spent, ¥15.00, 1 unit, subject s");
    let again = sale.run(&format!("{deduct} --json")).await.exits(0).json();
    assert_eq!(
        (&again["amount"], &again["replayed"]),
        (&json!(1_500), &json!(true))
    );
    sale.run(&format!("{deduct} --units 2")).await.exits(65);

    let ran = sale
        .run("order deduct friday B --subject s --amount 1 --json")
        .await;
    assert_eq!(ran.exits(1).json()["limit"], "subject.orders");
    let ran = sale
        .run("order check friday B --subject t --amount 8501")
        .await;
    ran.exits(1)
        .says("would refuse B: the limit total.amount has ¥85.00 left");
    for amount in ["15.00", "-1", "1000000000000000"] {
        sale.run(&format!(
            "order deduct friday C --subject u --amount {amount}"
        ))
        .await
        .exits(2);
    }
    sale.run("order deduct monday A --amount 1").await.exits(66);
    assert_eq!(sale.spent().await, 1_500);
}

#[tokio::test]
async fn an_order_and_its_subject_show_every_step() {
    let sale = Sale::start().await;
    sale.does(&["order deduct friday A --subject s --amount 1500 --units 3 --hold 17m"])
        .await;
    sale.run("order show friday A")
        .await
        .exits(0)
        .says("held")
        .says("hold until");
    let refund = "order refund friday A --id r1 --amount 500 --units 1";
    sale.run(refund).await.exits(1);
    sale.does(&["order confirm friday A", refund, refund]).await;
    let subject = sale.run("campaign subject friday s").await;
    subject
        .exits(0)
        .says("used ¥10.00 2 1 available - - 0")
        .says("A spent ¥15.00 3 ¥5.00");
    sale.run("order cancel friday A")
        .await
        .exits(0)
        .says("returned ¥10.00, 2 units");

    let history = sale
        .run("order history friday A --json")
        .await
        .exits(0)
        .json();
    let entries = history["entries"].as_array().unwrap().iter();
    let kinds: Vec<_> = entries.map(|entry| &entry["kind"]).collect();
    assert_eq!(kinds, ["held", "confirmed", "refunded", "cancelled"]);
}

#[tokio::test]
async fn cancelling_an_unseen_order_needs_its_flag() {
    let sale = Sale::start().await;
    sale.run("order cancel friday A")
        .await
        .exits(66)
        .complains("--unseen");
    sale.run("order show friday A").await.exits(66);
    sale.run("order cancel friday A --unseen")
        .await
        .exits(0)
        .says("blocked");
    sale.run("order deduct friday A --subject s --amount 1")
        .await
        .exits(1);
}

#[tokio::test]
async fn a_file_is_cancelled_whole_or_not_at_all() {
    let sale = Sale::start().await;
    sale.does(&[
        "order deduct friday A --subject a --amount 100",
        "order deduct friday B --subject b --amount 20",
        "order deduct friday C --subject c --amount 3",
    ])
    .await;
    sale.write("slip.txt", "A\n\n1.23457E+17\n");
    let ran = sale.run("order cancel friday --file slip.txt").await;
    ran.exits(66)
        .complains("line 3: \"1.23457E+17\", which a spreadsheet may have rounded");
    sale.write("wide.csv", "A,a\nB,b\n");
    sale.run("order cancel friday --file wide.csv")
        .await
        .exits(2)
        .complains("--order-column");

    for list in [
        "A\r\nB\r\nA",
        "Fraud\n\nwhy;Order ID\nbot;'A\nbot; B\n",
        "order\nA\nB\n",
    ] {
        sale.write("list", list);
        let ran = sale.run("order cancel friday --file list --dry-run").await;
        ran.exits(0).says("would cancel 2 orders, and return ¥1.20");
    }
    assert_eq!(sale.spent().await, 123);
    let cancel = "order cancel friday --file list";
    sale.run(cancel)
        .await
        .exits(0)
        .says("cancelled 2 orders, and returned ¥1.20");
    sale.run(cancel).await.exits(0).says("cancelled 0 orders");
    assert_eq!(sale.spent().await, 3);

    sale.does(&["campaign close friday"]).await;
    sale.write("list", "C");
    for line in [cancel, "order cancel friday --file list --dry-run"] {
        sale.run(line)
            .await
            .exits(1)
            .says("refused: the campaign is closed");
    }
}
