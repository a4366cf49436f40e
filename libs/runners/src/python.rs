//! Finds the Python that a pytest command runs in, and asks it which packages it has.

use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use crate::command_line::{CommandLine, program_name};
use crate::hook::HookFile;
use crate::launcher::Launcher;

/// The script that describes a Python and its packages. The plugin imports it too.
pub const PACKAGES: HookFile = HookFile {
    name: "shortlist_pytest_packages.py",
    text: include_str!("hooks/shortlist_pytest_packages.py"),
};

/// With `run`, these start any program in the project's environment, and have no other lasting effect.
const ENVIRONMENT_TOOLS: [&str; 4] = ["uv", "poetry", "pdm", "pipenv"];
/// The programs that are Python scripts of the environment, and run the tests in their own process.
const SCRIPTS: [&str; 4] = ["pytest", "py.test", "pytest-3", "coverage"];
/// No system reads more of a script's `#!` line than this many bytes.
const LONGEST_FIRST_LINE: u64 = 512;

/// Gives None if the command does not show its Python, or that does not answer.
pub fn describe_packages(words: &CommandLine, launcher: &Launcher) -> Option<String> {
    let script = launcher.fresh_folder().ok()?.join(PACKAGES.name);
    std::fs::write(&script, PACKAGES.text).ok()?;
    let head = interpreter_words(&words.head, |own| {
        let command = launcher.command(&CommandLine { head: own.to_vec(), arguments: Vec::new() }).ok()?;
        interpreter_of_script(&launcher.resolve(command.get_program()))
    })?;
    let mut command = launcher.command(&CommandLine { head, arguments: Vec::new() }).ok()?;
    let output = command.arg(script).arg(&launcher.settings.repo_root).stdin(Stdio::null()).output().ok()?;
    if output.status.success() { String::from_utf8(output.stdout).ok() } else { None }
}

/// The words that start the command's Python in place of pytest.
/// `of_script` finds the Python of the script that some words start.
fn interpreter_words(
    head: &[String],
    of_script: impl Fn(&[String]) -> Option<String>,
) -> Option<Vec<String>> {
    let is_python =
        |word: &String| program_name(word).starts_with("python") || program_name(word).starts_with("pypy");
    let program = head.iter().position(|word| word != "env" && !word.contains('='))?;
    let is_in_tool = ENVIRONMENT_TOOLS.contains(&program_name(&head[program]))
        && head.get(program + 1).is_some_and(|word| word == "run");
    let start = if is_in_tool {
        // The name may also be the value of an option, as in `--with pytest`.
        let is_program = |at: &usize| is_python(&head[*at]) || SCRIPTS.contains(&program_name(&head[*at]));
        (program + 2..head.len()).filter(is_program).find(|at| !head[at - 1].starts_with("--with"))?
    } else {
        program
    };
    if is_python(&head[start]) {
        let module = (start..head.len()).find(|at| head[*at].starts_with("-m"))?;
        return Some(head[..module].to_vec());
    }
    if !SCRIPTS.contains(&program_name(&head[start])) {
        return None;
    }
    let python = if is_in_tool { "python".to_owned() } else { of_script(&head[..=start])? };
    Some([&head[..start], &[python]].concat())
}

/// The Python that a script's first line names, or else the one in its folder.
fn interpreter_of_script(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    std::fs::File::open(script).ok()?.take(LONGEST_FIRST_LINE).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let named = start.strip_prefix("#!").and_then(|line| line.split_whitespace().next());
    if let Some(named) = named.filter(|path| program_name(path).starts_with("python")) {
        return Some(named.to_owned());
    }
    let beside = script.with_file_name(format!("python{}", std::env::consts::EXE_SUFFIX));
    if beside.exists() { beside.to_str().map(str::to_owned) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn python_is_found_only_behind_wrappers_that_are_harmless_to_run() {
        for (command, expected) in [
            ("python3.12 -X dev -m pytest", Some("python3.12 -X dev")),
            ("env A=1 .venv/bin/python -m coverage run -m pytest", Some("env A=1 .venv/bin/python")),
            ("A=1 pytest", Some("A=1 /own/python")),
            ("uv run --with pytest pytest", Some("uv run --with pytest python")),
            ("poetry run python -mpytest", Some("poetry run python")),
            ("docker run image python -m pytest", None),
            ("python manage.py pytest", None),
            ("./test.sh", None),
        ] {
            let found =
                interpreter_words(&CommandLine::of(command).arguments, |_| Some("/own/python".to_owned()));
            assert_eq!(found.map(|words| words.join(" ")).as_deref(), expected, "{command}");
        }
    }
}
