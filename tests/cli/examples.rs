//! `stabcheck examples`, and the specs that the binary embeds.

use std::fs;

use itertools::Itertools;
use stabcheck::{Example, Spec};

use crate::common::{TempProject, get_repository_root, run_stabcheck};

#[test]
fn classic_examples_pass_on_declared_graphs() {
    for name in ["bfs", "colouring", "fourstate", "kstate", "matching", "mis", "muddy", "peterson"]
    {
        run_stabcheck(&format!("check specs/{name}.gc")).assert_status(0);
    }
}

#[test]
fn lists_and_writes_every_example_unchanged() {
    let (project, listing) =
        (TempProject::with_files(&[]), run_stabcheck("examples").assert_status(0).stdout);
    project.run_stabcheck("examples --to out").assert_status(0);
    let mut directories = vec![get_repository_root().join("specs")];
    while let Some(directory) = directories.pop() {
        for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name =
                path.strip_prefix(get_repository_root().join("specs")).unwrap().to_str().unwrap();
            if path.is_dir() {
                directories.push(path);
                continue;
            }
            assert_eq!(
                project.read_file(&format!("out/{name}")),
                fs::read_to_string(&path).unwrap()
            );
            let name = name.trim_end_matches(".gc");
            assert!(listing.lines().any(|line| line.split(' ').next() == Some(name)), "{name}");
        }
    }
}

#[test]
fn printed_example_is_standalone() {
    let project = TempProject::with_files(&[]);
    let specs =
        Example::list_all().into_iter().filter(|example| example.path.extension().unwrap() == "gc");
    for example in specs.collect_vec() {
        assert_ne!(example.extract_summary(), "", "{} must open with a comment", example.name());
        Spec::parse(project.get_path("mine.gc"), &example.to_standalone_text()).unwrap();
    }
    project.write_file(
        "mine.gc",
        &run_stabcheck("examples c")
            .assert_status(0)
            .assert_output_contains("@examples/dp.gc")
            .stdout,
    );
    project.run_stabcheck("explore mine.gc --graph path:2").assert_status(0);
}

#[test]
fn suggests_name_for_unknown_example() {
    run_stabcheck("examples kstaet")
        .assert_status(2)
        .assert_output_contains("did you mean `kstate`");
    run_stabcheck("check @examples/nothing.gc")
        .assert_status(2)
        .assert_output_contains("lists no such file");
}

#[test]
fn overwrites_only_with_force() {
    let project = TempProject::with_files(&[("out/mis.gc", "mine")]);
    project
        .run_stabcheck("examples --to out")
        .assert_status(2)
        .assert_output_contains("mis.gc is already there");
    assert_eq!(project.get_path("out").read_dir().unwrap().count(), 1);
    assert_eq!(project.read_file("out/mis.gc"), "mine");
    project
        .run_stabcheck("examples mis --to out --force")
        .assert_status(0)
        .assert_output_contains("Wrote 1 file");
    project.run_stabcheck("examples --to out").assert_status(0);
    project
        .run_stabcheck("examples --to out")
        .assert_status(0)
        .assert_output_contains("Wrote 0 files");
}
