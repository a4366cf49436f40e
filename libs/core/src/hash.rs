//! Short hashes that are the same on every machine and in every release.

/// The first four bytes of the BLAKE3 hash of `bytes`.
pub fn four_bytes(bytes: &[u8]) -> [u8; 4] {
    let [a, b, c, d, ..] = *blake3::hash(bytes).as_bytes();
    [a, b, c, d]
}

/// The first `digits` hexadecimal digits, of 64, of the BLAKE3 hash of `bytes`.
pub fn hex(bytes: &[u8], digits: usize) -> String {
    blake3::hash(bytes).to_hex().chars().take(digits).collect()
}
