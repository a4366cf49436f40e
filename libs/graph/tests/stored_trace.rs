//! Format 1 of the coverage trace is released, so its bytes and its hashes must not change.
#![allow(clippy::unwrap_used)]

use serde_json::json;
use shortlist_graph::coverage::CoverageTrace;

const SOURCE: &[u8] = include_bytes!("samples/statements.py");

/// The trace that version 0.4.0 makes of the coverage below. Never regenerate it.
const RELEASED_TRACE: &[u8] = include_bytes!("samples/statements-trace-1.bin");

#[test]
fn a_trace_is_encoded_as_the_release_encodes_it() {
    // The markers are spelled as numbers, as the pytest hook writes them.
    let lines = json!({"0": [1], "1": [4_294_967_295_u32], "2": [0], "12": [0, 1], "4294967295": [1]});
    let files = json!({"m.py": lines, "m.c": lines, "data.txt": {"0": [0]}});
    let coverage =
        serde_json::from_value(json!({"tests": ["a", "b"], "files": files, "unsure": [1]})).unwrap();
    let mut trace = CoverageTrace::new(coverage, |_| Some(SOURCE.into())).unwrap();
    trace.commit = Some("abc".to_owned());
    trace.variant = Some("linux".to_owned());

    // Both are compressed afresh, since another version of the compressor may choose other bytes.
    let released = CoverageTrace::from_bytes(RELEASED_TRACE).unwrap();
    assert_eq!(trace.to_bytes().unwrap(), released.to_bytes().unwrap());
}
