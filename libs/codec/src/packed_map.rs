//! A map that unpacks only the parts that are asked for.

use std::collections::BTreeMap;
use std::io;
use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::packed::{Packed, unpack};
use crate::stored::{Stores, store_entries};

/// A part is written with at most this many entries. A lookup decodes them all.
const MAX_ENTRIES_IN_PART: usize = 256;

type Entries<V> = BTreeMap<String, V>;

/// A map that is sorted by name, and stored in parts that are packed apart.
///
/// A change names a few of a repository's files, so it pays for a few parts. A part is decoded when it is
/// first needed, so any lookup can fail. A part that cannot be decoded is never taken to be empty.
#[derive(Clone, Debug)]
pub struct PackedMap<V> {
    /// There is always at least one.
    parts: Vec<Part<V>>,
}

/// How a file holds a [`PackedMap`] whose values are stored as `S`: each part's first name, and its entries.
pub type PackedParts<'a, S> = Vec<(String, Packed<'a, Vec<(String, S)>>)>;

#[derive(Clone, Debug)]
struct Part<V> {
    /// It holds the names from this one up to the next part's. The first part holds any before it too.
    first_name: String,
    content: Content<V>,
}

#[derive(Clone, Debug)]
enum Content<V> {
    /// It is as the file had it, so its bytes can be written again without decoding them.
    Unchanged { bytes: Vec<u8>, decode: fn(&[u8]) -> io::Result<Entries<V>>, decoded: OnceLock<Entries<V>> },
    /// It is new, or may differ from what was read.
    Edited(Entries<V>),
}

fn damaged(first_name: &str, cause: &io::Error) -> Error {
    Error::Unusable(format!(
        "it is damaged: the part that starts at `{first_name}` cannot be decoded: {cause}"
    ))
}

impl<V> Part<V> {
    fn entries(&self) -> Result<&Entries<V>> {
        match &self.content {
            Content::Edited(entries) => Ok(entries),
            Content::Unchanged { bytes, decode, decoded } => {
                if let Some(entries) = decoded.get() {
                    return Ok(entries);
                }
                let entries = decode(bytes).map_err(|cause| damaged(&self.first_name, &cause))?;
                Ok(decoded.get_or_init(|| entries))
            }
        }
    }

    fn entries_mut(&mut self) -> Result<&mut Entries<V>> {
        match self.content {
            Content::Edited(ref mut entries) => Ok(entries),
            Content::Unchanged { ref bytes, decode, ref mut decoded } => {
                let entries = match decoded.take() {
                    Some(entries) => entries,
                    None => decode(bytes).map_err(|cause| damaged(&self.first_name, &cause))?,
                };
                self.content = Content::Edited(entries);
                self.entries_mut()
            }
        }
    }
}

impl<V> PackedMap<V> {
    fn part_of(&self, name: &str) -> usize {
        self.parts.partition_point(|part| *part.first_name <= *name).saturating_sub(1)
    }

    fn entries_around(&mut self, name: &str) -> Result<&mut Entries<V>> {
        let part = self.part_of(name);
        self.parts[part].entries_mut()
    }

    /// The value under a name, if there is one.
    pub fn get(&self, name: &str) -> Result<Option<&V>> {
        Ok(self.parts[self.part_of(name)].entries()?.get(name))
    }

    /// Whether there is a value under a name.
    pub fn contains(&self, name: &str) -> Result<bool> {
        Ok(self.get(name)?.is_some())
    }

    /// Puts a value under a name, in place of any other.
    pub fn insert(&mut self, name: String, value: V) -> Result<()> {
        self.entries_around(&name)?.insert(name, value);
        Ok(())
    }

    /// The value under a name, for editing. One that is missing starts as the default.
    pub fn get_or_default(&mut self, name: &str) -> Result<&mut V>
    where
        V: Default,
    {
        Ok(self.entries_around(name)?.entry(name.to_owned()).or_default())
    }

    /// All the names, in order. It unpacks every part.
    pub fn names(&self) -> Result<Vec<&str>> {
        let mut names = Vec::new();
        for part in &self.parts {
            names.extend(part.entries()?.keys().map(String::as_str));
        }
        Ok(names)
    }

    /// Lets `keep` edit each value, and removes those for which it returns false. It unpacks every part.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut V) -> bool) -> Result<()> {
        for part in &mut self.parts {
            part.entries_mut()?.retain(|_, value| keep(value));
        }
        Ok(())
    }

    /// Fails if any part cannot be decoded. It keeps nothing that it decodes, so it needs little memory.
    pub fn check(&self) -> Result<()> {
        for Part { first_name, content } in &self.parts {
            if let Content::Unchanged { bytes, decode, .. } = content {
                decode(bytes).map_err(|cause| damaged(first_name, &cause))?;
            }
        }
        Ok(())
    }
}

