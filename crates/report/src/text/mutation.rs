//! The text report of `mutate`.

use itertools::Itertools;
use stabcheck_results::{MutantResult, MutantVerdict, MutationReport};

use crate::format::{
    DIM_STYLE, FAILURE_STYLE, SUCCESS_STYLE, WARNING_STYLE, apply_style, format_configurations,
    format_count, format_location, format_title,
};
use crate::sentences::{describe_catch_scope, describe_mutation};
use crate::table::align_columns;

/// Renders one line for each mutant, with the survivors last, and then the totals.
pub fn render_mutations(report: &MutationReport) -> String {
    let get_sort_key = |result: &&MutantResult| match result.verdict {
        MutantVerdict::Caught { .. } => 0,
        MutantVerdict::Undecided => 1,
        MutantVerdict::Survives => 2,
    };
    let results = report.results.iter().sorted_by_key(get_sort_key);
    let table =
        align_columns("  ", &results.map(|result| render_row(report, result)).collect_vec());

    let unknown_count = report.count_verdicts(&MutantVerdict::Undecided);
    let survivor_count = report.count_verdicts(&MutantVerdict::Survives);
    let caught_count = report.results.len() - unknown_count - survivor_count;
    let unknown = (unknown_count > 0).then(|| format!(", {unknown_count} unknown"));
    let scope = format_configurations(report.configurations.iter());
    format!(
        "{}\n\n{table}\n{}: {caught_count} caught, {survivor_count} survived{}\n",
        format_title(&format!("{} on {scope}", report.title)),
        format_count(report.results.len(), "change"),
        unknown.unwrap_or_default()
    )
}

fn render_row(report: &MutationReport, result: &MutantResult) -> Vec<String> {
    let (label, detail) = match &result.verdict {
        MutantVerdict::Caught { configuration_index, cause } => {
            let scope = describe_catch_scope(report, *configuration_index);
            let detail = apply_style(DIM_STYLE, format!("(by {cause} on {scope})"));
            (apply_style(SUCCESS_STYLE, "caught"), detail)
        }
        MutantVerdict::Undecided => (apply_style(WARNING_STYLE, "unknown"), String::new()),
        MutantVerdict::Survives => (apply_style(FAILURE_STYLE, "SURVIVES"), String::new()),
    };
    vec![
        label,
        apply_style(DIM_STYLE, format_location(&report.sources, result.mutation.span)),
        format!("{}  {detail}", describe_mutation(&report.sources, &result.mutation)),
    ]
}
