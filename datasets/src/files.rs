//! Reading text and replacing files whole.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, InFile, Result};

const MAX_TEXT_BYTES: u64 = 4 << 30;

/// Reads UTF-8, or the encoding that a byte-order mark names.
pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read_decoded(path)?)
        .map_err(|_| Error::file(path, "is not UTF-8 text; save it as UTF-8"))
}

pub(crate) fn read_decoded(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path).in_file(path)?;
    if file.metadata().in_file(path)?.len() > MAX_TEXT_BYTES {
        return Err(Error::file(path, "is larger than the limit of 4 GiB"));
    }
    let mut bytes = Vec::new();
    decoded(file).read_to_end(&mut bytes).in_file(path)?;
    Ok(bytes)
}

pub(crate) fn decoded(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input)
}

/// Sorted, and without hidden files and folders. A missing folder has none.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut folders = Vec::from_iter(folder.try_exists().in_file(folder)?.then(|| folder.to_owned()));
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).in_file(&folder)? {
            let entry = entry.in_file(&folder)?;
            if !entry.file_name().as_encoded_bytes().starts_with(b".") {
                let is_folder = entry.file_type().in_file(&folder)?.is_dir();
                if is_folder { &mut folders } else { &mut files }.push(entry.path());
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder).in_file(folder)?;
    let mut draft =
        tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft)).in_file(path)?;
    draft.write_all(bytes).in_file(path)?;
    draft.as_file().sync_all().in_file(path)?;
    draft.persist(path).map_err(|failure| Error::file(path, failure.error))?;
    Ok(())
}
