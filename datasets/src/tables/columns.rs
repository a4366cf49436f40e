//! Column names and cell values as people write them, for every table that Shortlist reads.

use std::path::Path;

use shortlist_core::{FileChange, Outcome, Status, paths};

use crate::git::unquote;

/// A cell's value, or what is wrong with it. The caller adds the file and the line.
type Parsed<T> = Result<T, String>;

/// The columns of the tables that Shortlist reads. Two of them on one line mark a header.
const COLUMNS: [&str; 17] = [
    "base", "suite", "variant", "run", "time", "branch", "commit", "path", "status", "old_path", "added",
    "deleted", "test", "file", "outcome", "seconds", "distance",
];
/// The characters that may separate cells, in the order in which they are tried.
const SEPARATORS: [u8; 4] = *b"\t,;|";
/// A header is looked for before this many line-break characters, which is 30 lines of a Windows file.
const MAX_BREAKS_BEFORE_HEADER: usize = 60;
/// The characters that group a number's digits and are never a decimal mark: spaces and apostrophes.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];
/// Each of these is the decimal mark in some languages, and groups digits in others.
const DECIMAL_MARKS: [char; 2] = [',', '.'];
/// This many digits follow each thousands separator.
const GROUP_DIGITS: usize = 3;

/// Normalises a header's cell, so that `Old Path` and `old-path` both name `old_path`.
pub fn column_name(header: &str) -> String {
    header.trim().to_lowercase().replace([' ', '-'], "_")
}

/// Where a delimited table starts.
pub struct Header<'a> {
    /// The character between cells.
    pub separator: u8,
    /// The header and everything after it.
    pub table: &'a str,
    /// The number of lines above the header, such as a title.
    pub lines_before: usize,
}

/// Finds the first line, past any title, that names `column` among other columns.
pub fn find_header<'a>(text: &'a str, column: &str) -> Option<Header<'a>> {
    let mut start = 0;
    for (breaks, line) in text.split_inclusive(['\n', '\r']).take(MAX_BREAKS_BEFORE_HEADER).enumerate() {
        if let Some(separator) = SEPARATORS.into_iter().find(|separator| is_header(line, *separator, column))
        {
            let lines_before = breaks - text[..start].matches("\r\n").count();
            // A table that was copied from Markdown ends with its code fence.
            let table = text[start..].trim_end().strip_suffix("\n```").unwrap_or(&text[start..]);
            return Some(Header { separator, table, lines_before });
        }
        start += line.len();
    }
    None
}

fn is_header(line: &str, separator: u8, column: &str) -> bool {
    let cells = line.split(char::from(separator));
    let names: Vec<String> = cells.map(|cell| column_name(cell.trim().trim_matches('"'))).collect();
    // A test's name may hold commas, but never a tab. So only after a tab is any word taken for a column.
    let is_other_column =
        |name: &String| name != column && (separator == b'\t' || COLUMNS.contains(&name.as_str()));
    names.iter().any(|name| name == column) && names.iter().any(is_other_column)
}

/// The cell's trimmed text, unless it is blank.
pub fn text(cell: Option<&str>) -> Option<&str> {
    cell.map(str::trim).filter(|text| !text.is_empty())
}

/// The cell's trimmed text, unless it is blank or one of the usual spellings of "unknown".
pub fn known(cell: Option<&str>) -> Option<&str> {
    const UNKNOWN: [&str; 7] = ["-", "na", "n/a", "#n/a", "nan", "null", "none"];
    text(cell).filter(|text| !UNKNOWN.iter().any(|unknown| text.eq_ignore_ascii_case(unknown)))
}

/// Reads a test's outcome, in the words that test tools use. A blank cell is an error.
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

