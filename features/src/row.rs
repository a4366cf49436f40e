//! The table of features, and a row of their values.

use std::ops::{Index, IndexMut};

use shortlist_booster::MonotoneConstraint;

/// Which trees may learn from a feature. Each scope includes the trees of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// No trees learn from it, because it measures the pace of CI more than the test. A baseline reads it.
    Unlearned,
    /// Only a project's own trees do. It tells projects apart, so a prior would learn their habits from it.
    Project,
    /// The prior's main trees do too, because it means the same in every project.
    Portable,
    /// The prior's first-day trees do too, because paths, names and the git log are enough to compute it.
    FirstDay,
}

/// Who proposed a feature.
#[derive(PartialEq, Eq)]
enum Origin {
    /// Machalica, Samylkin, Porth and Chandra 2019 use it, as far as a history can supply it.
    Paper,
    /// That paper has nothing like it.
    Shortlist,
}

/// Defines [`Feature`]. Each line gives a name, a [`MonotoneConstraint`], a [`Scope`], an [`Origin`] and a meaning.
macro_rules! features {
    ($($name:ident $constraint:ident $scope:ident $origin:ident $meaning:literal,)*) => {
        /// One input of the trees. It describes a test, a change, the two together, or the project.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $(#[doc = $meaning] $name),* }

        impl Feature {
            /// Every feature, in the order of a [`Row`].
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The name that model files and exported tables know it by.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            /// The phrase that `explain` describes it with.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning),* }
            }

            /// Which way the predicted risk may move as the value grows.
            pub fn constraint(self) -> MonotoneConstraint {
                match self { $(Self::$name => MonotoneConstraint::$constraint),* }
            }

            /// Which trees may learn from it.
            pub fn scope(self) -> Scope {
                match self { $(Self::$name => Scope::$scope),* }
            }

            /// Whether the `paper` baseline learns from it.
            pub fn is_in_paper(self) -> bool {
                match self { $(Self::$name => Origin::$origin == Origin::Paper),* }
            }
        }
    };
}

