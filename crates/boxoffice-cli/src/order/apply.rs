//! Carries out one operation, and prints its answer.

use anyhow::Result;
use boxoffice::campaign::{Operation, Usage};
use boxoffice::{Outcome, Receipt};
use boxoffice_wire as wire;

use crate::exit::Exit;
use crate::output::human;
use crate::sale::Sale;

pub(super) async fn apply(sale: &Sale, operation: Operation) -> Result<Exit> {
    let (accepted, refused) = match operation.plain() {
        Operation::Check(_) => ("would grant", "would refuse"),
        Operation::Confirm(_) => ("confirmed", "refused"),
        Operation::Cancel(_) => ("cancelled", "refused"),
        Operation::Release(_) => ("released", "refused"),
        Operation::Refund(_) => ("refunded", "refused"),
        _ => ("granted", "refused"),
    };
    let id = human::text(operation.order_id()).into_owned();
    match sale.campaign.apply(operation).await? {
        Outcome::Refused(why) => sale.refused(&format!("{refused} {id}"), why),
        Outcome::Accepted(receipt) => {
            let (order, effect) = (sale.style.order(&receipt.order), effect(sale, &receipt));
            let words = format!("{accepted} {id}: {order}{effect}");
            sale.output.show(&wire::Receipt::from(receipt), words)?;
            Ok(Exit::DONE)
        }
    }
}

fn effect(sale: &Sale, receipt: &Receipt) -> String {
    let Usage { amount, units, .. } = receipt.returned;
    if receipt.replayed {
        "\nthis had been done before: nothing changed".into()
    } else if receipt.returned == Usage::default() {
        String::new()
    } else {
        format!("\nreturned {}", sale.style.size(amount, units))
    }
}
