//! The variable order and the pruning conditions of an enumeration.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use stabcheck_engine::{Budget, EngineResult};
use stabcheck_explicit::packed::PackedLayout;
use stabcheck_explicit::table::{StateFilter, collect_disjuncts};
use stabcheck_model::{Expr, Model, Op, PackedField, VarId};

use super::relax;
use crate::scratch_reservation::ScratchReservation;

/// The maximum number of bits that one stage assigns.
pub const STAGE_BITS: u32 = 4;

/// An estimate of the size of a filter, for each variable that its conjuncts read.
const FILTER_BYTES_PER_VARIABLE: usize = 256;

/// Assigns the next `bits` of a variable, most significant first. `unassigned_bits` remain.
pub struct EnumerationStage {
    pub field: PackedField,
    pub size: u32,
    pub bits: u32,
    pub unassigned_bits: u32,
    pub filter: Option<StateFilter>,
}

pub struct EnumerationPlan {
    /// The partial state with the codes that the predicate forces, or `None` if propagation finds a
    /// contradiction.
    pub root: Option<Vec<u64>>,
    pub stages: Vec<EnumerationStage>,
    /// Accounts for the filters, whose total size is quadratic in the width of a conjunct.
    pub reservation: ScratchReservation,
}

impl EnumerationPlan {
    /// Assigns the support of `predicate`, and then the rest of `variables`. All other variables
    /// are 0.
    pub fn new(
        model: &Model,
        layout: &PackedLayout,
        predicate: &Expr,
        variables: impl IntoIterator<Item = VarId>,
        budget: &Budget,
    ) -> EngineResult<Self> {
        let (mut reservation, mut filter_bytes) = (ScratchReservation::default(), 0);
        let Some((forced_codes, conjuncts)) = propagate_units(predicate, budget)? else {
            return Ok(Self { root: None, stages: Vec::new(), reservation });
        };
        let mut root = vec![0; layout.word_count()];
        forced_codes
            .iter()
            .for_each(|(&id, &code)| layout.get_field(id).write_code(&mut root, code));
        let supports: Vec<_> = conjuncts.iter().map(Expr::compute_support).collect();
        let mut readers = FxHashMap::<_, Vec<_>>::default();
        for (conjunct, support) in supports.iter().enumerate() {
            support.iter().for_each(|&id| readers.entry(id).or_default().push(conjunct));
        }
        let is_unconstrained =
            |id: &VarId| !forced_codes.contains_key(id) && !readers.contains_key(id);
        let order = order_variables(layout, &supports, &readers);
        let (mut stages, mut slack) = (Vec::new(), FxHashMap::default());
        for variable in order.into_iter().chain(variables.into_iter().filter(is_unconstrained)) {
            let (field, size) = (layout.get_field(variable), model.get_domain_size(variable));
            let mut unassigned_bits = field.width;
            while unassigned_bits > 0 {
                budget.check()?;
                for &conjunct in readers.get(&variable).into_iter().flatten() {
                    filter_bytes += supports[conjunct].len() * FILTER_BYTES_PER_VARIABLE;
                }
                reservation.grow_to(filter_bytes, budget)?;
                let bits = unassigned_bits.min(STAGE_BITS);
                unassigned_bits -= bits;
                slack.insert(variable, (1 << unassigned_bits) - 1);
                let relax_conjunct = |&conjunct: &usize| {
                    relax::over_approximate(&conjuncts[conjunct], |id| slack.get(&id).copied())
                };
                let condition =
                    Expr::all(readers.get(&variable).into_iter().flatten().map(relax_conjunct));
                let filter = (!condition.is_true()).then(|| StateFilter::new(layout, &condition));
                stages.push(EnumerationStage { field, size, bits, unassigned_bits, filter });
            }
        }
        Ok(Self { root: Some(root), stages, reservation })
    }
}

type Assignment = FxHashMap<VarId, u32>;

/// Unit propagation. Returns the codes forced by conjuncts such as `x == 3`, and the conjuncts that
/// remain after substitution, or `None` on a contradiction.
fn propagate_units(
    predicate: &Expr,
    budget: &Budget,
) -> EngineResult<Option<(Assignment, Vec<Expr>)>> {
    let (mut forced_codes, mut residual) = (FxHashMap::default(), predicate.clone());
    loop {
        if residual.is_false() {
            return Ok(None);
        }
        budget.check()?;
        let conjuncts: Vec<_> = collect_disjuncts(&residual.not()).iter().map(Expr::not).collect();
        let previous_count = forced_codes.len();
        forced_codes.extend(conjuncts.iter().filter_map(extract_forced_code));
        if forced_codes.len() == previous_count {
            return Ok((!conjuncts.iter().any(Expr::is_false)).then_some((forced_codes, conjuncts)));
        }
        residual = residual.substitute_variables(|id| {
            forced_codes.get(&id).map(|&code| Expr::constant(code.into()))
        });
    }
}

fn extract_forced_code(conjunct: &Expr) -> Option<(VarId, u32)> {
    let (variable, code) = match (conjunct.op(), conjunct.operands()) {
        (Op::Not, [variable]) => (variable, 0),
        (Op::Equal, [a, b] | [b, a]) if let Some(code) = b.as_constant() => (a, code),
        _ => (conjunct, 1),
    };
    let Op::Variable { id, size } = *variable.op() else { return None };
    Some((id, u32::try_from(code).ok().filter(|&code| code < size)?))
}

/// Orders the variables greedily, by the conjunct with the fewest unassigned bits, so that pruning
/// starts early.
fn order_variables(
    layout: &PackedLayout,
    supports: &[Vec<VarId>],
    readers: &FxHashMap<VarId, Vec<usize>>,
) -> Vec<VarId> {
    let get_width = |id: VarId| layout.get_field(id).width;
    let mut unassigned_bits: Vec<u32> =
        supports.iter().map(|support| support.iter().copied().map(get_width).sum()).collect();
    let mut queue: BTreeSet<_> = unassigned_bits.iter().copied().zip(0..).collect();
    let (mut order, mut ordered) = (Vec::new(), rustc_hash::FxHashSet::default());
    while let Some((_, next)) = queue.pop_first() {
        for &variable in supports[next].iter().filter(|&&id| ordered.insert(id)) {
            order.push(variable);
            for &reader in &readers[&variable] {
                if queue.remove(&(unassigned_bits[reader], reader)) {
                    unassigned_bits[reader] -= get_width(variable);
                    queue.insert((unassigned_bits[reader], reader));
                }
            }
        }
    }
    order
}
