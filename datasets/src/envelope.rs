//! A versioned, checksummed file: a line that names its kind and version, the body's hash, and the compressed body.

use std::fmt::Display;
use std::io::{Read, Write};

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_UNPACKED_BYTES: u64 = 8 << 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unusable(String),
    #[error("{kind} format {version} needs a newer Shortlist")]
    Newer { kind: &'static str, version: String },
}

#[derive(Clone, Copy)]
pub struct Envelope {
    pub kind: &'static str,
    pub version: u32,
}

impl Envelope {
    pub fn heading(self) -> String {
        format!("shortlist {} {}\n", self.kind, self.version)
    }

    pub fn seal(self, content: &impl Serialize) -> Result<Vec<u8>, Error> {
        let failed =
            |cause: &dyn Display| Error::Unusable(format!("the {} cannot be written: {cause}", self.kind));
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::default());
        packer
            .write_all(&postcard::to_stdvec(content).map_err(|cause| failed(&cause))?)
            .map_err(|cause| failed(&cause))?;
        let body = packer.finish().map_err(|cause| failed(&cause))?;
        Ok([self.heading().as_bytes(), blake3::hash(&body).as_bytes(), &body].concat())
    }

    pub fn open<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T, Error> {
        let kind = self.kind;
        let damaged = |cause: &dyn Display| Error::Unusable(format!("the {kind} is damaged: {cause}"));
        let rest = bytes.strip_prefix(format!("shortlist {kind} ").as_bytes());
        let rest =
            rest.ok_or_else(|| Error::Unusable(format!("it is damaged, or not a Shortlist {kind}")))?;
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
        postcard::from_bytes(&unpacked).map_err(|cause| damaged(&cause))
    }
}
