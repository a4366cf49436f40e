//! Recognises a JavaScript workspace at the top of the repository, and the command that tests all of it.

use std::path::Path;

use serde_json::Value;
use shortlist_datasets::files::read_text;

/// `npm init` writes a `test` script that only prints this.
const PLACEHOLDER_SCRIPT: &str = "no test specified";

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
    let has_own_script =
        manifest["scripts"]["test"].as_str().is_some_and(|script| !script.contains(PLACEHOLDER_SCRIPT));
    if has_own_script {
        return Some(own_script);
    }
    // A runner that is configured at the top runs the packages' tests itself.
    let is_runner_config = |file: &String| {
        ["jest.config.", "vitest.config.", "vitest.workspace."].iter().any(|start| file.starts_with(start))
    };
    if files.iter().any(is_runner_config) { None } else { Some(every_script) }
}
