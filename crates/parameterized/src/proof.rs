//! Builds the abstraction, and checks each property on it.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use stabcheck_check::Checker;
use stabcheck_engine::StopReason;
use stabcheck_ground::Grounding;
use stabcheck_model::{Claim, Daemon, Model, VarId};
use stabcheck_results::{PropertyResult, ResultNote, SpecError, Verdict};
use stabcheck_source::{Diagnostic, Diagnostics, Span};

use crate::eliminate::UnknownEliminator;
use crate::rewrite::{RewrittenProperty, rewrite_spec};
use crate::start::{Emptiness, StartSet, create_property};
use crate::{
    AbstractionError, AbstractionResult, FailedProof, ParameterizedChecker, ProofResult,
    convert_limit_to_unknown, create_link_graph, create_unknown,
};

/// The maximum number of characters of the spec that a reason quotes.
const MAX_QUOTED_CHARS: usize = 40;

/// The model of one link, and the obligations of each property on it.
struct LinkAbstraction {
    model: Model,
    obligations: Vec<AbstractionResult<ProofObligations>>,
}

/// What must be shown on the abstraction to prove one property.
struct ProofObligations {
    /// The claims that must all hold.
    claims: Vec<Claim>,
    /// The start set, which must be non-empty on every graph.
    start_set: StartSet,
}

