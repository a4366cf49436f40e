//! The text of a first `shortlist.toml`.

use super::detect::DetectedWorkspace;
use super::suites::Suites;

/// The store that a repository with a remote gets unless the user names another.
pub const DEFAULT_STORE: &str = "git";

/// Writes the configuration, with comments. `shared_run_all` has the patterns that apply to every suite.
///
/// It sets no recall, since that would clash with a `budget` or `strategy = "affected"` that the user adds.
pub fn text(
    store: Option<&str>,
    ignore: &[String],
    shared_run_all: &[&str],
    suites: &Suites,
    workspace: Option<&DetectedWorkspace>,
) -> String {
    let store = match store {
        Some(store) => format!("store = {}", quoted(store)),
        None => format!("# store = {}", quoted(DEFAULT_STORE)),
    };
    let mut text = format!(
        "# Where CI's jobs share their history. `git` needs a remote named origin.\n\
         {store}\n\n\
         # A change to only these runs no test. Take out any that a test reads.\n\
         {}\n\
         # A change to one of these runs every test. Add whatever else can break anything, such as schemas.\n",
        list("ignore", ignore)
    );
    let run_all = |patterns: &[&str]| list("run_all", patterns);
    match suites {
        Suites::Unknown => text += &run_all(shared_run_all),
        Suites::Default(project) => {
            text += &run_all(&[shared_run_all, &project.run_all].concat());
            text += &format!("\n{}\n", project.ecosystem.settings);
        }
        Suites::Named(projects) => {
            text += &run_all(shared_run_all);
            if let Some(DetectedWorkspace { command, run_all: patterns, .. }) = workspace {
                text += &format!("\n# The whole workspace, as `{command}` tests it.\n[suite.default]\n");
                text += &run_all(patterns);
            }
            for (name, project) in projects {
                let root = quoted(if project.root.is_empty() { "." } else { &project.root });
                text += &format!("\n[suite.{name}]\nroot = {root}\n{}\n", project.ecosystem.settings);
                text += &run_all(&project.run_all);
            }
        }
    }
    text
}

/// A key with a line for each of its patterns.
fn list(key: &str, patterns: &[impl AsRef<str>]) -> String {
    if patterns.is_empty() {
        return format!("{key} = []\n");
    }
    let lines: String =
        patterns.iter().map(|pattern| format!("    {},\n", quoted(pattern.as_ref()))).collect();
    format!("{key} = [\n{lines}]\n")
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
