//! The user's choice of engine, and the constructors of the built-in engines.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use stabcheck_engine::{
    Advice, Budget, Engine, EngineFactory, EngineResult, JobScheduler, SchedulerFactory,
    StopReason, get_address_space_limit,
};
use stabcheck_model::{Model, UnknownNameError};

use crate::scheduler::{EngineFactories, PortfolioScheduler};

/// The user's choice of engine.
#[derive(Clone, Default, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum EngineChoice {
    /// The portfolio selects engines for each query.
    #[default]
    Auto,
    /// The engine with one bit for each state.
    Dense,
    /// The engine with a hash table of the reachable states.
    Sparse,
    /// The engine on binary decision diagrams.
    Symbolic,
    /// A custom engine, with its name. If the name is `sparse`, the engine must also build
    /// explicit graphs. Otherwise the built-in sparse engine builds them.
    #[doc(hidden)]
    Other(&'static str, Arc<EngineFactory>),
}

impl EngineChoice {
    /// The choices that a user can select by [`name`](Self::name).
    const BUILT_IN: [Self; 4] = [Self::Auto, Self::Dense, Self::Sparse, Self::Symbolic];

    /// The name in options and in results.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Other(name, _) => name,
            built_in => built_in.into(),
        }
    }

    /// The change that may let a job finish that `stop` has ended under this choice.
    pub(crate) fn select_advice(&self, stop: &StopReason) -> Option<Advice> {
        use StopReason::*;
        Some(match (stop, self) {
            (Interrupted | Inconclusive(_) | Io(_) | HostLost(_), _)
            | (Unsupported(_), Self::Other(..)) => return None,
            (Timeout, Self::Auto | Self::Other(..)) => Advice::RaiseTimeout,
            (Timeout, _) => Advice::RaiseTimeoutOrUsePortfolio,
            (MemoryLimit(_), _) if get_address_space_limit().is_some() => {
                Advice::RaiseAddressSpaceLimit
            }
            (MemoryLimit(_), Self::Auto | Self::Other(..)) => Advice::RaiseMemoryOrReduceModel,
            (MemoryLimit(_), _) => Advice::RaiseMemoryOrUsePortfolio,
            (Unsupported(_), Self::Auto) => Advice::ReduceModel,
            (Unsupported(_), _) => Advice::UsePortfolio,
        })
    }
}

/// Parses the name of a built-in choice, in any letter case.
impl FromStr for EngineChoice {
    type Err = UnknownNameError;

    fn from_str(name: &str) -> Result<Self, UnknownNameError> {
        let mut choices = Self::BUILT_IN.into_iter();
        choices
            .find(|choice| choice.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownNameError::from_names(Self::BUILT_IN.iter().map(Self::name)))
    }
}

impl fmt::Debug for EngineChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl SchedulerFactory for EngineChoice {
    fn create_scheduler(&self, model: Arc<Model>, budget: Budget) -> Box<dyn JobScheduler> {
        EngineSettings::from(self.clone()).create_scheduler(model, budget)
    }
}

/// The choice of engine, and the options of the built-in engines.
#[derive(Clone, Debug)]
pub struct EngineSettings {
    /// The engine.
    pub choice: EngineChoice,
    /// Whether the sparse engine looks for symmetries and reduces its searches by them.
    pub uses_symmetry: bool,
}

/// The default options.
impl From<EngineChoice> for EngineSettings {
    fn from(choice: EngineChoice) -> Self {
        Self { choice, uses_symmetry: true }
    }
}

impl SchedulerFactory for EngineSettings {
    fn create_scheduler(&self, model: Arc<Model>, budget: Budget) -> Box<dyn JobScheduler> {
        let factories = EngineFactories {
            dense: Arc::new(stabcheck_dense::create_engine),
            sparse: match self.uses_symmetry {
                true => Arc::new(stabcheck_symmetry::create_engine),
                false => Arc::new(stabcheck_sparse::create_engine),
            },
            symbolic: Arc::new(stabcheck_symbolic::create_engine),
        };
        Box::new(PortfolioScheduler::new(model, self.choice.clone(), factories, budget))
    }
}

/// Creates the engine whose [`Engine::find_witness`] supports the largest models.
pub fn create_witness_engine(model: Arc<Model>, budget: Budget) -> EngineResult<Box<dyn Engine>> {
    stabcheck_symbolic::create_engine(model, budget)
}
