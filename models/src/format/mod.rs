//! Models and priors as files. `docs/formats.md` describes them.
//!
//! Nothing that is declared here may change once released. To store more, add a section and read it as
//! optional. To change or remove a section, raise the format's number and keep reading the one before.

mod feature_names;
mod model_file;
mod prior_file;
mod stored;
mod suite_sections;
