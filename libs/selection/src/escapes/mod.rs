//! Finds the failures that selection skipped and a later run found, and the changes behind each.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use shortlist_core::{Name, Run, TestResult};
use shortlist_datasets::git::{CommitHistory, Repo};
use shortlist_project::model::RECENT;

/// A change may be merged this long after its last run.
pub const MERGE_DELAY: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Clone, Debug, Serialize)]
pub struct Escape {
    pub test: Name,
    pub found: Sighting,
    pub last_pass: Option<Sighting>,
    /// No later run on that branch has passed it.
    pub still_failing: bool,
    /// The changes that skipped it, likeliest first.
    pub suspects: Vec<Suspect>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Sighting {
    pub run: String,
    pub branch: String,
    pub commit: Option<String>,
    pub time: Timestamp,
}

#[derive(Clone, Debug, Serialize)]
pub struct Suspect {
    #[serde(flatten)]
    pub run: Sighting,
    /// The test's score for this change.
    pub score: f64,
    /// Whether its files changed between the last pass and the failure. None where that is unknown.
    pub merged: Option<bool>,
    pub files: Vec<String>,
}

impl Escape {
    /// False if none of the changes that skipped the test seems to be in the code that failed.
    pub fn is_plausible(&self) -> bool {
        self.suspects.iter().any(|suspect| suspect.merged != Some(false))
    }
}

impl From<&Run> for Sighting {
    fn from(run: &Run) -> Self {
        Self { run: run.label(), branch: run.branch.clone(), commit: run.commit.clone(), time: run.time }
    }
}

/// Takes one suite's runs, oldest first, and gives the newest escape first.
pub fn find(runs: &[Run], repo: Option<&Repo>) -> Vec<Escape> {
    let Some(first) = runs.iter().position(|run| run.selective) else { return Vec::new() };
    let mut search =
        Search { runs, past: repo.map(CommitHistory::new), of_branch: HashMap::new(), merged: Vec::new() };
    for (step, run) in runs.iter().enumerate() {
        search.of_branch.entry(&run.branch).or_default().push(step);
        search.merged.extend(holds_merged_code(run).then_some(step));
    }
    let mut escapes = Vec::new();
    for step in (first..runs.len()).rev() {
        let mut windows = HashMap::new();
        let failures = runs[step].executed().filter(|result| result.failed());
        escapes.extend(failures.filter_map(|result| search.escape(step, &result.test, &mut windows)));
    }
    escapes
}

/// A full run of no change in particular is a nightly one, whatever its branch is called.
fn holds_merged_code(run: &Run) -> bool {
    run.after_review || run.full && run.change.is_empty()
}

struct Search<'a> {
    runs: &'a [Run],
    past: Option<CommitHistory<'a>>,
    /// The steps of each branch's runs.
    of_branch: HashMap<&'a str, Vec<usize>>,
    /// The steps of the runs of merged code.
    merged: Vec<usize>,
}

/// The other branches whose changes may have come in between two runs, each with its `merged`.
type Window<'a> = Vec<(&'a str, Option<bool>)>;

/// The steps on either side of `step`.
fn around(steps: &[usize], step: usize) -> (&[usize], &[usize]) {
    (&steps[..steps.partition_point(|own| *own < step)], &steps[steps.partition_point(|own| *own <= step)..])
}

