//! Parses LCOV's tracefiles, in which a `TN:` line names the test of the sections that follow.

use super::markers::SHARED;
use super::per_test::{PerTestCoverage, TestsByLine};

/// Parses a tracefile. An error is worded to follow the file's name.
pub fn parse(text: &str) -> Result<PerTestCoverage, String> {
    let mut coverage = PerTestCoverage::default();
    let mut test = SHARED;
    let mut section_path = None;
    for (number, entry) in (1..).zip(text.lines().map(str::trim)) {
        match entry.split_once(':') {
            Some(("TN", name)) => {
                // lcov adds this suffix to the name once it has moved the lines by a diff.
                let name = name.trim().trim_end_matches(",diff");
                test = if name.is_empty() { SHARED } else { coverage.test(name) };
            }
            Some(("SF", path)) => section_path = Some(path),
            Some(("DA", fields)) => {
                let (Some(path), Some((line, hits))) = (section_path, parse_line_and_hits(fields)) else {
                    return Err(format!("line {number}: expected DA:LINE,HITS below an SF: line"));
                };
                // Looking up first saves a copy of the path for each line.
                let lines: &mut TestsByLine = match coverage.files.get_mut(path) {
                    Some(lines) => lines,
                    None => coverage.files.entry(path.to_owned()).or_default(),
                };
                // A section also lists the lines that its test did not run.
                let tests = lines.entry(line).or_default();
                // A counter that overflowed is negative.
                if hits != 0.0 {
                    tests.push(test);
                }
            }
            None if entry == "end_of_record" => section_path = None,
            _ => {}
        }
    }
    if section_path.is_some() {
        return Err("is cut short: its last section has no end_of_record".to_owned());
    }
    Ok(coverage)
}

/// Parses the `LINE,HITS` of a `DA:` entry, and ignores a checksum after them.
fn parse_line_and_hits(fields: &str) -> Option<(u32, f64)> {
    let mut fields = fields.split(',').map(str::trim);
    let line = fields.next()?.parse().ok()?;
    let hits = fields.next()?.parse().ok()?;
    Some((line, hits))
}
