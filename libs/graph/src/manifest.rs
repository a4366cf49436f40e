//! Tells a change of only the project's version from any other change of a Python manifest or lock file.

use shortlist_core::paths;
use toml::{Table, Value};

/// The keys of `pyproject.toml` that hold the project's version.
const VERSION_KEYS: [&str; 5] = [
    "project.version",
    "tool.poetry.version",
    "tool.commitizen.version",
    "tool.bumpversion.current_version",
    "tool.tbump.version.current",
];

/// Returns a hash of a manifest or a lock file without the project's own version.
/// It is `None` for any other file, and for one that does not parse.
pub fn hash_without_version(path: &str, text: &[u8]) -> Option<blake3::Hash> {
    let strip: fn(&str) -> Option<String> = match paths::file_name(path) {
        "pyproject.toml" => strip_pyproject,
        "uv.lock" | "pylock.toml" => strip_lock,
        "setup.cfg" => |text| Some(strip_setup_cfg(text)),
        "setup.py" => |text| Some(strip_setup_py(text)),
        _ => return None,
    };
    Some(blake3::hash(strip(str::from_utf8(text).ok()?)?.as_bytes()))
}

/// Whether a file has the name of a manifest or a lock file.
pub fn is_manifest(path: &str) -> bool {
    hash_without_version(path, b"").is_some()
}

/// Whether two texts of a file are of a manifest, and say the same apart from the project's version.
pub fn differs_only_in_version(path: &str, old: &[u8], new: &[u8]) -> bool {
    hash_without_version(path, old).is_some_and(|old| hash_without_version(path, new) == Some(old))
}

fn strip_pyproject(text: &str) -> Option<String> {
    let mut table: Table = text.parse().ok()?;
    for key in VERSION_KEYS {
        let (tables, last) = key.rsplit_once('.')?;
        let inner = tables.split('.').try_fold(&mut table, |table, name| table.get_mut(name)?.as_table_mut());
        if let Some(inner) = inner {
            inner.remove(last);
        }
    }
    toml::to_string(&table).ok()
}

/// The project's own entries are those that are installed from one of its folders.
fn strip_lock(text: &str) -> Option<String> {
    let mut table: Table = text.parse().ok()?;
    let lists = table.iter_mut().filter_map(|(_, value)| value.as_array_mut());
    for package in lists.flatten().filter_map(Value::as_table_mut) {
        let source = package.get("source").and_then(Value::as_table).unwrap_or(package);
        let folder = ["editable", "virtual", "directory"].iter().find_map(|key| source.get(*key));
        let folder = folder.and_then(|folder| folder.get("path").unwrap_or(folder).as_str());
        if folder.is_some_and(|folder| !folder.starts_with("..") && !paths::is_absolute(folder)) {
            package.remove("version");
        }
    }
    toml::to_string(&table).ok()
}

fn strip_setup_cfg(text: &str) -> String {
    let mut kept = Vec::new();
    let mut section = "";
    for line in text.lines() {
        if line.starts_with('[') {
            section = line.trim();
        }
        let is_version = line.split_once(['=', ':']).is_some_and(|(key, value)| {
            matches!(
                (section, key.trim_end()),
                ("[metadata]", "version") | ("[bumpversion]", "current_version")
            ) && is_version_number(value.trim())
        });
        if !is_version {
            kept.push(line);
        }
    }
    kept.join("\n")
}

/// Removes each version number in quotes that is assigned to `version`, in any case and with any underscores.
fn strip_setup_py(text: &str) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive(['"', '\'']) {
        let before = kept.strip_suffix(['"', '\'']).and_then(|before| before.trim_end().strip_suffix('='));
        let name = before.and_then(|before| before.trim_end().rsplit([' ', '\t', '\n', '(', ',']).next());
        let is_version = name.is_some_and(|name| name.trim_matches('_').eq_ignore_ascii_case("version"));
        let content = piece.trim_end_matches(['"', '\'']);
        kept += if is_version && is_version_number(content) { &piece[content.len()..] } else { piece };
    }
    kept
}

fn is_version_number(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || ".+-!_".contains(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_projects_own_version_is_left_out() {
        // In each text, 1.0 is the project's version and 2.0 is something else.
        for (path, text) in [
            ("pyproject.toml", "[project]\nversion = '1.0'\ndependencies = ['dep==2.0']"),
            (
                "a/pyproject.toml",
                "[tool.poetry]\nversion = '1.0'\n[tool.poetry.dependencies.dep]\nversion = '2.0'",
            ),
            ("setup.cfg", "[metadata]\nversion = 1.0\n[tool:pytest]\nversion = 2.0"),
            ("setup.py", "setup(name='shop', version=\"1.0\", numpy_version='2.0')"),
            (
                "uv.lock",
                "[[package]]\nversion = '1.0'\nsource = { editable = '.' }\n\
                 [[package]]\nversion = '2.0'\nsource = { registry = 'x' }",
            ),
        ] {
            let is_only_version =
                |old| differs_only_in_version(path, text.as_bytes(), text.replace(old, "3.1rc1").as_bytes());
            assert!(is_only_version("1.0"), "{path}");
            assert!(!is_only_version("2.0"), "{path}");
        }
        assert!(!differs_only_in_version("pyproject.toml", b"[broken", b"[broken"));
        assert!(!differs_only_in_version("other.toml", b"", b""));
    }
}
