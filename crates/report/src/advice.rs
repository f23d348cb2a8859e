//! The text of the advice that accompanies an `unknown` verdict.

use stabcheck_budget::Advice;

/// Formats `advice` as a clause, in terms of the command-line options.
pub(crate) fn format_advice(advice: &Advice) -> String {
    let text = match advice {
        Advice::RaiseTimeout => "try a longer --timeout",
        Advice::RaiseTimeoutOrUsePortfolio => "try a longer --timeout, or --engine auto",
        Advice::RaiseAddressSpaceLimit => {
            "try a higher `ulimit -v` and --memory, or a smaller graph"
        }
        Advice::RaiseMemoryOrReduceModel => {
            "try more --memory, a smaller graph, smaller domains or fewer start states"
        }
        Advice::RaiseMemoryOrUsePortfolio => "try more --memory, or --engine auto",
        Advice::ReduceModel => "try a smaller graph or smaller domains",
        Advice::UsePortfolio => "try --engine auto",
        Advice::SplitProperty => "split the property, or try a smaller graph",
        Advice::UnfinishedCrossCheck { graph_name } => {
            return format!("the cross-check on the graph {graph_name} did not finish");
        }
        Advice::UnfinishedSearch { reason } => reason,
    };
    text.to_owned()
}
