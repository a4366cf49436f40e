//! Numbers, names and durations as messages show them.

/// Names come from reports and diffs, so their control characters are shown rather than obeyed.
pub fn printable(text: &str) -> String {
    let shown =
        |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(shown).collect()
}

/// `1 test`, `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of<T: AsRef<str>>(names: &[T]) -> String {
    const SHOWN: usize = 3;
    let first: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// A duration in its largest unit that shows at least 2.
pub fn span(seconds: f64) -> String {
    let units = [(86_400.0, "day"), (3_600.0, "hour"), (60.0, "minute")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "second"));
    count((seconds / size).round() as usize, unit)
}

/// With three significant digits, or all before the point.
pub fn significant(number: f64) -> String {
    let decimals = if number == 0.0 { 0.0 } else { 2.0 - number.abs().log10().floor() };
    format!("{number:.*}", decimals.clamp(0.0, 12.0) as usize)
}

/// The first column to the left, and the others to the right.
pub fn table(lines: &[Vec<String>]) -> String {
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let aligned = |line: &Vec<String>| {
        let figures = (1..line.len()).map(|column| format!("  {:>1$}", line[column], width(column)));
        format!("{:<2$}{}\n", line[0], figures.collect::<String>(), width(0))
    };
    lines.iter().map(aligned).collect()
}

pub fn short_commit(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

/// A share as a percentage with at most two decimals, such as `12.5%` for 0.125.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 100.0)
}
