//! The user's command line, and edits to the part of it that the runner reads.

#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// The wrappers and the runner's own name, such as `uv run pytest`.
    pub head: Vec<String>,
    pub arguments: Vec<String>,
}

impl CommandLine {
    /// Where the options end: at `--`, if there is one.
    fn end(&self) -> usize {
        self.arguments.iter().position(|word| word == "--").unwrap_or(self.arguments.len())
    }

    pub fn add(&mut self, option: impl Into<String>) {
        self.arguments.insert(self.end(), option.into());
    }

    /// Removes a flag that takes no value, and says whether it was there.
    pub fn take_flag(&mut self, names: &[&str]) -> bool {
        let (length, rest) = (self.end(), self.arguments.split_off(self.end()));
        self.arguments.retain(|word| !names.contains(&word.as_str()));
        let was_there = self.arguments.len() < length;
        self.arguments.extend(rest);
        was_there
    }

    /// Removes an option, written as `--name value`, `--name=value` or `-nvalue`, and gives its last value.
    pub fn take(&mut self, names: &[&str]) -> Option<String> {
        let rest = self.arguments.split_off(self.end());
        let mut words = std::mem::take(&mut self.arguments).into_iter();
        let mut value = None;
        while let Some(word) = words.next() {
            let joined = names.iter().find_map(|name| {
                let tail = word.strip_prefix(name)?;
                tail.strip_prefix('=').or(Some(tail).filter(|_| name.len() == 2))
            });
            match joined {
                _ if names.contains(&word.as_str()) => value = words.next(),
                Some(joined) => value = Some(joined.to_owned()),
                None => self.arguments.push(word),
            }
        }
        self.arguments.extend(rest);
        value
    }

    pub fn value(&self, names: &[&str]) -> Option<String> {
        self.clone().take(names)
    }

    /// Fails if one of these flags, with which a runner runs no test, is there.
    pub fn ensure_tests_run(&self, flags: &[&str]) -> anyhow::Result<()> {
        let found = flags.iter().find(|flag| self.arguments[..self.end()].iter().any(|word| word == *flag));
        found.map_or(Ok(()), |flag| Err(anyhow::anyhow!("with {flag}, none would run")))
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.head.iter().chain(&self.arguments)
    }
}
