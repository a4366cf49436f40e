//! Column names and cell values as people write them, for every table that Shortlist reads.

use std::path::Path;

use shortlist_core::{FileChange, Outcome, Status, paths};

type Parsed<T> = Result<T, String>;

/// `Old Path` and `old-path` both name `old_path`.
pub fn column_name(header: &str) -> String {
    header.trim().to_lowercase().replace([' ', '-'], "_")
}

/// Where a delimited table starts.
pub struct Header<'a> {
    pub separator: u8,
    /// The header and everything after it.
    pub table: &'a str,
    pub lines_before: usize,
}

const COLUMNS: [&str; 17] = [
    "base", "suite", "variant", "run", "time", "branch", "commit", "path", "status", "old_path", "added",
    "deleted", "test", "file", "outcome", "seconds", "distance",
];

/// Finds the first line, past any title, that names `column` among other columns.
pub fn find_header<'a>(text: &'a str, column: &str) -> Option<Header<'a>> {
    const MAX_TITLE_LINES: usize = 30;
    let mut start = 0;
    for (lines_before, line) in text.split_inclusive(['\n', '\r']).take(2 * MAX_TITLE_LINES).enumerate() {
        let is_header = |separator: &&u8| {
            let cells = line.split(char::from(**separator));
            let names: Vec<String> = cells.map(|cell| column_name(cell.trim().trim_matches('"'))).collect();
            // A test's name may hold commas, but never a tab.
            let beside =
                |name: &String| name != column && (**separator == b'\t' || COLUMNS.contains(&name.as_str()));
            names.iter().any(|name| name == column) && names.iter().any(beside)
        };
        if let Some(&separator) = b"\t,;|".iter().find(is_header) {
            let lines_before = lines_before - text[..start].matches("\r\n").count();
            return Some(Header { separator, table: &text[start..], lines_before });
        }
        start += line.len();
    }
    None
}

/// The cell's text, unless it is blank.
pub fn text(cell: Option<&str>) -> Option<&str> {
    cell.map(str::trim).filter(|text| !text.is_empty())
}

/// The cell's text, unless it is one of the usual spellings of "unknown".
pub fn known(cell: Option<&str>) -> Option<&str> {
    const UNKNOWN: [&str; 7] = ["-", "na", "n/a", "#n/a", "nan", "null", "none"];
    text(cell).filter(|text| !UNKNOWN.iter().any(|unknown| text.eq_ignore_ascii_case(unknown)))
}

pub fn outcome(cell: Option<&str>) -> Parsed<Outcome> {
    let word = text(cell).unwrap_or_default();
    match word.to_ascii_lowercase().as_str() {
        "passed" | "pass" | "success" | "ok" => Ok(Outcome::Passed),
        "failed" | "fail" | "failure" | "error" => Ok(Outcome::Failed),
        "flaky" => Ok(Outcome::Flaky),
        "skipped" | "skip" => Ok(Outcome::Skipped),
        _ => Err(format!("outcome `{word}` is not passed, failed, flaky or skipped")),
    }
}

fn status(word: &str) -> Parsed<Status> {
    match word.to_ascii_lowercase().trim_end_matches(|c: char| c.is_ascii_digit()) {
        "added" | "a" | "copied" | "c" => Ok(Status::Added),
        "modified" | "m" | "t" => Ok(Status::Modified),
        "deleted" | "removed" | "d" => Ok(Status::Deleted),
        "renamed" | "r" => Ok(Status::Renamed),
        _ => Err(format!("status `{word}` is not added, modified, deleted or renamed")),
    }
}

/// A whole number, which a spreadsheet may have written as `3.0` or `1,200`.
pub fn count(column: &str, cell: Option<&str>) -> Parsed<Option<u32>> {
    let Some(text) = known(cell) else { return Ok(None) };
    let whole = text.strip_suffix(".0").or(text.strip_suffix(",0")).unwrap_or(text);
    let groups: Vec<&str> = whole.split([',', '.', ' ', '\u{a0}', '\u{202f}']).collect();
    let digits = groups[1..].iter().all(|group| group.len() == 3).then(|| groups.concat());
    let number = digits.and_then(|digits| digits.parse().ok());
    number.map(Some).ok_or_else(|| format!("{column} `{text}` is not a whole number of 0 or more"))
}

/// A duration with a decimal point or comma. With both marks the last is the decimal one.
pub fn seconds(cell: Option<&str>) -> Parsed<Option<f32>> {
    let Some(text) = known(cell) else { return Ok(None) };
    let plain = match (text.rfind(','), text.rfind('.')) {
        (None, _) => text.to_owned(),
        (Some(comma), Some(point)) if comma < point => text.replace(',', ""),
        (Some(comma), None) if text.len() - comma == 4 && comma <= 3 && !text.starts_with('0') => {
            return Err(format!("seconds `{text}` could be thousands or a fraction; use a decimal point"));
        }
        (Some(_), _) => text.replace('.', "").replace(',', "."),
    };
    let number = plain.parse::<f32>().ok().filter(|seconds| seconds.is_finite() && *seconds >= 0.0);
    number.map(Some).ok_or_else(|| format!("seconds `{text}` is not a number of 0 or more"))
}

pub fn flag(column: &str, cell: Option<&str>) -> Parsed<Option<bool>> {
    match known(cell).map(str::to_ascii_lowercase).as_deref() {
        None => Ok(None),
        Some("true" | "yes" | "1") => Ok(Some(true)),
        Some("false" | "no" | "0") => Ok(Some(false)),
        Some(other) => Err(format!("{column} `{other}` is not true or false")),
    }
}

/// One row of a `changes` table, given its cells by column name. Paths under `root` lose it.
pub fn file_change<'a>(cell: impl Fn(&str) -> Option<&'a str>, root: &Path) -> Parsed<FileChange> {
    let path = |text: &str| paths::normalize(&paths::unquote(text), root);
    Ok(FileChange {
        path: path(text(cell("path")).ok_or("the path is empty")?),
        status: text(cell("status")).map_or(Ok(Status::Modified), status)?,
        old_path: known(cell("old_path")).map(path),
        added: count("added", cell("added"))?,
        deleted: count("deleted", cell("deleted"))?,
    })
}
