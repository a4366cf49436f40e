//! The table of old builds behind `shortlist backfill`.

use std::path::Path;

use jiff::Timestamp;

use super::lists::List;
use super::{columns, times};
use crate::error::{Error, InFile, Result};
use crate::files::read_text;

/// One job of an old build. Everything but its reports may be unknown.
#[derive(Clone, Debug, Default)]
pub struct OldJob {
    /// How messages name the job, such as by the manifest and its line.
    pub place: String,
    /// The file, folder or pattern of its test reports, from the manifest's folder.
    pub reports: String,
    /// The commit that was tested.
    pub commit: Option<String>,
    /// The branch or commit that the change was to be merged into.
    pub base: Option<String>,
    /// The branch that was tested, or `pr/NUMBER`.
    pub branch: Option<String>,
    /// When the job started.
    pub time: Option<Timestamp>,
    /// The suite that its tests belong to.
    pub suite: Option<String>,
    /// The variant of the build matrix that it ran.
    pub variant: Option<String>,
    /// A name that the jobs of one build share.
    pub run: Option<String>,
}

/// Reads a manifest, which has a row for each job. `docs/history.md` describes its columns.
pub fn read_manifest(path: &Path) -> Result<Vec<OldJob>> {
    let list = List::parse(&read_text(path)?, "reports").in_file(path)?;
    if !list.has_column("reports") {
        return Err(Error::file(path, "has no header with a `reports` column"));
    }
    let rows = list.read(|row| {
        let known = |column: &str| columns::known(list.cell(row, column)).map(str::to_owned);
        let reports = columns::text(list.cell(row, "reports")).ok_or("the reports are empty")?;
        let job = OldJob {
            place: format!("{}: line {}", path.display(), row.line),
            reports: reports.replace('\\', "/"),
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
    // The times are read together, since one of them may settle the order of day and month for all.
    let (timed_jobs, texts): (Vec<&mut OldJob>, Vec<&str>) =
        rows.iter_mut().filter_map(|(job, time)| Some((job, time.as_deref()?))).unzip();
    let times = times::parse_column(&texts)
        .map_err(|(index, cause)| Error::file(Path::new(&timed_jobs[index].place), cause))?;
    for (job, time) in timed_jobs.into_iter().zip(times) {
        job.time = Some(time);
    }
    Ok(rows.into_iter().map(|(job, _)| job).collect())
}
