//! What to do with a first configuration, as `init` prints it.

use super::detect::DetectedProject;
use super::suites::Suites;

/// Describes the next step, with each suite's command.
pub fn text(suites: &Suites) -> String {
    let warning = match suites {
        Suites::Unknown => {
            "No runner that Shortlist knows was found; any other takes [commands] in the configuration.\n\n"
        }
        Suites::Default(_) | Suites::Named(_) => "",
    };
    let run = commands("shortlist run", suites);
    format!(
        "{warning}Next, put `shortlist run` before your test command, here and in CI:\n{run}\n\
         The first run runs everything. Each run says what it selects, and why.\n"
    )
}

/// One indented line for each suite, which starts with `run`.
fn commands(run: &str, suites: &Suites) -> String {
    let commands = match suites {
        Suites::Unknown => vec![format!("{run} -- YOUR TEST COMMAND")],
        Suites::Default(project) => vec![with_test_command(run, project)],
        Suites::Named(projects) => projects
            .iter()
            .map(|(name, project)| with_test_command(&format!("{run} --suite {name}"), project))
            .collect(),
    };
    let lines: Vec<String> = commands.iter().map(|command| format!("    {command}")).collect();
    lines.join("\n")
}

fn with_test_command(run: &str, project: &DetectedProject) -> String {
    match project.ecosystem.command {
        Some(command) => format!("{run} -- {command}"),
        None => run.to_owned(),
    }
}
