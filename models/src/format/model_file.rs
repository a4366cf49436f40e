//! The model as one file: a set of sections, one of which holds a further set for each suite.

use std::collections::BTreeMap;

use serde_bytes::Bytes;
use shortlist_codec::envelope::Envelope;
use shortlist_codec::packed_map::PackedParts;
use shortlist_codec::sections::{Section, SectionReader, SectionWriter, Splitter};

use super::feature_names::{check_feature_names, feature_names};
use super::stored::provenance::{StoredBase, StoredUnnamedRecords};
use super::suite_sections;
use crate::error::Result;
use crate::ingested::PackedRecords;
use crate::model::{LazyModel, Model};

/// The format that is written.
const FORMAT_5: Envelope = Envelope { kind: "model", version: 5 };
/// It has the same sections as format 5 began with, one after another and without names.
const FORMAT_4: Envelope = Envelope { kind: "model", version: 4 };

const FEATURES: Section<Vec<String>> = Section::named("features");
const SUITES: Section<Vec<(String, &Bytes)>> = Section::named("suites");
const RECORD_IDS: Section<PackedParts<()>> = Section::named("record_ids");
const UNNAMED_RECORDS: Section<StoredUnnamedRecords> = Section::named("unnamed_records");
const BASE: Section<StoredBase> = Section::named("base");

impl Model {
    /// The bytes of its file, in the newest format.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut suites = Vec::new();
        for (name, suite) in &self.suites {
            suites.push((name, suite_sections::write(suite)?));
        }
        let suites: Vec<_> =
            suites.iter().map(|(name, bytes)| ((*name).clone(), Bytes::new(bytes))).collect();
        let ingested = self.ingested.to_packed();

        let mut sections = SectionWriter::default();
        sections.put(FEATURES, &feature_names())?;
        sections.put(SUITES, &suites)?;
        sections.put(RECORD_IDS, &ingested.ids)?;
        sections.put(UNNAMED_RECORDS, &ingested.unnamed)?;
        if let Some(base) = &self.base {
            sections.put(BASE, base)?;
        }
        Ok(FORMAT_5.wrap(&sections.finish()?))
    }

    /// Opens a file of any released format. It fails if any part cannot be decoded.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        LazyModel::open(bytes, |_| true)?.into_whole()
    }
}

impl LazyModel {
    /// Opens a file of any released format, with the suites that are `wanted`. The others cost only their checksum.
    pub fn open(bytes: &[u8], wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let model = if bytes.starts_with(FORMAT_4.heading().as_bytes()) {
            let sections = SectionReader::from_unnamed(FORMAT_4.body(bytes)?, split_format_4)?;
            read(sections, wanted, |suite| SectionReader::from_unnamed(suite, suite_sections::split_format_4))
        } else {
            read(SectionReader::new(FORMAT_5.body(bytes)?)?, wanted, SectionReader::new)
        };
        Ok(model?)
    }
}

/// `sections_of` finds the sections in one suite's bytes.
fn read<'a>(
    sections: SectionReader<'a>,
    wanted: impl Fn(&str) -> bool,
    sections_of: impl Fn(&'a [u8]) -> shortlist_codec::Result<SectionReader<'a>>,
) -> shortlist_codec::Result<LazyModel> {
    sections.read_all(|sections| {
        let features: Vec<String> = sections.required(FEATURES)?;
        check_feature_names(FORMAT_5, &features)?;
        let stored_suites: Vec<(String, &Bytes)> = sections.required(SUITES)?;
        let mut suites = BTreeMap::new();
        for (name, bytes) in stored_suites {
            if wanted(&name) {
                suites.insert(name, sections_of(bytes)?.read_all(suite_sections::read)?);
            }
        }
        let ingested = PackedRecords {
            ids: sections.required(RECORD_IDS)?,
            unnamed: sections.required(UNNAMED_RECORDS)?,
        };
        Ok(Model { suites, ingested, base: sections.optional(BASE)? })
    })
}

fn split_format_4(splitter: &mut Splitter<'_>) -> shortlist_codec::Result<()> {
    splitter.take(FEATURES)?;
    splitter.take(SUITES)?;
    splitter.take(RECORD_IDS)?;
    splitter.take(UNNAMED_RECORDS)?;
    splitter.take_if_present(BASE)
}
