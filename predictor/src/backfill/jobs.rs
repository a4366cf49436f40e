//! From one old job's reports, and what git still knows of its commit, to a record.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use shortlist_console::note;
use shortlist_core::wording::{count, some_of};
use shortlist_core::{DEFAULT_SUITE, Event, Incompleteness, Names, Record, shared_name};
use shortlist_datasets::git::CommitHistory;
use shortlist_datasets::reports::parsed::{ParsedReports, expand, modified, within};
use shortlist_datasets::reports::{ReportSettings, SourceTree};
use shortlist_datasets::tables::manifest::OldJob;
use shortlist_features::Candidate;
use shortlist_project::ci::plain_branch;
use shortlist_project::{Project, default_branches};
use shortlist_selection::impact::{ImpactQuery, ImportCache};

/// Each subfolder is a build. The longest run of 7 or more hexadecimal digits in its name is its commit.
pub fn in_folder(folder: &Path) -> Result<Vec<OldJob>> {
    let mut jobs = Vec::new();
    for entry in folder.read_dir().with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Jenkins links `lastSuccessfulBuild` to a build beside it.
        let is_alias = path.is_symlink()
            && path
                .canonicalize()
                .is_ok_and(|target| target.parent() == folder.canonicalize().ok().as_deref());
        if path.is_dir() && !is_alias && !name.starts_with('.') {
            let words = name.split(|c: char| !c.is_ascii_alphanumeric());
            let hashes = words.filter(|word| word.len() >= 7 && word.chars().all(|c| c.is_ascii_hexdigit()));
            // A date or a build's number has no letters.
            let commit =
                hashes.max_by_key(|word| (word.contains(char::is_alphabetic), word.len())).map(str::to_owned);
            jobs.push(OldJob {
                place: path.display().to_string(),
                commit,
                reports: name,
                ..OldJob::default()
            });
        }
    }
    ensure!(
        !jobs.is_empty(),
        "{}: has no subfolders; give each build one, or write a manifest",
        folder.display()
    );
    // Build 9 comes before build 10.
    jobs.sort_by(|a, b| (a.reports.len(), &a.reports).cmp(&(b.reports.len(), &b.reports)));
    Ok(jobs)
}

