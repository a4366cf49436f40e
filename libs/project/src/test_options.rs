//! Picks the words of a pytest command that can change what a test does.

/// The options without a value that only filter or order the tests, or change the output.
const NEUTRAL_FLAGS: &str = "--quiet --verbose --exitfirst --showlocals --no-showlocals --full-trace --no-header \
    --no-summary --disable-warnings --disable-pytest-warnings --lf --last-failed --ff --failed-first --nf \
    --new-first --sw --stepwise --cache-clear --no-cov --cov-branch --cov-append --self-contained-html \
    --json-report --clean-alluredir --instafail --force-sugar --";
/// The letters of the short options of that kind, which can be joined, as in `-xvs`.
const NEUTRAL_LETTERS: &str = "qvxsl";
/// The options of that kind that take a value.
const NEUTRAL_OPTIONS: &str = "-k -m -n -r --deselect --ignore --ignore-glob --splits --group --shard-id \
    --num-shards --test-group --test-group-count --durations-path --splitting-algorithm --numprocesses \
    --maxprocesses --dist --maxfail --randomly-seed --random-order-seed --verbosity --color --code-highlight --tb \
    --show-capture --durations --durations-min --junitxml --junit-xml --junit-prefix --cov --cov-report \
    --cov-config --cov-context --cov-fail-under --html --alluredir --json-report-file --report-log --ctrf \
    --log-file --basetemp";

/// Leaves out the paths of tests, the filters, and the options that only change the output.
/// An option that is not known stays, since a `conftest.py` or a plugin may do anything with it.
pub fn that_change_tests<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut kept = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            let sets_variable = word.contains('=') && !word.contains("::");
            if sets_variable {
                kept.push(word);
            }
            continue;
        }
        if is_neutral_flag(word) {
            continue;
        }
        let name = name_of(word);
        let value = words.next_if(|next| name == word && !next.starts_with('-') && !is_test_file(next));
        if !NEUTRAL_OPTIONS.split(' ').any(|option| option == name) {
            kept.push(name);
            // `--db=pg` and `--db pg` are the same.
            let joined = word[name.len()..].trim_start_matches('=');
            kept.push(value.unwrap_or(joined));
        }
    }
    kept
}

fn is_neutral_flag(word: &str) -> bool {
    NEUTRAL_FLAGS.split(' ').any(|flag| flag == word)
        || word.chars().skip(1).all(|letter| NEUTRAL_LETTERS.contains(letter))
}

/// An option without the value that is joined to it, as in `--db=pg` or `-Werror`.
fn name_of(word: &str) -> &str {
    if word.starts_with("--") {
        word.split_once('=').map_or(word, |(name, _)| name)
    } else {
        word.get(.."-W".len()).unwrap_or(word)
    }
}

/// Whether a word names tests, even after an option that may take a value.
fn is_test_file(word: &str) -> bool {
    let name = shortlist_core::paths::file_name(word);
    word.contains(".py::") || name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn are_alike(one: &str, other: &str) -> bool {
        that_change_tests(one.split_whitespace()) == that_change_tests(other.split_whitespace())
    }

    #[test]
    fn filters_and_output_do_not_count() {
        assert!(are_alike("", "tests -k a -mslow -svx --html out.html --ignore=b a.py::test[x=1]"));
        assert!(are_alike("--db=pg -Werror --slow", "--db pg tests -W error --slow tests/test_a.py"));
    }

    #[test]
    fn any_other_option_or_variable_counts_with_its_value() {
        for (one, other) in
            [("", "--slow"), ("--db pg", "--db lite"), ("-c a.ini", "-c b.ini"), ("A=1", "A=2")]
        {
            assert!(!are_alike(one, other), "{other}");
        }
    }
}
