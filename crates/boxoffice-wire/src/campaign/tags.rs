//! A tag's values, and the limits that are allotted to them.

use boxoffice::campaign as library;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::read::page_size;
use super::{Tally, tallies};
use crate::{Answer, Context, Nothing, Reply};

/// How many of a tag's values are shown by default.
pub const VALUES_PAGE: usize = 100;

/// What the orders with one value of a tag have had.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TagValue {
    /// The value.
    pub value: String,
    /// Its tally in all, and then in each period that is counted.
    pub tallies: Vec<Tally>,
}

impl From<library::TagValue> for TagValue {
    fn from(value: library::TagValue) -> Self {
        Self {
            tallies: tallies(&value.tallies),
            value: value.value,
        }
    }
}

/// Some of a tag's values.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TagValues {
    /// The tag's name.
    pub tag: String,
    /// The nearest to a limit first.
    pub values: Vec<TagValue>,
    /// How many values they were chosen from.
    pub count: u64,
    /// Whether those are all that the tag has had, and not only the newest.
    pub complete: bool,
}

impl TagValues {
    /// The values of this tag.
    pub fn new(tag: String, found: library::TagValues) -> Self {
        Self {
            tag,
            values: found.values.into_iter().map(TagValue::from).collect(),
            count: found.count,
            complete: found.is_complete,
        }
    }
}

/// How many of a tag's values to show.
#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ValuesPage {
    /// The most values to give: 100 by default.
    #[param(minimum = 1, maximum = 10_000)]
    pub limit: Option<usize>,
}

/// Shows a tag's values, the nearest to a limit first.
pub async fn show_tag(
    context: Context<'_>,
    [name, tag]: [String; 2],
    page: ValuesPage,
) -> Answer<TagValues> {
    let limit = page_size(page.limit, VALUES_PAGE)?;
    let campaign = context.client.campaign(name);
    let found = campaign.tag_values(&tag, limit).await?;
    Ok(Reply::ok(TagValues::new(tag, found)))
}

/// Shows what one value of a tag has had.
pub async fn show_tag_value(
    context: Context<'_>,
    [name, tag, value]: [String; 3],
    _: Nothing,
) -> Answer<TagValue> {
    let value = context
        .client
        .campaign(name)
        .tag_value(&tag, &value)
        .await?;
    Ok(Reply::ok(value.into()))
}

/// The limits of one value of a tag. On a measure that it leaves out, the scope's limit holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Allotment {
    /// The tag's value.
    #[schema(min_length = 1, max_length = 256)]
    pub value: String,
    /// Its limit on money.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<u64>,
    /// Its limit on units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub units: Option<u64>,
    /// Its limit on orders.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub orders: Option<u64>,
}

impl From<library::Allotment> for Allotment {
    #[rustfmt::skip]
    fn from(library::Allotment { value, amount, units, orders }: library::Allotment) -> Self {
        Self { value, amount, units, orders }
    }
}

impl From<Allotment> for library::Allotment {
    #[rustfmt::skip]
    fn from(Allotment { value, amount, units, orders }: Allotment) -> Self {
        Self { value, amount, units, orders }
    }
}

/// Limits for single values of a tag. Each replaces that value's earlier allotment.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AllotRequest {
    /// A tag, or a tag with a period, as in `cinema_day`.
    pub scope: String,
    /// The values.
    #[serde(deserialize_with = "crate::strict::objects")]
    #[schema(min_items = 1, max_items = 10_000)]
    pub values: Vec<Allotment>,
    /// Why, for the journal.
    #[schema(max_length = 1024)]
    pub reason: Option<String>,
}