pub struct Reader<'a> {
    project: &'a Project,
    folder: PathBuf,
    past: Option<CommitHistory<'a>>,
    default_branches: Vec<String>,
    usual_base: Option<String>,
    trees: HashMap<String, SourceTree>,
    /// A history repeats each name in every run.
    names: Names,
    imports: ImportCache<'a>,
    jobs_read: u32,
    without_change: Vec<String>,
    dated_by_files: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(project: &'a Project, folder: PathBuf, base: Option<&str>) -> Self {
        let repo = project.repo();
        let default_branches = default_branches(repo.and_then(|repo| repo.remote_default_branch()));
        let usual_base = base
            .map(str::to_owned)
            .or_else(|| default_branches.iter().find_map(|trunk| repo?.branch_revision(trunk)));
        Self {
            project,
            folder,
            past: repo.map(CommitHistory::new),
            default_branches,
            usual_base,
            trees: HashMap::new(),
            names: Names::default(),
            imports: ImportCache::of(project),
            jobs_read: 0,
            without_change: Vec::new(),
            dated_by_files: Vec::new(),
        }
    }

    /// None if it has no usable report. The record is not sealed.
    pub fn record(&mut self, job: &OldJob) -> Result<Option<Record>> {
        let named = job.suite.as_ref().unwrap_or(&self.project.suite);
        let declared = self.project.suites.declared().map(|(name, _)| name);
        let known = declared.chain([DEFAULT_SUITE]).chain(self.trees.keys().map(String::as_str));
        let suite = known
            .filter(|name| name.eq_ignore_ascii_case(named))
            .max_by_key(|name| name == named)
            .unwrap_or(named)
            .to_owned();
        let config = self.project.suites.checked_config(&suite).with_context(|| job.place.clone())?;
        let tree = match self.trees.entry(suite.clone()) {
            Entry::Occupied(tree) => tree.into_mut(),
            Entry::Vacant(place) => place.insert(self.project.source_tree_of(config)),
        };
        let settings = ReportSettings { unit: config.unit, ..ReportSettings::default() };
        let files = expand(&[within(&self.folder, &job.reports)])?;
        let mut parsed = ParsedReports::read(files.iter().cloned(), tree, settings)?;
        for warning in &parsed.warnings {
            note!("{warning}");
        }
        if parsed.usable == 0 {
            return Ok(None);
        }
        for result in &mut parsed.results {
            result.test = shared_name(&result.test, &mut self.names);
            result.file = result.file.as_ref().map(|file| shared_name(file, &mut self.names));
        }

        let found = job.commit.as_deref().and_then(|commit| self.past.as_ref()?.find(commit));
        let committed = found.as_ref().and_then(|(_, seconds)| Timestamp::from_second(*seconds).ok());
        let time = job.time.or(parsed.started).or(committed).or_else(|| {
            self.dated_by_files.push(job.place.clone());
            files.iter().filter_map(|file| Timestamp::try_from(modified(file)?).ok()).min()
        });
        let commit = found.map(|(id, _)| id);
        let base = job.base.as_ref().or(self.usual_base.as_ref());
        let change = commit
            .as_ref()
            .zip(base)
            .and_then(|(commit, base)| self.past.as_mut()?.change(commit, base).ok());
        self.without_change.extend(change.is_none().then(|| job.place.clone()));
        let branch = job.branch.as_deref().map(plain_branch);
        let protected = config.protects(branch.as_deref(), &self.default_branches);
        let identity = json!([job.reports, job.commit, job.time, parsed.digest]).to_string();
        let run = job
            .run
            .clone()
            .unwrap_or_else(|| format!("old-{}", &blake3::hash(identity.as_bytes()).to_hex()[..16]));
        let fault = (parsed.unreadable > 0)
            .then(|| format!("{} could not be read", count(parsed.unreadable, "report")));
        let fault = fault.or(parsed.non_test_failures.first().cloned());
        let is_empty = parsed.results.iter().all(|result| result.outcome == shortlist_core::Outcome::Skipped);
        self.jobs_read += 1;
        let analysis = change.as_ref().and_then(|change| {
            let (project, commit) = (self.project, commit.as_deref());
            let query = ImpactQuery {
                project,
                config,
                change,
                commit,
                build_files: &[],
                traces: Vec::new(),
                has_distances: false,
                allow_sparse_graph: false,
            };
            query.run(&Vec::from_iter(parsed.results.iter().map(Candidate::from)), &mut self.imports).ok()
        });
        let mut record = Record {
            sequence: self.jobs_read,
            event: if branch.as_deref().is_some_and(|branch| branch.starts_with("pr/")) {
                Event::PullRequest
            } else {
                Event::Push
            },
            branch,
            protected,
            commit: commit.or(job.commit.clone().filter(|commit| commit.contains(char::is_alphabetic))),
            base: change.as_ref().and_then(|found| found.base.clone()),
            change: change.map(|found| found.change).unwrap_or_default(),
            incompleteness: Incompleteness {
                hidden_failure: fault.is_some(),
                unfinished: fault.or(is_empty.then(|| "no test ran".to_owned())),
                ..Incompleteness::default()
            },
            results: parsed.results,
            ..Record::new(run, time.with_context(|| format!("{}: its time is unknown", job.place))?)
        };
        (record.key.suite, record.key.variant) = (suite, job.variant.clone());
        analysis.inspect(|analysis| analysis.annotate(&mut record));
        Ok(Some(record))
    }

    pub fn note_guesses(&self) {
        for (places, what) in [
            (
                &self.without_change,
                "kept with an unknown change, as no commit is named, or it or its base is not in this clone",
            ),
            (&self.dated_by_files, "dated by the files' own times, which copying may have changed"),
        ] {
            if !places.is_empty() {
                note!("{} {what}: {}", count(places.len(), "build"), some_of(places));
            }
        }
    }
}
