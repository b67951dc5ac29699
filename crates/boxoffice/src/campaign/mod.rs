//! A budget that many processes spend together, with no lock.
//!
//! The operations that wait in one process go to Redis as one script call, while the next batch
//! gathers. The script decides each alone and in turn, and journals what it changes. No grant takes
//! held + spent past a limit; an order is charged once, and never gets back more than it took.
//!
//! | order is | deduct, same content | confirm | cancel | refund, new id |
//! |---|---|---|---|---|
//! | unknown | grant or refuse | not found | the id is blocked | not found |
//! | held | replay | spent | released | refused |
//! | spent | replay | replay | the rest returns | applied, if within the rest |
//! | expired | refused | granted again, if the limits allow | cancelled | refused |
//! | cancelled | refused | refused | replay | refused |
//!
//! A release is a cancel that refuses a spent order.
//!
//! Start with [`Campaign`]. [`Replay`] and [`Statement`] work on journal entries alone.

mod act;
mod activity;
mod admin;
mod answer;
mod arguments;
mod audit;
mod book;
mod calendar;
mod course;
mod cursor;
mod definition;
mod desk;
mod doubt;
mod entry;
mod format;
mod handle;
mod hours;
mod journal;
mod limit;
mod listing;
mod names;
mod operation;
mod order;
mod outcome;
mod queueing;
mod reading;
mod request;
mod scope;
mod scripts;
mod series;
mod settle;
mod status;
mod tally;
mod terms;
mod together;

pub use self::activity::Acts;
pub use self::admin::{Applied, MAX_ALLOTMENTS};
pub use self::audit::{Discrepancy, Figures, Replay, Statement, Verification};
pub use self::calendar::Zone;
pub use self::course::{Course, Point};
pub use self::cursor::Cursor;
pub use self::definition::{Allotment, Definition, MAX_REASON_BYTES, Note, TopUp};
pub use self::doubt::Doubt;
pub use self::entry::{Entry, Event, Movement, Step};
pub use self::handle::Campaign;
pub use self::hours::Hours;
pub use self::journal::Journal;
pub use self::limit::{Limit, Limits, Measure, Room, Usage};
pub use self::operation::Operation;
pub use self::order::{
    MAX_HOLD, MAX_ORDER_AMOUNT, MAX_ORDER_UNITS, Order, OrderRecord, OrderState, Refund,
};
pub use self::outcome::{Objection, Outcome, Receipt, Refusal};
pub(crate) use self::queueing::Campaigns;
pub use self::scope::{MAX_TAGS, Period, Scope, Tags};
pub use self::series::MAX_BATCH;
pub use self::status::{OrderHistory, State, Status, SubjectStatus};
pub use self::tally::{TagValue, TagValues, Tally};
pub use self::together::MAX_TOGETHER;
