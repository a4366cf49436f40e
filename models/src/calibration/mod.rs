//! Sets the cutoff for a recall target, from the scores that past runs had before their outcomes were known.
//!
//! `evidence` keeps what the runs showed, `miss_curve` estimates from it what any cutoff misses, and `cutoff`
//! picks the one for a target. `docs/model.md` describes the method.

pub mod cutoff;
pub mod estimate;
pub mod evidence;
pub mod histogram;
mod miss_curve;
pub mod recall_target;

pub fn tune(name: &str, default: f64) -> f64 {
    static V: std::sync::LazyLock<Vec<(String, f64)>> = std::sync::LazyLock::new(|| {
        std::env::vars()
            .filter_map(|(k, v)| Some((k.strip_prefix("T_")?.to_owned(), v.parse().ok()?)))
            .collect()
    });
    V.iter().find(|(k, _)| k == name).map_or(default, |(_, v)| *v)
}
