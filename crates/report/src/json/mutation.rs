//! The JSON report of `mutate`.

use stabcheck_results::json::{MutantOutcomeName, MutantRecord, MutationDocument, VERSION};
use stabcheck_results::{MutantResult, MutantVerdict, MutationReport};

use super::serialize_document;
use crate::sentences::{describe_catch_scope, describe_mutation};

/// Renders the report of `mutate`.
pub fn render_mutations(report: &MutationReport) -> String {
    serialize_document(&MutationDocument {
        version: VERSION,
        changes: report.results.len(),
        survivors: report.count_verdicts(&MutantVerdict::Survives),
        results: report.results.iter().map(|result| build_mutant_record(report, result)).collect(),
    })
}

fn build_mutant_record(report: &MutationReport, result: &MutantResult) -> MutantRecord {
    let (outcome, by, on) = match &result.verdict {
        MutantVerdict::Caught { configuration_index, cause } => {
            let scope = describe_catch_scope(report, *configuration_index);
            (MutantOutcomeName::Caught, Some(cause.to_string()), Some(scope))
        }
        MutantVerdict::Undecided => (MutantOutcomeName::Unknown, None, None),
        MutantVerdict::Survives => (MutantOutcomeName::Survives, None, None),
    };
    MutantRecord {
        change: describe_mutation(&report.sources, &result.mutation),
        location: report.sources.locate_span(result.mutation.span).into(),
        outcome,
        by,
        on,
    }
}
