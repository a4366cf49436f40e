//! What a test is. This is the only module that knows how the names of tests are written.
//!
//! A runner or a report builds a [`TestName`] from a test's parts. Lists, results and records keep the name
//! and its [`TestKind`]. All other code asks a [`TestIdentity`], and never takes a name apart itself.
//! [`ListedName`] reads the other spellings that users and tools have for the same tests.

mod hints;
mod kind;
mod listed;
mod name;
mod parts;
mod syntax;

pub use hints::{Location, Namespace};
pub use kind::TestKind;
pub(crate) use kind::deserialize_known_kind;
pub use listed::{BazelLabel, ListedName, Unit, class_named_after, pytest_id_of_context};
pub use name::TestName;
pub use parts::TestIdentity;
pub use syntax::rust_module_of;
