//! The folder that holds records and archives.

pub mod archive;
pub mod folder;
mod header;
pub mod layout;
pub mod mark;
pub mod origin;
pub mod record_file;
