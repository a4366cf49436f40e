//! Values as compressed bytes. To pack a value is to encode it and compress it with Zstandard.

use std::borrow::Cow;
use std::io;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::encoding::{decode, encode};
use crate::stored::Stores;

/// No value is unpacked to more than this, whatever size its bytes claim.
const MAX_UNPACKED_BYTES: u64 = 1 << 31;
/// The fastest of Zstandard's ordinary levels.
const COMPRESSION_LEVEL: i32 = 1;

/// Encodes and compresses a value.
pub fn pack(value: &(impl Serialize + ?Sized)) -> io::Result<Vec<u8>> {
    zstd::bulk::compress(&encode(value)?, COMPRESSION_LEVEL)
}

/// Gives back the value that [`pack`] was given. It fails unless the value takes up all the bytes.
pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    let Ok(Some(size)) = zstd::zstd_safe::get_frame_content_size(bytes) else {
        return Err(io::Error::other("the bytes are not a Zstandard frame of a known size"));
    };
    decode(&zstd::bulk::decompress(bytes, size.min(MAX_UNPACKED_BYTES) as usize)?)
}

/// The stored type `S`, packed. When it is read from a file, it borrows the file's bytes.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Packed<'a, S> {
    /// What [`pack`] made of the value.
    #[serde(borrow, with = "serde_bytes")]
    pub(crate) bytes: Cow<'a, [u8]>,
    stored_type: PhantomData<S>,
}

impl<S: Serialize + DeserializeOwned> Packed<'_, S> {
    /// Packs a value.
    pub fn new(value: &S) -> io::Result<Self> {
        pack(value).map(Self::from_bytes)
    }

    /// Takes bytes that were packed from an `S` before.
    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), stored_type: PhantomData }
    }

    /// Decodes the value.
    pub fn unpack(&self) -> io::Result<S> {
        unpack(&self.bytes)
    }
}

impl<Live, S: Stores<Live> + Serialize + DeserializeOwned> Stores<Live> for Packed<'_, S> {
    fn store(live: &Live) -> io::Result<Self> {
        Self::new(&S::store(live)?)
    }

    fn restore(self) -> io::Result<Live> {
        self.unpack()?.restore()
    }
}
