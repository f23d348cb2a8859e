//! Allocates the slots of the declared variables.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_lang::tree::{self, Access, VariableId};
use stabcheck_model::{Component, Expr, VarId};
use stabcheck_topology::ProcessId;

use super::{check_instance_limit, inputs};
use crate::Result;
use crate::environment::{IndexTuple, VariableSlot};
use crate::eval::Evaluator;
use crate::value::{GuardedSet, Shape, Sort, Type, VariableType};

#[derive(Default)]
pub struct SlotLayout<'s> {
    pub arrays: FxHashMap<(Option<ProcessId>, VariableId), Range<usize>>,
    pub slots: Vec<VariableSlot<'s>>,
    /// The scalars of the most recent type of each declaration, which its next variable can
    /// usually share.
    layouts: FxHashMap<VariableId, ScalarLayout>,
}

/// A type, with the type and the component of each of its scalars.
struct ScalarLayout {
    ty: Arc<Type>,
    scalars: Vec<(Arc<VariableType>, Option<Component>)>,
}

impl ScalarLayout {
    fn new(ty: Arc<Type>, is_channel: bool) -> Self {
        let from_codes = |domain| Arc::new(VariableType::from_domain(domain, Sort::Int));
        let scalars = match &ty.shape {
            Shape::Scalar(scalar) => vec![(scalar.clone(), None)],
            Shape::NumericQueue(..) => vec![(from_codes(ty.get_only_domain()), None)],
            _ => (ty.layout.list_scalars().into_iter().enumerate())
                .map(|(index, (path, domain))| {
                    let component = Component {
                        declared_type: ty.layout.clone(),
                        index,
                        path: path.into(),
                        is_channel,
                    };
                    (from_codes(domain), Some(component))
                })
                .collect(),
        };
        Self { ty, scalars }
    }
}

impl<'s> SlotLayout<'s> {
    /// Adds `variable` at the current process of `evaluator`, for each value of its indices.
    pub fn add_variable<Id>(
        &mut self,
        evaluator: &mut Evaluator,
        variable: &'s tree::Variable<Id>,
        id: VariableId,
    ) -> Result<()> {
        let first = self.slots.len();
        evaluator.for_each_key(
            &variable.indices,
            &mut IndexTuple::default(),
            &mut |evaluator, key| self.add_element(evaluator, variable, id, key),
        )?;
        self.arrays.insert((evaluator.current_process(), id), first..self.slots.len());
        Ok(())
    }

    fn add_element<Id>(
        &mut self,
        evaluator: &mut Evaluator,
        variable: &'s tree::Variable<Id>,
        id: VariableId,
        key: &IndexTuple,
    ) -> Result<()> {
        let (name, access, owner) = (&variable.name, variable.access, evaluator.current_process());
        let mut ty = evaluator.evaluate_or_fail(|this| this.ground_type(&variable.domain, name))?;
        let mut initial_codes = evaluate_initial_codes(evaluator, variable, &ty)?;
        if let (Access::Input, Some(owner)) = (access, owner)
            && let Some(fixed_type) = inputs::find_attribute_type(
                &evaluator.environment().graph,
                variable,
                owner,
                key,
                &ty,
            )?
        {
            (ty, initial_codes) = (fixed_type, None);
        }
        let step_count = match &ty.shape {
            Shape::Scalar(scalar) if let GuardedSet::List(members) = &scalar.values => {
                members.len()
            }
            _ => ty.width - 1,
        };
        evaluator.charge_steps(step_count, name.span)?;
        check_instance_limit(self.slots.len() + ty.width, "variables", name.span)?;
        if self.layouts.get(&id).is_none_or(|last| last.ty != ty) {
            self.layouts.insert(id, ScalarLayout::new(ty, variable.domain.is_channel()));
        }
        let (first, ScalarLayout { ty: declared_type, scalars }) =
            (self.slots.len(), &self.layouts[&id]);
        for (index, (ty, component)) in scalars.iter().enumerate() {
            self.slots.push(VariableSlot {
                name,
                access,
                owner,
                key: key.clone(),
                ty: ty.clone(),
                value: ty.decode_value(Expr::variable(VarId::new(first + index), ty.domain.size())),
                declared_domain: &variable.domain,
                declared_type: declared_type.clone(),
                component: component.clone(),
                codes: None,
                initial_code: initial_codes.as_ref().map(|codes| codes[index]),
            });
        }
        if !matches!(declared_type.shape, Shape::Scalar(_)) {
            self.slots[first].codes =
                Some(self.slots[first..].iter().map(|slot| slot.value.clone()).collect());
        }
        Ok(())
    }
}

/// Returns the codes of the declared initial value of `variable`, which has the type `ty`.
fn evaluate_initial_codes<Id>(
    evaluator: &mut Evaluator,
    variable: &tree::Variable<Id>,
    ty: &Arc<Type>,
) -> Result<Option<Vec<u32>>> {
    let Some(initial) = &variable.initial else { return Ok(None) };
    let codes = evaluator.evaluate_or_fail(|this| {
        let value = this.evaluate_expr(initial)?;
        let format_message =
            |description: &str| format!("`{}` is initialized to {description}", variable.name.text);
        this.encode_checked(ty, &value, &Expr::from_bool(true), initial.span, format_message)
    })?;
    Ok(Some(codes.iter().map(|code| code.bounds().low as u32).collect_vec()))
}
