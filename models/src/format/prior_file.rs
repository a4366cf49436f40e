//! The prior as a file.

use shortlist_codec::envelope::Envelope;

use super::model_file::{open, seal};
use crate::error::Result;
use crate::prior::Prior;

impl Prior {
    const ENVELOPE: Envelope = Envelope { kind: "prior", version: 1 };

    /// `docs/model.md` says how it is made.
    pub fn built_in() -> Result<Self> {
        Self::from_bytes(include_bytes!("../../prior.bin"))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        seal(Self::ENVELOPE, self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        open(Self::ENVELOPE, bytes)
    }
}
