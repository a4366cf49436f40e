//! Values as compressed bytes, and a map that unpacks only the parts that are asked for.

use std::collections::BTreeMap;
use std::io;
use std::sync::OnceLock;

use serde::de::{DeserializeOwned, Error as _};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::{ByteBuf, Bytes};

const MAX_UNPACKED_BYTES: usize = 1 << 31;
const ENTRIES_IN_PART: usize = 256;

pub fn pack(value: &(impl Serialize + ?Sized)) -> io::Result<Vec<u8>> {
    zstd::bulk::compress(&postcard::to_stdvec(value).map_err(io::Error::other)?, 1)
}

pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    let stated = zstd::zstd_safe::get_frame_content_size(bytes).ok().flatten().unwrap_or(0);
    let plain = zstd::bulk::decompress(bytes, MAX_UNPACKED_BYTES.min(stated as usize))?;
    postcard::from_bytes(&plain).map_err(io::Error::other)
}

/// For `#[serde(with)]`, as is [`deserialize`].
pub fn serialize<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(&pack(value).map_err(S::Error::custom)?)
}

pub fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    unpack(<&Bytes>::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// Sorted by name. A change names a few of a repository's files, so it pays for a few parts.
#[derive(Clone, Debug)]
pub struct PackedMap<V>(Vec<Part<V>>);

#[derive(Clone, Debug)]
struct Part<V> {
    /// Its names start here.
    first: String,
    /// None once the entries may differ from them.
    bytes: Option<ByteBuf>,
    entries: OnceLock<BTreeMap<String, V>>,
}

impl<V: DeserializeOwned> Part<V> {
    fn entries(&self) -> &BTreeMap<String, V> {
        // The file's checksum has vouched for the bytes.
        self.entries
            .get_or_init(|| self.bytes.as_ref().and_then(|bytes| unpack(bytes).ok()).unwrap_or_default())
    }

    fn edit<T>(&mut self, edit: impl FnOnce(&mut BTreeMap<String, V>) -> T) -> T {
        self.entries();
        let mut entries = self.entries.take().unwrap_or_default();
        let result = edit(&mut entries);
        (self.bytes, self.entries) = (None, entries.into());
        result
    }
}

impl<V: DeserializeOwned> PackedMap<V> {
    fn place_of(&self, name: &str) -> usize {
        self.0.partition_point(|part| *part.first <= *name).saturating_sub(1)
    }

    pub fn get(&self, name: &str) -> Option<&V> {
        self.0[self.place_of(name)].entries().get(name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn insert(&mut self, name: String, value: V) {
        let place = self.place_of(&name);
        self.0[place].edit(|entries| entries.insert(name, value));
    }

    /// An entry that is missing starts as the default.
    pub fn update<T>(&mut self, name: &str, update: impl FnOnce(&mut V) -> T) -> T
    where
        V: Default,
    {
        let place = self.place_of(name);
        self.0[place].edit(|entries| update(entries.entry(name.to_owned()).or_default()))
    }

    /// Unpacks all of it, as [`Self::retain`] does.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|part| part.entries().keys()).map(String::as_str)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&mut V) -> bool) {
        self.0.iter_mut().for_each(|part| part.edit(|entries| entries.retain(|_, value| keep(value))));
    }
}

impl<V> FromIterator<(String, V)> for PackedMap<V> {
    fn from_iter<I: IntoIterator<Item = (String, V)>>(entries: I) -> Self {
        Self(vec![Part { first: String::new(), bytes: None, entries: BTreeMap::from_iter(entries).into() }])
    }
}

impl<V> Default for PackedMap<V> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<V: Serialize + DeserializeOwned> Serialize for PackedMap<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut parts: Vec<(&str, ByteBuf)> = Vec::new();
        for part in &self.0 {
            if let Some(bytes) = &part.bytes {
                parts.push((&part.first, bytes.clone()));
                continue;
            }
            let entries = Vec::from_iter(part.entries());
            let pieces = entries.len().div_ceil(ENTRIES_IN_PART).max(1);
            for piece in entries.chunks(entries.len().div_ceil(pieces).max(1)) {
                parts.push((piece[0].0, pack(piece).map_err(S::Error::custom)?.into()));
            }
        }
        parts.serialize(serializer)
    }
}

impl<'de, V> Deserialize<'de> for PackedMap<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let part = |(first, bytes)| Part { first, bytes: Some(bytes), entries: OnceLock::new() };
        let parts = Vec::from_iter(Vec::deserialize(deserializer)?.into_iter().map(part));
        Ok(if parts.is_empty() { Self::default() } else { Self(parts) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_plain_map_does_through_edits_and_storing() {
        let (mut packed, mut plain) = (PackedMap::<u32>::default(), BTreeMap::<String, u32>::new());
        for round in 0..12_u32 {
            for name in (0..round * 90).map(|step| ((step * 7_919 + round * 104_729) % 3_001).to_string()) {
                packed.update(&name, |value| *value += round);
                *plain.entry(name).or_default() += round;
            }
            if round % 5 == 4 {
                packed.retain(|value| *value > round);
                plain.retain(|_, value| *value > round);
            }
            packed = postcard::from_bytes(&postcard::to_stdvec(&packed).unwrap()).unwrap();
            assert!(packed.clone().names().eq(plain.keys()));
            for name in (0..3_001).step_by(200 - round as usize).map(|name| name.to_string()) {
                assert_eq!(packed.get(&name), plain.get(&name));
            }
        }
        packed = postcard::from_bytes(&postcard::to_stdvec(&packed).unwrap()).unwrap();
        packed.get("1500");
        assert!(
            packed.0.len() > 5 && packed.0.iter().filter(|part| part.entries.get().is_some()).count() == 1
        );
    }
}
