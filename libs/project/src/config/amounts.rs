//! Durations and budgets as people write them.

use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_duration(text).map(Self)
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Count(pub usize);

impl TryFrom<toml::Value> for Count {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let count =
            value.as_integer().and_then(|count| usize::try_from(count).ok()).filter(|count| *count > 0);
        count.map(Self).ok_or(format!("{value} is not a whole number above zero, such as 3 or 20_000_000"))
    }
}

/// In lower case, because humantime takes `10M` for ten months.
fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration =
        humantime::parse_duration(&text.trim().to_lowercase()).ok().filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| format!("`{text}` is not a duration such as 90s, 10m, 24h or 7d, and above zero"))
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Budget {
    Time(Duration),
    /// Of the expected time, or of the tests where no durations are known.
    Share(f64),
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let budget = match text.trim().strip_suffix('%') {
            Some(percent) => percent
                .trim()
                .parse()
                .ok()
                .filter(|p| *p > 0.0 && *p <= 100.0)
                .map(|p: f64| Self::Share(p / 100.0)),
            None => parse_duration(text).ok().map(Self::Time),
        };
        budget.ok_or_else(|| "expected a time such as 10m, or a share above 0% and up to 100%".to_owned())
    }
}

impl TryFrom<String> for Budget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
