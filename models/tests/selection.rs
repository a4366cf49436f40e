//! The selection rules, for any scores.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shortlist_models::selection::{Cut, Reason, Scored, select};

fn any_tests() -> impl Strategy<Value = Vec<Scored>> {
    let rule = prop::option::weighted(
        0.2,
        prop::sample::select(vec![Reason::New, Reason::Failing, Reason::Edited, Reason::MustRun]),
    );
    prop::collection::vec(
        (rule, 0.0..1.0, 0.1..10.0).prop_map(|(rule, score, cost)| Scored { rule, score, cost }),
        0..30,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rules_hold_under_every_cut(tests in any_tests(), level in 0.0..2.0) {
        for cut in [Cut::Everything, Cut::Score(level), Cut::Budget { cost: level, workers: 2 }, Cut::RulesOnly] {
            for (test, reason) in tests.iter().zip(select(&tests, cut, 0)) {
                prop_assert!(test.rule.is_none_or(|rule| rule == reason && reason.runs()));
                prop_assert!(reason.runs() || cut != Cut::Everything);
            }
        }
    }

    #[test]
    fn a_cutoff_keeps_what_reaches_it_and_the_top_few(tests in any_tests(), cutoff in 0.0..1.2, top in 0_usize..5) {
        for (test, reason) in tests.iter().zip(select(&tests, Cut::Score(cutoff), top)) {
            let above = tests.iter().filter(|other| other.rule.is_none() && other.score > test.score).count();
            prop_assert_eq!(reason.runs(), test.rule.is_some() || test.score >= cutoff || above < top);
        }
    }

    #[test]
    fn a_budget_is_filled_and_only_rules_exceed_it(tests in any_tests(), budget in 0.0..100.0) {
        let reasons = select(&tests, Cut::Budget { cost: budget, workers: 1 }, 0);
        let spent: f64 = tests.iter().zip(&reasons).filter(|(_, reason)| reason.runs()).map(|(test, _)| test.cost).sum();
        prop_assert!(spent <= budget + 1e-9 || !reasons.contains(&Reason::WithinBudget));
        prop_assert!(tests.iter().zip(&reasons).all(|(test, reason)| reason.runs() || spent + test.cost > budget));
    }
}
