//! A versioned, checksummed file: a line that names its kind and version, the body's hash, and the body.

use std::fmt::Display;
use std::io;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::encoding::{decode, encode};
pub use crate::error::Error;
use crate::error::Result;

/// A body is inflated no further than this, so that a small file cannot take unbounded memory.
const MAX_INFLATED_BYTES: u64 = 8 << 30;

/// One format of one kind of file.
#[derive(Clone, Copy)]
pub struct Envelope {
    /// What the file holds, such as `model`. Its first line and messages about it use this word.
    pub kind: &'static str,
    /// The number of the format.
    pub version: u32,
}

/// The hash of a file's body, which tells the file from any other.
pub type Stamp = [u8; blake3::OUT_LEN];

/// Reads the stamp from the start of a file, without checking it against the body.
pub fn stamp(bytes: &[u8]) -> Option<Stamp> {
    bytes[memchr::memchr(b'\n', bytes)? + 1..].first_chunk().copied()
}

impl Envelope {
    /// The first line of a file in this format.
    pub fn heading(self) -> String {
        format!("shortlist {} {}\n", self.kind, self.version)
    }

    /// Makes a file whose body is one value, deflated.
    pub fn seal(self, content: &impl Serialize) -> Result<Vec<u8>> {
        let deflate = || -> io::Result<Vec<u8>> {
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
            encoder.write_all(&encode(content)?)?;
            encoder.finish()
        };
        match deflate() {
            Ok(body) => Ok(self.wrap(&body)),
            Err(cause) => Err(Error::Unusable(format!("the {} cannot be written: {cause}", self.kind))),
        }
    }

    /// Reads the value from a file that [`Self::seal`] made.
    pub fn open<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T> {
        let mut inflated = Vec::new();
        DeflateDecoder::new(self.body(bytes)?)
            .take(MAX_INFLATED_BYTES)
            .read_to_end(&mut inflated)
            .map_err(|cause| self.damaged(cause))?;
        decode(&inflated).map_err(|cause| self.damaged(cause))
    }

    /// Makes a file with exactly this body.
    pub fn wrap(self, body: &[u8]) -> Vec<u8> {
        [self.heading().as_bytes(), blake3::hash(body).as_bytes(), body].concat()
    }

    /// Gives a file's body, if its kind, its version and its checksum are right.
    pub fn body(self, bytes: &[u8]) -> Result<&[u8]> {
        let Some(rest) = bytes.strip_prefix(self.heading().as_bytes()) else {
            return Err(self.explain_heading(bytes));
        };
        match rest.split_first_chunk() {
            Some((stamp, body)) if blake3::hash(body) == *stamp => Ok(body),
            Some(_) => Err(self.damaged("its checksum does not match")),
            None => Err(self.damaged("its heading is incomplete")),
        }
    }

    /// Says what is wrong with a file that does not start with this format's heading.
    fn explain_heading(self, bytes: &[u8]) -> Error {
        let kind = self.kind;
        let Some(rest) = bytes.strip_prefix(format!("shortlist {kind} ").as_bytes()) else {
            return Error::Unusable(format!("it is damaged, or not a Shortlist {kind}"));
        };
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        match String::from_utf8_lossy(&rest[..digits]).parse::<u64>() {
            Ok(version) if version > self.version.into() => Error::Newer { kind, version },
            Ok(version) if version < self.version.into() && rest.get(digits) == Some(&b'\n') => {
                Error::Older { kind, version }
            }
            _ => self.damaged("its heading is incomplete"),
        }
    }

    /// The error for a file of this kind that is damaged.
    pub fn damaged(self, cause: impl Display) -> Error {
        Error::Unusable(format!("the {} is damaged: {cause}", self.kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTE: Envelope = Envelope { kind: "note", version: 2 };

    #[test]
    fn each_refusal_says_what_is_wrong() {
        let whole = NOTE.seal(&7_u8).unwrap();
        assert_eq!(NOTE.open::<u8>(&whole).unwrap(), 7);
        for (bytes, words) in [
            (Envelope { version: 3, ..NOTE }.seal(&7_u8).unwrap(), "note format 3 needs a newer"),
            (Envelope { version: 1, ..NOTE }.seal(&7_u8).unwrap(), "note format 1 is too old"),
            (Envelope { kind: "list", ..NOTE }.seal(&7_u8).unwrap(), "not a Shortlist note"),
            (whole[..whole.len() - 1].to_vec(), "checksum"),
            (whole[..20].to_vec(), "heading is incomplete"),
            (NOTE.seal(&(7_u8, 8_u8)).unwrap(), "left over"),
        ] {
            let message = NOTE.open::<u8>(&bytes).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }
}
