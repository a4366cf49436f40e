//! Which runner a command starts, behind whatever wrappers.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use shortlist_core::RunnerKind;
use shortlist_datasets::files::read_text;
use shortlist_project::Project;

use crate::adapters::{ctest, custom, go, gradle, javascript, nextest, pytest};
use crate::command_line::CommandLine;
use crate::runner::Runner;

fn usual_command(kind: RunnerKind) -> &'static str {
    match kind {
        RunnerKind::Pytest => "pytest",
        RunnerKind::Nextest => "cargo nextest run",
        RunnerKind::Go => "go test ./...",
        RunnerKind::Jest => "npx --no -- jest",
        RunnerKind::Vitest => "npx --no -- vitest",
        RunnerKind::Ctest => "ctest",
        RunnerKind::Gradle => "gradle test",
    }
}

/// A script of `package.json`.
#[derive(Default)]
pub struct Script {
    pub text: String,
    pub has_other_steps: bool,
}

/// `named` is `--runner`, which overrides all else. The configured `runner` is for a command that shows none.
pub fn choose(command: &[String], named: Option<RunnerKind>, project: &Project) -> Result<Box<dyn Runner>> {
    if let (Some(commands), None) = (&project.config.commands, named) {
        return Ok(Box::new(custom::Custom::new(commands.clone(), command)?));
    }
    let assumed = named.or(project.config.runner);
    let mut command = command.to_vec();
    if command.is_empty() {
        let kind = assumed.context("give the test command after `--`, as in `shortlist run -- pytest`")?;
        command = usual_command(kind).split(' ').map(str::to_owned).collect();
    }
    let (found, script) = match package_script(&command, &project.runner_folder())? {
        Some(script) => {
            let head = command.iter().position(|word| word == "--").map_or(command.len(), |at| at + 1);
            (runner_of_script(&script.text, named, assumed)?.map(|kind| (kind, head)), Some(script))
        }
        None => (find_runner(&command).filter(|(kind, _)| named.is_none_or(|named| named == *kind)), None),
    };
    let Some((kind, head)) = found.or(assumed.map(|kind| (kind, wrapper_length(kind, &command)))) else {
        bail!(
            "`{}` starts no runner that Shortlist knows: pytest, `cargo nextest run`, `go test`, jest, vitest, ctest or gradle. \
             If it hands its arguments on to one, pass --runner; else give [commands] in shortlist.toml",
            command.join(" ")
        );
    };
    let mut arguments = command.split_off(head);
    // npm keeps for itself the options that come before a `--`.
    if command.iter().any(|word| program(word) == "npm") && !command.iter().any(|word| word == "--") {
        command.push("--".to_owned());
        arguments.retain(|word| word != "--");
    }
    let words = CommandLine { head: command, arguments };
    Ok(match kind {
        RunnerKind::Pytest => Box::new(pytest::Pytest::new(words)),
        RunnerKind::Nextest => Box::new(nextest::Nextest::new(words)?),
        RunnerKind::Go => Box::new(go::GoTest::new(words)),
        RunnerKind::Jest => Box::new(javascript::Jest::new(words, script.unwrap_or_default())),
        RunnerKind::Vitest => Box::new(javascript::Vitest { words, script: script.unwrap_or_default() }),
        RunnerKind::Ctest => Box::new(ctest::Ctest(words)),
        RunnerKind::Gradle => Box::new(gradle::Gradle::new(words)),
    })
}

/// `jest` for `./node_modules/.bin/jest.cmd` and for `jest@30`.
fn program(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = name.split('@').next().unwrap_or(name);
    [".exe", ".cmd", ".bat", ".js", ".mjs"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name)
}

/// The first runner that the words name, and how many of them come before its arguments.
fn find_runner(words: &[String]) -> Option<(RunnerKind, usize)> {
    /// Options of wrappers whose value may be a runner's name, as in `uv run --with pytest`.
    const TAKE_NAMES: [&str; 9] =
        ["--with", "--from", "--group", "--extra", "--package", "-p", "-e", "-n", "--name"];
    (0..words.len()).filter(|at| *at == 0 || !TAKE_NAMES.contains(&words[at - 1].as_str())).find_map(|at| {
        let after = |wanted: &[&str]| {
            Some(at + 1 + words[at..].iter().position(|word| wanted.contains(&word.as_str()))?)
        };
        match program(&words[at]) {
            "pytest" | "py.test" | "pytest-3" | "-mpytest" => Some((RunnerKind::Pytest, at + 1)),
            "nextest" => Some((RunnerKind::Nextest, after(&["run", "r"])?)),
            "go" => Some((RunnerKind::Go, after(&["test"])?)),
            "jest" => Some((RunnerKind::Jest, at + 1)),
            "vitest" => Some((RunnerKind::Vitest, at + 1)),
            "ctest" => Some((RunnerKind::Ctest, at + 1)),
            "gradle" | "gradlew" => Some((RunnerKind::Gradle, at + 1)),
            _ => None,
        }
    })
}

/// For a wrapper that does not name its runner: the words up to a `--`, Go's `test` or nextest's `run`.
fn wrapper_length(kind: RunnerKind, words: &[String]) -> usize {
    let last = match kind {
        RunnerKind::Go => "test",
        RunnerKind::Nextest => "run",
        _ => "--",
    };
    words.iter().position(|word| word == last).map_or(1, |at| at + 1)
}

/// The script that `npm test`, `yarn unit` or `pnpm run unit` starts.
fn package_script(command: &[String], folder: &Path) -> Result<Option<Script>> {
    let mut words =
        command.iter().map(String::as_str).skip_while(|word| *word == "env" || word.contains('='));
    let Some(manager @ ("npm" | "yarn" | "pnpm")) = words.next().map(program) else { return Ok(None) };
    let name = match words.find(|word| !word.starts_with('-') && !["run", "run-script"].contains(word)) {
        Some("t") if manager != "yarn" => "test",
        name => name.unwrap_or_default(),
    };
    let Some(path) = folder.ancestors().map(|folder| folder.join("package.json")).find(|path| path.exists())
    else {
        return Ok(None);
    };
    let package: serde_json::Value =
        serde_json::from_str(&read_text(&path)?).with_context(|| path.display().to_string())?;
    let script = |name: &str| package["scripts"][name].as_str();
    Ok(script(name).map(|text| Script {
        text: text.to_owned(),
        has_other_steps: text.contains(['&', ';'])
            || ["pre", "post"].iter().any(|when| script(&format!("{when}{name}")).is_some()),
    }))
}

/// Arguments reach only a script's last command, so that must be the runner.
fn runner_of_script(
    script: &str,
    named: Option<RunnerKind>,
    assumed: Option<RunnerKind>,
) -> Result<Option<RunnerKind>> {
    let runner_in = |text: &str| Some(find_runner(&shlex::split(text)?)?.0);
    let last = script.rsplit("&&").next().and_then(|last| last.rsplit(';').next()).unwrap_or(script);
    ensure!(
        named.is_some() || runner_in(last).is_some() || runner_in(script).is_none(),
        "the script `{script}` does not end with its test runner, so no arguments can reach that; give it a script of its own"
    );
    let found = named.or(runner_in(last)).or(assumed);
    ensure!(
        found.is_none_or(|kind| ![RunnerKind::Go, RunnerKind::Nextest].contains(&kind)),
        "Shortlist cannot edit the arguments in the script `{script}`; give that command itself after `--`"
    );
    Ok(found)
}
