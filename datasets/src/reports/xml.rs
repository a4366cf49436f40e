//! Streams an XML report to the builder of its format. Keeps no test output.

use std::io::BufRead;

use quick_xml::encoding::DecodingReader;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::document::{Document, Fallible, Parsed};
use super::tags::Tags;
use super::{junit, trx};

/// XML that nests deeper is refused, so that it cannot use up the memory.
const MAX_DEPTH: usize = 1_000;

/// Makes a document from the tags of one XML format.
pub trait Builder {
    /// An element starts. Its `name` is in lower case.
    fn open(&mut self, name: &str, tag: &BytesStart<'_>) -> Fallible<()>;
    /// The innermost open element ends.
    fn close(&mut self);
    /// The input has ended, with every element closed.
    fn finish(self: Box<Self>) -> Document;
}

/// Reads XML in the format that its root element shows.
pub fn parse(input: impl BufRead) -> Fallible<Parsed> {
    let mut reader = Reader::from_reader(Tags::new(DecodingReader::new(input)));
    reader.config_mut().expand_empty_elements = true;
    let mut builder: Option<Box<dyn Builder>> = None;
    let mut buffer = Vec::new();
    let mut depth = 0_usize;
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer).map_err(|cause| {
            let cause = std::error::Error::source(&cause).unwrap_or(&cause);
            format!("the XML is truncated or malformed near byte {}: {cause}", reader.get_ref().position)
        })?;
        match event {
            // The decoder can be changed only before it has read past the first `>`.
            Event::Decl(declaration)
                if reader.get_ref().position == (declaration.len() + "<??>".len()) as u64
                    && !declaration.contains('>') =>
            {
                if let Some(encoding) =
                    declaration.encoder().filter(|encoding| encoding.is_ascii_compatible())
                {
                    reader.get_mut().input.set_encoding(encoding);
                }
            }
            Event::Start(tag) => {
                let name = tag.local_name().as_ref().to_ascii_lowercase();
                let builder = match (&mut builder, name.as_str()) {
                    (Some(builder), _) => builder,
                    (None, "testsuites" | "testsuite" | "testcase") => {
                        builder.insert(Box::<junit::Builder>::default())
                    }
                    (None, "testrun") => builder.insert(Box::<trx::Builder>::default()),
                    (None, _) => return Ok(Parsed::Foreign(tag.name().as_ref().to_owned())),
                };
                depth += 1;
                if depth > MAX_DEPTH {
                    return Err(format!("exceeds the limit of {MAX_DEPTH} levels"));
                } else if reader.get_ref().declares_entities {
                    return Err(
                        "declares XML entities, which no test runner writes and Shortlist does not expand"
                            .to_owned(),
                    );
                }
                builder.open(&name, &tag)?;
            }
            Event::End(_) => {
                depth = depth.saturating_sub(1);
                if let Some(builder) = &mut builder {
                    builder.close();
                }
            }
            Event::Eof if depth > 0 => return Err("is truncated: the XML ends inside an element".to_owned()),
            Event::Eof => return Ok(Parsed::Report(builder.ok_or("is empty or not XML")?.finish())),
            _ => {}
        }
    }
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
