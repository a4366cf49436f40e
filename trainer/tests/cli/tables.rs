//! Tables as people save them.

use shortlist_core::Record;

use crate::support::{Output, Sandbox};

const RUNS: &str = "run,time,branch\n007,2025-03-13T10:00:00Z,main\n8,2025-03-14T10:00:00Z,\n";
const CHANGES: &str = "run,path,status,old_path,added\n007,src/a.py,renamed,src/b.py,1200\n";
const RESULTS: &str = "run,test,outcome,seconds\n007,=cmd,failed,1.5\n8,\"a,b\",passed,\n";

fn import([runs, changes, results]: [&str; 3]) -> (Sandbox, Output) {
    let project = Sandbox::new();
    for (name, text) in [("runs.csv", runs), ("changes.csv", changes), ("Results.CSV", results)] {
        project.write(&format!("tables/{name}"), text);
    }
    let output = project.run("shortlist-trainer import tables");
    (project, output)
}

#[track_caller]
fn imported(tables: [&str; 3]) -> Vec<Record> {
    let (project, output) = import(tables);
    output.ok();
    project.records()
}

#[test]
fn importing_keeps_every_cell_and_can_be_repeated() {
    let (project, output) = import([RUNS, CHANGES, RESULTS]);
    assert!(output.ok().stdout.contains("2 runs with 2 results"));
    assert!(project.run("shortlist-trainer import tables").ok().stdout.contains("2 were there already"));
    let [first, second] = &project.records()[..] else { unreachable!() };
    assert_eq!((first.key.run.as_str(), first.branch.as_deref(), first.full), ("007", Some("main"), true));
    assert_eq!(
        (first.change.paths(), first.change.files()[0].added),
        (vec!["src/a.py", "src/b.py"], Some(1200))
    );
    assert_eq!((first.results[0].failed(), first.results[0].seconds), (true, Some(1.5)));
    assert_eq!((&*second.results[0].test, second.results[0].seconds, &second.branch), ("a,b", None, &None));
}

#[test]
fn a_spreadsheets_export_reads_like_a_clean_file() {
    let saved = imported([
        "\u{feff}CI runs;;\r\n\r\nRun;Time;Branch\r\n007;13/03/2025 10:00;main\r\n;;\r\n8;14/03/2025 10:00;NULL\r\n",
        "sep=\t\nRUN\tOld Path\tPath\tStatus\tAdded\tNote\n007\tsrc/b.py\tsrc\\a.py\tRenamed\t1,200\tx\n\n",
        "run; test; outcome; seconds\r007; =cmd; FAILED; 1,5\r8;a,b;Passed;N/A",
    ]);
    assert_eq!(saved, imported([RUNS, CHANGES, RESULTS]));
}

#[test]
fn a_bad_table_is_named_with_its_line_and_nothing_is_imported() {
    for (table, from, to, mentions) in [
        (0, "2025-03-14T10:00:00Z", "soon", ["runs.csv", "line 3", "soon"]),
        (0, "8,", "007,", ["runs.csv", "line 3", "twice"]),
        (0, "time", "when", ["runs.csv", "`time`", "column"]),
        (1, "1200", "-1", ["changes.csv", "line 2", "-1"]),
        (2, "failed", "borked", ["Results.CSV", "line 2", "borked"]),
        (2, "\n8,", "\n\n9,", ["Results.CSV", "line 4", "`9`"]),
        (2, "1.5", "\"1,500\"", ["Results.CSV", "line 2", "thousands"]),
        (2, "\"a,b\",passed,", "a,b,passed,2", ["Results.CSV", "more cells", "header"]),
    ] {
        let mut tables = [RUNS, CHANGES, RESULTS];
        let spoiled = tables[table].replace(from, to);
        tables[table] = &spoiled;
        let (project, output) = import(tables);
        output.fails_with(&mentions);
        assert!(project.records().is_empty());
    }
}

#[test]
fn parquet_reads_like_csv_and_its_damage_is_an_error() {
    use shortlist_trainer::history::tables::frame::{Cells, write};
    let (project, _) = import([RUNS, CHANGES, RESULTS]);
    let columns = vec![
        ("run", Cells::Text(vec![Some("007"), Some("8")])),
        ("test", Cells::Text(vec![Some("=cmd"), Some("a,b")])),
        ("outcome", Cells::Text(vec![Some("failed"), Some("passed")])),
        ("seconds", Cells::Numbers(vec![Some(1.5), None])),
    ];
    write(&project.path("tables/results.parquet"), columns).unwrap();
    project.run("shortlist-trainer import tables").fails_with(&["keep one"]);
    std::fs::remove_file(project.path("tables/Results.CSV")).unwrap();
    assert!(project.run("shortlist-trainer import tables").ok().stdout.contains("2 were there already"));
    project.write("tables/results.parquet", "PAR1 damaged PAR1");
    project.run("shortlist-trainer import tables").fails_with(&["results.parquet", "Parquet"]);
}

#[test]
fn a_name_that_looks_like_a_formula_stays_text_in_csv() {
    let (project, _) = import([RUNS, CHANGES, RESULTS]);
    project.run("shortlist-trainer evaluate --decisions out.csv").ok();
    assert!(project.read("out.csv").contains("007,'=cmd,"));
}
