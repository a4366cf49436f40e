//! The options that several subcommands share.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use shortlist_datasets::tables::times;
use shortlist_models::{Prior, Recall, RecallTarget};
use shortlist_project::model::files::read_prior;
use shortlist_project::{DataPaths, Project};

use crate::evaluate::DataOptions;
use crate::history::Signals;

/// What a command prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct HistoryArgs {
    /// The folder that holds the history [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// The model file [default: .shortlist/model.bin]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Take this as the time now, such as 2025-03-31T14:30:00Z
    #[arg(long, value_name = "TIME", value_parser = times::parse)]
    pub at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct RecallArgs {
    /// The share of new failures to catch [default: the configuration's, else 0.95]
    #[arg(long)]
    pub recall: Option<Recall>,
    /// The share of broken changes in which to catch at least one new failure
    #[arg(long, value_name = "RECALL")]
    pub change_recall: Option<Recall>,
}

impl HistoryArgs {
    /// The project around the working folder, with its history and its model where these options say.
    pub fn project(&self) -> Result<Project> {
        Project::here(DataPaths { history: self.history.clone(), model: self.model.clone() })
    }

    pub fn now(&self) -> Timestamp {
        self.at.unwrap_or_else(Timestamp::now)
    }
}

impl RecallArgs {
    pub fn target(self) -> RecallTarget {
        RecallTarget { recall: self.recall, change_recall: self.change_recall }
    }
}

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct SignalArgs {
    /// Leave out the history's dependency distances and coverage, so that `select` needs none
    #[arg(long)]
    pub ignore_distances: bool,
}

impl SignalArgs {
    pub fn signals(self) -> Signals {
        if self.ignore_distances { Signals::Ignore } else { Signals::Keep }
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct PriorArgs {
    /// A prior from `pretrain`, or `none` [default: the built-in one]
    #[arg(long, value_name = "FILE")]
    pub prior: Option<PathBuf>,
}

impl PriorArgs {
    pub fn load(&self) -> Result<Option<Prior>> {
        match &self.prior {
            Some(path) if path.as_os_str() == "none" => Ok(None),
            path => read_prior(path.as_deref()).map(Some),
        }
    }
}

#[derive(Default, clap::Args)]
pub struct DataArgs {
    /// A folder of records or of tables [default: .shortlist]
    #[arg(long, value_name = "DIR")]
    pub history: Option<PathBuf>,
    /// The suite to replay, where the history has several
    #[arg(long, value_name = "NAME")]
    pub suite: Option<String>,
    #[command(flatten)]
    pub recall_target: RecallArgs,
    #[command(flatten)]
    pub reading: SignalArgs,
    #[command(flatten)]
    pub prior: PriorArgs,
    /// Go on though the history lacks many records that the model beside it was trained on
    #[arg(long)]
    pub allow_shrink: bool,
}

impl DataArgs {
    /// The project around the working folder, with its history where these options say.
    pub fn project(&self) -> Result<Project> {
        Project::here(DataPaths { history: self.history.clone(), model: None })
    }

    pub fn options(&self) -> Result<DataOptions> {
        Ok(DataOptions {
            suite: self.suite.clone(),
            recall_target: self.recall_target.target(),
            signals: self.reading.signals(),
            prior: self.prior.load()?,
            allow_shrink: self.allow_shrink,
        })
    }
}
