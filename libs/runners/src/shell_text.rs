//! Finds the simple commands in a line of shell, and where each of their words stands.

use std::ops::Range;

/// These words of the shell's grammar may stand before a command.
const PREFIXES: [&str; 12] =
    ["if", "then", "elif", "else", "fi", "do", "done", "{", "}", "!", "time", "exec"];
/// A line with one of these commands is not taken apart, since its commands may repeat or not be commands at all.
const UNREADABLE_COMMANDS: [&str; 5] = ["while", "until", "case", "function", "trap"];

/// One simple command. All places are byte offsets in the line.
#[derive(Debug, Default)]
pub struct SimpleCommand {
    /// The program and its arguments, without quotes and not expanded. A command that only sets variables has none.
    pub words: Vec<String>,
    /// Where the program's name starts.
    pub program_at: usize,
    /// Where it all stands, with its variables and its redirections.
    pub span: Range<usize>,
    /// Where each redirection of its output stands.
    pub outputs: Vec<Range<usize>>,
}

/// A line of shell, taken apart.
#[derive(Debug, Default)]
pub struct ShellText {
    /// The commands, in the order in which they are written.
    pub commands: Vec<SimpleCommand>,
    /// Whether a command may fail and so decide which other runs, as with `||` or `if`.
    pub has_branches: bool,
}

impl ShellText {
    /// Gives None for a line with a construct that this does not read, such as a here-document.
    pub fn read(text: &str) -> Option<Self> {
        let mut read = Self::default();
        let mut command = SimpleCommand::default();
        let mut at = 0;
        while at < text.len() {
            let rest = &text[at..];
            if rest.starts_with("<<") || rest.starts_with("()") {
                return None;
            } else if rest.starts_with([' ', '\t']) {
                at += 1;
            } else if rest.starts_with("\\\n") {
                at += "\\\n".len();
            } else if rest.starts_with('#') {
                at += rest.find('\n').unwrap_or(rest.len());
            } else if let Some(length) = redirection_length(rest) {
                let target = text.len() - rest[length..].trim_start().len();
                let span = at..word_end(text, target)?;
                if rest[..length].contains('>') {
                    command.outputs.push(span.clone());
                }
                at = span.end;
                command.extend_over(span);
            } else if rest.starts_with(['&', '|', ';', '\n', '(', ')']) {
                read.has_branches |= rest.starts_with("||");
                read.commands.push(std::mem::take(&mut command));
                at += if rest.starts_with("&&") { "&&".len() } else { 1 };
            } else {
                let span = at..word_end(text, at)?;
                let word = &text[span.clone()];
                at = span.end;
                if command.span.is_empty() && PREFIXES.contains(&word) {
                    read.has_branches |= word == "if";
                } else {
                    command.add_word(word, span)?;
                }
            }
        }
        read.commands.push(command);
        read.commands.retain(|command| !command.span.is_empty());
        Some(read)
    }
}

impl SimpleCommand {
    fn add_word(&mut self, word: &str, span: Range<usize>) -> Option<()> {
        let is_first = self.words.is_empty();
        if is_first && UNREADABLE_COMMANDS.contains(&word) {
            return None;
        }
        if is_first {
            self.program_at = span.start;
        }
        if !(is_first && is_assignment(word)) {
            self.words.push(shlex::split(word)?.join(" "));
        }
        self.extend_over(span);
        Some(())
    }

    fn extend_over(&mut self, span: Range<usize>) {
        let start = if self.span.is_empty() { span.start } else { self.span.start };
        self.span = start..span.end;
    }
}

fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

/// The length of the operator, if the text starts with one such as `>`, `2>&` or `&>>`.
fn redirection_length(text: &str) -> Option<usize> {
    let operator = text.strip_prefix(|first: char| first.is_ascii_digit() || first == '&').unwrap_or(text);
    let target = operator.strip_prefix(['<', '>'])?.trim_start_matches(['>', '&', '|']);
    Some(text.len() - target.len())
}

/// Where the word that starts at `start` ends. Gives None if a quote or a bracket stays open.
fn word_end(text: &str, start: usize) -> Option<usize> {
    let mut closers: Vec<char> = Vec::new();
    let mut previous = ' ';
    let mut letters = text[start..].char_indices();
    while let Some((offset, letter)) = letters.next() {
        match (closers.last().copied(), letter) {
            (Some(closer), _) if letter == closer => {
                closers.pop();
            }
            (Some('\''), _) => {}
            (_, '\\') => {
                letters.next();
            }
            (_, '(') if previous == '$' => closers.push(')'),
            (_, '{') if previous == '$' => closers.push('}'),
            (_, '`') => closers.push('`'),
            (Some('"'), _) => {}
            (_, '"' | '\'') => closers.push(letter),
            (Some(_), '(') => closers.push(')'),
            (None, ' ' | '\t' | '\n' | '&' | '|' | ';' | '(' | ')' | '<' | '>') => {
                return Some(start + offset);
            }
            _ => {}
        }
        previous = letter;
    }
    closers.is_empty().then_some(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_only_at_the_shells_own_operators() {
        for (text, expected) in [
            ("A='x y' jest -t 'a && b' 2>&1 | tee log", Some("jest,-t,a && b / tee,log")),
            ("(cd é;vitest)&&echo \"$(a; b)\" # c; d", Some("cd,é / vitest / echo,$(a; b)")),
            ("if [ -n \"$CI\" ]; then exec jest >out a; fi", Some("[,-n,$CI,] / jest,a")),
            ("mocha \\\n a\\;b &>log", Some("mocha,a;b")),
            ("while true; do jest; done", None),
            ("cat <<END\njest\nEND", None),
            ("jest 'open", None),
        ] {
            let words =
                |read: ShellText| Vec::from_iter(read.commands.iter().map(|each| each.words.join(",")));
            assert_eq!(
                ShellText::read(text).map(|read| words(read).join(" / ")).as_deref(),
                expected,
                "{text}"
            );
        }
    }
}
