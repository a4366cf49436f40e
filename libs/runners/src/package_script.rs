//! The script of `package.json` that a command starts.

use std::path::Path;

use anyhow::{Context, Result};
use shortlist_datasets::files::read_text;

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

    /// The script of this name in the package that holds `folder`.
    pub fn named(name: &str, folder: &Path) -> Result<Option<Self>> {
        let mut manifests = folder.ancestors().map(|folder| folder.join("package.json"));
        let Some(path) = manifests.find(|path| path.exists()) else { return Ok(None) };
        let package: serde_json::Value =
            serde_json::from_str(&read_text(&path)?).with_context(|| path.display().to_string())?;
        let script = |name: &str| package["scripts"][name].as_str();
        let Some(text) = script(name) else { return Ok(None) };
        let has_hooks = ["pre", "post"].iter().any(|when| script(&format!("{when}{name}")).is_some());
        let has_other_steps = has_hooks || text.contains(['&', ';', '|', '\n']);
        Ok(Some(Self { text: text.to_owned(), has_other_steps }))
    }

    /// The last of its commands, which is the only one that arguments reach.
    pub fn last_command(&self) -> &str {
        let after_and = self.text.rsplit("&&").next().unwrap_or_default();
        after_and.rsplit(';').next().unwrap_or_default()
    }
}
