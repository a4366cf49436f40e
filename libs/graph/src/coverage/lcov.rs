//! LCOV's tracefiles, in which `TN:` names the test of the sections that follow.

use super::{PerTestCoverage, SHARED};

pub fn parse(text: &str) -> Result<PerTestCoverage, String> {
    let (mut measured, mut test, mut file) = (PerTestCoverage::default(), SHARED, None);
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        match line.split_once(':') {
            Some(("TN", name)) => {
                // lcov adds this to the name once it has moved the lines by a diff.
                let name = name.trim().trim_end_matches(",diff");
                test = if name.is_empty() { SHARED } else { measured.test(name) };
            }
            Some(("SF", path)) => file = Some(path),
            Some(("DA", numbers)) => {
                let mut numbers = numbers.split(',').map(str::trim);
                let (line, hits) = (numbers.next().and_then(|line| line.parse().ok()), numbers.next());
                let entry = file.zip(line).zip(hits.and_then(|hits| hits.parse::<f64>().ok()));
                let ((path, line), hits) =
                    entry.ok_or_else(|| format!("line {number}: expected DA:LINE,HITS below an SF: line"))?;
                if !measured.files.contains_key(path) {
                    measured.files.insert(path.to_owned(), Default::default());
                }
                // A section lists the lines that its test did not run too. A counter that overflowed is negative.
                let tests = measured.files.get_mut(path).map(|lines| lines.entry(line).or_default());
                tests.into_iter().filter(|_| hits != 0.0).for_each(|tests| tests.push(test));
            }
            None if line == "end_of_record" => file = None,
            _ => {}
        }
    }
    if file.is_some() {
        Err("is cut short: its last section has no end_of_record".to_owned())
    } else {
        Ok(measured)
    }
}
