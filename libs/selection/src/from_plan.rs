//! Following a plan that another job wrote.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use shortlist_core::Rule;
use shortlist_core::wording::short_commit;
use shortlist_datasets::git::GitChange;
use shortlist_models::cut::{Cut, Reason};
use shortlist_project::ci::Environment;
use shortlist_project::{ChangeArgs, JobContext, Mode, Project};

use crate::decision::Decision;
use crate::plan::Plan;
use crate::select::{SelectionContext, Selector, Split};

impl SelectionContext<'_> {
    /// The split is of the plan as written, so that all shards agree on it whatever each then adds.
    pub fn follow(self, mut plan: Plan) -> Result<(Plan, Option<Split>)> {
        let split = self.args.shard.map(|shard| Split::by_duration(&plan, shard));
        if let Some(request) = self.args.request(self.environment)? {
            plan.run_everything(Rule::Requested, request);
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
        let by_rule = selector.plan(Decision::new(Cut::RulesOnly, Rule::Ignored, "")).selected;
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

/// What the flags leave open is taken from the plan, so that the record matches what was selected for.
pub fn context_of_plan(
    args: &ChangeArgs,
    plan: &Plan,
    project: &Project,
    environment: &Environment,
    purpose: Mode,
) -> Result<JobContext> {
    let branch = args.branch.clone().or(plan.branch.clone());
    let variant = args.variant.clone().or(plan.variant.clone());
    let mut context =
        JobContext::find(&ChangeArgs { branch, variant, ..args.clone() }, project, environment, purpose)?;
    if let Some((planned, head)) = plan.commit.as_deref().zip(context.commit.as_deref()) {
        ensure!(
            planned == head,
            "is a plan for commit {}, and HEAD is {}",
            short_commit(planned),
            short_commit(head)
        );
    }
    ensure!(plan.suite == project.suite, "is a plan for the suite `{}`", plan.suite);
    if let Some((planned, named)) = plan.variant.as_ref().zip(args.variant.as_ref()) {
        ensure!(planned == named, "is a plan for the variant `{planned}`");
    }
    if !args.names_a_change() && !plan.change.is_empty() {
        let (change, base) = (plan.change.clone(), plan.base.clone());
        context.change = Ok(GitChange { change, base, ..GitChange::default() });
    }
    Ok(context)
}
