//! The reports and checkpoints that earlier releases wrote, in `tests/released/`, still open.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::{TempProject, get_repository_root};

/// A project with a copy of each file in `directories` of release 0.1.0.
fn copy_released_files(directories: &[&str]) -> TempProject {
    let project = TempProject::with_files(&[]);
    for directory in directories {
        fs::create_dir_all(project.get_path(directory)).unwrap();
        for path in list_files(get_repository_root().join("tests/released/0.1.0").join(directory)) {
            fs::copy(&path, project.get_path(directory).join(path.file_name().unwrap())).unwrap();
        }
    }
    project
}

fn list_files(directory: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
}

#[test]
fn released_traces_replay() {
    let project = copy_released_files(&[""]);
    let output = project.run_stabcheck("replay ring.gc traces.json").assert_status(1);
    let expected =
        "agree on ring:3: still a counterexample\nsettles on ring:3: still a counterexample\n";
    assert_eq!(output.stdout, expected);
    project.replace_in_file("ring.gc", "action accept", "action take");
    let output = project.run_stabcheck("replay ring.gc traces.json").assert_status(1);
    output
        .assert_output_contains("agree on ring:3: still fails")
        .assert_output_contains("settles on ring:3: still fails");
}

/// Adds `increment` to the transition count that the checkpoint at `path` has reached.
fn increase_saved_transition_count(path: &Path, increment: u64) {
    const TRANSITION_COUNT_OFFSET: usize = 48;
    let mut bytes = fs::read(path).unwrap();
    let (content, checksum) = bytes.split_last_chunk_mut::<16>().unwrap();
    let count = content[TRANSITION_COUNT_OFFSET..].first_chunk_mut().unwrap();
    *count = (u64::from_le_bytes(*count) + increment).to_le_bytes();
    *checksum = twox_hash::XxHash3_128::oneshot(content).to_le_bytes();
    fs::write(path, bytes).unwrap();
}

#[test]
fn released_checkpoints_resume_with_correct_counts() {
    for (directory, arguments, [states, transitions, levels]) in [
        ("checkpoint-dp", "dp.gc --graph ring:3", [3_665_984_u64, 17_030_656, 105]),
        ("checkpoint-channels", "lamport_mutex.gc --graph complete:3", [724_274, 2_496_350, 61]),
    ] {
        // A search that ignored its checkpoint would have the right counts too, but not the increment.
        for increment in [0, 1000] {
            let project = copy_released_files(&["", directory]);
            let search_path = list_files(project.get_path(directory))
                .find(|path| !path.ends_with("spec.checkpoint"))
                .unwrap();
            if increment > 0 {
                increase_saved_transition_count(&search_path, increment);
            }
            let command = format!("explore {arguments} --checkpoint {directory} --format json");
            let report = project.run_stabcheck(&command).assert_status(0).parse_json();
            assert_eq!(report["states"], states.to_string());
            assert_eq!(report["transitions"], (transitions + increment).to_string());
            assert_eq!(report["levels"], levels);
        }
    }
}
