//! Keeps credentials out of the messages that git and S3 servers give.

use regex::Regex;

/// An environment variable holds a secret if its name has one of these in it.
const SECRET_WORDS: [&str; 5] = ["KEY", "SECRET", "TOKEN", "PASSW", "CREDENTIAL"];
/// A shorter value, such as `true`, is no secret, and hiding it would garble the message.
const MIN_SECRET_BYTES: usize = 6;
/// Each regular expression, and what replaces its matches.
const REPLACEMENTS: [(&str, &str); 3] = [
    // An S3 error may quote the whole signed request, so only its code is kept.
    (r"(?s)(<\?xml.*)?<Error>.*<Code>(\w+)</Code>.*", "$2"),
    // A URL may have a user and a password.
    (r"://[^\s'\x22]*@", "://***@"),
    // A URL's query may have a signature.
    (r"(://[^\s?]*)\?\S+", "$1"),
];

/// Removes from a message the values of secret environment variables, and the credentials in URLs.
pub fn redact(message: &str) -> String {
    let mut message = message.to_owned();
    for (name, value) in std::env::vars_os() {
        if let Some(value) = value.to_str()
            && is_secret(&name.to_string_lossy(), value)
        {
            message = message.replace(value, "***");
        }
    }
    for (pattern, replacement) in REPLACEMENTS {
        // It is better to show nothing than a message that has not been checked.
        let Ok(pattern) = Regex::new(pattern) else { return String::new() };
        message = pattern.replace_all(&message, replacement).into_owned();
    }
    message
}

fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    value.len() >= MIN_SECRET_BYTES && SECRET_WORDS.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_credentials_and_s3_errors_their_request() {
        assert_eq!(redact("at https://me:pw@host/a?sig=1 now"), "at https://***@host/a now");
        assert_eq!(
            redact("403: <?xml?><Error><Code>Denied</Code><Request>x</Request></Error>"),
            "403: Denied"
        );
    }
}
