//! The table of old builds behind `shortlist backfill`.

use std::path::Path;

use jiff::Timestamp;

use super::lists::List;
use super::{columns, times};
use crate::error::{Error, InFile, Result};
use crate::files::read_text;

/// One job of an old build. All but its reports may be unknown.
#[derive(Clone, Debug, Default)]
pub struct OldJob {
    /// How messages name it.
    pub place: String,
    /// A file, a folder or a pattern.
    pub reports: String,
    pub commit: Option<String>,
    pub base: Option<String>,
    pub branch: Option<String>,
    pub time: Option<Timestamp>,
    pub suite: Option<String>,
    pub variant: Option<String>,
    pub run: Option<String>,
}

pub fn read_manifest(path: &Path) -> Result<Vec<OldJob>> {
    let list = List::parse(&read_text(path)?, "reports").in_file(path)?;
    if !list.has_column("reports") {
        return Err(Error::file(path, "has no header with a `reports` column"));
    }
    let rows = list.read(|row| {
        let known = |column: &str| columns::known(list.cell(row, column)).map(str::to_owned);
        let job = OldJob {
            place: format!("{}: line {}", path.display(), row.line),
            reports: columns::text(list.cell(row, "reports"))
                .ok_or("the reports are empty")?
                .replace('\\', "/"),
            commit: known("commit"),
            base: known("base"),
            branch: known("branch"),
            time: None,
            suite: known("suite"),
            variant: known("variant"),
            run: known("run"),
        };
        Ok((job, known("time")))
    });
    let mut rows = rows.in_file(path)?;
    let (timed, texts): (Vec<&mut OldJob>, Vec<&str>) =
        rows.iter_mut().filter_map(|(job, time)| Some((job, time.as_deref()?))).unzip();
    let times = times::parse_column(&texts)
        .map_err(|(index, cause)| Error::file(Path::new(&timed[index].place), cause))?;
    timed.into_iter().zip(times).for_each(|(job, time)| job.time = Some(time));
    Ok(rows.into_iter().map(|(job, _)| job).collect())
}
