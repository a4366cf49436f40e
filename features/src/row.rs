//! The features' names, order and meanings.

use std::ops::{Index, IndexMut};

use shortlist_booster::MonotoneConstraint;

macro_rules! features {
    ($($name:ident $constraint:ident $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($name),* }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning),* }
            }

            pub fn constraint(self) -> MonotoneConstraint {
                match self { $(Self::$name => MonotoneConstraint::$constraint),* }
            }
        }
    };
}

features! {
    // The test
    FailureRate Rising "share of its runs that failed",
    NewFailureRate Rising "share of its runs that newly failed",
    FlakyRate Rising "share of its runs that were flaky",
    Rate2Runs Rising "its failure rate over the last few runs",
    Rate10Runs Rising "its failure rate over about 10 runs",
    Rate50Runs Rising "its failure rate over about 50 runs",
    Rate250Runs Rising "its failure rate over about 250 runs",
    Rate7Days Rising "its failure rate over 7 days",
    Rate14Days Rising "its failure rate over 14 days",
    Rate28Days Rising "its failure rate over 28 days",
    Rate56Days Rising "its failure rate over 56 days",
    RunsSinceFailure Falling "runs since it last failed",
    DaysSinceFailure Falling "days since it last failed",
    BreaksSinceBlame Falling "broken runs since it last newly failed",
    FailedOnBranch Rising "how lately it failed on this branch",
    RunsSinceExecution Rising "runs since it last ran, but for those that skipped it",
    DaysSinceExecution Rising "days since it last ran",
    Executions Falling "times it has run",
    AgeDays Falling "its age in days",
    RelativeAge Falling "its age, as a share of the history",
    Seconds Free "its usual seconds",
    RunsSinceEdit Falling "runs since it was last edited",
    EditRate Rising "share of changes that edited it",
    LinesWritten Rising "lines added to it over time",
    RecentCloseness Rising "how near the latest changes came to it",
    RacyWords Rising "words in its name that hint at a race, such as timeout",
    NameWords Falling "words in its name",
    // The test among its peers
    RateRank Rising "its rank among the tests by failure rate",
    SecondsRank Rising "its rank among the tests by duration",
    EditRank Rising "its rank among the tests by edits",
    LinesWrittenRank Rising "its rank among the tests by lines added",
    DepthRank Free "its rank among the tests by folder depth",
    FolderShare Falling "share of the tests that are in its folder",
    FolderEdits Rising "recent edits to the tests in its folder",
    RecentBlame Rising "its share of the latest broken runs",
    LastingBlame Rising "its share of the broken runs over time",
    BlameRank Rising "its rank among the tests by broken runs",
    ExpectedBlame Rising "its chance to break, going by past broken runs",
    FolderRecentBlame Rising "its folder's part in the latest broken runs",
    FolderLastingBlame Rising "its folder's part in the broken runs over time",
    NameRecentBlame Rising "the part of tests named like it in the latest broken runs",
    NameLastingBlame Rising "the part of tests named like it in the broken runs over time",
    PathBlame Rising "how often tests with the words of its path broke",
    NearFailing Rising "likeness of its path to a failing test's",
    NearRecentFailure Rising "likeness of its path to a test's that failed lately",
    NamedLikeRecentFailure Rising "likeness of its name to a test's that failed lately",
    FailedWithFailing Rising "how often it failed with a test that is failing",
    FailedWithRecentFailure Rising "how often it failed with a test that failed lately",
    // The project and the branch
    LiveTests Falling "tests in the suite",
    RecentBrokenRate Rising "share of the last few runs that broke",
    BrokenRate Rising "share of the last dozens of runs that broke",
    LastingBrokenRate Rising "share of the last hundreds of runs that broke",
    RunsSinceBreak Falling "runs since anything newly failed",
    FailingShare Free "share of the tests that are failing",
    HoursIdle Free "hours since the last run",
    BranchRuns Free "earlier runs on this branch",
    BranchBrokenRate Rising "share of this branch's latest runs that broke",
    BranchIdleRuns Rising "runs since this branch's last",
    // The change
    Files Rising "files changed",
    Lines Rising "lines changed",
    SourceFiles Rising "source files changed",
    SourceShare Free "share of the changed files that are source",
    TestShare Free "share of the changed files that are tests",
    DocsShare Falling "share of the changed files that are docs",
    BuildShare Free "share of the changed files that are build files",
    FreshShare Rising "share of the changed files with untested edits",
    FreshSourceFiles Rising "source files with untested edits",
    FreshLines Rising "lines of untested edits",
    Churn3Days Free "changes to the same files in 3 days",
    Churn14Days Free "changes to the same files in 14 days",
    Churn56Days Free "changes to the same files in 56 days",
    Novelty Rising "how seldom the changed files changed before",
    FileRisk Rising "how often changes to these files broke something",
    FolderRisk Rising "how often changes in these folders broke something",
    ExtensionRisk Rising "how often changes to such files broke something, against any change",
    // The pair
    Distance Falling "dependency hops from the change to it",
    PathDistance Falling "folders between the change and it",
    CommonFolders Rising "leading folders that it shares with a changed file",
    CommonPackages Rising "final folders that it shares with a changed file",
    SharedTokens Rising "words that its path shares with a changed file's",
    PathSimilarity Rising "likeness of its path to a changed file's",
    PathSimilarityRank Rising "its rank among the tests by likeness to the changed paths",
    PathSimilarityShare Rising "its share of all tests' likeness to the changed paths",
    FreshSimilarity Rising "likeness of its path to a file's with untested edits",
    NameSimilarity Rising "likeness of its name to a changed file's",
    NameSimilarityRank Rising "its rank among the tests by likeness to the changed names",
    BestNameSimilarity Free "the best likeness of any test's name to a changed file's",
    SourceNameSimilarity Rising "likeness of its name to a changed source file's",
    FolderNameSimilarity Rising "likeness of its name to a changed folder's",
    FailedWithFile Rising "how often it broke when one of these files changed",
    FailedWithFolder Rising "how often it broke when one of these folders changed",
    FailedWithFolderRank Rising "its rank among the tests by breaks when these folders changed",
    FolderFailedWithFolder Rising "how often tests in its folder broke when these folders changed",
    EditedWithFile Rising "how often it was edited with one of these files",
    EditedWithFolder Rising "how often it was edited with one of these folders",
    // Stored trees know features by position, so new ones go here.
    Coverage Rising "whether its coverage holds what changed",
}

