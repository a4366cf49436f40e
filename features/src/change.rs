//! The features of a change by itself.

use shortlist_datasets::{Change, FileChange, paths};

use crate::history::{DAY, PathHistory};
use crate::{Feature, Row, State};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Docs,
    Build,
    Test,
    Source,
    Other,
}

const DOCS_EXTENSIONS: &str = "md markdown rdoc txt adoc rst png jpg jpeg gif svg pdf";
const DOCS_NAMES: &str = "LICENSE CHANGELOG CHANGES AUTHORS NOTICE README";
const BUILD_EXTENSIONS: &str = "gradle kts sbt gemspec lock cmake mk bazel bzl csproj sln toml";
const BUILD_NAMES: &str = "pom.xml build.xml Gemfile Rakefile Makefile CMakeLists.txt Dockerfile Jenkinsfile BUILD \
                           package.json package-lock.json go.mod go.sum setup.py setup.cfg requirements.txt \
                           gradle.properties .travis.yml .gitlab-ci.yml";
const TEST_FOLDERS: &str = "test tests spec features __tests__";

fn kind(path: &str) -> Kind {
    let among = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let (name, extension) = (paths::file_name(path), paths::extension(path));
    let in_folder = |list: &str| paths::folder(path).split('/').any(|folder| among(list, folder));
    if among(BUILD_NAMES, name)
        || among(BUILD_EXTENSIONS, extension)
        || path.starts_with(".github/workflows/")
    {
        Kind::Build
    } else if in_folder(TEST_FOLDERS)
        || name.starts_with("test_")
        || ["_test.", ".test.", ".spec."].iter().any(|mark| name.contains(mark))
    {
        Kind::Test
    } else if among(DOCS_EXTENSIONS, extension) || among(DOCS_NAMES, name) || in_folder("doc docs") {
        Kind::Docs
    } else if paths::is_test_file(name) || among("go h hpp coffee m mm hs ml clj erl pl", extension) {
        Kind::Source
    } else {
        Kind::Other
    }
}

/// Tells one edit of a file from another, as far as line counts can.
pub fn fingerprint(file: &FileChange) -> u64 {
    u64::from(file.added.unwrap_or(u32::MAX)) << 32 | u64::from(file.deleted.unwrap_or(u32::MAX))
}

pub fn describe(row: &mut Row, change: &Change, time: i64, state: &State) {
    let files = change.files();
    let count = files.len() as f32;
    row[Feature::Files] = count;
    let lines = files.iter().flat_map(|file| [file.added, file.deleted]).flatten();
    row[Feature::Lines] = lines.map(|lines| lines as f32).reduce(|a, b| a + b).unwrap_or(f32::NAN);

    let kinds: Vec<Kind> = files.iter().map(|file| kind(&file.path)).collect();
    let of_kind = |wanted: Kind| kinds.iter().filter(|kind| **kind == wanted).count() as f32;
    row[Feature::SourceFiles] = of_kind(Kind::Source);
    row[Feature::SourceShare] = of_kind(Kind::Source) / count;
    row[Feature::TestShare] = of_kind(Kind::Test) / count;
    row[Feature::DocsShare] = of_kind(Kind::Docs) / count;
    row[Feature::BuildShare] = of_kind(Kind::Build) / count;

    let untested = files.iter().filter(|file| {
        file.added.is_none() || state.tested_edits.get(&file.path) != Some(&fingerprint(file))
    });
    row[Feature::UntestedShare] = untested.count() as f32 / count;

    let changed = change.paths();
    let histories: Vec<&PathHistory> = changed.iter().filter_map(|path| state.files.get(*path)).collect();
    for (feature, days) in [(Feature::Churn3Days, 3), (Feature::Churn14Days, 14), (Feature::Churn56Days, 56)]
    {
        let times = histories.iter().flat_map(|history| &history.times);
        row[feature] = times.filter(|changed_at| time - **changed_at < days * DAY).count() as f32;
    }
    row[Feature::FileRisk] = risk(histories.into_iter());
    row[Feature::FolderRisk] = risk(changed.iter().filter_map(|path| state.folders.get(paths::folder(path))));
    let overall = (state.broken_runs as f32 + 1.0) / (state.runs as f32 + 10.0);
    let lift = |path: &&str| {
        let history = state.extensions.get(paths::extension(path));
        history.map_or(1.0, |h| (h.broken_runs as f32 + 1.0) / (h.changes as f32 * overall + 1.0))
    };
    row[Feature::ExtensionRisk] = changed.iter().map(lift).fold(0.0, f32::max);
}

/// The highest share of a path's changes that broke something.
fn risk<'a>(histories: impl Iterator<Item = &'a PathHistory>) -> f32 {
    histories.map(|history| history.per_change(history.broken_runs as f32)).fold(0.0, f32::max)
}
