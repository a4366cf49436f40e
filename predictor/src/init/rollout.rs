//! The steps from a first configuration to selection, as `init` prints them.

use super::detect::DetectedProject;
use super::suites::Suites;

/// Describes the three steps, with each suite's command for each.
pub fn text(suites: &Suites) -> String {
    let warning = match suites {
        Suites::Unknown => {
            "No runner that Shortlist knows was found; any other takes [commands] in the configuration.\n\n"
        }
        Suites::Default(_) | Suites::Named(_) => "",
    };
    let record = commands("shortlist run --all", suites);
    let observe = commands("shortlist run --observe", suites);
    let select = commands("shortlist run", suites);
    format!(
        "\
{warning}1. Record. In CI, run everything as before, and keep the results:
{record}
   Old reports give a head start:
     shortlist backfill FOLDER && shortlist push
   Train each night:
     shortlist pull --all && shortlist-trainer train && shortlist push --model

2. Observe. Still run everything, and see what selection would have skipped and missed:
{observe}

3. Select, once `train` says that the recall is calibrated and you like what you observed.
   `shortlist-trainer report` shows what each recall would save and miss.
{select}
"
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
    let lines: Vec<String> = commands.iter().map(|command| format!("     {command}")).collect();
    lines.join("\n")
}

fn with_test_command(run: &str, project: &DetectedProject) -> String {
    match project.ecosystem.command {
        Some(command) => format!("{run} -- {command}"),
        None => run.to_owned(),
    }
}
