//! Keeps credentials out of the messages that git and S3 servers give.

use regex::Regex;

pub fn redact(message: &str) -> String {
    let is_secret = |name: &str| {
        ["KEY", "SECRET", "TOKEN", "PASSW", "CREDENTIAL"]
            .iter()
            .any(|word| name.to_uppercase().contains(word))
    };
    let mut message = message.to_owned();
    for (name, value) in std::env::vars_os() {
        if let Some(value) =
            value.to_str().filter(|value| value.len() >= 6 && is_secret(&name.to_string_lossy()))
        {
            message = message.replace(value, "***");
        }
    }
    let patterns = [
        // An S3 error may quote the whole signed request.
        (r"(?s)(<\?xml.*)?<Error>.*<Code>(\w+)</Code>.*", "$2"),
        (r"://[^\s'\x22]*@", "://***@"),
        (r"(://[^\s?]*)\?\S+", "$1"),
    ];
    for (pattern, replacement) in patterns {
        message = Regex::new(pattern)
            .map(|pattern| pattern.replace_all(&message, replacement).into_owned())
            .unwrap_or_default();
    }
    message
}
