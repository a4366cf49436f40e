//! Times as programs and spreadsheets spell them. Without an offset they are UTC.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::{Offset, TimeZone};

const SECONDS_PER_DAY: f64 = 86_400.0;
const MILLISECONDS_PER_SECOND: f64 = 1e3;
/// The start of 1971 in Unix seconds. An earlier time is a placeholder, or has a year of two digits.
const EARLIEST_SECOND: i64 = 365 * 86_400;

/// A number in this range counts days as spreadsheets do, and lies between 1982 and 2173.
const SPREADSHEET_DAYS: Range<f64> = 3e4..1e5;
/// The number that spreadsheets give to the first day of 1970.
const SPREADSHEET_DAY_OF_1970: f64 = 25_569.0;
/// A number in this range counts Unix seconds, and lies between 1973 and 2286.
const UNIX_SECONDS: Range<f64> = 1e8..1e10;
/// A number in this range counts Unix milliseconds, over the same years.
const UNIX_MILLISECONDS: Range<f64> = 1e11..1e13;

/// The patterns of dates that can be read in only one way.
const DATES: [&str; 9] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
];
/// The patterns of the time of day that may follow a date.
const CLOCKS: [&str; 6] = [" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ""];
/// The patterns of the offset that may end a time.
const OFFSETS: [&str; 5] = ["", "Z", " %z", "%:z", " %:z"];

/// How to read `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DayOrder {
    DayFirst,
    MonthFirst,
}

impl DayOrder {
    fn date_patterns(self) -> [&'static str; 2] {
        match self {
            Self::DayFirst => ["%d/%m/%Y", "%d-%m-%Y"],
            Self::MonthFirst => ["%m/%d/%Y", "%m-%d-%Y"],
        }
    }
}

/// Reads one time. It is refused if it could have either the day or the month first.
pub fn parse(text: &str) -> Result<Timestamp, String> {
    match parse_column(&[text]) {
        Ok(times) => Ok(times[0]),
        Err((_, cause)) => Err(cause),
    }
}

/// Reads times that share a spelling. One day past the 12th settles the order of day and month for all.
///
/// An error comes with the index of the time that caused it.
pub fn parse_column(texts: &[&str]) -> Result<Vec<Timestamp>, (usize, String)> {
    let read = |order| -> Result<Vec<Timestamp>, usize> {
        texts.iter().enumerate().map(|(index, text)| parse_as(text.trim(), order).ok_or(index)).collect()
    };
    let refuse = |index: usize, cause: &str| {
        Err((index, format!("time `{}` {cause}; write it like 2025-03-31T14:30:00Z", texts[index])))
    };
    match (read(DayOrder::DayFirst), read(DayOrder::MonthFirst)) {
        (Ok(day_first), Ok(month_first)) => {
            match day_first.iter().zip(&month_first).position(|(one, other)| one != other) {
                Some(index) => refuse(index, "could have the day or the month first"),
                None => Ok(day_first),
            }
        }
        (Ok(times), Err(_)) | (Err(_), Ok(times)) => Ok(times),
        // The order that read further is more likely the one that was meant.
        (Err(one), Err(other)) => refuse(one.max(other), "is not a date and time since 1971"),
    }
}

fn parse_as(text: &str, order: DayOrder) -> Option<Timestamp> {
    let without_zone = text.trim_end_matches(" UTC").trim_end_matches(" GMT");
    let time = if let Ok(time) = text.parse::<Timestamp>() {
        time
    } else if let Some(time) = from_number(text) {
        time
    } else if let Some(time) = from_iso_without_offset(without_zone) {
        time
    } else if let Ok(time) = rfc2822::parse(text) {
        time.timestamp()
    } else {
        from_patterns(without_zone, order)?
    };
    (time.as_second() >= EARLIEST_SECOND).then_some(time)
}

fn from_iso_without_offset(text: &str) -> Option<Timestamp> {
    TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok()
}

/// The size of the number tells its unit.
fn from_number(text: &str) -> Option<Timestamp> {
    let number: f64 = text.parse().ok()?;
    let milliseconds = if SPREADSHEET_DAYS.contains(&number) {
        ((number - SPREADSHEET_DAY_OF_1970) * SECONDS_PER_DAY).round() * MILLISECONDS_PER_SECOND
    } else if UNIX_SECONDS.contains(&number) {
        number * MILLISECONDS_PER_SECOND
    } else if UNIX_MILLISECONDS.contains(&number) {
        number
    } else {
        return None;
    };
    Timestamp::from_millisecond(milliseconds as i64).ok()
}

fn from_patterns(text: &str, order: DayOrder) -> Option<Timestamp> {
    for date in DATES.into_iter().chain(order.date_patterns()) {
        if strtime::BrokenDownTime::parse_prefix(date, text).is_err() {
            continue;
        }
        for clock in CLOCKS {
            for offset in OFFSETS {
                // `%Y` also matches a day's two digits, so a time before 1970 means that the pattern is wrong.
                if let Some(time) = from_pattern(&format!("{date}{clock}{offset}"), text)
                    && time.as_second() > 0
                {
                    return Some(time);
                }
            }
        }
    }
    None
}

fn from_pattern(pattern: &str, text: &str) -> Option<Timestamp> {
    let parsed = strtime::parse(pattern, text).ok()?;
    let offset = parsed.offset().unwrap_or(Offset::UTC);
    offset.to_timestamp(parsed.to_datetime().ok()?).ok()
}
