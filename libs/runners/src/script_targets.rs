//! What the commands of package scripts start, as far as their text tells: a runner, further scripts, or neither.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use shortlist_core::RunnerKind;
use walkdir::{DirEntry, WalkDir};

use crate::adapters::adapter;
use crate::command_line::CommandLine;
use crate::package_manager::ScriptCommand;
use crate::package_script::Script;
use crate::wrappers;

/// The runners that Shortlist selects in when a script starts them.
pub const RUNNERS: [RunnerKind; 3] = [RunnerKind::Jest, RunnerKind::Vitest, RunnerKind::Playwright];

/// A runner that a command's scripts name.
pub struct ScriptRunner {
    /// Which runner it is.
    pub kind: RunnerKind,
    /// The folder of the package whose script names it.
    pub package: PathBuf,
    /// Whether a command on the way to it chooses among the packages, and so may leave it out.
    pub is_behind_filter: bool,
}

/// The runners that the scripts of a command in `folder` lead to. Every package counts as a member of the workspace.
pub fn runners_in_scripts(words: &[String], folder: &Path) -> Vec<ScriptRunner> {
    let mut runners = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![(words.to_vec(), folder.to_owned(), false)];
    while let Some((words, folder, is_behind_filter)) = pending.pop() {
        let Some(command) = scripts_started_by(&words, &folder) else {
            if let Some((kind, _)) = runner_of(&words) {
                runners.push(ScriptRunner { kind, package: folder, is_behind_filter });
            }
            continue;
        };
        let is_behind_filter = is_behind_filter || ScriptCommand::has_filter(&words);
        let packages =
            if command.names_other_packages { packages_near(&folder).collect() } else { vec![folder] };
        for package in packages {
            if seen.insert((package.clone(), command.script.clone()))
                && let Ok(Some(script)) = Script::named(&command.script, &package)
            {
                pending.extend(
                    script.commands().into_iter().map(|words| (words, package.clone(), is_behind_filter)),
                );
            }
        }
    }
    runners
}

/// The command, if it starts scripts. `yarn tsc` starts a program instead, unless a script has that name.
pub fn scripts_started_by(words: &[String], folder: &Path) -> Option<ScriptCommand> {
    let command = ScriptCommand::read(words)?;
    let has_script = |package: &Path| matches!(Script::named(&command.script, package), Ok(Some(_)));
    let is_script = if command.names_other_packages {
        !command.may_name_program || packages_near(folder).any(|package| has_script(&package))
    } else {
        command.script == "test" || has_script(folder)
    };
    is_script.then_some(command)
}

/// The runner that the words start, if only wrappers that hand its arguments on come before it.
pub fn runner_of(words: &[String]) -> Option<(RunnerKind, CommandLine)> {
    let named = |program: &str| RUNNERS.into_iter().find(|kind| adapter(*kind).programs.contains(&program));
    let (position, kind) = wrappers::find_program(words, named)?;
    let subcommands = adapter(kind).subcommands;
    let length = if subcommands.is_empty() { position + 1 } else { position + 2 };
    let has_subcommand = subcommands.is_empty() || subcommands.contains(&words.get(position + 1)?.as_str());
    // A shell hands no further arguments to the command after its `-c`.
    let is_in_shell = words[..position].last().is_some_and(|word| word == "-c");
    (has_subcommand && !is_in_shell).then(|| (kind, CommandLine::split(words.to_vec(), length)))
}

/// The folders of the packages in the repository that holds `folder`, without the installed ones.
fn packages_near(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let top = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
    let may_hold_packages = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || entry.file_type().is_dir() && name != "node_modules" && !name.starts_with('.')
    };
    let folders = WalkDir::new(top).into_iter().filter_entry(may_hold_packages).flatten();
    folders.map(DirEntry::into_path).filter(|folder| folder.join("package.json").exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stands_for_a_program_unless_a_package_has_such_a_script() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("b")).unwrap();
        std::fs::write(root.path().join("b/package.json"), r#"{"scripts": {"unit": "c8 vitest"}}"#).unwrap();
        for (command, is_script, runners) in [
            ("pnpm --dir=b unit", true, 1),
            ("pnpm --dir=b mocha", false, 0),
            ("pnpm -r run /lint.*/", true, 0),
            ("yarn workspace b run mocha", false, 0),
        ] {
            let words = CommandLine::of(command).arguments;
            assert_eq!(scripts_started_by(&words, root.path()).is_some(), is_script, "{command}");
            assert_eq!(runners_in_scripts(&words, root.path()).len(), runners, "{command}");
        }
    }
}
