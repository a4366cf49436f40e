//! How two jobs relate: whether they run the same tests, and whether they run side by side.

use shortlist_datasets::mark::MarkedJob;

/// What a job does with its plan.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It runs the tests itself.
    RunsTests,
    /// It only plans, and any job may follow its plan.
    Plans,
}

/// Whether the two are one job of the pipeline, in any run and with any number of shards.
pub(super) fn is_same_job(one: &MarkedJob, other: &MarkedJob) -> bool {
    one.suite == other.suite && one.variant == other.variant && has_same_name(one, other)
}

/// A shard's number is often a part of its job's name, as in GitLab's `tests 2/4`.
fn has_same_name(one: &MarkedJob, other: &MarkedJob) -> bool {
    if one.shard.is_none() && other.shard.is_none() {
        return one.name == other.name;
    }
    let letters = |job: &MarkedJob| Some(job.name.as_ref()?.replace(|c: char| !c.is_alphabetic(), ""));
    letters(one) == letters(other)
}

/// Whether a failure that `lost` saw could be in the tests of `job`.
pub(super) fn may_share_tests(lost: &MarkedJob, job: &MarkedJob, role: Role) -> bool {
    let variants_fit = lost.variant.is_none() || job.variant.is_none() || lost.variant == job.variant;
    let names_fit = role == Role::Plans
        || lost.name.is_none()
        || job.name.is_none()
        || has_same_name(lost, job)
        // Tests move between shards, whatever their jobs are called.
        || (lost.shard.is_some() && job.shard.is_some());
    lost.suite == job.suite && variants_fit && names_fit
}

/// Whether the two are of one run, in any attempt. Where runs have no names, their commits stand in.
pub(super) fn is_same_run(one: &MarkedJob, other: &MarkedJob) -> bool {
    one.run == other.run && (one.run.is_some() || one.commit == other.commit)
}

/// Whether the two have the same suite, name, variant and shard.
pub(super) fn has_same_place(one: &MarkedJob, other: &MarkedJob) -> bool {
    one.suite == other.suite
        && one.name == other.name
        && one.variant == other.variant
        && one.shard == other.shard
}

/// Whether the two are parts of one attempt at a run, and neither is a retry of the other.
pub(super) fn are_parallel(one: &MarkedJob, other: &MarkedJob) -> bool {
    if !is_same_run(one, other) || one.attempt != other.attempt {
        return false;
    }
    if has_same_place(one, other) {
        // The jobs of a matrix may share one name. GitLab's retry has the same name and another id.
        return one.run.is_some() && one.name.is_some() && one.id == other.id;
    }
    // Two runs without names differ if they split the tests differently.
    one.run.is_some() || one.variant != other.variant || shard_count(one) == shard_count(other)
}

/// How many shards share the job's tests.
pub(super) fn shard_count(job: &MarkedJob) -> u32 {
    job.shard.map_or(1, |shard| shard.count)
}
