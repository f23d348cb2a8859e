//! The reasons why a computation ends without a result, and the advice that accompanies them.

use bytesize::ByteSize;
use stabcheck_source::Diagnostic;

/// Why a computation ended without a result. The verdict is then `unknown`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StopReason {
    /// The timeout of the run, or the time slice of the task, has expired.
    #[error("the time ran out")]
    Timeout,
    /// The user has interrupted the run.
    #[error("interrupted")]
    Interrupted,
    /// The computation needs more than this many bytes.
    #[error("it needs more than {} of memory", ByteSize(*.0))]
    MemoryLimit(u64),
    /// The engine or the proof method does not support the input, under any budget.
    #[error("{0}")]
    Unsupported(String),
    /// An incomplete method has finished with neither a proof nor a counterexample.
    #[error("{0}")]
    Inconclusive(String),
    /// A file or socket operation has failed.
    #[error("{0}")]
    Io(String),
    /// Another host of the cluster is unreachable, or has violated the protocol.
    #[error("{0}")]
    HostLost(String),
}

/// Lets code that reports diagnostics, such as a parser, propagate a reached limit with `?`.
impl From<StopReason> for Diagnostic {
    fn from(stop: StopReason) -> Self {
        Self::undecided(stop.to_string())
    }
}

/// The result of a computation that a limit can stop.
pub type EngineResult<T> = Result<T, StopReason>;

/// What a [`StopReason`] means for the user: a change that may help, or the work that it stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advice {
    /// Raise the timeout.
    RaiseTimeout,
    /// Raise the timeout, or let the portfolio select the engine.
    RaiseTimeoutOrUsePortfolio,
    /// Raise the address space limit of the process and the memory limit, or use a smaller graph.
    RaiseAddressSpaceLimit,
    /// Raise the memory limit, or reduce the graph, the domains or the start states.
    RaiseMemoryOrReduceModel,
    /// Raise the memory limit, or let the portfolio select the engine.
    RaiseMemoryOrUsePortfolio,
    /// Reduce the graph or the domains.
    ReduceModel,
    /// Let the portfolio select the engine.
    UsePortfolio,
    /// Split the property, or use a smaller graph.
    SplitProperty,
    /// A proof for every graph has succeeded, but its cross-check was stopped.
    UnfinishedCrossCheck {
        /// The graph of the cross-check.
        graph_name: String,
    },
    /// A proof for every graph has failed, and the counterexample search was stopped.
    UnfinishedSearch {
        /// Why the proof failed, and how many graphs were searched.
        reason: String,
    },
}
