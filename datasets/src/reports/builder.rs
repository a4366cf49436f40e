//! What the reader of one XML format is given, and what it must do with it.

use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;

use super::document::{Document, Fallible};

/// Makes a document from the tags of one XML format.
pub trait Builder {
    /// An element starts. Its `name` is in lower case.
    fn open(&mut self, name: &str, tag: &BytesStart<'_>) -> Fallible<()>;
    /// The innermost open element ends.
    fn close(&mut self);
    /// The input has ended, with every element closed.
    fn finish(self: Box<Self>) -> Document;
}

/// The attributes of one tag, with their names in lower case.
pub struct Attributes(Vec<(String, String)>);

impl Attributes {
    /// Reads them from a tag, and trims their values.
    pub fn of(tag: &BytesStart<'_>) -> Fallible<Self> {
        let malformed = |cause: &dyn std::fmt::Display| {
            format!("<{}> has a malformed attribute: {cause}", tag.name().as_ref())
        };
        let mut pairs = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|cause| malformed(&cause))?;
            // Producers write escapes that XML forbids. Left as written, they still name the case.
            let value =
                attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or(attribute.value.clone());
            pairs.push((attribute.key.as_ref().to_ascii_lowercase(), value.trim().to_owned()));
        }
        Ok(Self(pairs))
    }

    /// An attribute's value, unless it is absent or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    /// The first of these attributes that is present, or nothing.
    pub fn text(&self, names: &[&str]) -> String {
        names.iter().find_map(|name| self.get(name)).unwrap_or_default().to_owned()
    }
}
