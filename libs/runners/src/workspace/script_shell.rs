//! Makes a package manager start its scripts through the relay, and finds the shell that it would have used.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::command_line::CommandLine;
use crate::package_manager::{Manager, ScriptCommand};
use crate::relay::Invocation;

/// npm and Yarn 1 take their shell from this variable.
const SHELL_VARIABLE: &str = "npm_config_script_shell";
/// pnpm tells its scripts in this variable whether it has a shell of its own.
const EMULATOR_VARIABLE: &str = "npm_config_shell_emulator";
/// Later Yarns have a shell of their own, and load the plugins in this variable.
const PLUGINS_VARIABLE: &str = "YARN_PLUGINS";
/// A manager that a script has started passes its number on to its own scripts' relays in this variable.
pub const MANAGER_VARIABLE: &str = "SHORTLIST_NESTED_MANAGER";
/// The files in which the managers keep their settings.
const SETTINGS_FILES: [&str; 4] = ["pnpm-workspace.yaml", ".yarnrc", ".npmrc", ".config/pnpm/rc"];

/// The shell of a command's scripts, and the relay that takes its place.
pub struct ScriptShell {
    relay: String,
    yarn_plugin: PathBuf,
    /// The shell that the user has set, or else the managers' default.
    program: String,
    /// pnpm would use a shell of its own, in which `**` matches folders at any depth.
    is_emulated: bool,
}

impl ScriptShell {
    /// For the user's command, which starts in `folder`. Writes Yarn's plugin beside the relay.
    pub fn new(relay: &Path, words: &[String], manager: Manager, folder: &Path) -> Result<Self> {
        let yarn_plugin = relay.with_file_name("yarn-plugin.cjs");
        std::fs::write(&yarn_plugin, include_str!("../hooks/yarn-plugin.cjs"))
            .with_context(|| yarn_plugin.display().to_string())?;
        let words = CommandLine { head: words.to_vec(), arguments: words.to_vec() };
        let setting = |name: &str| configured(name, &words, folder);
        Ok(Self {
            relay: relay.display().to_string(),
            yarn_plugin,
            program: setting("script-shell").unwrap_or_else(|| "/bin/sh".to_owned()),
            is_emulated: manager == Manager::Pnpm
                && setting("shell-emulator").is_some_and(|value| value == "true"),
        })
    }

    /// The manager's command, so changed that its scripts go through the relay.
    pub fn relayed(&self, words: &[String], command: &ScriptCommand) -> Invocation {
        let (head, arguments) = words.split_at(command.position + 1);
        let mut words = CommandLine { head: head.to_vec(), arguments: arguments.to_vec() };
        words.take(&["--script-shell", "--config.script-shell"]);
        let mut variables = BTreeMap::new();
        if command.manager == Manager::Pnpm {
            // Only options override `pnpm-workspace.yaml`.
            words.head.push(format!("--config.script-shell={}", self.relay));
            words.head.push("--config.shell-emulator=false".to_owned());
        } else {
            variables.insert(SHELL_VARIABLE.to_owned(), Some(self.relay.clone()));
        }
        if command.manager == Manager::Yarn {
            let own = std::env::var(PLUGINS_VARIABLE).map(|plugins| plugins + ";").unwrap_or_default();
            variables
                .insert(PLUGINS_VARIABLE.to_owned(), Some(format!("{own}{}", self.yarn_plugin.display())));
        }
        Invocation { words: words.all().cloned().collect(), variables }
    }

    /// The words that put the relay before a command of the script with this number.
    pub fn prefix(&self, script: usize) -> String {
        format!("'{}' {script} ", self.relay.replace('\'', r"'\''"))
    }

    /// Runs a script as the manager would have, with no variable that leads to the relay.
    pub fn running(&self, text: &str) -> Invocation {
        let shell: &[&str] = if self.is_emulated && text.contains("**") {
            &["bash", "-O", "globstar"]
        } else {
            &[&self.program]
        };
        let as_before = |name: &str| (name.to_owned(), std::env::var(name).ok());
        Invocation {
            words: shell.iter().chain(&["-c", text]).map(|word| (*word).to_owned()).collect(),
            variables: [SHELL_VARIABLE, EMULATOR_VARIABLE, PLUGINS_VARIABLE, MANAGER_VARIABLE]
                .map(as_before)
                .into(),
        }
    }
}

/// A setting of the managers, from the command, a variable or the nearest file that has it.
fn configured(name: &str, words: &CommandLine, folder: &Path) -> Option<String> {
    let in_variable = |manager: &str| {
        let variable = format!("{manager}_config_{}", name.replace('-', "_"));
        words.variable(&variable).or_else(|| words.variable(&variable.to_uppercase()))
    };
    let in_files = || {
        let folders = folder.ancestors().map(Path::to_owned).chain(std::env::home_dir());
        let files = folders.flat_map(|folder| SETTINGS_FILES.map(|file| folder.join(file)));
        files.filter_map(|file| std::fs::read_to_string(file).ok()).find_map(|text| value_in(&text, name))
    };
    let in_option = words.value(&[&format!("--{name}"), &format!("--config.{name}")]);
    in_option.or_else(|| in_variable("npm")).or_else(|| in_variable("pnpm")).or_else(in_files)
}

/// The value on a line such as `script-shell=bash`, `script-shell "bash"` or `scriptShell: bash`.
fn value_in(text: &str, name: &str) -> Option<String> {
    text.lines().find_map(|line| {
        let (key, value) = line.trim_start().split_once(['=', ':', ' '])?;
        let is_wanted = key.trim_matches('"').replace('-', "").eq_ignore_ascii_case(&name.replace('-', ""));
        let value = shlex::split(value.trim_start_matches([' ', '=']))?.join(" ");
        (is_wanted && !value.is_empty() && value != "null").then_some(value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_read_in_each_managers_spelling() {
        for text in ["a=b\nscript-shell = bash", "script-shell \"bash\"", "scriptShell: 'bash' # For arrays."]
        {
            assert_eq!(value_in(text, "script-shell").as_deref(), Some("bash"), "{text}");
        }
        assert_eq!(value_in("# script-shell=bash", "script-shell"), None);
    }
}
