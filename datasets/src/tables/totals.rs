//! Recognises the rows in which a spreadsheet sums up the others.

use super::columns;

/// What spreadsheets and people call such a row, in lower case.
const LABELS: [&str; 20] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "average",
    "mean",
    "count",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "ergebnis",
    "somme",
    "total général",
    "total general",
    "totale",
    "totaal",
    "итого",
    "合計",
    "合计",
];
/// A sum may differ from its rounded parts by this share.
const ROUNDING: f64 = 0.01;

/// Whether a cell holds only a word such as `Total`.
pub fn is_label(cell: &str) -> bool {
    LABELS.contains(&cell.trim_end_matches([':', ' ']).to_lowercase().as_str())
}

/// The number in a cell, if it holds one.
pub fn number(cell: Option<&str>) -> Option<f64> {
    let as_count = || columns::count("", cell).ok().flatten().map(f64::from);
    columns::seconds(cell).ok().flatten().map(f64::from).or_else(as_count)
}

/// Whether `total` is the sum of two or more `parts` that are not zero.
pub fn is_sum(total: f64, parts: impl Iterator<Item = f64>) -> bool {
    let parts: Vec<f64> = parts.filter(|part| *part > 0.0).collect();
    parts.len() > 1 && (parts.iter().sum::<f64>() - total).abs() <= ROUNDING * total
}
