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
/// XML with an unknown root is foreign unless a suite starts within this many elements.
const MAX_ELEMENTS_BEFORE_SUITE: usize = 1_000;

/// Reads XML in the format that its root element shows, or JUnit's suites inside any other root.
pub fn parse(input: impl BufRead) -> Fallible<Parsed> {
    let mut reader = Reader::from_reader(Tags::new(DecodingReader::new(input)));
    reader.config_mut().expand_empty_elements = true;
    let mut builder: Option<Box<dyn Builder>> = None;
    let mut unknown_root: Option<String> = None;
    let mut elements_before_suite = 0;
    let mut buffer = Vec::new();
    let mut depth = 0_usize;
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer);
        if let Some(root) = &unknown_root
            && builder.is_none()
            && (matches!(event, Err(_) | Ok(Event::Eof)) || elements_before_suite > MAX_ELEMENTS_BEFORE_SUITE)
        {
            return Ok(Parsed::Foreign(root.clone()));
        }
        let event = event.map_err(|cause| {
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
                if builder.is_none() {
                    builder = builder_for(tag.local_name().as_ref(), depth);
                }
                depth += 1;
                let Some(builder) = &mut builder else {
                    unknown_root.get_or_insert_with(|| tag.name().as_ref().to_owned());
                    elements_before_suite += 1;
                    continue;
                };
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
            Event::Eof => {
                let document = builder.ok_or("is empty or not XML")?.finish();
                return Ok(match unknown_root {
                    // PHPUnit's configuration has suites too.
                    Some(root) if document.elements.is_empty() => Parsed::Foreign(root),
                    _ => Parsed::Report(document),
                });
            }
            _ => {}
        }
    }
}

/// The builder for the format that starts with this element, which lies inside `depth` others.
fn builder_for(name: &str, depth: usize) -> Option<Box<dyn Builder>> {
    // Below the root the letter case counts, since the `<TestSuite>` of Boost.Test is not JUnit's.
    let is_junit_root =
        || ["testsuites", "testsuite", "testcase"].iter().any(|root| name.eq_ignore_ascii_case(root));
    match name {
        // Eclipse writes `<testrun>`, and .NET `<TestRun>`.
        "testrun" | "testsuites" | "testsuite" => Some(Box::<junit::Builder>::default()),
        _ if depth > 0 => None,
        _ if is_junit_root() => Some(Box::<junit::Builder>::default()),
        _ if name.eq_ignore_ascii_case("testrun") => Some(Box::<trx::Builder>::default()),
        _ => None,
    }
}
