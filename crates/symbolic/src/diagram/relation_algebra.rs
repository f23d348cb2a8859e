//! The union and the parallel composition of relations that are not inverted.

use super::cache::{CacheKey, Operation};
use super::kernel::{Kernel, KernelResult};
use super::relation::{Relation, RelationChildren};
use super::store::NodeId;

impl Kernel<'_> {
    #[inline(always)]
    pub fn unite_relations(&mut self, left: Relation, right: Relation) -> KernelResult<Relation> {
        if left == right || right == Relation::EMPTY {
            return Ok(left);
        } else if left == Relation::EMPTY {
            return Ok(right);
        }
        self.combine_relations(Operation::Union, [left, right], |kernel, left, right| {
            let mut children = [[Relation::EMPTY; 2]; 2];
            for (target, source) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
                children[target][source] =
                    kernel.unite_relations(left[target][source], right[target][source])?;
            }
            Ok(children)
        })
    }

    /// Returns the steps that take `left` and `right` at once. Both read the source state, and no
    /// level may be changed by both.
    #[inline(always)]
    pub fn compose_parallel(&mut self, left: Relation, right: Relation) -> KernelResult<Relation> {
        if left == Relation::EMPTY || right == Relation::IDENTITY {
            return Ok(left);
        } else if right == Relation::EMPTY || left == Relation::IDENTITY {
            return Ok(right);
        }
        self.combine_relations(Operation::Parallel, [left, right], |kernel, left, right| {
            let mut children = [[Relation::EMPTY; 2]; 2];
            for (source, other) in [(0, 1), (1, 0)] {
                children[source][source] =
                    kernel.compose_parallel(left[source][source], right[source][source])?;
                let (writer, reader) = if left[other][source] == Relation::EMPTY {
                    (right, left)
                } else {
                    (left, right)
                };
                children[other][source] =
                    kernel.compose_parallel(writer[other][source], reader[source][source])?;
            }
            Ok(children)
        })
    }

    /// Applies a commutative `operation`. `combine_children` maps the children of the operands at
    /// their top level to those of the result.
    #[inline(never)]
    fn combine_relations(
        &mut self,
        operation: Operation,
        [left, right]: [Relation; 2],
        combine_children: impl FnOnce(
            &mut Self,
            RelationChildren,
            RelationChildren,
        ) -> KernelResult<RelationChildren>,
    ) -> KernelResult<Relation> {
        let key = CacheKey::new(operation, NodeId(left.min(right).0), NodeId(left.max(right).0), 0);
        let roots = [left, right].map(|relation| self.workspace.relations.read_relation(relation));
        if let Some(cached) = self.lookup_cache(key) {
            return Ok(Relation(cached.0));
        }
        let level = roots[0].level.min(roots[1].level);
        let children =
            combine_children(self, roots[0].get_children(level), roots[1].get_children(level))?;
        let relation = self.workspace.relations.make_relation(level, children);
        self.insert_cache(key, NodeId(relation.0)).map(|_| relation)
    }
}
