//! Durations, counts and budgets, parsed from the way that people write them.

use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

/// A length of time above zero, written like `90s`, `10m` or `7d`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(
    /// The length of time that the text stands for.
    pub Duration,
);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // humantime would take `10M` for ten months.
        match humantime::parse_duration(&text.trim().to_lowercase()) {
            Ok(duration) if !duration.is_zero() => Ok(Self(duration)),
            _ => Err(format!("`{text}` is not a duration such as 90s, 10m, 24h or 7d, and above zero")),
        }
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// A whole number above zero.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Count(
    /// The number, which is at least 1.
    pub usize,
);

impl TryFrom<toml::Value> for Count {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value.as_integer().map(usize::try_from) {
            Some(Ok(count)) if count > 0 => Ok(Self(count)),
            _ => Err(format!("{value} is not a whole number above zero, such as 3 or 20_000_000")),
        }
    }
}

/// A limit on how much of a suite runs, written like `10m` or `25%`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Budget {
    /// The selected tests are expected to take at most this long.
    Time(Duration),
    /// This share, above 0 and up to 1, of the suite's expected time, or of its tests if no durations
    /// are known.
    Share(f64),
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(number) = text.trim().strip_suffix('%') {
            if let Ok(percent) = number.trim().parse::<f64>()
                && percent > 0.0
                && percent <= 100.0
            {
                return Ok(Self::Share(percent / 100.0));
            }
        } else if let Ok(Period(duration)) = text.parse() {
            return Ok(Self::Time(duration));
        }
        Err("expected a time such as 10m, or a share above 0% and up to 100%".to_owned())
    }
}

impl TryFrom<String> for Budget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_is_a_time_or_a_share_above_zero() {
        assert_eq!(" 10M ".parse(), Ok(Budget::Time(Duration::from_mins(10))));
        assert_eq!("25 %".parse(), Ok(Budget::Share(0.25)));
        assert_eq!("100%".parse(), Ok(Budget::Share(1.0)));
        for text in ["", "10", "0s", "0%", "101%", "NaN%", "10m%"] {
            assert!(text.parse::<Budget>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_count_is_a_whole_number_above_zero() {
        assert_eq!(Count::try_from(toml::Value::from(1)).unwrap().0, 1);
        for value in [toml::Value::from(0), (-1).into(), 1.5.into(), "3".into()] {
            assert!(Count::try_from(value.clone()).is_err(), "{value}");
        }
    }
}
