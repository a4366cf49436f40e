//! The model as one versioned, checksummed file. `docs/formats.md` describes the layout.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io::{Read, Write};

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use shortlist_features::{Feature, StateFormat1};

use crate::{Error, Ledger, Ranker, Result, SuiteModel};

const MAX_UNPACKED_BYTES: u64 = 8 << 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Model {
    pub suites: BTreeMap<String, SuiteModel>,
    /// The ids of the records that the suites have folded in.
    pub folded: BTreeSet<String>,
}

impl Model {
    /// Any change to a stored type, or to the features, needs a new version and a migration.
    const ENVELOPE: Envelope = Envelope { kind: "model", version: 2 };

    /// Of any suite.
    pub fn newest_run(&self) -> Option<Timestamp> {
        self.suites.values().filter_map(|suite| suite.ledger.newest_run()).max()
    }

    /// The share of its runs that are older than this.
    pub fn share_before(&self, time: Timestamp) -> f64 {
        let suites = || self.suites.values();
        let older: u32 = suites().map(|suite| suite.ledger.runs_before(time, suite.state.runs())).sum();
        f64::from(older) / f64::from(suites().map(|suite| suite.state.runs()).sum::<u32>().max(1))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Self::ENVELOPE.seal(self)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(b"shortlist model 1\n") {
            return Self::ENVELOPE.open(bytes);
        }
        let (suites, folded): Format1 = Envelope { version: 1, ..Self::ENVELOPE }.open(bytes)?;
        let migrate = |(name, (state, ledger, rankers)): (String, (StateFormat1, _, _))| {
            (name, SuiteModel { state: state.into(), ledger, rankers, ..SuiteModel::default() })
        };
        Ok(Self { suites: suites.into_iter().map(migrate).collect(), folded })
    }
}

/// Postcard writes a struct as it does a tuple of its fields.
type Format1 = (BTreeMap<String, (StateFormat1, Ledger, Vec<Ranker>)>, BTreeSet<String>);

/// A line that names the kind and version, the body's hash, and the compressed body.
pub(crate) struct Envelope {
    pub kind: &'static str,
    pub version: u32,
}

impl Envelope {
    pub fn seal(&self, content: &impl Serialize) -> Result<Vec<u8>> {
        let failed =
            |cause: &dyn Display| Error::Stored(format!("the {} cannot be written: {cause}", self.kind));
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::default());
        packer
            .write_all(&postcard::to_stdvec(&(feature_names(), content)).map_err(|cause| failed(&cause))?)
            .map_err(|cause| failed(&cause))?;
        let body = packer.finish().map_err(|cause| failed(&cause))?;
        let heading = format!("shortlist {} {}\n", self.kind, self.version);
        Ok([heading.as_bytes(), blake3::hash(&body).as_bytes(), &body].concat())
    }

    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        let kind = self.kind;
        let damaged = |cause: &dyn Display| Error::Stored(format!("the {kind} is damaged: {cause}"));
        let rest = bytes.strip_prefix(format!("shortlist {kind} ").as_bytes());
        let rest = rest.ok_or_else(|| Error::Stored(format!("it is damaged, or not a Shortlist {kind}")))?;
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (version, rest) = (String::from_utf8_lossy(&rest[..digits]), &rest[digits..]);
        if version.parse().is_ok_and(|version: u64| version > self.version.into()) {
            return Err(Error::Newer { kind, version: version.into_owned() });
        }
        let sealed =
            rest.strip_prefix(b"\n").and_then(|rest| rest.split_first_chunk::<{ blake3::OUT_LEN }>());
        let (hash, body) = sealed.ok_or_else(|| damaged(&"its heading is incomplete"))?;
        if version != self.version.to_string() || blake3::hash(body) != *hash {
            return Err(damaged(&"its checksum does not match"));
        }
        let mut unpacked = Vec::new();
        DeflateDecoder::new(body)
            .take(MAX_UNPACKED_BYTES)
            .read_to_end(&mut unpacked)
            .map_err(|cause| damaged(&cause))?;
        let (features, content): (Vec<&str>, _) =
            postcard::take_from_bytes(&unpacked).map_err(|cause| damaged(&cause))?;
        if features != feature_names() {
            return Err(Error::Stored(format!(
                "the {kind} was trained on other features than this Shortlist has"
            )));
        }
        postcard::from_bytes(content).map_err(|cause| damaged(&cause))
    }
}

/// Trees know features by position, so the names are stored with them.
fn feature_names() -> Vec<&'static str> {
    Feature::ALL.iter().map(|feature| feature.name()).collect()
}