impl ParameterizedChecker<'_> {
    /// Checks the abstraction alone, and calls `report` with each index into `property_indices`.
    /// A proof is not a verdict until [`Self::check_properties`] has cross-checked it.
    pub fn prove_on_abstraction(
        &self,
        property_indices: &[usize],
        mut report: impl FnMut(usize, ProofResult),
    ) -> Result<(), Diagnostics> {
        let daemon = self.options.daemon.unwrap_or(self.spec.header.daemon);
        let abstraction = match daemon {
            Daemon::Central => match self.build_abstraction(property_indices) {
                Ok(abstraction) => Ok(abstraction),
                Err(error) => Err(self.convert_abstraction_error(error)?),
            },
            other => {
                let reason = format!("the proof is for the central daemon, not the {other}");
                Err(ProofResult::Undecided(create_unknown(StopReason::Unsupported(reason))))
            }
        };
        let LinkAbstraction { model, obligations } = match abstraction {
            Ok(abstraction) => abstraction,
            Err(result) => {
                (0..property_indices.len()).for_each(|index| report(index, result.clone()));
                return Ok(());
            }
        };
        let checker = Checker::new(Arc::new(model), self.engine, self.budget.clone());
        for (index, obligations) in obligations.into_iter().enumerate() {
            let started = Instant::now();
            let mut proof_result = match obligations {
                Ok(obligations) => self
                    .check_obligations(&checker, property_indices[index], obligations)
                    .or_else(|error| self.convert_spec_error(error))?,
                Err(error) => self.convert_abstraction_error(error)?,
            };
            if let ProofResult::Proved(result) | ProofResult::Undecided(result) = &mut proof_result
            {
                result.time = started.elapsed();
            }
            report(index, proof_result);
        }
        Ok(())
    }

    fn build_abstraction(&self, property_indices: &[usize]) -> AbstractionResult<LinkAbstraction> {
        let options = self.create_grounding_options();
        let convert_errors =
            |errors| AbstractionError::from_rewritten_code(errors, self.spec.name.span);
        let rewritten = rewrite_spec(self.spec, self.sweep, &options, property_indices)?;
        let concrete = Grounding::new(self.spec, create_link_graph(), &options)
            .map_err(AbstractionError::Aborted)?;
        let first_unknown = VarId::new(concrete.model().variables.len());
        let eliminator = UnknownEliminator { first_unknown, budget: &options.budget };
        let grounding = Grounding::new(&rewritten.spec, create_link_graph(), &options)
            .map_err(convert_errors)?;
        let model = grounding.model();
        let build_obligations = |property: AbstractionResult<RewrittenProperty>| {
            let RewrittenProperty { index, uniform_start } = property?;
            let claim = grounding.ground_property(index).map_err(convert_errors)?.claim;
            let uniform_start =
                grounding.ground_predicate(&uniform_start).map_err(convert_errors)?;
            Ok(ProofObligations {
                claims: eliminator.build_link_claims(&claim)?,
                start_set: eliminator.approximate_start_set(
                    &claim,
                    &model.assumption,
                    &uniform_start,
                )?,
            })
        };
        Ok(LinkAbstraction {
            model: eliminator.approximate_model(&model)?,
            obligations: rewritten.properties.into_iter().map(build_obligations).collect(),
        })
    }

    fn check_obligations(
        &self,
        checker: &Checker,
        property_index: usize,
        ProofObligations { claims, start_set }: ProofObligations,
    ) -> Result<ProofResult, SpecError> {
        let original = &self.spec.properties[property_index];
        let mut result = PropertyResult::new(Verdict::Holds);
        for claim in claims {
            result = checker.check_property(&create_property(
                &original.name.text,
                claim,
                original.span,
            ))?;
            match result.verdict {
                Verdict::Holds => {}
                Verdict::Unknown(_) => {
                    let result =
                        PropertyResult { covered_state_count: None, parts: Vec::new(), ..result };
                    return Ok(ProofResult::Undecided(result));
                }
                Verdict::Fails(_) => {
                    return Ok(create_failed_proof(
                        "it fails on one link when the others are unknown".into(),
                    ));
                }
            }
        }
        let describe_start =
            || self.quote_source(start_set.span, "may have no start state on some graph");
        Ok(match start_set.decide_emptiness(self.spec, checker)? {
            Emptiness::Never => ProofResult::Proved(PropertyResult {
                covered_state_count: None,
                note: Some(ResultNote::ProvedForAllGraphs),
                ..result
            }),
            Emptiness::Possible => create_failed_proof(describe_start()),
            Emptiness::OnLargeCompleteGraphs => {
                let error = Diagnostic::error(SpecError::NoStartState(start_set.span).to_string())
                    .with_label(
                        start_set.span,
                        "this is false in every state that the assumptions allow",
                    )
                    .with_note("it happens on every complete graph with enough processes");
                ProofResult::Failed(FailedProof {
                    reason: describe_start(),
                    spec_error: Some(error),
                })
            }
            Emptiness::Undecided(limit) => {
                ProofResult::Undecided(PropertyResult::new(Verdict::Unknown(limit)))
            }
        })
    }

    /// An `error` on the abstraction may occur on no graph, so only an internal one is returned.
    fn convert_spec_error(&self, error: SpecError) -> Result<ProofResult, Diagnostics> {
        Ok(create_failed_proof(match error {
            SpecError::Internal(message) => return Err(Diagnostic::internal(message).into()),
            SpecError::Runtime { error, .. } => {
                self.quote_source(error.span, "may go wrong, for all that one link can tell")
            }
            SpecError::NoStartState(_) | SpecError::Unsupported { .. } => {
                format!("on one link, {error}")
            }
        }))
    }

    fn convert_abstraction_error(
        &self,
        error: AbstractionError,
    ) -> Result<ProofResult, Diagnostics> {
        match error {
            AbstractionError::Aborted(errors) => {
                convert_limit_to_unknown(errors, &self.budget.create_task())
                    .map(ProofResult::Undecided)
            }
            AbstractionError::Unsupported { span, reason, should_search } => {
                let reason =
                    format!("no proof for every graph: {}", self.quote_source(span, &reason));
                Ok(match should_search {
                    true => create_failed_proof(reason),
                    false => {
                        ProofResult::Undecided(create_unknown(StopReason::Unsupported(reason)))
                    }
                })
            }
        }
    }

    /// The text at `span` and its location, followed by `reason`.
    fn quote_source(&self, span: Span, reason: &str) -> String {
        let text = self.sources.get_slice(span).split_whitespace().join(" ");
        let mut excerpt: String = text
            .chars()
            .filter(|character| !character.is_control())
            .take(MAX_QUOTED_CHARS)
            .collect();
        if text.chars().count() > MAX_QUOTED_CHARS {
            excerpt.push('…');
        }
        format!("`{excerpt}` ({}) {reason}", self.sources.locate_span(span))
    }
}

fn create_failed_proof(reason: String) -> ProofResult {
    ProofResult::Failed(FailedProof { reason, spec_error: None })
}
