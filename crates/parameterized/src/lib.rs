//! Parameterized verification: a proof for every graph, on an abstraction of one link. The
//! soundness argument is in `docs/any.md`.
//!
//! `rewrite` turns the spec into one for the two endpoints of a link, in which everything outside
//! the link is read from nondeterministic inputs, the *unknowns*. That spec is grounded like any
//! other. `eliminate` then quantifies the unknowns away, by a may or a must abstraction according
//! to the polarity of each condition, and the ordinary checker decides the result.
//!
//! Invariant: `holds` needs both a proof on the abstraction and `cross_check` on the small graphs.
//! `fails` comes only from a concrete graph.

mod concrete;
mod cross_check;
mod eliminate;
pub mod limits;
mod proof;
mod rewrite;
mod search;
mod start;

use std::sync::Arc;

use stabcheck_engine::{Budget, SchedulerFactory, StopReason};
use stabcheck_ground::{GroundingOptions, Sweep};
use stabcheck_lang::tree::Spec;
use stabcheck_model::Model;
use stabcheck_results::{PropertyResult, SpecError, Verdict};
use stabcheck_source::{Diagnostic, Diagnostics, Severity, Sources, Span};
use stabcheck_topology::Graph;

/// A spec, to be checked on every connected graph of two or more processes.
pub struct ParameterizedChecker<'a> {
    /// The spec.
    pub spec: &'a Spec,
    /// The source texts of `spec`, for quoting in reasons.
    pub sources: &'a Sources,
    /// The sweep that was expanded to the settings in `options`, on [`create_link_graph`].
    pub sweep: &'a Sweep,
    /// The settings that override those of `spec`.
    pub options: &'a GroundingOptions,
    /// The engine for the abstraction and for the counterexample search.
    pub engine: &'a dyn SchedulerFactory,
    /// The engines for the cross-check. `engine` may not support more than one link.
    pub cross_check_engine: &'a dyn SchedulerFactory,
    /// The limits of the proof, the cross-check and the search together.
    pub budget: Budget,
}

/// The result of one property.
#[derive(Clone, Debug)]
pub struct PropertyOutcome {
    /// The verdict.
    pub result: PropertyResult,
    /// The concrete model of the counterexample, if the property fails.
    pub model: Option<Arc<Model>>,
}

/// Why there is no verdict. A limit is not an error: it gives the verdict `unknown`.
#[derive(Clone, Debug)]
pub enum ProofError {
    /// An error in grounding, a start set that is empty on large graphs, or an internal error.
    Diagnostics(Diagnostics),
    /// The checker's error on a concrete graph.
    Concrete {
        /// The model of the spec on that graph.
        model: Arc<Model>,
        /// The error.
        error: Box<SpecError>,
    },
}

impl From<Diagnostics> for ProofError {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Diagnostics(diagnostics)
    }
}

/// The result of the abstraction alone for one property, before any concrete graph is checked.
#[derive(Clone, Debug)]
pub enum ProofResult {
    /// The property holds on the abstraction, and every graph has a start state.
    Proved(PropertyResult),
    /// There is no proof, and a concrete graph may have a counterexample or an error.
    Failed(FailedProof),
    /// The spec is outside the fragment, or a limit was reached. The verdict is `unknown`.
    Undecided(PropertyResult),
}

/// Why a property was not proved.
#[derive(Clone, Debug)]
pub struct FailedProof {
    /// The reason, as a clause.
    pub reason: String,
    /// An error that the spec certainly has on some graph. It is reported if the search finds none.
    pub spec_error: Option<Diagnostic>,
}

impl ParameterizedChecker<'_> {
    /// Checks the properties of the spec at `property_indices`. Calls `report` with an index into
    /// `property_indices` and an outcome, which a later call with the same index supersedes.
    pub fn check_properties(
        &self,
        property_indices: &[usize],
        mut report: impl FnMut(usize, PropertyOutcome),
    ) -> Result<(), ProofError> {
        let (mut proofs, mut failed_proofs) = (Vec::new(), Vec::new());
        self.prove_on_abstraction(property_indices, |index, proof_result| match proof_result {
            ProofResult::Proved(result) => proofs.push((index, result)),
            ProofResult::Undecided(result) => {
                report(index, PropertyOutcome { result, model: None })
            }
            ProofResult::Failed(failed_proof) => {
                let result = create_unknown(StopReason::Inconclusive(failed_proof.reason.clone()));
                report(index, PropertyOutcome { result, model: None });
                failed_proofs.push((index, failed_proof));
            }
        })?;
        self.cross_check(property_indices, proofs, &mut report)?;
        self.search_counterexamples(property_indices, failed_proofs, report)
    }

    /// `self.options` with a new task of `self.budget`, whose deadline no checker has changed.
    fn create_grounding_options(&self) -> GroundingOptions {
        GroundingOptions { budget: self.budget.create_task(), ..self.options.clone() }
    }
}

fn create_unknown(stop: StopReason) -> PropertyResult {
    PropertyResult::new(Verdict::Unknown(stop.into()))
}

/// The verdict `unknown` if `errors` only report a limit of `budget`. Otherwise `Err(errors)`.
fn convert_limit_to_unknown(
    errors: Diagnostics,
    budget: &Budget,
) -> Result<PropertyResult, Diagnostics> {
    if errors.iter().any(|error| error.severity != Severity::Undecided) {
        return Err(errors);
    }
    Ok(create_unknown(
        budget.check().err().unwrap_or_else(|| StopReason::MemoryLimit(budget.memory_limit())),
    ))
}

/// The graph of one link.
pub fn create_link_graph() -> Arc<Graph> {
    Arc::new(Graph::new("path:2", 2, [(1, 2)]))
}

/// Why the abstraction cannot be built.
#[derive(Clone, Debug)]
enum AbstractionError {
    /// The construct at `span` is outside the fragment.
    Unsupported {
        span: Span,
        /// A predicate of the sentence whose subject is the construct, such as
        /// "depends on the whole graph".
        reason: String,
        /// Whether the small graphs are searched for a counterexample.
        should_search: bool,
    },
    /// A limit, an internal error, or an error that the spec has on the graph of one link.
    Aborted(Diagnostics),
}

impl AbstractionError {
    /// Converts `errors` from grounding rewritten code. An ordinary error may be an artefact of the
    /// rewriting, so it means only that the code, at its label or else at `span`, is unsupported.
    fn from_rewritten_code(errors: Diagnostics, span: Span) -> Self {
        if errors
            .iter()
            .any(|error| matches!(error.severity, Severity::Internal | Severity::Undecided))
        {
            return Self::Aborted(errors);
        }
        Self::Unsupported {
            span: errors[0].labels.first().map_or(span, |label| label.span),
            reason: format!("has no abstraction ({})", errors[0].message),
            should_search: false,
        }
    }
}

impl From<StopReason> for AbstractionError {
    fn from(stop: StopReason) -> Self {
        Self::Aborted(Diagnostic::from(stop).into())
    }
}

type AbstractionResult<T> = Result<T, AbstractionError>;

fn reject_construct<T>(span: Span, reason: impl Into<String>) -> AbstractionResult<T> {
    Err(AbstractionError::Unsupported { span, reason: reason.into(), should_search: false })
}

/// Rejects a construct whose effect one link cannot model, and requests a counterexample search.
fn reject_and_search<T>(span: Span, reason: &str) -> AbstractionResult<T> {
    Err(AbstractionError::Unsupported { span, reason: reason.into(), should_search: true })
}
