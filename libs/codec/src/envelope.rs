//! A versioned, checksummed file: a line that names its kind and version, the body's hash, and the body.

use std::fmt::Display;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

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

/// The hash in a file's heading, which tells it from any other.
pub type Stamp = [u8; blake3::OUT_LEN];

/// Takes the file's first bytes, or all.
pub fn stamp(bytes: &[u8]) -> Option<Stamp> {
    bytes[memchr::memchr(b'\n', bytes)? + 1..].first_chunk().copied()
}

impl Envelope {
    pub fn heading(self) -> String {
        format!("shortlist {} {}\n", self.kind, self.version)
    }

    /// With a deflated body.
    pub fn seal(self, content: &impl Serialize) -> Result<Vec<u8>, Error> {
        let mut packer = DeflateEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&self.encode(content)?).map_err(|cause| self.unwritable(&cause))?;
        Ok(self.wrap(&packer.finish().map_err(|cause| self.unwritable(&cause))?))
    }

    pub fn open<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T, Error> {
        let mut unpacked = Vec::new();
        DeflateDecoder::new(self.body(bytes)?)
            .take(MAX_UNPACKED_BYTES)
            .read_to_end(&mut unpacked)
            .map_err(|cause| self.damaged(&cause))?;
        self.decode(&unpacked)
    }

    pub fn encode(self, content: &impl Serialize) -> Result<Vec<u8>, Error> {
        postcard::to_stdvec(content).map_err(|cause| self.unwritable(&cause))
    }

    pub fn decode<'a, T: Deserialize<'a>>(self, bytes: &'a [u8]) -> Result<T, Error> {
        postcard::from_bytes(bytes).map_err(|cause| self.damaged(&cause))
    }

    pub fn wrap(self, body: &[u8]) -> Vec<u8> {
        [self.heading().as_bytes(), blake3::hash(body).as_bytes(), body].concat()
    }

    /// Once its version and its checksum are shown to be right.
    pub fn body(self, bytes: &[u8]) -> Result<&[u8], Error> {
        let kind = self.kind;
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
        let (hash, body) = sealed.ok_or_else(|| self.damaged(&"its heading is incomplete"))?;
        if version != self.version.to_string() || blake3::hash(body) != *hash {
            return Err(self.damaged(&"its checksum does not match"));
        }
        Ok(body)
    }

    fn unwritable(self, cause: &dyn Display) -> Error {
        Error::Unusable(format!("the {} cannot be written: {cause}", self.kind))
    }

    fn damaged(self, cause: &dyn Display) -> Error {
        Error::Unusable(format!("the {} is damaged: {cause}", self.kind))
    }
}
