//! Recognises a JavaScript workspace at the top of the repository, and the command that tests all of it.

use std::path::Path;

use serde_json::Value;
use shortlist_core::RunnerKind;
use shortlist_datasets::files::read_text;
use shortlist_graph::workspace_members;
use shortlist_runners::{ScriptRunner, runners_in_scripts};

/// The command that runs the tests of every package, if the top folder is a workspace.
pub fn test_command(repo_root: &Path, files: &[String]) -> Option<&'static str> {
    let has = |name: &str| files.iter().any(|file| file == name);
    let text = read_text(&repo_root.join("package.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_str(&text).unwrap_or_default();
    let (own_script, every_script) = if has("pnpm-workspace.yaml") {
        ("pnpm test", "pnpm -r test")
    } else if manifest.get("workspaces").is_none() {
        return None;
    } else if has(".yarnrc.yml") {
        ("yarn test", "yarn workspaces foreach --all run test")
    } else if has("yarn.lock") {
        ("yarn test", "yarn workspaces run test")
    } else {
        ("npm test", "npm test --workspaces --if-present")
    };
    if !runners_of(own_script, repo_root).is_empty() {
        return Some(own_script);
    }
    // A program such as Turborepo starts the packages' scripts where Shortlist cannot follow it.
    if manifest["scripts"]["test"].is_string() && !runners_of(every_script, repo_root).is_empty() {
        return Some(every_script);
    }
    // A runner that is configured at the top runs the packages' tests itself.
    let is_runner_config = |file: &String| {
        ["jest.config.", "vitest.config.", "vitest.workspace."].iter().any(|start| file.starts_with(start))
    };
    if files.iter().any(is_runner_config) { None } else { Some(every_script) }
}

/// The folders of the packages whose Playwright tests a command of [`test_command`] is sure to run.
pub fn playwright_packages(command: &str, repo_root: &Path, files: &[String]) -> Vec<String> {
    let members = workspace_members(files, |file| read_text(&repo_root.join(file)).unwrap_or_default());
    let mut runners = runners_of(command, repo_root);
    runners.retain(|runner| runner.kind == RunnerKind::Playwright && !runner.is_behind_filter);
    let is_run = |folder: &String| runners.iter().any(|runner| runner.package == repo_root.join(folder));
    members.into_iter().chain([String::new()]).filter(is_run).collect()
}

fn runners_of(command: &str, repo_root: &Path) -> Vec<ScriptRunner> {
    runners_in_scripts(&Vec::from_iter(command.split(' ').map(str::to_owned)), repo_root)
}
