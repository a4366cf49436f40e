//! Parses a record's header and its lineage from the start of its JSON.

use std::fmt;

use jiff::Timestamp;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use shortlist_core::{Lineage, Record, RecordHeader, RunKey};

/// Gives the header if `json`, which may be cut off anywhere, holds all of it in this release's format.
pub(super) fn parse_header(json: &[u8]) -> Option<RecordHeader> {
    let mut fields = HeaderFields::default();
    // serde_json reports an error when a visitor stops early, so the fields say whether this worked.
    let _ = serde_json::Deserializer::from_slice(json).deserialize_map(&mut fields);
    if fields.format != Some(Record::FORMAT) {
        return None;
    }
    Some(RecordHeader {
        id: fields.id?,
        key: fields.key?,
        time: fields.time?,
        sequence: fields.sequence?,
        branch: fields.branch?,
        commit: fields.commit?,
    })
}

/// Gives the lineage if `json`, which may be cut off anywhere, holds at least its code.
pub(super) fn parse_lineage(json: &[u8]) -> Option<Lineage> {
    // Quotes within a JSON string are escaped, so only a field's name can match.
    let json = String::from_utf8_lossy(json);
    let (_, rest) = json.split_once(r#","lineage":"#)?;
    if let Ok(whole) = Lineage::deserialize(&mut serde_json::Deserializer::from_str(rest)) {
        return Some(whole);
    }
    let (code, _) = rest.split_once(r#","earlier""#)?;
    Some(Lineage { code: serde_json::from_str(&format!("{code}}}")).ok()?, ..Lineage::default() })
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum FieldName {
    Format,
    Id,
    Key,
    Time,
    Sequence,
    Branch,
    Commit,
    #[serde(other)]
    Other,
}

/// Each field is `None` until it has been read. A JSON `null` is read as `Some(None)`.
#[derive(Default)]
struct HeaderFields {
    format: Option<u32>,
    id: Option<String>,
    key: Option<RunKey>,
    time: Option<Timestamp>,
    sequence: Option<u32>,
    branch: Option<Option<String>>,
    commit: Option<Option<String>>,
}

impl HeaderFields {
    fn is_complete(&self) -> bool {
        matches!(
            self,
            Self {
                format: Some(_),
                id: Some(_),
                key: Some(_),
                time: Some(_),
                sequence: Some(_),
                branch: Some(_),
                commit: Some(_),
            }
        )
    }

    fn read_until_complete<'de, A: MapAccess<'de>>(&mut self, mut map: A) -> Result<(), A::Error> {
        // The next key is read before stopping, which shows that the last value was not a number cut short.
        while let Some(name) = map.next_key()?
            && !self.is_complete()
        {
            match name {
                FieldName::Format => self.format = Some(map.next_value()?),
                FieldName::Id => self.id = Some(map.next_value()?),
                FieldName::Key => self.key = Some(map.next_value()?),
                FieldName::Time => self.time = Some(map.next_value()?),
                FieldName::Sequence => self.sequence = Some(map.next_value()?),
                FieldName::Branch => self.branch = Some(map.next_value()?),
                FieldName::Commit => self.commit = Some(map.next_value()?),
                FieldName::Other => {
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut HeaderFields {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a record")
    }

    /// Stores the fields only if they were read without an error.
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let mut fields = HeaderFields::default();
        fields.read_until_complete(map)?;
        *self = fields;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_anywhere_gives_the_right_header_or_none() {
        let json = br#"{"format":1,"id":"a","key":{"suite":"s","run":"r","attempt":1},"branch":null,
            "commit":"c","time":"2025-03-31T14:30:00Z","sequence":123,"results":[]}"#;
        let whole = parse_header(json).unwrap();
        assert_eq!(
            (whole.sequence, whole.branch.as_deref(), whole.commit.as_deref()),
            (123, None, Some("c"))
        );
        for length in 0..json.len() {
            assert!(parse_header(&json[..length]).is_none_or(|header| header == whole), "{length}");
        }
    }
}
