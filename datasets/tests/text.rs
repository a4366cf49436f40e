//! Lists, numbers and times as people write them.
#![allow(clippy::unwrap_used)]

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shortlist_datasets::tables::lists::read_test_list;
use shortlist_datasets::tables::{columns, times};

#[test]
fn one_moment_has_many_spellings() {
    for text in [
        "2025-03-31T14:30:00Z",
        "2025-03-31 16:30:00+02:00",
        "2025-03-31 16:30:00 +0200",
        "2025-03-31 14:30",
        "2025-03-31 14:30:00 UTC",
        "2025/03/31 14:30:00",
        "31.03.2025 14:30",
        "31/03/2025 14:30",
        "3/31/2025 2:30 PM",
        "31 Mar 2025 14:30:00",
        "March 31, 2025 14:30",
        "Mon, 31 Mar 2025 14:30:00 GMT",
        "1743431400",
        "1743431400000",
        "45747.6041666667",
    ] {
        assert_eq!(
            times::parse(text).map(|time| time.to_string()).as_deref(),
            Ok("2025-03-31T14:30:00Z"),
            "{text}"
        );
    }
    for text in ["", "soon", "12", "31/03/25", "2025-13-01"] {
        assert!(times::parse(text).is_err(), "{text}");
    }
}

#[test]
fn day_and_month_are_never_guessed() {
    assert!(times::parse_column(&["01/02/2025", "03/02/2025"]).unwrap_err().1.contains("day or the month"));
    assert_eq!(
        times::parse_column(&["01/02/2025", "13/02/2025"]).unwrap()[0].to_string(),
        "2025-02-01T00:00:00Z"
    );
    assert_eq!(times::parse_column(&["13/02/2025", "02/14/2025"]).unwrap_err().0, 1);
}

#[test]
fn a_comma_that_could_group_thousands_is_refused() {
    assert!(columns::seconds(Some("1,234")).unwrap_err().contains("thousands or a fraction"));
    for (text, seconds) in [("0,250", 0.25), ("1,25", 1.25), ("1234,500", 1234.5), ("1.234,5", 1234.5)] {
        assert_eq!(columns::seconds(Some(text)), Ok(Some(seconds)), "{text}");
    }
    assert_eq!(columns::count("added", Some("1,200")), Ok(Some(1_200)));
    assert!(columns::count("added", Some("1,20")).is_err());
}

#[test]
fn thousands_are_grouped_in_many_ways() {
    for text in ["1\u{a0}250,5", "1 250.5", "1\u{202f}250,500", "1'250.5", "1,250.5", "1.250,5"] {
        assert_eq!(columns::seconds(Some(text)), Ok(Some(1250.5)), "{text}");
    }
    assert_eq!(columns::seconds(Some("1,000,000")), Ok(Some(1e6)));
    assert_eq!(columns::count("added", Some("1 200,00")), Ok(Some(1_200)));
    for text in ["1 25", "1.2.3", "1,5 2"] {
        assert!(columns::seconds(Some(text)).is_err(), "{text}");
    }
}

fn listed(file: &str, text: &str) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(file), text).unwrap();
    let list = read_test_list(&folder.path().join(file)).map_err(|cause| cause.to_string())?;
    Ok(list.tests.into_iter().map(|test| test.name).collect())
}

#[test]
fn a_test_may_be_named_like_a_header_a_comment_or_a_summary() {
    for text in [
        "Test\nok",
        "test",
        "# of retries\nok",
        "a\ntest, file\nz",
        "\"quoted\"\nok",
        "a\n\nno test collected",
    ] {
        let names: Vec<&str> = text.lines().filter(|line| !line.is_empty()).collect();
        assert_eq!(listed("tests.txt", text).unwrap(), names);
    }
}

#[test]
fn headers_comments_and_totals_are_no_tests_where_that_is_clear() {
    assert_eq!(listed("tests.txt", "# Made by hand\ntest\na.py\n").unwrap(), ["a.py"]);
    assert_eq!(listed("tests.csv", "Test\n\"a, b\"\n").unwrap(), ["a, b"]);
    assert_eq!(listed("tests.txt", "test,file\na,\ntest,file\nb,\n").unwrap(), ["a", "b"]);
    assert_eq!(listed("tests.txt", "```csv\ntest,file\na,\n```\n").unwrap(), ["a"]);
    assert!(listed("tests.csv", "test,seconds\na,1\nb,2\nTotal,3\n").unwrap_err().contains("line 4"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_list_loses_no_name(names in prop::collection::btree_set("[a-z]/[a-z ,;|:\"\\[\\]]{0,12}(,test,)?[a-z]", 1..20), ending in "\n|\r\n|\n\n") {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, names.iter().map(|name| format!("{name}{ending}")).collect::<String>()).unwrap();
        let listed: Vec<String> = read_test_list(file.path()).unwrap().tests.into_iter().map(|test| test.name).collect();
        prop_assert_eq!(listed, Vec::from_iter(names));
    }

    #[test]
    fn numbers_and_times_round_trip(count in any::<u32>(), seconds in 0.0_f32..1e6, second in 100_000_000_i64..4_000_000_000) {
        prop_assert_eq!(columns::count("n", Some(&count.to_string())), Ok(Some(count)));
        prop_assert_eq!(columns::seconds(Some(&seconds.to_string())), Ok(Some(seconds)));
        let time = Timestamp::from_second(second).unwrap();
        for text in [time.to_string(), second.to_string(), time.strftime("%d.%m.%Y %H:%M:%S").to_string()] {
            prop_assert_eq!(times::parse(&text), Ok(time));
        }
    }
}
