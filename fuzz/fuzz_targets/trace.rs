//! Replays a saved report against a spec. Nothing may panic or give an internal error.

#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use stabcheck::source::ColourMode;
use stabcheck::{ByteSize, Options, Replay, Resources, Run, Spec, Status};
use tempfile::TempDir;

static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
static SPEC: LazyLock<Spec> =
    LazyLock::new(|| Spec::parse("trace.gc", include_str!("../trace.gc")).unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let report_path = DIRECTORY.path().join("report.json");
    std::fs::write(&report_path, bytes).unwrap();
    // A valid report can request an arbitrarily long check, so the graph and the limits are fixed.
    let options = Options::on("path:2");
    let resources = Resources {
        threads: Some(1),
        timeout: Some(Duration::from_secs(1)),
        memory: Some(ByteSize::mib(256)),
        ..Resources::default()
    };
    let replay = Replay { spec: SPEC.clone(), report_path, properties: Vec::new(), options };
    if let Err(error) = Run::new(&resources).unwrap().perform(&replay) {
        let message = error.render(ColourMode::Plain);
        assert_ne!(error.status(), Status::Internal, "{message}");
    }
});
