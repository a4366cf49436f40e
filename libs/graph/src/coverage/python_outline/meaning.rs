//! The names and decorators that Python, pytest and libraries act on by themselves.

use crate::coverage::stored::names::is_listed;
use crate::coverage::stored::outline::Meaning;

/// pytest and unittest look for names that start with these, in modules and in classes.
const RUNNER_PREFIXES: [&str; 9] = [
    "pytest",
    "collect_ignore",
    "setup_",
    "teardown_",
    "setUp",
    "tearDown",
    "asyncSetUp",
    "asyncTearDown",
    "load_tests",
];
/// The special names of a module that change how it behaves.
const MODULE_HOOKS: &str = "__getattr__ __dir__ __path__ __test__ __tracebackhide__ setup teardown";
/// The members that the standard library looks for in objects that it is given, such as files and mappings.
const DUCK_TYPED_MEMBERS: &str = "read read1 readinto readline readlines readable write writelines writable \
    flush close closed fileno isatty seek seekable tell truncate encoding buffer keys items send throw run \
    setup teardown";

/// The meaning of a name that a module defines.
pub fn of_global(name: &str) -> Meaning {
    if is_listed(name, MODULE_HOOKS) { Meaning::Implicit } else { for_runner(name) }
}

/// The meaning of a name that a class defines.
pub fn of_member(name: &str) -> Meaning {
    let is_special = name.starts_with('_') && name.ends_with('_');
    if is_special || is_listed(name, DUCK_TYPED_MEMBERS) { Meaning::Implicit } else { for_runner(name) }
}

fn for_runner(name: &str) -> Meaning {
    if name != "pytest" && RUNNER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        Meaning::Implicit
    } else if name.starts_with("test") || name.starts_with("Test") {
        Meaning::Test
    } else {
        Meaning::Ordinary
    }
}

/// The meaning that a decorator gives a function. `parts` are those of its dotted name, and `text` is all of it.
pub fn of_decorator(parts: &[&str], text: &str) -> Meaning {
    let name = parts.last().copied().unwrap_or_default();
    if name.starts_with("abstract") {
        Meaning::Required
    } else if !name.ends_with("fixture") {
        Meaning::Ordinary
    } else if text.contains("autouse") || text.contains("name") {
        Meaning::Implicit
    } else {
        Meaning::Fixture
    }
}