impl<V> FromIterator<(String, V)> for PackedMap<V> {
    fn from_iter<I: IntoIterator<Item = (String, V)>>(entries: I) -> Self {
        let content = Content::Edited(entries.into_iter().collect());
        Self { parts: vec![Part { first_name: String::new(), content }] }
    }
}

impl<V> Default for PackedMap<V> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

/// Unchanged parts are copied as they are, so a map must be written as the stored type that it was read as.
impl<V, S: Stores<V> + Serialize + DeserializeOwned> Stores<PackedMap<V>> for PackedParts<'_, S> {
    fn store(map: &PackedMap<V>) -> io::Result<Self> {
        let mut parts = Vec::new();
        for Part { first_name, content } in &map.parts {
            match content {
                Content::Unchanged { bytes, .. } => {
                    parts.push((first_name.clone(), Packed::from_bytes(bytes.clone())));
                }
                Content::Edited(entries) if entries.is_empty() => {}
                Content::Edited(entries) => {
                    // Equal pieces leave each room to grow before it must be split again.
                    let pieces = entries.len().div_ceil(MAX_ENTRIES_IN_PART);
                    for piece in Vec::from_iter(entries).chunks(entries.len().div_ceil(pieces)) {
                        let (first_name, _) = piece[0];
                        parts
                            .push((first_name.clone(), Packed::new(&store_entries(piece.iter().copied())?)?));
                    }
                }
            }
        }
        Ok(parts)
    }

    fn restore(self) -> io::Result<PackedMap<V>> {
        if self.is_empty() {
            return Ok(PackedMap::default());
        }
        let parts = self.into_iter().map(|(first_name, packed)| Part {
            first_name,
            content: Content::Unchanged {
                bytes: packed.bytes.into_owned(),
                decode: |bytes| unpack::<Vec<(String, S)>>(bytes)?.restore(),
                decoded: OnceLock::new(),
            },
        });
        Ok(PackedMap { parts: parts.collect() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::{decode, encode};

    /// Writes a map, and reads it as one of the type `Read`.
    fn reread<Written, Read>(map: &PackedMap<Written>) -> PackedMap<Read>
    where
        Written: Stores<Written> + Serialize + DeserializeOwned,
        Read: Stores<Read> + Serialize + DeserializeOwned,
    {
        let bytes = encode(&PackedParts::<Written>::store(map).unwrap()).unwrap();
        decode::<PackedParts<'_, Read>>(&bytes).unwrap().restore().unwrap()
    }

    #[test]
    fn it_holds_what_a_plain_map_does_through_edits_and_storing() {
        let mut packed = PackedMap::<u32>::default();
        let mut plain = BTreeMap::<String, u32>::new();
        for round in 0..12_u32 {
            for name in (0..round * 90).map(|step| ((step * 7_919 + round * 104_729) % 3_001).to_string()) {
                *packed.get_or_default(&name).unwrap() += round;
                *plain.entry(name).or_default() += round;
            }
            if round % 5 == 4 {
                packed.retain(|value| *value > round).unwrap();
                plain.retain(|_, value| *value > round);
            }
            packed = reread(&packed);
            assert_eq!(packed.clone().names().unwrap(), Vec::from_iter(plain.keys()));
            for name in (0..3_001).step_by(200 - round as usize).map(|name| name.to_string()) {
                assert_eq!(packed.get(&name).unwrap(), plain.get(&name));
            }
        }
    }

    #[test]
    fn a_lookup_unpacks_one_part() {
        let map: PackedMap<u32> = reread::<u32, _>(&(0..2_000).map(|n| (n.to_string(), n)).collect());
        assert_eq!(map.get("1500").unwrap(), Some(&1_500));
        let is_packed = |part: &&Part<u32>| matches!(&part.content, Content::Unchanged { decoded, .. } if decoded.get().is_none());
        assert_eq!((map.parts.len(), map.parts.iter().filter(is_packed).count()), (8, 7));
    }

    #[test]
    fn a_part_with_more_or_fewer_fields_fails_every_use() {
        fn assert_unusable<V: Default>(mut map: PackedMap<V>) {
            assert!(map.get("main").is_err() && map.names().is_err() && map.check().is_err());
            assert!(map.get_or_default("main").is_err() && map.retain(|_| true).is_err());
            // An edit that failed must not leave the part empty.
            assert!(map.insert("topic".to_owned(), V::default()).is_err() && map.contains("main").is_err());
        }
        assert_unusable(reread::<u32, (u32, u32)>(&PackedMap::from_iter([("main".to_owned(), 1)])));
        assert_unusable(reread::<(u32, u32), u32>(&PackedMap::from_iter([("main".to_owned(), (1, 2))])));
    }
}