impl<'a> Search<'a> {
    fn escape(
        &self,
        step: usize,
        test: &Name,
        windows: &mut HashMap<Option<usize>, Window<'a>>,
    ) -> Option<Escape> {
        let found = &self.runs[step];
        let (before, after) = around(&self.of_branch[found.branch.as_str()], step);
        let is_merged = holds_merged_code(found);
        // A merge queue names a new branch for each run.
        let on_any_trunk =
            || self.results(around(&self.merged, step).0, test).next_back().filter(|_| is_merged);
        let last = self.results(before, test).next_back().or_else(on_any_trunk);
        let mut passes = self
            .results(after, test)
            .filter(|(_, result)| !result.failed())
            .map(|(step, _)| &self.runs[step]);
        let next_pass = passes.next();
        if last.is_some_and(|(_, result)| result.failed())
            || next_pass.is_some_and(|retry| retry.name == found.name)
        {
            return None;
        }
        let last_pass = last.map(|(step, _)| step);

        // A later push whose selection catches the failure may well have caused it.
        let is_checked_by_it =
            |run: &&Run| !found.selective || found.commit.is_some() && run.commit == found.commit;
        let own =
            before.iter().rev().take_while(|step| Some(**step) > last_pass).map(|step| &self.runs[*step]);
        let mut seen = HashSet::new();
        let own = own.filter(is_checked_by_it).filter(|run| seen.insert((&run.commit, run.change.files())));
        let mut suspects: Vec<Suspect> = own.filter_map(|run| suspect(run, test, Some(true))).collect();
        if is_merged {
            for (branch, merged) in windows.entry(last_pass).or_insert_with(|| self.window(last_pass, step)) {
                let mut earlier =
                    around(&self.of_branch[*branch], step).0.iter().rev().map(|step| &self.runs[*step]);
                let latest =
                    earlier.find(|run| run.result_of(test).is_some() || run.skipped_with(test).is_some());
                suspects.extend(latest.and_then(|run| suspect(run, test, *merged)));
            }
        }
        let doubt = |suspect: &Suspect| (suspect.merged == Some(false), suspect.run.commit != found.commit);
        suspects.sort_by(|a, b| doubt(a).cmp(&doubt(b)).then(b.score.total_cmp(&a.score)));
        (!suspects.is_empty()).then(|| Escape {
            test: test.clone(),
            found: found.into(),
            last_pass: last_pass.map(|step| (&self.runs[step]).into()),
            still_failing: next_pass.is_none(),
            suspects,
        })
    }

    fn results(
        &self,
        steps: &[usize],
        test: &str,
    ) -> impl DoubleEndedIterator<Item = (usize, &'a TestResult)> {
        steps.iter().filter_map(move |step| Some((*step, self.runs[*step].result_of(test)?)))
    }

    fn window(&self, last_pass: Option<usize>, step: usize) -> Window<'a> {
        let landed = last_pass.and_then(|last_pass| self.landed(last_pass, step));
        let start = self.runs[last_pass.unwrap_or(step)].time.checked_sub(MERGE_DELAY).unwrap_or_default();
        let mut seen = HashSet::from([self.runs[step].branch.as_str()]);
        let (mut window, mut claimed) = (Window::new(), HashSet::new());
        for (earlier, run) in
            self.runs[..step].iter().enumerate().rev().take_while(|(_, run)| run.time >= start)
        {
            if holds_merged_code(run) || !seen.insert(&run.branch) {
                continue;
            }
            let paths = run.change.paths();
            let present =
                landed.as_ref().map(|landed| paths.iter().filter(|path| landed.contains(**path)).count());
            let merged = present.map(|present| 2 * present >= paths.len().max(1));
            // A change from before the last pass was merged after it if it explains files that no newer one does.
            let landed_late =
                present == Some(paths.len()) && paths.iter().any(|path| !claimed.contains(path));
            if Some(earlier) > last_pass || landed_late {
                window.push((&run.branch, merged));
                claimed.extend(paths.into_iter().filter(|_| merged == Some(true)));
            }
        }
        window
    }

    /// The paths that changed from one run to the other: by git, else by the runs in between.
    fn landed(&self, last_pass: usize, step: usize) -> Option<BTreeSet<String>> {
        let (older, newer) = (&self.runs[last_pass], &self.runs[step]);
        let by_git = || self.past.as_ref()?.between(older.commit.as_ref()?, newer.commit.as_ref()?);
        if let Some(change) = by_git() {
            return Some(change.paths().into_iter().map(str::to_owned).collect());
        }
        let between = self.runs[last_pass + 1..=step].iter().filter(|run| run.branch == newer.branch);
        let paths: Option<Vec<_>> =
            between.map(|run| (!run.change.is_empty()).then(|| run.change.paths())).collect();
        Some(paths?.into_iter().flatten().map(str::to_owned).collect())
    }
}

fn suspect(run: &Run, test: &str, merged: Option<bool>) -> Option<Suspect> {
    let score = run.skipped_with(test)?;
    Some(Suspect {
        run: run.into(),
        score,
        merged,
        files: run.change.paths().into_iter().map(str::to_owned).collect(),
    })
}

/// The runs that must not be compacted yet: the last week's while selection is on, and those of changes
/// that may still be merged.
pub fn runs_needed(runs: &[Run], newest: Timestamp) -> impl Iterator<Item = &Run> {
    let age = move |run: &Run| newest.duration_since(run.time);
    let is_selecting = runs.iter().any(|run| run.selective && age(run) <= RECENT);
    let mut branches = HashSet::new();
    runs.iter().rev().take_while(move |run| age(run) <= MERGE_DELAY).filter(move |run| {
        branches.insert(&run.branch) && run.selective || is_selecting && age(run) <= RECENT
    })
}
