//! The script of `package.json` that a command starts.

use std::path::Path;

use anyhow::{Context, Result};
use shortlist_datasets::files::read_text;

use crate::command_line::program_name;

/// With these options a package manager starts the scripts of other packages than the one in its folder.
const OPTIONS_FOR_OTHER_PACKAGES: [&str; 13] = [
    "-w",
    "--workspace",
    "-ws",
    "--ws",
    "--workspaces",
    "--prefix",
    "-C",
    "--dir",
    "--cwd",
    "-F",
    "--filter",
    "-r",
    "--recursive",
];

/// A script of `package.json`.
#[derive(Default)]
pub struct Script {
    /// Its shell command.
    pub text: String,
    /// It holds several commands, or has a `pre` or `post` script, or that cannot be ruled out.
    pub has_other_steps: bool,
}

impl Script {
    /// Stands for a wrapper that Shortlist cannot read, and which may do anything beside running tests.
    pub fn unknown() -> Self {
        Self { text: String::new(), has_other_steps: true }
    }

    /// The script that `npm test`, `yarn unit` or `pnpm run unit` starts in `folder`.
    pub fn started_by(command: &[String], folder: &Path) -> Result<Option<Self>> {
        let Some(name) = script_name(command) else { return Ok(None) };
        let mut manifests = folder.ancestors().map(|folder| folder.join("package.json"));
        let Some(path) = manifests.find(|path| path.exists()) else { return Ok(None) };
        let package: serde_json::Value =
            serde_json::from_str(&read_text(&path)?).with_context(|| path.display().to_string())?;
        let script = |name: &str| package["scripts"][name].as_str();
        let Some(text) = script(name) else { return Ok(None) };
        let has_hooks = ["pre", "post"].iter().any(|when| script(&format!("{when}{name}")).is_some());
        let has_other_steps =
            has_hooks || text.contains(['&', ';', '|', '\n']) || names_other_packages(command);
        Ok(Some(Self { text: text.to_owned(), has_other_steps }))
    }

    /// The last of its commands, which is the only one that arguments reach.
    pub fn last_command(&self) -> &str {
        let after_and = self.text.rsplit("&&").next().unwrap_or_default();
        after_and.rsplit(';').next().unwrap_or_default()
    }
}

fn names_other_packages(command: &[String]) -> bool {
    let own_words = command.iter().take_while(|word| *word != "--");
    own_words.filter_map(|word| word.split('=').next()).any(|name| OPTIONS_FOR_OTHER_PACKAGES.contains(&name))
}

fn script_name(command: &[String]) -> Option<&str> {
    let mut words =
        command.iter().map(String::as_str).skip_while(|word| *word == "env" || word.contains('='));
    let manager = program_name(words.next()?);
    if !matches!(manager, "npm" | "yarn" | "pnpm") {
        return None;
    }
    match words.find(|word| !word.starts_with('-') && !["run", "run-script"].contains(word))? {
        "t" if manager != "yarn" => Some("test"),
        name => Some(name),
    }
}
