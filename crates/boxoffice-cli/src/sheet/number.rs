//! Numbers as people and spreadsheets write them. What could be read in two ways is an error.

use anyhow::{Context, Result, bail, ensure};

use super::cell;
use crate::output::money::Money;

const GROUPERS: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum DecimalMark {
    /// 1,500.00
    Point,
    /// 1.500,00
    Comma,
}

/// An amount in minor units, where `15.00` must not pass for 15.
pub(crate) fn whole(cell: &str) -> Result<u64> {
    let text = unsigned(cell)?;
    (text.parse().ok().or_else(|| ungrouped(text)))
        .with_context(|| format!("{text:?} is not a whole number"))
}

/// A count, which a spreadsheet may have given decimals of zero.
pub(crate) fn count(cell: &str) -> Result<u64> {
    whole(cell::without_zero_decimals(cell::plain(cell)))
}

/// Reads an amount in major units, and gives it in minor ones.
pub(crate) fn major(cell: &str, money: &Money, mark: Option<DecimalMark>) -> Result<u64> {
    let text = without_currency(unsigned(cell)?, money);
    let read = |mark| {
        let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
        let whole = if whole.is_empty() && !fraction.is_empty() {
            0
        } else {
            ungrouped(whole)?
        };
        let is_digits = fraction.bytes().all(|byte| byte.is_ascii_digit());
        is_digits.then_some((whole, fraction.trim_end_matches('0')))
    };
    let (whole, fraction) = match (mark, read('.'), read(',')) {
        (None, Some(point), Some(comma)) if point != comma => {
            bail!("{text:?} may have decimals or thousands: say --decimal-mark point, or comma")
        }
        (None | Some(DecimalMark::Point), Some(number), _)
        | (None | Some(DecimalMark::Comma), _, Some(number)) => number,
        _ => bail!("{text:?} is not an amount of {}", money.code),
    };
    let decimals = money.decimals.unwrap_or(0) as usize;
    ensure!(
        fraction.len() <= decimals,
        "{text:?} has more than {decimals} decimals"
    );
    let minor = format!("{whole}{fraction:0<decimals$}").parse();
    minor.ok().with_context(|| format!("{text:?} is too large"))
}

/// Whether it is negative, as `-5`, `5-` and `(5)` are, and the rest.
pub(crate) fn split_sign(text: &str) -> (bool, &str) {
    let bracketed = text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let size = bracketed.or_else(|| {
        text.strip_prefix(['-', '−'])
            .or_else(|| text.strip_suffix('-'))
    });
    (size.is_some(), size.unwrap_or(text))
}

fn unsigned(cell: &str) -> Result<&str> {
    let text = cell::plain(cell);
    ensure!(!text.is_empty(), "it is empty");
    ensure!(!split_sign(text).0, "{text:?} is negative");
    ensure!(
        !cell::is_scientific(text),
        "{text:?} is in scientific notation, which loses digits"
    );
    Ok(text.strip_prefix('+').unwrap_or(text))
}

fn without_currency<'a>(text: &'a str, money: &Money) -> &'a str {
    let local: &[&str] = if money.code == "CNY" {
        &["￥", "元", "RMB"]
    } else {
        &[]
    };
    let own = [money.code.as_str()]
        .into_iter()
        .chain(money.sign.as_deref());
    let mut marks = own.chain(local.iter().copied());
    let bare = marks.find_map(|mark| text.strip_prefix(mark).or_else(|| text.strip_suffix(mark)));
    bare.map_or(text, str::trim)
}

/// Digits, plain or in threes with one kind of mark between them.
fn ungrouped(text: &str) -> Option<u64> {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let Some(grouper) = text.chars().find(|c| GROUPERS.contains(c)) else {
        return text.parse().ok().filter(|_| is_digits(text));
    };
    let mut groups = text.split(grouper);
    let first = groups.next()?;
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3);
    let digits = text.replace(grouper, "");
    digits
        .parse()
        .ok()
        .filter(|_| is_grouped && is_digits(&digits))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn major_amounts_are_exact_or_refused() {
        let yuan = Money::of(Some("CNY"));
        for (text, minor) in [
            ("15", 1_500),
            ("15.5", 1_550),
            ("15,50", 1_550),
            (".05", 5),
            ("0.290", 29),
            ("15.0000", 1_500),
            (" ¥1,234.56 ", 123_456),
            ("1.234,56 CNY", 123_456),
            ("1 234,5元", 123_450),
            ("1,234,567", 123_456_700),
        ] {
            assert_eq!(major(text, &yuan, None).unwrap(), minor, "{text}");
        }
        for text in [
            "", ".", "1,500", "15.000", "0.001", "$15", "-1", "(1)", "1,23,4", "1E+15", "¥+-1",
        ] {
            assert!(major(text, &yuan, None).is_err(), "{text}");
        }
        assert_eq!(
            major("1,500", &yuan, Some(DecimalMark::Point)).unwrap(),
            150_000
        );
        assert_eq!(
            major("1,500", &yuan, Some(DecimalMark::Comma)).unwrap(),
            150
        );
        assert!(major("15,5", &yuan, Some(DecimalMark::Point)).is_err());
    }

    #[test]
    fn whole_numbers_have_no_decimals() {
        assert_eq!(whole("1,500").unwrap(), 1_500);
        for text in ["15.00", "15,5", "¥15", "99999999999999999999"] {
            assert!(whole(text).is_err(), "{text}");
        }
    }
}
