//! `--checkpoint`, through the binary.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::common::TempProject;

const SWAPS_SPEC: &str = "program Swaps atomicity none fairness none
    process i {
        public t: 1..n
        action swap[j in nbrs if j > i]: true -> { let old = t; t := j.t; j.t := old }
    }
    init forall u in procs: u.t == u
    property distinct: from init: always 1.t != 2.t
    property stays_low: from init: always not (1.t == n and 2.t == n - 1 and 3.t == n - 2)
";

fn create_swaps_project() -> TempProject {
    TempProject::with_files(&[("swaps.gc", SWAPS_SPEC)])
}

fn list_search_files(project: &TempProject) -> Vec<PathBuf> {
    let files = fs::read_dir(project.get_path("saved")).unwrap().map(|entry| entry.unwrap());
    let search_files =
        files.filter(|file| file.file_name().to_string_lossy().starts_with("search-"));
    search_files.map(|file| file.path()).collect()
}

#[test]
fn repeatedly_killed_run_matches_uninterrupted_run() {
    let mut random = fastrand::Rng::with_seed(4);
    for (command, status) in [("explore", 0), ("check", 1)] {
        let project = create_swaps_project();
        let base_arguments =
            format!("{command} swaps.gc --graph path:9 --engine sparse --format json");
        let checkpoint_arguments =
            format!("{base_arguments} --checkpoint saved --checkpoint-every 5ms");
        let extract_results = |arguments: &str| {
            let json = project.run_stabcheck(arguments).assert_status(status).parse_json();
            let results = json["results"].as_array().cloned().unwrap_or_else(|| vec![json]);
            let fields = ["start", "states", "transitions", "levels", "verdict", "trace"];
            results.iter().map(|result| fields.map(|key| result[key].clone())).collect::<Vec<_>>()
        };
        let started = Instant::now();
        let (expected, full_duration) = (extract_results(&base_arguments), started.elapsed());
        for kill_index in 0..20 {
            let mut command = project
                .build_command(&format!("{checkpoint_arguments} --threads {}", 1 + kill_index % 3));
            let mut child = command.stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(
                Duration::from_millis(10) + full_duration.mul_f64(random.f64() / 6.0),
            );
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert!(!list_search_files(&project).is_empty());
        assert_eq!(extract_results(&checkpoint_arguments), expected);
    }
}

/// Returns a project with the checkpoint of a search that ran out of memory, and its command.
fn create_interrupted_search() -> (TempProject, &'static str) {
    let (project, command) =
        (create_swaps_project(), "explore swaps.gc --graph path:9 --checkpoint saved");
    project.run_stabcheck(&format!("{command} --memory 1MiB")).assert_status(3);
    assert_eq!(list_search_files(&project).len(), 1);
    (project, command)
}

#[test]
fn resumes_with_more_memory() {
    let (project, command) = create_interrupted_search();
    let json =
        project.run_stabcheck(&format!("{command} --format json")).assert_status(0).parse_json();
    assert_eq!((&json["states"], &json["levels"]), (&"362880".into(), &37.into()));
    // The checkpoint now has the final result, so no search is needed.
    project.run_stabcheck(&format!("{command} --memory 1MiB")).assert_status(0);
}

#[test]
fn rejects_corrupt_checkpoint_by_name() {
    let (project, command) = create_interrupted_search();
    for file in [list_search_files(&project).remove(0), project.get_path("saved/spec.checkpoint")] {
        let original_bytes = fs::read(&file).unwrap();
        let flip_bit = |offset: usize| {
            let mut bytes = original_bytes.clone();
            bytes[offset] ^= 2;
            bytes
        };
        for (bytes, reason) in [
            (flip_bit(original_bytes.len() / 2), "checksum"),
            (original_bytes[..original_bytes.len() - 8].to_vec(), "checksum"),
            (Vec::new(), "truncated"),
            (flip_bit(0), "no checkpoint"),
            (flip_bit(8), "version"),
        ] {
            fs::write(&file, &bytes).unwrap();
            let name = file.file_name().unwrap().to_str().unwrap();
            project
                .run_stabcheck(command)
                .assert_status(2)
                .assert_output_contains(name)
                .assert_output_contains("damaged")
                .assert_output_contains(reason);
            assert_eq!(fs::read(&file).unwrap(), bytes);
        }
        fs::write(&file, original_bytes).unwrap();
    }
}

#[test]
fn rejects_checkpoint_of_another_spec_by_name() {
    let (project, command) = create_interrupted_search();
    project.write_file("other.gc", &SWAPS_SPEC.replace("true ->", "t > 1 ->"));
    let output = project.run_stabcheck(&command.replace("swaps.gc", "other.gc"));
    output
        .assert_status(2)
        .assert_output_contains("spec.checkpoint")
        .assert_output_contains("another spec, `swaps.gc`");
    project.replace_in_file("swaps.gc", "true ->", "t > 1 ->");
    project.run_stabcheck(command).assert_status(2).assert_output_contains("have changed");
}

#[test]
fn rejects_unusable_checkpoint_directory() {
    let (project, command) = create_interrupted_search();
    project
        .run_stabcheck(&format!("{command} --engine dense"))
        .assert_status(2)
        .assert_output_contains("the sparse engine");
    project
        .run_stabcheck(&command.replace("saved", "swaps.gc"))
        .assert_status(2)
        .assert_output_contains("`swaps.gc`");
    let lock = fs::File::open(project.get_path("saved/checkpoint.lock")).unwrap();
    lock.lock().unwrap();
    project
        .run_stabcheck(command)
        .assert_status(2)
        .assert_output_contains("another run is using it");
}
