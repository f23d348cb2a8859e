//! Extracts the sets of variables that a model uses together.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_model::{Expr, Model, Op, VarId};

/// A subexpression with more variables says little about which of them belong together.
const MAX_TERM_VARIABLES: usize = 12;

/// The variables of one action, ascending.
pub struct Access {
    pub read: Vec<VarId>,
    pub written: Vec<VarId>,
}

/// Variables whose values occur in one comparison or assignment.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct DataFlow {
    /// Ascending.
    pub variables: Vec<VarId>,
    /// Whether some of the values are added to each other or multiplied.
    pub is_arithmetic: bool,
}

impl DataFlow {
    fn merge<'a>(flows: impl Iterator<Item = &'a DataFlow> + Clone) -> Self {
        let variables = flows.clone().flat_map(|flow| &flow.variables);
        Self {
            variables: variables.copied().sorted_unstable().dedup().collect(),
            is_arithmetic: flows.into_iter().any(|flow| flow.is_arithmetic),
        }
    }
}

/// The variables that one subexpression depends on.
struct Summary {
    /// `None` if there are more than [`MAX_TERM_VARIABLES`].
    support: Option<Vec<VarId>>,
    /// The variables that it depends on by value, rather than through a condition.
    sources: DataFlow,
}

/// The uses of variables in the actions and the start states of a model.
pub struct Dependencies {
    pub accesses: Vec<Access>,
    pub flows: Vec<DataFlow>,
    /// The supports of the small subexpressions and assignments of actions.
    pub terms: Vec<Vec<VarId>>,
    /// For each variable, whether it occurs in one of the above.
    pub is_used: Vec<bool>,
}

impl Dependencies {
    pub fn new(model: &Model, budget: &Budget) -> EngineResult<Self> {
        let (mut flows, mut terms) = (Vec::new(), Vec::new());
        let mut summaries = FxHashMap::<&Expr, Summary>::default();
        // The top-level conjunctions are left out, as they relate nothing.
        let start_conjuncts =
            [&model.init, &model.assumption].map(|start| start.expr().conjuncts());
        let roots = model.actions.iter().flat_map(|action| action.iterate_expressions());
        for expr in Expr::collect_subexpressions(roots.chain(start_conjuncts.into_iter().flatten()))
        {
            budget.check()?;
            let operands = expr.operands().iter().map(|operand| &summaries[operand]).collect_vec();
            let summary = summarize_expr(expr, &operands, &mut flows);
            terms.extend(summary.support.clone());
            summaries.insert(expr, summary);
        }
        let moves = model.actions.iter().flat_map(|action| &action.moves);
        for write in moves.flat_map(|branch| &branch.writes) {
            let Summary { support, sources } = &summaries[&write.value];
            let target = DataFlow { variables: vec![write.variable], is_arithmetic: false };
            flows.push(DataFlow::merge([sources, &target].into_iter()));
            terms.extend(support.as_ref().map(|support| {
                support.iter().copied().merge([write.variable]).dedup().collect_vec()
            }));
        }
        let flows =
            flows.into_iter().filter(|flow| flow.variables.len() > 1).unique().collect_vec();
        terms.retain(|term| term.len() > 1);

        let mut accesses = Vec::new();
        for action in &model.actions {
            budget.check()?;
            let written = action.collect_written_variables();
            accesses.push(Access { read: action.collect_read_variables(), written });
        }
        let mut is_used = vec![false; model.variables.len()];
        let sets = accesses.iter().flat_map(|access| [&access.read, &access.written]);
        for variable in sets.chain(flows.iter().map(|flow| &flow.variables)).chain(&terms).flatten()
        {
            is_used[variable.index()] = true;
        }
        Ok(Self { accesses, flows, terms, is_used })
    }
}

/// Returns the summary of `expr` from those of its `operands`. If `expr` is a comparison, appends
/// its flow to `flows`.
fn summarize_expr(expr: &Expr, operands: &[&Summary], flows: &mut Vec<DataFlow>) -> Summary {
    let merge_sources = |skipped_count: usize| {
        DataFlow::merge(operands[skipped_count..].iter().map(|operand| &operand.sources))
    };
    let sources = match *expr.op() {
        Op::Variable { id, .. } => {
            let sources = DataFlow { variables: vec![id], is_arithmetic: false };
            return Summary { support: Some(vec![id]), sources };
        }
        Op::Equal | Op::Less => {
            // Comparing a conditional or a lookup with a constant does not relate its branches.
            let has_operand = |test: fn(&Expr) -> bool| expr.operands().iter().any(test);
            if !has_operand(|operand| operand.as_constant().is_some())
                || !has_operand(|operand| matches!(operand.op(), Op::If | Op::Lookup(_)))
            {
                flows.push(merge_sources(0));
            }
            DataFlow::default()
        }
        Op::And | Op::Or => DataFlow::default(),
        Op::If => merge_sources(1),
        Op::Sum | Op::Product | Op::Div | Op::Mod => {
            let varying = operands.iter().filter(|operand| !operand.sources.variables.is_empty());
            let merged = merge_sources(0);
            DataFlow { is_arithmetic: merged.is_arithmetic || varying.count() > 1, ..merged }
        }
        _ => merge_sources(0),
    };
    let supports: Option<Vec<_>> =
        operands.iter().map(|operand| operand.support.as_ref()).collect();
    let support = supports
        .map(|supports| supports.into_iter().flatten().copied().sorted().dedup().collect_vec())
        .filter(|support| support.len() <= MAX_TERM_VARIABLES);
    Summary { support, sources }
}
