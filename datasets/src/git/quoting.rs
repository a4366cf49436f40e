//! Reads paths as git's commands print them.

/// Undoes the quoting that git gives to a path with unusual characters: `"caf\303\251.py"`.
///
/// Text in quotes that git cannot have written only loses the quotes, and other text stays as it is.
pub fn unquote(path: &str) -> String {
    let Some(inside) = path.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return path.to_owned();
    };
    match gix_quote::ansi_c::undo(path.into()) {
        Ok((bytes, consumed)) if consumed == path.len() => String::from_utf8_lossy(&bytes).into_owned(),
        _ => inside.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gits_escapes_are_undone() {
        assert_eq!(unquote(r#""caf\303\251.py""#), "café.py");
        assert_eq!(unquote(r#""a\tb\nc\"d\\e""#), "a\tb\nc\"d\\e");
    }

    #[test]
    fn text_that_git_did_not_quote_keeps_its_characters() {
        assert_eq!(unquote(r"src\new.py"), r"src\new.py");
        assert_eq!(unquote(r#""a" works"#), r#""a" works"#);
        assert_eq!(unquote(r#""src\main.py""#), r"src\main.py");
        assert_eq!(unquote(r#""a" or "b""#), r#"a" or "b"#);
    }
}
