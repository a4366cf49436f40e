//! The features of a change by itself.

use shortlist_core::file_kind::{Kind, kind};
use shortlist_core::{Change, FileChange, paths};

use crate::row::{Feature, Row};
use crate::state::State;
use crate::state::change_history::ChangeHistory;
use crate::state::days::DAY;
use crate::state::history::PathHistory;

/// The features that count recent changes to the same files, each with its number of days.
const CHURN_WINDOWS: [(Feature, i64); 3] =
    [(Feature::Churn3Days, 3), (Feature::Churn14Days, 14), (Feature::Churn56Days, 56)];
/// The share of runs that broke starts as if one of this many had.
const PRIOR_RUNS: f32 = 10.0;

/// The edits that no run has tested, as far as line counts can tell. A pull request repeats its earlier ones.
pub fn fresh_files<'a>(change: &'a Change, past: &ChangeHistory<'_>) -> Vec<&'a FileChange> {
    let tested = |file: &FileChange| {
        let latest = past.file(&file.path).and_then(|history| history.latest_edit);
        latest.is_some() && latest == file.added.zip(file.deleted)
    };
    change.files().iter().filter(|file| !tested(file)).collect()
}

/// The lines added and deleted, or `None` if no file has a count.
fn lines<'a>(files: impl Iterator<Item = &'a FileChange>) -> Option<f32> {
    files.flat_map(|file| [file.added, file.deleted]).flatten().map(|lines| lines as f32).reduce(|a, b| a + b)
}

/// Writes the change's features into the row. `time` is the run's, in Unix seconds.
pub fn describe(row: &mut Row, change: &Change, time: i64, state: &State, past: &ChangeHistory<'_>) {
    let files = change.files();
    let count = files.len() as f32;
    row[Feature::Files] = count;
    let all_lines = lines(files.iter());
    row[Feature::Lines] = all_lines.unwrap_or(f32::NAN);

    let kinds: Vec<Kind> = files.iter().map(|file| kind(&file.path)).collect();
    let of_kind = |wanted: Kind| kinds.iter().filter(|kind| **kind == wanted).count() as f32;
    row[Feature::SourceFiles] = of_kind(Kind::Source);
    row[Feature::SourceShare] = of_kind(Kind::Source) / count;
    row[Feature::TestShare] = of_kind(Kind::Test) / count;
    row[Feature::DocsShare] = of_kind(Kind::Docs) / count;
    row[Feature::BuildShare] = of_kind(Kind::Build) / count;

    let fresh = fresh_files(change, past);
    row[Feature::FreshShare] = fresh.len() as f32 / count;
    row[Feature::FreshSourceFiles] =
        fresh.iter().filter(|file| kind(&file.path) == Kind::Source).count() as f32;
    let fresh_lines = lines(fresh.into_iter().filter(|file| kind(&file.path) != Kind::Docs));
    row[Feature::FreshLines] = if all_lines.is_some() { fresh_lines.unwrap_or(0.0) } else { f32::NAN };

    let changed = change.paths();
    let histories: Vec<&PathHistory> = changed.iter().filter_map(|path| past.file(path)).collect();
    for (feature, days) in CHURN_WINDOWS {
        let times = histories.iter().flat_map(|history| &history.times);
        row[feature] = times.filter(|changed_at| time - **changed_at < days * DAY).count() as f32;
    }
    let never_changed = (changed.len() - histories.len()) as f32;
    let seldom_changed: f32 = histories.iter().map(|history| 1.0 / (1.0 + history.changes as f32)).sum();
    row[Feature::Novelty] = (never_changed + seldom_changed) / changed.len() as f32;
    row[Feature::FileRisk] = risk(histories.into_iter());
    row[Feature::FolderRisk] = risk(changed.iter().filter_map(|path| past.folder(paths::folder(path))));
    let overall = (state.broken_runs as f32 + 1.0) / (state.runs as f32 + PRIOR_RUNS);
    let lift = |path: &&str| {
        let history = state.extensions.get(paths::extension(path));
        history.map_or(1.0, |history| {
            (history.broken_runs as f32 + 1.0) / (history.changes as f32 * overall + 1.0)
        })
    };
    row[Feature::ExtensionRisk] = changed.iter().map(lift).fold(0.0, f32::max);
}

/// The highest share of a path's changes that broke something.
fn risk<'a>(histories: impl Iterator<Item = &'a PathHistory>) -> f32 {
    histories.map(|history| history.per_change(history.broken_runs as f32)).fold(0.0, f32::max)
}
