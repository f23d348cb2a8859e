//! Cancellable Boolean operations, after Brace, Rudell and Bryant ("Efficient implementation of a
//! BDD package", DAC 1990).

use super::cache::{CacheKey, Operation};
use super::kernel::{Kernel, KernelResult};
use super::store::NodeId;

impl Kernel<'_> {
    #[inline(always)]
    pub fn and(&mut self, left: NodeId, right: NodeId) -> KernelResult {
        if left == right || right == NodeId::TRUE {
            Ok(left)
        } else if left == NodeId::TRUE {
            Ok(right)
        } else if left == !right || left == NodeId::FALSE || right == NodeId::FALSE {
            Ok(NodeId::FALSE)
        } else {
            self.and_recursive(left.min(right), left.max(right))
        }
    }

    fn and_recursive(&mut self, left: NodeId, right: NodeId) -> KernelResult {
        let key = CacheKey::new(Operation::And, left, right, 0);
        let roots = [self.store.read_node(left), self.store.read_node(right)];
        if let Some(cached) = self.lookup_cache(key) {
            return Ok(cached);
        }
        let level = roots[0].level.min(roots[1].level);
        let [left_cofactors, right_cofactors] =
            [roots[0].get_cofactors(level), roots[1].get_cofactors(level)];
        let children = [
            self.and(left_cofactors[0], right_cofactors[0])?,
            self.and(left_cofactors[1], right_cofactors[1])?,
        ];
        self.reuse_or_make_node(
            key,
            level,
            children,
            [(left, left_cofactors), (right, right_cofactors)],
        )
    }

    #[inline(always)]
    pub fn or(&mut self, left: NodeId, right: NodeId) -> KernelResult {
        Ok(!self.and(!left, !right)?)
    }

    /// Returns if-then-else: `left` where `condition` holds, and `right` elsewhere.
    pub fn if_then_else(&mut self, condition: NodeId, left: NodeId, right: NodeId) -> KernelResult {
        match (condition, left, right) {
            (NodeId::TRUE, ..) => return Ok(left),
            (NodeId::FALSE, ..) => return Ok(right),
            _ if left == right => return Ok(left),
            (_, NodeId::TRUE, _) => return self.or(condition, right),
            (_, NodeId::FALSE, _) => return self.and(!condition, right),
            (_, _, NodeId::TRUE) => return self.or(!condition, left),
            (_, _, NodeId::FALSE) => return self.and(condition, left),
            _ => {}
        }
        let key = CacheKey::new(Operation::IfThenElse, condition, left, right.0);
        if let Some(cached) = self.lookup_cache(key) {
            return Ok(cached);
        }
        let roots = [condition, left, right].map(|node| self.store.read_node(node));
        let level = roots[0].level.min(roots[1].level).min(roots[2].level);
        let [condition, left, right] = roots.map(|root| root.get_cofactors(level));
        let low = self.if_then_else(condition[0], left[0], right[0])?;
        let high = self.if_then_else(condition[1], left[1], right[1])?;
        self.make_cached_node(key, level, low, high)
    }

    /// Quantifies the variables of `cube`, a conjunction of positive literals, existentially in
    /// `node`.
    pub fn quantify_exists(&mut self, node: NodeId, mut cube: NodeId) -> KernelResult {
        if node.is_constant() {
            return Ok(node);
        }
        let root = self.store.read_node(node);
        let mut cube_root = self.store.read_node(cube);
        while cube_root.level < root.level {
            cube = cube_root.get_cofactors(cube_root.level)[1];
            cube_root = self.store.read_node(cube);
        }
        if cube == NodeId::TRUE {
            return Ok(node);
        }
        let key = CacheKey::new(Operation::Exists, node, cube, 0);
        if let Some(cached) = self.lookup_cache(key) {
            return Ok(cached);
        }
        let [low, high] = root.get_cofactors(root.level);
        let low = self.quantify_exists(low, cube)?;
        if cube_root.level == root.level && low == NodeId::TRUE {
            return self.insert_cache(key, low);
        }
        let high = self.quantify_exists(high, cube)?;
        if cube_root.level == root.level {
            let disjunction = self.or(low, high)?;
            self.insert_cache(key, disjunction)
        } else {
            self.make_cached_node(key, root.level, low, high)
        }
    }
}
