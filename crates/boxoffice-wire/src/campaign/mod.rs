//! Campaigns and their orders. `sell` has the calls on orders, and `admin` those of operators.

mod admin;
mod batch;
mod definition;
pub mod export;
mod journal;
mod limits;
mod money;
mod order;
mod past;
mod read;
mod sell;
mod statement;
mod status;
mod tags;
mod usage;

pub use self::admin::*;
pub use self::batch::*;
pub use self::definition::*;
pub use self::journal::*;
pub use self::limits::*;
pub use self::money::*;
pub use self::order::*;
pub use self::past::*;
pub use self::read::*;
pub use self::sell::*;
pub use self::statement::*;
pub use self::status::*;
pub use self::tags::*;
pub use self::usage::*;

crate::call::calls! {
    deduct,
    confirm,
    cancel,
    release,
    refund,
    check,
    batch,
    together,
    show_order,
    show_history,
    show_subject,
    show_tag,
    show_tag_value,
    show_campaign,
    list_campaigns,
    read_journal,
    show_course,
    list_acts,
    show_statement,
    list_currencies,
    create_campaign,
    edit_campaign,
    top_up,
    allot,
    reset_clock,
    pause,
    resume,
    close,
    purge,
}
