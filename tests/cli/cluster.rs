//! `--hosts`, with a process for each host, on loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use itertools::Itertools;
use serde_json::Value;

use crate::common::{
    CommandOutput, TempProject, build_command, get_repository_root, run_stabcheck,
};

/// A search that outlasts every test.
const LONG_SEARCH_ARGUMENTS: &str = "explore specs/dp.gc --graph ring:5 --format json --timeout 5m";

struct TestCluster {
    project: TempProject,
    addresses: Vec<String>,
}

impl TestCluster {
    fn new(host_count: usize) -> Self {
        let listeners =
            (0..host_count).map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect_vec();
        let addresses = listeners
            .iter()
            .map(|listener| listener.local_addr().unwrap().to_string())
            .collect_vec();
        Self { project: TempProject::with_files(&[("hosts", &addresses.join("\n"))]), addresses }
    }

    fn spawn_host(&self, index: usize, arguments: &str, secret: &str) -> Child {
        let mut host =
            build_command(get_repository_root(), &format!("{arguments} --host-index {index}"));
        host.arg("--hosts").arg(self.project.get_path("hosts")).env("STABCHECK_SECRET", secret);
        host.env("TMPDIR", self.project.get_path(""));
        host.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Returns the output of host 0. The others must exit with the same status and print no report.
    fn run_all_hosts(&self, arguments: &str) -> CommandOutput {
        let children = (0..self.addresses.len()).map(|index| self.spawn_host(index, arguments, ""));
        let mut outputs = children.collect_vec().into_iter().map(wait_for_output);
        let first_output = outputs.next().unwrap();
        outputs.for_each(|output| assert_eq!(output.assert_status(first_output.status).stdout, ""));
        first_output
    }

    /// Waits until the first host listens, and connects to it.
    fn connect_to_first_host(&self) -> TcpStream {
        loop {
            match TcpStream::connect(&self.addresses[0]) {
                Ok(stream) => return stream,
                Err(_) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }

    /// Spawns two hosts and waits until they have joined, which closes the listener of host 0.
    fn spawn_connected_pair(&self, arguments: &str) -> [Child; 2] {
        let first = self.spawn_host(0, arguments, "");
        self.connect_to_first_host();
        let second = self.spawn_host(1, arguments, "");
        while TcpStream::connect(&self.addresses[0]).is_ok() {
            std::thread::sleep(Duration::from_millis(20));
        }
        [first, second]
    }
}

fn wait_for_output(host: Child) -> CommandOutput {
    host.wait_with_output().unwrap().into()
}

fn extract_results(output: &CommandOutput) -> Vec<[Value; 6]> {
    let json = output.parse_json();
    let results = json["results"].as_array().cloned().unwrap_or_else(|| vec![json]);
    let fields = ["start", "states", "transitions", "levels", "verdict", "trace"];
    results.iter().map(|result| fields.map(|key| result[key].clone())).collect()
}

#[test]
fn matches_single_host_counts_verdicts_and_traces() {
    let commands = [
        "explore specs/dp.gc --graph ring:3 --threads 2",
        "check specs/dp.gc --graph path:2 --property r2_alone,safety,liveness,r4",
        "check specs/kstate.gc --graph ring:3..5 --set K=2..n",
        "check specs/kstate.gc --graph ring:4 --faults 1",
        "check specs/mis.gc --graph ring:4 --daemon distributed",
        "check specs/peterson.gc --fairness none",
        "check specs/muddy.gc",
        "explore specs/matching.gc --graph ring:5 --from true",
        "explore specs/dp.gc --graph path:3 --daemon distributed",
    ];
    for (arguments, count) in commands.into_iter().zip([2, 3, 4].into_iter().cycle()) {
        let arguments = format!("{arguments} --format json");
        let single_host_output = run_stabcheck(&format!("{arguments} --engine sparse"));
        let cluster_output = TestCluster::new(count)
            .run_all_hosts(&arguments)
            .assert_status(single_host_output.status)
            .assert_output_contains("cluster");
        assert_eq!(
            extract_results(&cluster_output),
            extract_results(&single_host_output),
            "{arguments}"
        );
    }
}

#[test]
fn four_hosts_fit_search_that_exceeds_one_hosts_memory() {
    let arguments = "explore specs/dp.gc --graph path:4 --memory 128MiB --threads 1 --format json";
    run_stabcheck(&format!("{arguments} --engine sparse")).assert_status(3);
    assert_eq!(
        TestCluster::new(4).run_all_hosts(arguments).assert_status(0).parse_json()["states"],
        "31912704"
    );
}

#[test]
fn checks_next_property_after_out_of_memory() {
    let arguments = "check benches/dp.gc --graph path:3 --property converge,reach --memory 30MiB";
    let json = TestCluster::new(2)
        .run_all_hosts(&format!("{arguments} --format json"))
        .assert_status(3)
        .parse_json();
    assert_eq!([0, 1].map(|index| json["results"][index]["verdict"].clone()), ["unknown", "holds"]);
}

#[test]
fn rejects_hosts_with_different_jobs() {
    let base_arguments = "check specs/kstate.gc --graph ring:3";
    let variants = [
        ("check specs/fourstate.gc --graph ring:3", "spec"),
        ("check specs/kstate.gc --graph ring:4", "graph"),
        ("check specs/kstate.gc --graph ring:3 --set K=2", "command or options"),
        ("check specs/kstate.gc --graph ring:3 --daemon distributed", "command or options"),
        ("explore specs/kstate.gc --graph ring:3", "command or options"),
    ];
    for (other, field_name) in variants {
        let hosts = TestCluster::new(2);
        for host in [hosts.spawn_host(0, base_arguments, ""), hosts.spawn_host(1, other, "")] {
            wait_for_output(host)
                .assert_status(2)
                .assert_output_contains(&format!("has a different {field_name}"));
        }
    }
}

#[test]
fn missing_host_gives_unknown() {
    let hosts = TestCluster::new(2);
    let host = hosts.spawn_host(0, "check specs/kstate.gc --graph ring:3 --timeout 1s", "");
    let output = wait_for_output(host).assert_status(3).assert_output_contains("did not join");
    assert!(!output.stdout.contains("holds"));
}

#[test]
fn drops_unauthenticated_connections_and_continues() {
    let (hosts, arguments) =
        (TestCluster::new(2), "explore specs/dp.gc --graph path:2 --format json");
    let first = hosts.spawn_host(0, arguments, "right");
    let (_idle_connection, mut garbage_connection) =
        (hosts.connect_to_first_host(), hosts.connect_to_first_host());
    garbage_connection.write_all(&[7; 200]).unwrap();
    for secret in ["wrong", ""] {
        wait_for_output(hosts.spawn_host(1, &format!("{arguments} --timeout 500ms"), secret))
            .assert_status(3);
    }
    wait_for_output(hosts.spawn_host(1, arguments, "right")).assert_status(0);
    assert_eq!(wait_for_output(first).assert_status(0).parse_json()["states"], "1776");
}

#[test]
fn killed_host_gives_unknown() {
    for killed_index in 0..2 {
        let mut children =
            Vec::from(TestCluster::new(2).spawn_connected_pair(LONG_SEARCH_ARGUMENTS));
        let mut killed_host = children.remove(killed_index);
        killed_host.kill().unwrap();
        killed_host.wait().unwrap();
        let output = wait_for_output(children.remove(0)).assert_status(3);
        assert!(killed_index == 0 || output.stdout.contains("has disconnected"), "{output:?}");
    }
}

#[test]
#[cfg(unix)]
fn unresponsive_host_gives_unknown() {
    let [first, mut second] = TestCluster::new(2).spawn_connected_pair(LONG_SEARCH_ARGUMENTS);
    let stop_command = format!("kill -STOP {}", second.id());
    assert!(Command::new("sh").args(["-c", &stop_command]).status().unwrap().success());
    let output = wait_for_output(first);
    second.kill().unwrap();
    second.wait().unwrap();
    output.assert_status(3).assert_output_contains("has sent no data for 10 s");
}

#[test]
#[cfg(unix)]
fn rejects_loopback_host_without_the_secret_file() {
    let arguments = "explore specs/dp.gc --graph path:2 --timeout 1s";
    let hosts = TestCluster::new(2);
    let project = TempProject::with_files(&[("hosts", &hosts.addresses.join("\n"))]);
    let other_user = TestCluster { project, addresses: hosts.addresses.clone() };
    for host in [hosts.spawn_host(0, arguments, ""), other_user.spawn_host(1, arguments, "")] {
        wait_for_output(host).assert_status(3);
    }
}

/// Maps a frame, including its length prefix, to the bytes that the relay forwards.
type FrameEdit = fn(Vec<u8>) -> Vec<u8>;

/// The frame that the relay edits. Frame 0 is the greeting, and the search takes many more.
const EDITED_FRAME_INDEX: usize = 5;

/// Forwards one direction of a connection until it closes, and returns the messages of its frames.
fn relay_frames(mut source: &TcpStream, mut sink: &TcpStream, edit: FrameEdit) -> Vec<Vec<u8>> {
    let mut messages = Vec::new();
    let mut forward_until_closed = || -> std::io::Result<()> {
        let mut handshake = [0; 48];
        source.read_exact(&mut handshake)?;
        sink.write_all(&handshake)?;
        loop {
            let mut length = [0; 2];
            source.read_exact(&mut length)?;
            let mut message = vec![0; u16::from_be_bytes(length).into()];
            source.read_exact(&mut message)?;
            let frame = [&length[..], &message].concat();
            let is_edited = messages.len() == EDITED_FRAME_INDEX;
            messages.push(message);
            sink.write_all(&if is_edited { edit(frame) } else { frame })?;
        }
    };
    forward_until_closed().unwrap_err();
    // The sink may have closed first.
    let _ = sink.shutdown(Shutdown::Write);
    messages
}

/// Checks a true property on two hosts that are connected through a relay. `edits[i]` applies to
/// the traffic that host `i` receives. Returns each host's output, and all relayed messages.
fn check_through_relay(secret: &str, edits: [FrameEdit; 2]) -> ([CommandOutput; 2], Vec<Vec<u8>>) {
    let arguments = "check specs/dp.gc --graph path:2 --property safety --format json --timeout 1m";
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let hosts = TestCluster::new(2);
    let first = hosts.spawn_host(0, arguments, secret);
    // Host 0 has read the host list once it listens, so only host 1 gets the relay's address.
    let probe = hosts.connect_to_first_host();
    hosts.project.replace_in_file(
        "hosts",
        &format!("{}\n", hosts.addresses[0]),
        &format!("{}\n", relay.local_addr().unwrap()),
    );
    let second = hosts.spawn_host(1, arguments, secret);
    let sockets = [relay.accept().unwrap().0, hosts.connect_to_first_host()];
    drop(probe);
    sockets.iter().for_each(|socket| socket.set_nodelay(true).unwrap());
    let [to_second, to_first] = &sockets;
    let messages = std::thread::scope(|scope| {
        let upstream = scope.spawn(|| relay_frames(to_second, to_first, edits[0]));
        [relay_frames(to_first, to_second, edits[1]), upstream.join().unwrap()].concat()
    });
    ([first, second].map(wait_for_output), messages)
}

#[test]
fn relay_sees_only_ciphertext() {
    for secret in ["shared secret", ""] {
        let ([first, second], messages) = check_through_relay(secret, [|frame| frame; 2]);
        second.assert_status(0);
        assert_eq!(first.assert_status(0).parse_json()["results"][0]["verdict"], "holds");
        assert!(messages.len() > 10 * EDITED_FRAME_INDEX, "{} frames", messages.len());
        // Plaintext repeats its headers, and the zero bytes of its small integers.
        assert!(messages.iter().flat_map(|message| message.windows(8)).all_unique());
    }
}

#[test]
fn modified_replayed_or_dropped_frame_gives_unknown() {
    fn flip_bit(mut frame: Vec<u8>, offset: usize) -> Vec<u8> {
        frame[offset] ^= 1;
        frame
    }
    let edits: [(&str, FrameEdit); 5] = [
        ("modified payload", |frame| flip_bit(frame, 2)),
        ("modified tag", |frame| flip_bit(frame.clone(), frame.len() - 1)),
        ("modified length", |frame| flip_bit(frame, 1)),
        ("replayed", |frame| frame.repeat(2)),
        ("dropped", |_| Vec::new()),
    ];
    for ((name, edit), receiver) in edits.into_iter().cartesian_product(0..2) {
        let mut edits: [FrameEdit; 2] = [|frame| frame; 2];
        edits[receiver] = edit;
        let ([first, second], _) = check_through_relay("shared secret", edits);
        second.assert_status(3);
        let cause = if receiver == 0 { "failed authentication" } else { "has disconnected" };
        let report = first.assert_status(3).assert_output_contains(cause).parse_json();
        assert_eq!(report["results"][0]["verdict"], "unknown", "{name}, to host {receiver}");
    }
}
