//! The errors of a saved report.

use std::path::{Path, PathBuf};

use stabcheck_results::json::VERSION;
use stabcheck_semantics::UnknownNameError;
use stabcheck_source::Diagnostic;
use stabcheck_topology::limits::MAX_PROCESSES;

use crate::Error;

/// The reason why a saved report cannot be replayed.
#[derive(Debug, thiserror::Error)]
pub(super) enum ReportError {
    #[error("it is not JSON: {0}")]
    Syntax(serde_json::Error),
    #[error("it is not a report of `check`, `ci` or `simulate`: {0}")]
    Schema(serde_json::Error),
    #[error("it has version {0}, and this stabcheck reads version {VERSION}")]
    Version(u64),
    #[error("the saved daemon is invalid: {0}")]
    Daemon(UnknownNameError),
    #[error("it has results for {}, and none for {}", saved_paths.join(", "), spec_path.display())]
    OtherSpecs { saved_paths: Vec<String>, spec_path: PathBuf },
    #[error("the states and the steps for `{property}` do not fit together")]
    MalformedTrace { property: String },
    #[error("a graph has 1 to {MAX_PROCESSES} processes, not {0}")]
    ProcessCount(usize),
    #[error("the edge `{text}` is not of the form `U{connector}V`")]
    EdgeSyntax { text: String, connector: &'static str },
    #[error("the directed edge `{u}->{v}` is not in `edges`, or its reverse is directed too")]
    DirectedEdge { u: u32, v: u32 },
    #[error("the edge `{u}-{v}` does not join two of the processes 1..{process_count}")]
    EdgeEndpoints { u: u32, v: u32, process_count: u32 },
}

impl ReportError {
    /// Converts the error of the report at `report_path`.
    pub fn with_path(self, report_path: &Path) -> Error {
        Diagnostic::error(format!("cannot replay {}: {self}", report_path.display()))
            .with_help("save a counterexample with `stabcheck check SPEC --format json=FILE`")
            .into()
    }
}
