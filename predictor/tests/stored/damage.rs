//! Damages one packed part of a model, for tests of both programs.

/// The first bytes of every Zstandard frame.
const FRAME_START: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
/// A part's bytes follow its first name and their own length, which takes at most this many bytes.
const MAX_LENGTH_BYTES: usize = 3;
const CHECKSUM_BYTES: usize = 32;

/// Gives a model's heading, and its body with the part that starts at `first_name` made undecodable.
/// The caller adds the checksum of that body.
pub fn with_undecodable_part<'a>(model: &'a [u8], first_name: &str) -> (&'a [u8], Vec<u8>) {
    let (heading, rest) = model.split_at(model.iter().position(|byte| *byte == b'\n').unwrap() + 1);
    let mut body = rest[CHECKSUM_BYTES..].to_vec();
    let follows_name =
        |at: usize| (1..=MAX_LENGTH_BYTES).any(|gap| body[..at - gap].ends_with(first_name.as_bytes()));
    let frame =
        (MAX_LENGTH_BYTES..body.len()).find(|at| body[*at..].starts_with(&FRAME_START) && follows_name(*at));
    body[frame.unwrap()] = 0;
    (heading, body)
}
