//! Reading text and replacing files whole.

use std::fs;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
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

/// What the name of a file starts with while it is being written.
pub const DRAFT: &str = ".tmp";

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Readers see the old content or the new, never a part.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = folder_of(path);
    fs::create_dir_all(folder).in_file(folder)?;
    let mut draft = tempfile::Builder::new()
        .prefix(DRAFT)
        .make_in(folder, |draft| File::create_new(draft))
        .in_file(path)?;
    draft.as_file_mut().write_all(bytes).in_file(path)?;
    draft.as_file().sync_all().in_file(path)?;
    draft.persist(path).map_err(|failure| Error::file(path, failure.error))?;
    Ok(())
}

/// For a file that others are deleted for: its name too outlasts a power cut.
pub fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let old_folders = path.ancestors().skip(1).filter(|folder| folder.exists()).count();
    write_atomically(path, bytes)?;
    let new_folders = path.ancestors().skip(1).filter(|folder| folder.exists()).count() - old_folders;
    path.ancestors().take(1 + new_folders).try_for_each(sync_name)
}

/// Makes the entry for `path` in its folder durable.
pub fn sync_name(path: &Path) -> Result<()> {
    let folder = folder_of(path);
    // Windows cannot open a folder, and some network file systems cannot sync one.
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(cause)
            if cfg!(unix) && !matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) =>
        {
            Err(Error::file(folder, cause))
        }
        _ => Ok(()),
    }
}

/// One that is gone already is no error.
pub fn remove_file(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.in_file(path),
    }
}
