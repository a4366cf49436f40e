//! A set of named sections, to which a later release can add without a new format.
//!
//! A reader takes a new section as [optional](SectionReader::optional), because older files lack it.
//! A reader that meets a section that it does not know refuses the whole set. It could not keep that
//! section up to date, nor tell whether the section is what makes a test run.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use crate::encoding::{decode, decode_first, encode};
use crate::error::{Error, Result};
use crate::stored::Stores;

/// The name of a section, and the stored type `S` that it holds. Once released, neither may change.
pub struct Section<S> {
    name: &'static str,
    stored_type: PhantomData<S>,
}

impl<S> Section<S> {
    /// Declares a section. No other in the same set may have this name.
    pub const fn named(name: &'static str) -> Self {
        Self { name, stored_type: PhantomData }
    }

    fn undecodable(&self, cause: impl Display) -> Error {
        damaged(format!("the section `{}` cannot be decoded: {cause}", self.name))
    }
}

fn damaged(problem: impl Display) -> Error {
    Error::Unusable(format!("it is damaged: {problem}"))
}

fn unwritable(cause: impl Display) -> Error {
    Error::Unusable(format!("a section cannot be written: {cause}"))
}

/// Collects sections, and gives their bytes as a map from each name to its content.
#[derive(Default)]
pub struct SectionWriter {
    sections: BTreeMap<&'static str, ByteBuf>,
}

impl SectionWriter {
    /// Adds a section that holds `live`.
    pub fn put<Live, S: Stores<Live> + Serialize>(&mut self, section: Section<S>, live: &Live) -> Result<()> {
        let bytes = S::store(live).and_then(|stored| encode(&stored)).map_err(unwritable)?;
        if self.sections.insert(section.name, bytes.into()).is_some() {
            return Err(unwritable(format!("two are named `{}`", section.name)));
        }
        Ok(())
    }

    /// The bytes of the whole set.
    pub fn finish(self) -> Result<Vec<u8>> {
        encode(&self.sections).map_err(unwritable)
    }
}

/// Hands out each section of a set once, and decodes it only then.
pub struct SectionReader<'a> {
    unread: BTreeMap<&'a str, &'a Bytes>,
}

impl<'a> SectionReader<'a> {
    /// Lets `read` take the sections that it knows, and fails if any is left.
    pub fn read_all<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let value = read(&mut self)?;
        match self.unread.into_keys().next() {
            Some(name) => Err(Error::UnknownSection(name.to_owned())),
            None => Ok(value),
        }
    }

    /// Finds the sections in bytes from a [`SectionWriter`].
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        match decode(bytes) {
            Ok(unread) => Ok(Self { unread }),
            Err(cause) => Err(damaged(format!("its sections cannot be listed: {cause}"))),
        }
    }

    /// Finds the sections in bytes that hold them one after another, with no names. `split` says which they are.
    pub fn from_unnamed(
        bytes: &'a [u8],
        split: impl FnOnce(&mut Splitter<'a>) -> Result<()>,
    ) -> Result<Self> {
        let mut splitter = Splitter { rest: bytes, found: BTreeMap::new() };
        split(&mut splitter)?;
        if !splitter.rest.is_empty() {
            return Err(damaged("bytes follow its last section"));
        }
        Ok(Self { unread: splitter.found })
    }

    /// Decodes a section that every file has.
    pub fn required<Live, S: Stores<Live> + Deserialize<'a>>(&mut self, section: Section<S>) -> Result<Live> {
        let name = section.name;
        self.optional(section)?.ok_or_else(|| damaged(format!("the section `{name}` is missing")))
    }

    /// Decodes a section that a file may lack. One that is there and cannot be decoded is still an error.
    pub fn optional<Live, S>(&mut self, section: Section<S>) -> Result<Option<Live>>
    where
        S: Stores<Live> + Deserialize<'a>,
    {
        let Some(bytes) = self.unread.remove(section.name) else { return Ok(None) };
        decode(bytes).and_then(S::restore).map(Some).map_err(|cause| section.undecodable(cause))
    }
}

/// Gives names to sections that were written one after another. Only its type tells where each one ends.
pub struct Splitter<'a> {
    rest: &'a [u8],
    found: BTreeMap<&'a str, &'a Bytes>,
}

impl<'a> Splitter<'a> {
    /// Takes the next bytes as this section.
    pub fn take<S: Deserialize<'a>>(&mut self, section: Section<S>) -> Result<()> {
        let (_, rest) = decode_first::<S>(self.rest).map_err(|cause| section.undecodable(cause))?;
        self.found.insert(section.name, Bytes::new(&self.rest[..self.rest.len() - rest.len()]));
        self.rest = rest;
        Ok(())
    }

    /// Takes a section that was written as an `Option`: a byte that says whether it follows.
    pub fn take_if_present<S: Deserialize<'a>>(&mut self, section: Section<S>) -> Result<()> {
        let (is_present, rest) = decode_first(self.rest).map_err(|cause| section.undecodable(cause))?;
        self.rest = rest;
        if is_present { self.take(section) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUNS: Section<u32> = Section::named("runs");
    const OWNER: Section<String> = Section::named("owner");

    fn written(owner: Option<&str>) -> Vec<u8> {
        let mut writer = SectionWriter::default();
        writer.put(RUNS, &300).unwrap();
        if let Some(owner) = owner {
            writer.put(OWNER, &owner.to_owned()).unwrap();
        }
        writer.finish().unwrap()
    }

    fn both(sections: &mut SectionReader<'_>) -> Result<(u32, Option<String>)> {
        Ok((sections.required(RUNS)?, sections.optional(OWNER)?))
    }

    #[test]
    fn an_optional_section_may_be_missing_and_a_required_one_may_not() {
        for owner in [None, Some("ann")] {
            let read = SectionReader::new(&written(owner)).unwrap().read_all(both).unwrap();
            assert_eq!(read, (300, owner.map(str::to_owned)));
        }
        let error = SectionReader::new(&written(None)).unwrap().required::<String, _>(OWNER).unwrap_err();
        assert!(error.to_string().contains("`owner` is missing") && !error.needs_newer_release(), "{error}");
    }

    #[test]
    fn an_unknown_section_needs_a_newer_release() {
        let bytes = written(Some("ann"));
        let only_runs =
            SectionReader::new(&bytes).unwrap().read_all(|sections| sections.required::<u32, _>(RUNS));
        let error = only_runs.unwrap_err();
        assert!(error.to_string().contains("`owner`") && error.needs_newer_release(), "{error}");
    }

    #[test]
    fn a_section_must_be_used_up_even_if_it_is_optional() {
        let bytes = written(Some("ann"));
        let as_number = SectionReader::new(&bytes).unwrap().optional::<u32, u32>(Section::named("owner"));
        assert!(as_number.unwrap_err().to_string().contains("left over"));
    }

    #[test]
    fn unnamed_sections_read_as_named_ones_do() {
        let read = |bytes: &[u8]| {
            let sections = SectionReader::from_unnamed(bytes, |splitter| {
                splitter.take(RUNS)?;
                splitter.take_if_present(OWNER)
            });
            sections?.read_all(both)
        };
        for owner in [None, Some("ann".to_owned())] {
            let bytes = encode(&(300_u32, &owner)).unwrap();
            assert_eq!(read(&bytes).unwrap(), (300, owner));
            assert!(read(&[&bytes[..], &[0]].concat()).is_err());
        }
    }
}
