//! Leaves test output out of XML before the parser sees it, since the parser holds each text whole.

use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, Error, Read, Result};

/// A longer attribute, such as a failure's message, keeps its start and a hash of the rest.
const MAX_VALUE_BYTES: usize = 4 << 10;
/// XML with a longer tag is refused, so that it cannot use up the memory.
const MAX_TAG_BYTES: usize = 1 << 20;

/// Reads the tags of UTF-8 XML, one at a time.
pub struct Tags<R> {
    /// The whole XML.
    pub input: R,
    /// How many bytes of the input have been read.
    pub position: u64,
    /// The input has had an `<!ENTITY` declaration so far.
    pub declares_entities: bool,
    tag: Vec<u8>,
    /// How many bytes of `tag` the parser has taken.
    handed_out: usize,
}

impl<R: BufRead> Tags<R> {
    /// Starts at the beginning of the input.
    pub fn new(input: R) -> Self {
        Self { input, position: 0, declares_entities: false, tag: Vec::new(), handed_out: 0 }
    }

    fn next_tag(&mut self) -> Result<()> {
        self.tag.clear();
        self.handed_out = 0;
        while self.pass(b'<', |_| {})? {
            self.tag.push(b'<');
            self.copy_tag()?;
            match self.tag.as_slice() {
                b"<!--" => self.skip_past(b"--")?,
                b"<![" => self.skip_past(b"]]")?,
                declaration @ [b'<', b'!', ..] => {
                    self.declares_entities |= declaration.starts_with(b"<!ENTITY")
                }
                _ => break,
            }
            self.tag.clear();
        }
        Ok(())
    }

    /// Stops early at the start of a comment, of character data, or of a document type's declarations.
    fn copy_tag(&mut self) -> Result<()> {
        while let Some(&byte) = self.input.fill_buf()?.first() {
            self.advance(1);
            self.tag.push(byte);
            match (byte, self.tag[1]) {
                (b'>', _) | (b'[', b'!') => break,
                (b'-', _) if self.tag == b"<!--" => break,
                (b'"' | b'\'', kind) if kind != b'?' => self.copy_value(byte)?,
                _ => {}
            }
            if self.tag.len() > MAX_TAG_BYTES {
                return Err(Error::other("a tag exceeds the limit of 1 MiB"));
            }
        }
        Ok(())
    }

    fn copy_value(&mut self, quote: u8) -> Result<()> {
        let mut tag = std::mem::take(&mut self.tag);
        let end = tag.len() + MAX_VALUE_BYTES;
        let mut rest: Option<DefaultHasher> = None;
        let closed = self.pass(quote, |bytes| {
            let (kept, left) = bytes.split_at(bytes.len().min(end - tag.len()));
            tag.extend(kept);
            if !left.is_empty() {
                rest.get_or_insert_default().write(left);
            }
        })?;
        if let Some(rest) = rest {
            tag.truncate(std::str::from_utf8(&tag).map_or_else(|cut| cut.valid_up_to(), str::len));
            tag.extend(format!("{:x}", rest.finish()).bytes());
        }
        if closed {
            tag.push(quote);
        }
        self.tag = tag;
        Ok(())
    }

    /// Moves past the first `>` that comes after `ending`.
    fn skip_past(&mut self, ending: &[u8; 2]) -> Result<()> {
        loop {
            let mut last = [0; 2];
            let remember = |bytes: &[u8]| {
                for byte in &bytes[bytes.len().saturating_sub(2)..] {
                    last = [last[1], *byte];
                }
            };
            if !self.pass(b'>', remember)? || last == *ending {
                return Ok(());
            }
        }
    }

    /// Shows the bytes up to `delimiter`, and moves past it. False if the input ends first.
    fn pass(&mut self, delimiter: u8, mut see: impl FnMut(&[u8])) -> Result<bool> {
        loop {
            let bytes = self.input.fill_buf()?;
            let found = memchr::memchr(delimiter, bytes);
            let length = found.unwrap_or(bytes.len());
            see(&bytes[..length]);
            self.advance(length + usize::from(found.is_some()));
            if found.is_some() || length == 0 {
                return Ok(found.is_some());
            }
        }
    }

    fn advance(&mut self, bytes: usize) {
        self.input.consume(bytes);
        self.position += bytes as u64;
    }
}

impl<R: BufRead> BufRead for Tags<R> {
    fn fill_buf(&mut self) -> Result<&[u8]> {
        if self.handed_out == self.tag.len() {
            self.next_tag()?;
        }
        Ok(&self.tag[self.handed_out..])
    }

    fn consume(&mut self, bytes: usize) {
        self.handed_out += bytes;
    }
}

impl<R: BufRead> Read for Tags<R> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}
