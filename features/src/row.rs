//! The features' names and order.

use std::ops::{Index, IndexMut};

/// How the risk of failure may move as a feature grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    Rising,
    Falling,
    Free,
}

macro_rules! features {
    ($($name:ident $trend:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($name),* }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            pub fn trend(self) -> Trend {
                match self { $(Self::$name => Trend::$trend),* }
            }
        }
    };
}

features! {
    // The test
    FailureRate Rising,
    NewFailureRate Rising,
    FlakyRate Rising,
    Rate2Runs Rising,
    Rate10Runs Rising,
    Rate50Runs Rising,
    Rate250Runs Rising,
    Rate7Days Rising,
    Rate14Days Rising,
    Rate28Days Rising,
    Rate56Days Rising,
    RunsSinceFailure Falling,
    DaysSinceFailure Falling,
    BreaksSinceBlame Falling,
    FailedOnBranch Rising,
    RunsSinceExecution Rising,
    DaysSinceExecution Rising,
    Executions Falling,
    AgeDays Falling,
    RelativeAge Falling,
    Seconds Free,
    RunsSinceEdit Falling,
    EditRate Rising,
    LinesWritten Rising,
    RecentCloseness Rising,
    RacyWords Rising,
    NameWords Falling,
    // The test among its peers
    RateRank Rising,
    SecondsRank Rising,
    EditRank Rising,
    LinesWrittenRank Rising,
    DepthRank Free,
    FolderShare Falling,
    FolderEdits Rising,
    RecentBlame Rising,
    LastingBlame Rising,
    BlameRank Rising,
    ExpectedBlame Rising,
    FolderRecentBlame Rising,
    FolderLastingBlame Rising,
    NameRecentBlame Rising,
    NameLastingBlame Rising,
    PathBlame Rising,
    NearFailing Rising,
    NearRecentFailure Rising,
    NamedLikeRecentFailure Rising,
    FailedWithFailing Rising,
    FailedWithRecentFailure Rising,
    // The project and the branch
    LiveTests Falling,
    RecentBrokenRate Rising,
    BrokenRate Rising,
    LastingBrokenRate Rising,
    RunsSinceBreak Falling,
    FailingShare Free,
    HoursIdle Free,
    BranchRuns Free,
    BranchBrokenRate Rising,
    BranchIdleRuns Rising,
    // The change
    Files Rising,
    Lines Rising,
    SourceFiles Rising,
    SourceShare Free,
    TestShare Free,
    DocsShare Falling,
    BuildShare Free,
    FreshShare Rising,
    FreshSourceFiles Rising,
    FreshLines Rising,
    Churn3Days Free,
    Churn14Days Free,
    Churn56Days Free,
    Novelty Rising,
    FileRisk Rising,
    FolderRisk Rising,
    ExtensionRisk Rising,
    // The pair
    Distance Falling,
    PathDistance Falling,
    CommonFolders Rising,
    CommonPackages Rising,
    SharedTokens Rising,
    PathSimilarity Rising,
    PathSimilarityRank Rising,
    PathSimilarityShare Rising,
    FreshSimilarity Rising,
    NameSimilarity Rising,
    NameSimilarityRank Rising,
    BestNameSimilarity Free,
    SourceNameSimilarity Rising,
    FolderNameSimilarity Rising,
    FailedWithFile Rising,
    FailedWithFolder Rising,
    FailedWithFolderRank Rising,
    FolderFailedWithFolder Rising,
    EditedWithFile Rising,
    EditedWithFolder Rising,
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
