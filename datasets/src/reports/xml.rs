//! Streams an XML report to the builder of its format. Keeps no test output.

use std::io::BufRead;

use quick_xml::Reader;
use quick_xml::encoding::DecodingReader;
use quick_xml::events::Event;

use super::builder::Builder;
use super::document::{Fallible, Parsed};
use super::tags::Tags;
use super::{junit, trx};

/// XML that nests deeper is refused, so that it cannot use up the memory.
const MAX_DEPTH: usize = 1_000;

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
