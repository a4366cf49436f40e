//! Following a plan that another job wrote.

use std::collections::HashMap;

use anyhow::Result;
use shortlist_models::selection::{Cut, Reason};

use super::ruling::Decision;
use super::{SelectionContext, Selector, Split};
use crate::Plan;

impl SelectionContext<'_> {
    /// The split is of the plan as written, so that all shards agree on it whatever each then adds.
    pub fn follow(self, mut plan: Plan) -> Result<(Plan, Option<Split>)> {
        let split = self.args.shard.map(|shard| Split::by_duration(&plan, shard));
        if let Some(request) = self.args.request(self.environment)? {
            plan.run_everything("requested", request);
        } else if plan.variant.is_none() && self.args.change.variant.is_some() && !self.context.is_local {
            self.add_needs_of_variant(&mut plan)?;
        }
        Ok((plan, split))
    }

    /// One plan may serve a whole matrix, but knows nothing of each leg's clock, failures and new tests.
    fn add_needs_of_variant(self, plan: &mut Plan) -> Result<()> {
        let selector = Selector::new(self, plan.test_list())?;
        if let Err(Decision { rule, reason, .. }) = selector.check_variant_clock() {
            plan.observe(rule, &reason);
            return Ok(());
        }
        let by_rule = selector.plan(Decision::new(Cut::RulesOnly, "", "")).selected;
        let by_rule: HashMap<String, Reason> =
            by_rule.into_iter().map(|test| (test.test, test.reason)).collect();
        let mut tests = plan.take_tests();
        tests
            .iter_mut()
            .for_each(|test| test.reason = by_rule.get(&test.test).copied().unwrap_or(test.reason));
        plan.set_tests(tests);
        Ok(())
    }
}
