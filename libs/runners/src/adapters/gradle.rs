//! Gradle, through an init script.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::command_line::CommandLine;
use crate::hook::Hook;
use crate::runner::{Execution, Launcher, Listing, RunRequest, Runner};

const SCRIPT: (&str, &str) = ("shortlist.gradle", include_str!("../hooks/shortlist.gradle"));

pub struct Gradle {
    words: CommandLine,
    /// The script's names, which always have the project's path, for the listed tests.
    long_names: HashMap<String, String>,
    in_several_projects: HashSet<String>,
}

impl Gradle {
    pub fn new(mut words: CommandLine) -> Self {
        // The script's closures cannot be stored.
        words.take_flag(&["--configuration-cache", "--no-configuration-cache"]);
        words.add("--no-configuration-cache");
        Self { words, long_names: HashMap::new(), in_several_projects: HashSet::new() }
    }

    fn prepare(&self, launcher: &Launcher<'_>, order: Option<&RunRequest>) -> Result<(Hook, Command)> {
        let hook = Hook::install(launcher, &[SCRIPT], order, Value::Null)?;
        let mut words = self.words.clone();
        words.add(format!("--init-script={}", hook.path(SCRIPT.0)));
        Ok((hook, launcher.command(&words)?))
    }

    /// The class alone, as reports have it, unless another project has one of that name.
    fn short_name<'n>(&self, launcher: &Launcher<'_>, long_name: &'n str) -> &'n str {
        let class = class_of(long_name);
        let is_shared =
            self.in_several_projects.contains(class) || launcher.tree.files_of_class(class).len() > 1;
        if is_shared { long_name } else { class }
    }
}

fn class_of(long_name: &str) -> &str {
    long_name.rsplit_once(' ').map_or(long_name, |(_, class)| class)
}

impl Runner for Gradle {
    fn name(&self) -> &'static str {
        "Gradle"
    }

    fn list(&mut self, launcher: &Launcher<'_>) -> Result<Listing> {
        let (hook, mut command) = self.prepare(launcher, None)?;
        let mut listing = hook.list(launcher, &mut command)?;
        let mut seen = HashSet::new();
        let classes = listing.test_list.tests.iter().map(|test| class_of(&test.name));
        self.in_several_projects = classes.filter(|class| !seen.insert(*class)).map(str::to_owned).collect();
        for test in &mut listing.test_list.tests {
            // The script gives the project's folder.
            let folder = test.file.take().unwrap_or_default();
            let files = launcher.tree.files_of_class(class_of(&test.name)).into_iter();
            test.file = files
                .filter(|file| Path::new(file).starts_with(&folder))
                .min_by_key(|file| file.len())
                .map(str::to_owned);
            let short_name = self.short_name(launcher, &test.name).to_owned();
            self.long_names.insert(short_name.clone(), std::mem::replace(&mut test.name, short_name));
        }
        Ok(listing)
    }

    fn run(&mut self, launcher: &Launcher<'_>, order: &RunRequest) -> Result<Execution> {
        let skipped = order.skipped.iter().filter_map(|test| self.long_names.get(test)).cloned().collect();
        let (hook, mut command) = self.prepare(launcher, Some(&RunRequest { skipped, ..order.clone() }))?;
        let mut execution = hook.run(launcher, &mut command, order)?;
        for result in &mut execution.parsed.results {
            result.test = self.short_name(launcher, &result.test).into();
        }
        Ok(execution)
    }

    fn has_other_work(&self) -> bool {
        true
    }
}
