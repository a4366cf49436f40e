//! The text of a first `shortlist.toml`.

use super::suites::Suites;

/// Writes the configuration, with comments. `shared_run_all` has the patterns that apply to every suite.
pub fn text(store: &str, shared_run_all: &[&str], suites: &Suites) -> String {
    let mut text = format!(
        "# The share of new failures to catch.\n\
         recall = 0.95\n\n\
         # Where CI keeps the history and the model. `git` needs a remote named origin.\n\
         store = {}\n\n\
         # A change to one of these runs every test. Add whatever else can break anything, such as schemas.\n",
        quoted(store)
    );
    match suites {
        Suites::Unknown => text += &run_all(shared_run_all),
        Suites::Default(project) => {
            text += &run_all(&[shared_run_all, &project.run_all].concat());
            text += &format!("\n{}\n", project.ecosystem.settings);
        }
        Suites::Named(projects) => {
            text += &run_all(shared_run_all);
            for (name, project) in projects {
                let root = quoted(if project.root.is_empty() { "." } else { &project.root });
                text += &format!("\n[suite.{name}]\nroot = {root}\n{}\n", project.ecosystem.settings);
                text += &run_all(&project.run_all);
            }
        }
    }
    text
}

/// The `run_all` key, with a line for each pattern.
fn run_all(patterns: &[&str]) -> String {
    if patterns.is_empty() {
        return "run_all = []\n".to_owned();
    }
    let lines: String = patterns.iter().map(|pattern| format!("    {},\n", quoted(pattern))).collect();
    format!("run_all = [\n{lines}]\n")
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
