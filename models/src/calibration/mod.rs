//! Sets the cutoff for a recall target, from the scores that past runs had before their outcomes were known.
//!
//! `evidence` keeps what the runs showed, `miss_curve` estimates from it what any cutoff misses, and `cutoff`
//! picks the one for a target. `docs/model.md` describes the method.
//!
//! The constants were tuned together, by the means of the closed-loop replay over the benchmark histories.

pub mod cutoff;
pub mod estimate;
pub mod evidence;
pub mod histogram;
mod miss_curve;
pub mod recall_target;
mod starting_shares;
#[cfg(test)]
mod tests;
