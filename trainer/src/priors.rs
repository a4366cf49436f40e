//! Which prior a history is trained and scored with.

use std::path::PathBuf;

use anyhow::Result;
use shortlist_console::note;
use shortlist_core::Run;
use shortlist_models::Prior;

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
            path => shortlist_project::model::files::read_prior(path.as_deref()).map(Some),
        }
    }
}

/// A prior that saw these runs would flatter their scores, and so break the calibration.
pub fn unless_it_saw<'a>(prior: Option<&'a Prior>, runs: &[Run]) -> Option<&'a Prior> {
    let Some(source) = prior?.source_of(runs) else { return prior };
    note!("the prior was trained on this history, as `{}`, so no prior is used", source.name);
    None
}
