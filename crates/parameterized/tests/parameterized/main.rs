//! Tests of the proof for every graph: its fragment, its soundness and its cross-check.

mod cross_check;
mod fragment;
mod random;
mod regressions;
mod soundness;

use std::path::Path;

use stabcheck_lang::tree::Spec;
use stabcheck_lang::{load_program, read_file};
use stabcheck_parameterized::{ParameterizedChecker, ProofError, ProofResult, PropertyOutcome};
use stabcheck_portfolio::EngineChoice;
use stabcheck_results::Verdict;
use stabcheck_source::{ColourMode, Severity, Sources};

struct LoadedSpec {
    spec: Spec,
    sources: Sources,
}

impl LoadedSpec {
    fn new(body: &str) -> Self {
        let mut sources = Sources::default();
        let loaded =
            load_program(&mut sources, Path::new("t.gc"), &format!("program T {body}"), &read_file);
        match loaded.program {
            Some(program) => Self { spec: program.spec, sources },
            None => panic!("{}", loaded.diagnostics[0].render(&sources, ColourMode::Plain)),
        }
    }

    fn with_checker<T>(&self, run: impl FnOnce(ParameterizedChecker, &[usize]) -> T) -> T {
        let checker = ParameterizedChecker {
            spec: &self.spec,
            sources: &self.sources,
            sweep: &Default::default(),
            options: &Default::default(),
            engine: &EngineChoice::Auto,
            cross_check_engine: &EngineChoice::Auto,
            budget: Default::default(),
        };
        run(checker, &Vec::from_iter(0..self.spec.properties.len()))
    }

    /// Whether the abstraction alone proves each property.
    fn prove_all(&self) -> Vec<bool> {
        let mut is_proved = vec![false; self.spec.properties.len()];
        let result = self.with_checker(|checker, indices| {
            checker.prove_on_abstraction(indices, |index, result| {
                is_proved[index] = matches!(result, ProofResult::Proved(_))
            })
        });
        // The spec may break its atomicity on the graph of one link.
        for error in result.err().unwrap_or_default() {
            assert_eq!(error.severity, Severity::Error, "{}", error.message);
        }
        is_proved
    }

    /// `holds`, the graph on which the last property fails, the stop reason, or the spec's error.
    fn describe_outcome(&self) -> String {
        let mut last = None;
        let result = self.with_checker(|checker, indices| {
            checker.check_properties(indices, |_, outcome| last = Some(outcome))
        });
        match result {
            Ok(()) => {}
            Err(ProofError::Concrete { model, error }) => {
                return format!("error: {error}; it happens on the graph {}", model.graph.name);
            }
            Err(ProofError::Diagnostics(errors)) => {
                assert_eq!(errors[0].severity, Severity::Error, "{}", errors[0].message);
                return format!("error: {}; {}", errors[0].message, errors[0].notes.join("; "));
            }
        }
        let PropertyOutcome { result, model } = last.unwrap();
        match result.verdict {
            Verdict::Holds => "holds".to_owned(),
            Verdict::Fails(_) => format!("fails on {}", model.unwrap().graph.format_edge_list()),
            Verdict::Unknown(undecided) => undecided.stop.to_string(),
        }
    }
}