pub(crate) const UNREACHABLE: f32 = 1_000.0;
/// Stands for the time since something that never happened.
pub(crate) const NEVER: f32 = 1e9;

impl Feature {
    /// One of its values, for people.
    pub fn show(self, value: f32) -> String {
        match value {
            _ if value.is_nan() => "unknown".to_owned(),
            NEVER => "never".to_owned(),
            UNREACHABLE if self == Self::Distance => "unreachable".to_owned(),
            _ if self == Self::Coverage => if value > 0.0 { "yes" } else { "no" }.to_owned(),
            1e5.. => format!("{value:.1e}"),
            _ if value >= 10.0 || value.fract() == 0.0 => format!("{value:.0}"),
            0.1.. => format!("{value:.2}"),
            0.0001.. => format!("{value:.4}"),
            _ => "almost 0".to_owned(),
        }
    }
}

pub const FEATURE_COUNT: usize = Feature::ALL.len();

/// One value for each feature. NaN means unknown.
#[derive(Clone, Copy, Debug)]
pub struct Row(pub [f32; FEATURE_COUNT]);

impl Row {
    pub const UNKNOWN: Self = Self([f32::NAN; FEATURE_COUNT]);
}

impl Index<Feature> for Row {
    type Output = f32;

    fn index(&self, feature: Feature) -> &f32 {
        &self.0[feature as usize]
    }
}

impl IndexMut<Feature> for Row {
    fn index_mut(&mut self, feature: Feature) -> &mut f32 {
        &mut self.0[feature as usize]
    }
}
