//! How a figure is printed.

/// Three significant digits, but at most three decimals, with commas between thousands.
pub(super) fn number(value: f64) -> String {
    if value.abs() < 999.5 {
        let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 3.0) as usize;
        let decimals = if value.fract() == 0.0 { 0 } else { decimals };
        return format!("{value:.decimals$}");
    }
    let unit = 10f64.powi(value.log10() as i32 - 2);
    let mut digits = format!("{:.0}", (value / unit).round() * unit);
    for comma in (1..digits.len().saturating_sub(2)).rev().step_by(3) {
        digits.insert(comma, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        let values = [
            0.0,
            0.0123,
            0.899,
            1.496,
            42.0,
            99.94,
            999.6,
            12_345.0,
            1_234_567.0,
        ];
        let texts = [
            "0",
            "0.012",
            "0.899",
            "1.50",
            "42",
            "99.9",
            "1,000",
            "12,300",
            "1,230,000",
        ];
        assert_eq!(values.map(number), texts);
    }
}
