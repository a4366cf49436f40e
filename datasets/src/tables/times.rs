//! Times as programs and spreadsheets spell them. Without an offset they are UTC.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::TimeZone;

/// How to read `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum DayOrder {
    DayFirst,
    MonthFirst,
}

/// Reads one time, which must mean the same in either order.
pub fn parse(text: &str) -> Result<Timestamp, String> {
    match parse_column(&[text]) {
        Ok(times) => Ok(times[0]),
        Err((_, cause)) => Err(cause),
    }
}

/// Reads times that share a spelling. One day past the 12th settles the order for all.
/// An error comes with the index of its time.
pub fn parse_column(texts: &[&str]) -> Result<Vec<Timestamp>, (usize, String)> {
    let read = |order| -> Result<Vec<Timestamp>, usize> {
        texts.iter().enumerate().map(|(index, text)| parse_as(text.trim(), order).ok_or(index)).collect()
    };
    let refuse = |index: usize, cause: &str| {
        Err((index, format!("time `{}` {cause}; write it like 2025-03-31T14:30:00Z", texts[index])))
    };
    match (read(DayOrder::DayFirst), read(DayOrder::MonthFirst)) {
        (Ok(day_first), Ok(month_first)) => {
            match day_first.iter().zip(&month_first).position(|(a, b)| a != b) {
                Some(index) => refuse(index, "could have the day or the month first"),
                None => Ok(day_first),
            }
        }
        (Ok(times), Err(_)) | (Err(_), Ok(times)) => Ok(times),
        (Err(a), Err(b)) => refuse(a.max(b), "is not a date and time since 1971"),
    }
}

fn parse_as(text: &str, order: DayOrder) -> Option<Timestamp> {
    const YEAR: i64 = 365 * 86_400;
    let plain = text.trim_end_matches(" UTC").trim_end_matches(" GMT");
    let utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).ok();
    let time = (text.parse().ok())
        .or_else(|| from_number(text.parse().ok()?))
        .or_else(|| utc(plain.parse().ok()?))
        .or_else(|| rfc2822::parse(text).ok().map(|time| time.timestamp()))
        .or_else(|| from_patterns(plain, order));
    time.filter(|time| time.as_second() >= YEAR)
}

fn from_number(number: f64) -> Option<Timestamp> {
    const SPREADSHEET_DAYS_TO_1970: f64 = 25_569.0;
    let milliseconds = match number {
        3e4..1e5 => ((number - SPREADSHEET_DAYS_TO_1970) * 86_400.0).round() * 1e3,
        1e8..1e10 => number * 1e3,
        1e11..1e13 => number,
        _ => return None,
    };
    Timestamp::from_millisecond(milliseconds as i64).ok()
}

fn from_patterns(text: &str, order: DayOrder) -> Option<Timestamp> {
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
    const CLOCKS: [&str; 6] = [" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ""];
    let ordered =
        if order == DayOrder::DayFirst { ["%d/%m/%Y", "%d-%m-%Y"] } else { ["%m/%d/%Y", "%m-%d-%Y"] };
    let dates =
        DATES.iter().chain(&ordered).filter(|date| strtime::BrokenDownTime::parse_prefix(date, text).is_ok());
    let patterns = dates.flat_map(|date| CLOCKS.map(|clock| format!("{date}{clock}")));
    patterns
        .flat_map(|pattern| ["", "Z", " %z", "%:z", " %:z"].map(|zone| format!("{pattern}{zone}")))
        .find_map(|pattern| {
            let parsed = strtime::parse(pattern, text).ok()?;
            let time = parsed
                .offset()
                .unwrap_or(jiff::tz::Offset::UTC)
                .to_timestamp(parsed.to_datetime().ok()?)
                .ok();
            time.filter(|time| time.as_second() > 0)
        })
}