/// Reads a word or one of git's letters, which may have a similarity after it, as in `R100`.
fn status(word: &str) -> Parsed<Status> {
    match word.to_ascii_lowercase().trim_end_matches(|c: char| c.is_ascii_digit()) {
        "added" | "a" | "copied" | "c" => Ok(Status::Added),
        "modified" | "m" | "t" => Ok(Status::Modified),
        "deleted" | "removed" | "d" => Ok(Status::Deleted),
        "renamed" | "r" => Ok(Status::Renamed),
        _ => Err(format!("status `{word}` is not added, modified, deleted or renamed")),
    }
}

/// Reads a whole number, which a spreadsheet may have written as `3.0` or `1,200`. An error names `column`.
pub fn count(column: &str, cell: Option<&str>) -> Parsed<Option<u32>> {
    let Some(text) = known(cell) else { return Ok(None) };
    let whole = match text.rsplit_once(DECIMAL_MARKS) {
        Some((whole, "0" | "00")) => whole,
        _ => text,
    };
    match ungrouped(whole).and_then(|digits| digits.parse().ok()) {
        Some(number) => Ok(Some(number)),
        None => Err(format!("{column} `{text}` is not a whole number of 0 or more")),
    }
}

/// Reads a duration with a decimal point or comma, whose thousands may be grouped.
pub fn seconds(cell: Option<&str>) -> Parsed<Option<f32>> {
    let Some(text) = known(cell) else { return Ok(None) };
    if text.split_once(',').is_some_and(|(before, after)| could_be_thousands(before, after)) {
        return Err(format!("seconds `{text}` could be thousands or a fraction; use a decimal point"));
    }
    match text.parse().ok().or_else(|| local_number(text)) {
        Some(seconds) if seconds.is_finite() && seconds >= 0.0 => Ok(Some(seconds)),
        _ => Err(format!("seconds `{text}` is not a number of 0 or more")),
    }
}

/// The last point or comma is the decimal mark, unless the same one comes earlier too.
fn local_number(text: &str) -> Option<f32> {
    let (whole, fraction) = match text.rmatch_indices(DECIMAL_MARKS).next() {
        Some((place, mark)) if !text[..place].contains(mark) => (&text[..place], &text[place + 1..]),
        _ => (text, "0"),
    };
    format!("{}.{fraction}", ungrouped(whole)?).parse().ok()
}

/// The digits of a whole number without the marks between them, unless a mark stands in a wrong place.
fn ungrouped(whole: &str) -> Option<String> {
    let groups: Vec<&str> = whole.split(|c| GROUP_MARKS.contains(&c) || DECIMAL_MARKS.contains(&c)).collect();
    groups.iter().skip(1).all(|group| group.len() == GROUP_DIGITS).then(|| groups.concat())
}

/// Whether a comma between these digits could group thousands, as in `1,234` and not in `0,234`.
fn could_be_thousands(before: &str, after: &str) -> bool {
    before.len() <= GROUP_DIGITS
        && !before.starts_with('0')
        && after.len() == GROUP_DIGITS
        && after.bytes().all(|byte| byte.is_ascii_digit())
}

/// Reads true or false, yes or no, or 1 or 0. An error names `column`.
pub fn flag(column: &str, cell: Option<&str>) -> Parsed<Option<bool>> {
    match known(cell).map(str::to_ascii_lowercase).as_deref() {
        None => Ok(None),
        Some("true" | "yes" | "1") => Ok(Some(true)),
        Some("false" | "no" | "0") => Ok(Some(false)),
        Some(other) => Err(format!("{column} `{other}` is not true or false")),
    }
}

/// Reads one row of a `changes` table, given its cells by column name. Paths below `root` become relative.
pub fn file_change<'a>(cell: impl Fn(&str) -> Option<&'a str>, root: &Path) -> Parsed<FileChange> {
    let path = |text: &str| paths::normalize(&unquote(text), root);
    Ok(FileChange {
        path: path(text(cell("path")).ok_or("the path is empty")?),
        status: text(cell("status")).map_or(Ok(Status::Modified), status)?,
        old_path: known(cell("old_path")).map(path),
        added: count("added", cell("added"))?,
        deleted: count("deleted", cell("deleted"))?,
    })
}
