//! Values as plain bytes, in the postcard format.

use std::io;

use serde::{Deserialize, Serialize};

/// Gives a value's bytes. They hold its fields in order, and neither names nor types.
pub fn encode(value: &(impl Serialize + ?Sized)) -> io::Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(io::Error::other)
}

/// Decodes a value from the start of `bytes`, and gives it with the bytes that follow.
pub fn decode_first<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> io::Result<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).map_err(io::Error::other)
}

/// Decodes a value from all of `bytes`. Bytes that are left over show that they were written as another type.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> io::Result<T> {
    let (value, rest) = decode_first(bytes)?;
    if !rest.is_empty() {
        return Err(io::Error::other("bytes are left over"));
    }
    Ok(value)
}
