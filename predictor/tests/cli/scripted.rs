//! `shortlist run` with a few lines of shell for a runner, so that only `sh` is needed.

use shortlist_core::Record;

use crate::support::Output;
use crate::trained::Trained;

/// A test fails while a file named `broken` lists it. The names of those that ran are added to `ran`.
pub const COMMANDS: &str = r#"
[commands]
list = "ls tests/*.py"
run = '''
status=0
while read -r test; do
    echo "$test" >> ran
    mark=
    if grep -qsxF "$test" broken; then mark='<failure/>' status=3; fi
    echo "<testcase name='it' file='$test' time='1.5'>$mark</testcase>"
done < "$SHORTLIST_SELECTION" > "$SHORTLIST_REPORTS/report.xml"
echo "partial=$SHORTLIST_PARTIAL"
exit $status
'''
"#;

impl Trained {
    /// A trained project whose runner is [`COMMANDS`].
    pub fn scripted(settings: &str) -> Self {
        let project = Self::new();
        project.configure(&format!("{settings}\n{COMMANDS}"));
        project.write(".git/info/exclude", "ran\nbroken\n*.json\ntests.txt\n");
        project
    }

    /// `words` holds variables, flags or both. With no `CI=true` among them, this is local mode.
    pub fn job(&self, words: &str) -> Output {
        self.command("run", &format!("PATH=/usr/bin:/bin {words}"))
    }

    /// The tests that have run since this was last asked.
    pub fn take_ran(&self) -> Vec<String> {
        let ran = std::fs::read_to_string(self.path("ran")).unwrap_or_default();
        self.write("ran", "");
        ran.lines().map(str::to_owned).collect()
    }

    /// The one record that the project has. Any other number fails the test.
    pub fn only_record(&self) -> Record {
        let [record] = self.records().try_into().unwrap();
        record
    }
}
