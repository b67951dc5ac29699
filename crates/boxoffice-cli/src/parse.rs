//! Values on the command line.

use std::time::Duration;

use jiff::SpanRelativeTo;
use jiff::fmt::friendly::SpanParser;

/// Reads `500ms`, `10s`, `17m`, `1h30m` or `2d`. A day has 24 hours.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let read = || {
        let span = SpanParser::new().parse_span(text).ok()?;
        let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        signed.try_into().ok()
    };
    read().ok_or_else(|| "a duration looks like 500ms, 10s, 17m, 2h or 1d".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_needs_a_unit_of_fixed_length() {
        for (text, millis) in [
            ("0s", 0),
            ("500ms", 500),
            ("1.5s", 1_500),
            ("17m", 1_020_000),
            ("1h30m", 5_400_000),
            ("2d", 172_800_000),
        ] {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "10", "-5s", "1mo", "soon", "99999999999999999999s"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
