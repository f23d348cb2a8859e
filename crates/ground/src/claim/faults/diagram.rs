//! Reduced, ordered multi-valued decision diagrams with integer leaves.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use stabcheck_model::{Expr, Op, VarId};

use crate::Result;

/// The number of edges that are built in the time of one evaluation step.
const EDGES_PER_STEP: usize = 4;

/// The index of a node in its [`DecisionDiagram`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    Leaf(i64),
    /// The level of a variable, and a child for each of its codes. Children have greater levels.
    Branch(usize, Rc<[NodeId]>),
}

/// The nodes of the functions over one variable order.
pub struct DecisionDiagram<'a> {
    levels: FxHashMap<VarId, usize>,
    nodes: Vec<Node>,
    ids: FxHashMap<Node, NodeId>,
    /// Charges a number of evaluation steps, and fails if a limit is reached.
    charge_steps: &'a mut dyn FnMut(usize) -> Result<()>,
}

impl<'a> DecisionDiagram<'a> {
    /// Creates a diagram in which the level of each variable is its index in `order`.
    pub fn new(order: &[VarId], charge_steps: &'a mut dyn FnMut(usize) -> Result<()>) -> Self {
        let levels = order.iter().copied().zip(0..).collect();
        Self { levels, nodes: Vec::new(), ids: FxHashMap::default(), charge_steps }
    }

    pub fn get_node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// Charges `step_count` evaluation steps, and fails if a limit is reached.
    pub fn charge_steps(&mut self, step_count: usize) -> Result<()> {
        (self.charge_steps)(step_count)
    }

    /// Returns the function of `expr`, which reads only variables of the order.
    pub fn encode_expr(&mut self, expr: &Expr) -> Result<NodeId> {
        let mut encoded = FxHashMap::<&Expr, NodeId>::default();
        // A sum that is only compared with a constant is not needed on its own.
        let mut stack = vec![(expr, false)];
        while let Some((current, has_operands)) = stack.pop() {
            let capped_sum = match_capped_sum(current);
            let operands = capped_sum.map_or(current.operands(), |(sum, _)| sum.operands());
            if encoded.contains_key(current) {
                continue;
            } else if !has_operands {
                stack.push((current, true));
                stack.extend(operands.iter().map(|operand| (operand, false)));
                continue;
            }
            let operands = operands.iter().map(|operand| encoded[operand]).collect_vec();
            let node = match capped_sum {
                Some((_, cap)) => {
                    let sum = self.reduce_nodes(operands, &|a, b| a.saturating_add(b).min(cap))?;
                    let compare = |values: &[i64]| {
                        current
                            .op()
                            .apply(2, |k| current.operands()[k].as_constant().unwrap_or(values[0]))
                    };
                    self.apply_function(vec![sum], &compare, &mut FxHashMap::default())?
                }
                None => self.apply_operator(current.op(), operands)?,
            };
            encoded.insert(current, node);
        }
        Ok(encoded[expr])
    }

    fn apply_operator(&mut self, op: &Op, operands: Vec<NodeId>) -> Result<NodeId> {
        match *op {
            Op::Variable { id, size } => {
                self.charge_steps(size as usize)?;
                let leaves =
                    (0..size).map(|code| self.intern_node(Node::Leaf(code.into()))).collect();
                Ok(self.make_branch(self.levels[&id], leaves))
            }
            Op::And | Op::Or | Op::Sum => {
                self.reduce_nodes(operands, &|a, b| op.apply(2, |k| [a, b][k]))
            }
            _ => {
                let evaluate = |values: &[i64]| op.apply(values.len(), |k| values[k]);
                self.apply_function(operands, &evaluate, &mut FxHashMap::default())
            }
        }
    }

    /// Combines `operands` by the associative and commutative `function`, from the lowest level up.
    fn reduce_nodes(
        &mut self,
        mut operands: Vec<NodeId>,
        function: &dyn Fn(i64, i64) -> i64,
    ) -> Result<NodeId> {
        operands.sort_by_key(|&id| self.get_level(id));
        let (last, evaluate) = (operands.pop(), |values: &[i64]| function(values[0], values[1]));
        operands.into_iter().try_rfold(
            last.expect("an operator has operands"),
            |result, operand| {
                self.apply_function(vec![operand, result], &evaluate, &mut FxHashMap::default())
            },
        )
    }

    /// Applies `function` to the values of `operands` in each state.
    fn apply_function(
        &mut self,
        operands: Vec<NodeId>,
        function: &dyn Fn(&[i64]) -> i64,
        cache: &mut FxHashMap<Vec<NodeId>, NodeId>,
    ) -> Result<NodeId> {
        let top_operand = operands.iter().copied().min_by_key(|&id| self.get_level(id));
        let result = match top_operand.map(|id| self.get_node(id)) {
            Some(Node::Branch(level, children)) => {
                let (level, size, mut cofactors) = (*level, children.len(), operands.clone());
                self.charge_steps(size.div_ceil(EDGES_PER_STEP))?;
                let mut children = Vec::with_capacity(size);
                for code in 0..size {
                    for (cofactor, &id) in cofactors.iter_mut().zip(&operands) {
                        *cofactor = match self.get_node(id) {
                            Node::Branch(own_level, children) if *own_level == level => {
                                children[code]
                            }
                            _ => id,
                        };
                    }
                    children.push(match cache.get(&cofactors) {
                        Some(&cached) => cached,
                        None => self.apply_function(cofactors.clone(), function, cache)?,
                    });
                }
                self.make_branch(level, children)
            }
            _ => {
                let values = operands.iter().filter_map(|&id| match self.get_node(id) {
                    Node::Leaf(value) => Some(*value),
                    Node::Branch(..) => None,
                });
                let value = function(&values.collect_vec());
                self.intern_node(Node::Leaf(value))
            }
        };
        cache.insert(operands, result);
        Ok(result)
    }

    fn get_level(&self, id: NodeId) -> usize {
        match self.get_node(id) {
            Node::Branch(level, _) => *level,
            Node::Leaf(_) => usize::MAX,
        }
    }

    fn make_branch(&mut self, level: usize, children: Vec<NodeId>) -> NodeId {
        match children.iter().all_equal_value() {
            Ok(&child) => child,
            Err(_) => self.intern_node(Node::Branch(level, children.into())),
        }
    }

    fn intern_node(&mut self, node: Node) -> NodeId {
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            NodeId(self.nodes.len() as u32 - 1)
        })
    }
}

/// If `expr` compares a sum of nonnegative terms with a constant, returns the sum and a value that
/// stands for all greater ones. The diagram of "exactly one of n" then counts to two, and not to n.
fn match_capped_sum(expr: &Expr) -> Option<(&Expr, i64)> {
    let (Op::Equal | Op::Less, [a, b]) = (expr.op(), expr.operands()) else { return None };
    let (sum, constant) = if *a.op() == Op::Sum { (a, b) } else { (b, a) };
    let is_monotonic_sum =
        *sum.op() == Op::Sum && sum.operands().iter().all(|term| term.bounds().low >= 0);
    is_monotonic_sum.then_some((sum, constant.as_constant()?.checked_add(1)?))
}