features! {
    // The test
    FailureRate Rising Portable Shortlist "share of its runs that failed",
    NewFailureRate Rising Portable Shortlist "share of its runs that newly failed",
    FlakyRate Rising Portable Shortlist "share of its runs that were flaky",
    Rate2Runs Rising Portable Shortlist "its failure rate over the last few runs",
    Rate10Runs Rising Portable Shortlist "its failure rate over about 10 runs",
    Rate50Runs Rising Portable Shortlist "its failure rate over about 50 runs",
    Rate250Runs Rising Portable Shortlist "its failure rate over about 250 runs",
    Rate7Days Rising Portable Paper "its failure rate over 7 days",
    Rate14Days Rising Portable Paper "its failure rate over 14 days",
    Rate28Days Rising Portable Paper "its failure rate over 28 days",
    Rate56Days Rising Portable Paper "its failure rate over 56 days",
    RunsSinceFailure Falling Portable Shortlist "runs since it last failed",
    DaysSinceFailure Falling Portable Shortlist "days since it last failed",
    BreaksSinceBlame Falling Portable Shortlist "broken runs since it last newly failed",
    FailedOnBranch Rising Portable Shortlist "how lately it failed on this branch",
    RunsSinceExecution Rising Portable Shortlist "runs since it last ran, but for those that skipped it",
    DaysSinceExecution Rising Unlearned Shortlist "days since it last ran",
    Executions Falling Project Shortlist "times it has run",
    AgeDays Falling Project Shortlist "its age in days",
    RelativeAge Falling Portable Shortlist "its age, as a share of the history",
    Seconds Free Portable Shortlist "its usual seconds",
    RunsSinceEdit Falling FirstDay Shortlist "runs since it was last edited",
    EditRate Rising FirstDay Shortlist "share of changes that edited it",
    LinesWritten Rising Portable Shortlist "lines added to it over time",
    RecentCloseness Rising FirstDay Shortlist "how near the latest changes came to it",
    RacyWords Rising FirstDay Shortlist "words in its name that hint at a race, such as timeout",
    NameWords Falling FirstDay Shortlist "words in its name",
    // The test among its peers
    RateRank Rising Portable Shortlist "its rank among the tests by failure rate",
    SecondsRank Rising Portable Shortlist "its rank among the tests by duration",
    EditRank Rising FirstDay Shortlist "its rank among the tests by edits",
    LinesWrittenRank Rising Portable Shortlist "its rank among the tests by lines added",
    DepthRank Free FirstDay Shortlist "its rank among the tests by folder depth",
    FolderShare Falling FirstDay Shortlist "share of the tests that are in its folder",
    FolderEdits Rising FirstDay Shortlist "recent edits to the tests in its folder",
    RecentBlame Rising Portable Shortlist "its share of the latest broken runs",
    LastingBlame Rising Portable Shortlist "its share of the broken runs over time",
    BlameRank Rising Portable Shortlist "its rank among the tests by broken runs",
    ExpectedBlame Rising Portable Shortlist "its chance to break, going by past broken runs",
    FolderRecentBlame Rising Portable Shortlist "its folder's part in the latest broken runs",
    FolderLastingBlame Rising Portable Shortlist "its folder's part in the broken runs over time",
    NameRecentBlame Rising Portable Shortlist "the part of tests named like it in the latest broken runs",
    NameLastingBlame Rising Portable Shortlist "the part of tests named like it in the broken runs over time",
    PathBlame Rising Portable Shortlist "how often tests with the words of its path broke",
    NearFailing Rising Portable Shortlist "likeness of its path to a failing test's",
    NearRecentFailure Rising Portable Shortlist "likeness of its path to a test's that failed lately",
    NamedLikeRecentFailure Rising Portable Shortlist "likeness of its name to a test's that failed lately",
    FailedWithFailing Rising Portable Shortlist "how often it failed with a test that is failing",
    FailedWithRecentFailure Rising Portable Shortlist "how often it failed with a test that failed lately",
    // The project and the branch
    LiveTests Falling Project Shortlist "tests in the suite",
    RecentBrokenRate Rising Project Shortlist "share of the last few runs that broke",
    BrokenRate Rising Project Shortlist "share of the last dozens of runs that broke",
    LastingBrokenRate Rising Project Shortlist "share of the last hundreds of runs that broke",
    RunsSinceBreak Falling Project Shortlist "runs since anything newly failed",
    FailingShare Free Project Shortlist "share of the tests that are failing",
    HoursIdle Free Portable Shortlist "hours since the last run",
    BranchRuns Free Portable Shortlist "earlier runs on this branch",
    BranchBrokenRate Rising Project Shortlist "share of this branch's latest runs that broke",
    BranchIdleRuns Rising Portable Shortlist "runs since this branch's last",
    // The change
    Files Rising FirstDay Paper "files changed",
    Lines Rising Portable Shortlist "lines changed",
    SourceFiles Rising FirstDay Shortlist "source files changed",
    SourceShare Free FirstDay Paper "share of the changed files that are source",
    TestShare Free FirstDay Paper "share of the changed files that are tests",
    DocsShare Falling FirstDay Paper "share of the changed files that are docs",
    BuildShare Free FirstDay Paper "share of the changed files that are build files",
    FreshShare Rising Portable Shortlist "share of the changed files with untested edits",
    FreshSourceFiles Rising Portable Shortlist "source files with untested edits",
    FreshLines Rising Portable Shortlist "lines of untested edits",
    Churn3Days Free Project Paper "changes to the same files in 3 days",
    Churn14Days Free Project Paper "changes to the same files in 14 days",
    Churn56Days Free Project Paper "changes to the same files in 56 days",
    Novelty Rising FirstDay Shortlist "how seldom the changed files changed before",
    FileRisk Rising Portable Shortlist "how often changes to these files broke something",
    FolderRisk Rising Portable Shortlist "how often changes in these folders broke something",
    ExtensionRisk Rising Portable Shortlist "how often changes to such files broke something, against any change",
    // The pair
    Distance Falling Portable Paper "dependency hops from the change to it",
    PathDistance Falling FirstDay Paper "folders between the change and it",
    CommonFolders Rising FirstDay Shortlist "leading folders that it shares with a changed file",
    CommonPackages Rising FirstDay Shortlist "final folders that it shares with a changed file",
    SharedTokens Rising FirstDay Paper "words that its path shares with a changed file's",
    PathSimilarity Rising FirstDay Shortlist "likeness of its path to a changed file's",
    PathSimilarityRank Rising FirstDay Shortlist "its rank among the tests by likeness to the changed paths",
    PathSimilarityShare Rising FirstDay Shortlist "its share of all tests' likeness to the changed paths",
    FreshSimilarity Rising Portable Shortlist "likeness of its path to a file's with untested edits",
    NameSimilarity Rising FirstDay Shortlist "likeness of its name to a changed file's",
    NameSimilarityRank Rising FirstDay Shortlist "its rank among the tests by likeness to the changed names",
    BestNameSimilarity Free FirstDay Shortlist "the best likeness of any test's name to a changed file's",
    SourceNameSimilarity Rising FirstDay Shortlist "likeness of its name to a changed source file's",
    FolderNameSimilarity Rising FirstDay Shortlist "likeness of its name to a changed folder's",
    FailedWithFile Rising Portable Shortlist "how often it broke when one of these files changed",
    FailedWithFolder Rising Portable Shortlist "how often it broke when one of these folders changed",
    FailedWithFolderRank Rising Portable Shortlist "its rank among the tests by breaks when these folders changed",
    FolderFailedWithFolder Rising Portable Shortlist "how often tests in its folder broke when these folders changed",
    EditedWithFile Rising FirstDay Shortlist "how often it was edited with one of these files",
    EditedWithFolder Rising FirstDay Shortlist "how often it was edited with one of these folders",
    // Stored trees know features by position, so new ones go here.
    Coverage Rising Project Shortlist "whether its coverage holds what changed",
}

/// The distance of a test that the change cannot reach. Trees take only numbers, so it is a very long one.
pub(crate) const UNREACHABLE: f32 = 1_000.0;
/// The time since something that never happened. It too must be a number, and larger than any real one.
pub(crate) const NEVER: f32 = 1e9;

impl Feature {
    /// Writes one of its values for people to read, with fewer decimals the larger it is.
    pub fn show(self, value: f32) -> String {
        if value.is_nan() {
            return "unknown".to_owned();
        }
        match (self, value) {
            (_, NEVER) => "never".to_owned(),
            (Self::Distance, UNREACHABLE) => "unreachable".to_owned(),
            (Self::Coverage, ..=0.0) => "no".to_owned(),
            (Self::Coverage, _) => "yes".to_owned(),
            (_, 1e5..) => format!("{value:.1e}"),
            _ if value >= 10.0 || value.fract() == 0.0 => format!("{value:.0}"),
            (_, 0.1..) => format!("{value:.2}"),
            (_, 0.0001..) => format!("{value:.4}"),
            _ => "almost 0".to_owned(),
        }
    }
}

/// How many values a [`Row`] has.
pub const FEATURE_COUNT: usize = Feature::ALL.len();

/// One value for each feature, in the order of [`Feature::ALL`]. NaN means that the value is unknown.
#[derive(Clone, Copy, Debug)]
pub struct Row(pub [f32; FEATURE_COUNT]);

impl Row {
    /// The row in which no value is known.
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
