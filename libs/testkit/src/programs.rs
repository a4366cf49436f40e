//! Finds an up-to-date build of each program.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use crate::paths::workspace;

/// Cargo sets variables with these prefixes for the package under test. Some build scripts watch them, so
/// passing them on to cargo would rebuild dependencies.
const PACKAGE_VARIABLES: [&str; 3] = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_"];

/// The path of `shortlist` or `shortlist-trainer`, built from the sources as they are now.
pub fn program(name: &str) -> PathBuf {
    static PREDICTOR: OnceLock<PathBuf> = OnceLock::new();
    static TRAINER: OnceLock<PathBuf> = OnceLock::new();
    let path = match name {
        "shortlist" => &PREDICTOR,
        "shortlist-trainer" => &TRAINER,
        _ => panic!("`{name}` is not one of Shortlist's programs"),
    };
    // Cargo has already built the program of the package under test, and names it in this variable.
    let own_program = env::var_os(format!("CARGO_BIN_EXE_{name}"));
    path.get_or_init(|| own_program.map_or_else(|| build(name), PathBuf::from)).clone()
}

/// The folders to put on `PATH` so that a shell finds both programs.
pub fn program_folders() -> Vec<PathBuf> {
    ["shortlist", "shortlist-trainer"].map(|name| program(name).with_file_name("")).into()
}

/// Has cargo build a program, and returns the path that cargo reports.
fn build(name: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(workspace());
    cargo.args(["build", "--message-format=json-render-diagnostics", "--profile", &profile(), "--bin", name]);
    // With the whole workspace and any one test, cargo gives the dependencies the same features as under
    // plain `cargo test`, and so reuses that build. This crate's own test is the cheapest to name.
    cargo.args(["--workspace", "--test", "programs"]);
    for (variable, _) in env::vars_os() {
        if PACKAGE_VARIABLES.iter().any(|prefix| variable.to_string_lossy().starts_with(prefix)) {
            cargo.env_remove(variable);
        }
    }
    let output = cargo.output().expect("cargo should start");
    assert!(output.status.success(), "cannot build {name}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .map(Result::unwrap)
        .filter(|message| message["target"]["name"] == name)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .unwrap_or_else(|| panic!("cargo did not say where {name} is"))
}

/// The profile of the running test, which cargo keeps in `PROFILE/deps/`.
fn profile() -> String {
    let test = env::current_exe().unwrap();
    let folder = test.ancestors().nth(2).and_then(|folder| folder.file_name()?.to_str()).unwrap();
    match folder {
        "debug" => "test".to_owned(),
        profile => profile.to_owned(),
    }
}
