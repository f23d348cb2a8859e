//! Fair cycles in the quotient graph, for constraints that the group permutes.
//!
//! Each edge is annotated with the permutation that canonicalizes its target (Emerson and Sistla,
//! "Utilizing symmetry when model-checking under fairness assumptions", 1997). A constraint is
//! followed along the edges of a component, and returns as other constraints. A class of
//! constraints that is connected in this way is satisfied if any member is, anywhere.

use indexmap::IndexSet;
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::unionfind::UnionFind;
use petgraph::visit::EdgeRef;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use stabcheck_engine::{Budget, EngineResult, FairnessConstraint, Reservation, Space, StateSet};
use stabcheck_explicit::GraphSpace;
use stabcheck_explicit::packed::{self, BATCH_SIZE};
use stabcheck_model::{ActionSet, TransitionFilter};

use crate::automorphism::{Automorphism, compose_permutations, invert_permutation};
use crate::group::Letter;
use crate::workers::{Worker, WorkerPool};

/// An upper bound on the bytes of a node or an edge of an [`AnnotatedGraph`], with spare capacity.
const BYTES_PER_ELEMENT: usize = 64;

/// A constraint on the quotient graph, whose `disabled_states` are representatives.
pub struct QuotientConstraint {
    pub constraint: FairnessConstraint,
    /// Whether it is disabled exactly where its actions are. Otherwise the group preserves the
    /// states in which it is disabled.
    pub follows_actions: bool,
}

/// Distinct constraints that every element of the group permutes.
pub struct ConstraintFamily<'a> {
    graph: &'a GraphSpace,
    members: Vec<QuotientConstraint>,
    /// The indices of the members in each orbit.
    orbits: Vec<Vec<usize>>,
}

impl<'a> ConstraintFamily<'a> {
    /// Returns `None` if one of `generators` does not permute `constraints`.
    pub fn new(
        graph: &'a GraphSpace,
        constraints: Vec<QuotientConstraint>,
        generators: &[Automorphism],
    ) -> Option<Self> {
        let mut family = Self { graph, members: Vec::new(), orbits: Vec::new() };
        for member in constraints {
            if family.find_member(&member, &member.constraint.actions).is_none() {
                family.members.push(member);
            }
        }
        let mut orbits = UnionFind::new(family.members.len());
        for generator in generators {
            for (index, image) in family.permute_members(generator)?.into_iter().enumerate() {
                orbits.union(index, image as usize);
            }
        }
        let orbits = (0..family.members.len()).into_group_map_by(|&index| orbits.find(index));
        family.orbits = orbits.into_values().sorted().collect();
        Some(family)
    }

    /// Returns the index of the member that is like `original`, with `actions` as its actions.
    fn find_member(&self, original: &QuotientConstraint, actions: &ActionSet) -> Option<usize> {
        self.members.iter().position(|QuotientConstraint { constraint, follows_actions }| {
            constraint.actions == *actions
                && constraint.is_strong == original.constraint.is_strong
                && *follows_actions == original.follows_actions
                && (*follows_actions
                    || self.graph.is_equal(
                        &constraint.disabled_states,
                        &original.constraint.disabled_states,
                    ))
        })
    }

    fn permute_members(&self, automorphism: &Automorphism) -> Option<Vec<u32>> {
        let find_image = |member: &QuotientConstraint| {
            let index =
                self.find_member(member, &automorphism.map_actions(&member.constraint.actions));
            index.map(|index| index as u32)
        };
        self.members.iter().map(find_image).collect()
    }

    /// Returns a fair hull of `within`, as [`Space::compute_fair_hull`] defines it. The group must
    /// preserve `filter`.
    pub fn compute_fair_hull(
        &self,
        pool: &mut WorkerPool,
        filter: &TransitionFilter,
        within: &StateSet,
    ) -> EngineResult<StateSet> {
        let merged: Vec<_> =
            self.orbits.iter().map(|orbit| self.merge_orbit(orbit)).try_collect()?;
        let candidates = self.graph.compute_fair_hull(filter, within, &merged)?;
        if self.orbits.len() == self.members.len() || self.graph.is_empty(&candidates) {
            return Ok(candidates);
        }
        let mut annotated = self.build_annotated_graph(pool, filter, &candidates)?;
        let mut fair_nodes = Vec::new();
        while annotated.graph.edge_count() > 0 {
            let mut is_pending = vec![false; annotated.graph.node_count()];
            let mut frames = vec![None; annotated.graph.node_count()];
            for component in kosaraju_scc(&annotated.graph) {
                let kept =
                    annotated.filter_component(self, &component, &mut frames, &pool.budget)?;
                if kept.len() == component.len() {
                    fair_nodes.extend(kept.iter().map(|&node| annotated.graph[node]));
                } else {
                    kept.iter().for_each(|node| is_pending[node.index()] = true);
                }
            }
            annotated.graph = annotated.graph.filter_map(
                |node, &weight| is_pending[node.index()].then_some(weight),
                |_, &annotation| Some(annotation),
            );
        }
        self.graph.make_set(&fair_nodes)
    }

    /// Returns a constraint that the group preserves and that the members of `orbit` imply.
    fn merge_orbit(&self, orbit: &[usize]) -> EngineResult<FairnessConstraint> {
        let members = orbit.iter().map(|&index| &self.members[index].constraint);
        let mut merged = self.members[orbit[0]].constraint.clone();
        merged.actions = members.clone().flat_map(|member| member.actions.iter()).collect();
        for FairnessConstraint { disabled_states, is_strong, .. } in members {
            merged.disabled_states = match is_strong {
                true => self.graph.intersection(&merged.disabled_states, disabled_states)?,
                false => self.graph.union(&merged.disabled_states, disabled_states)?,
            };
        }
        Ok(merged)
    }

    /// Generates the edges among `candidates` that `filter` admits, with their annotations.
    fn build_annotated_graph(
        &self,
        pool: &mut WorkerPool,
        filter: &TransitionFilter,
        candidates: &StateSet,
    ) -> EngineResult<AnnotatedGraph> {
        let (words, budget) = (pool.layout.word_count(), pool.budget.clone());
        let nodes = self.graph.iter_nodes(candidates).collect_vec();
        let state_index = self.graph.state_index().expect("the quotient graph has a state index");
        let mut annotated = AnnotatedGraph::default();
        annotated.reservations.push(budget.reserve((nodes.len() * BYTES_PER_ELEMENT) as u64)?);
        nodes.iter().for_each(|&node| _ = annotated.graph.add_node(node));
        let identity = (0..self.members.len() as u32).collect_vec();
        annotated.permutations.insert(identity.clone());
        let Worker { generator, canonicalizer } = pool.get_first_worker();
        let (mut word_ids, mut letters) =
            (FxHashMap::<Vec<Letter>, u32>::default(), FxHashMap::default());
        for (chunk_index, chunk) in nodes.chunks(BATCH_SIZE).enumerate() {
            let (mut sources, mut edges) = (Vec::new(), Vec::new());
            packed::append_rows(words, self.graph.get_packed_states(), chunk, &mut sources);
            generator.generate_successors(&sources, &mut |successors| {
                let mut targets = successors.states.clone();
                canonicalizer.canonicalize_states(&mut targets);
                for (index, target) in state_index.find_indices(&targets).into_iter().enumerate() {
                    let Ok(target) = nodes.binary_search(&target) else { continue };
                    let word = canonicalizer
                        .compute_labeling(&successors.states[index * words..][..words])
                        .word
                        .clone();
                    let permutation = *word_ids.entry(word).or_insert_with_key(|word| {
                        let permutation = word.iter().fold(identity.clone(), |product, &letter| {
                            let factor = letters.entry(letter).or_insert_with(|| {
                                let factor = self.permute_members(
                                    canonicalizer.group().get_automorphism(letter),
                                );
                                factor.expect("a product of generators permutes the members")
                            });
                            compose_permutations(&product, factor)
                        });
                        annotated.permutations.insert_full(permutation).0 as u32
                    });
                    let source = chunk_index * BATCH_SIZE + successors.sources[index] as usize;
                    edges.push((
                        source,
                        target,
                        Annotation { permutation, label: successors.labels[index] },
                    ));
                }
                budget.check()
            })?;
            annotated.reservations.push(budget.reserve((edges.len() * BYTES_PER_ELEMENT) as u64)?);
            for (source, target, annotation) in edges {
                annotated.graph.add_edge(
                    NodeIndex::new(source),
                    NodeIndex::new(target),
                    annotation,
                );
            }
        }
        let is_admitted = generator.labels().find_admitted_labels(filter);
        annotated.graph.retain_edges(|graph, edge| is_admitted[graph[edge].label as usize]);
        annotated.taken_members = vec![Vec::new(); is_admitted.len()];
        for (index, QuotientConstraint { constraint, .. }) in self.members.iter().enumerate() {
            let is_taken = generator.labels().find_labels_with_action(&constraint.actions);
            is_taken
                .iter()
                .positions(|&flag| flag)
                .for_each(|label| annotated.taken_members[label].push(index));
        }
        Ok(annotated)
    }
}

#[derive(Clone, Copy)]
struct Annotation {
    /// The index of the permutation that maps the source's constraints to the target's.
    permutation: u32,
    label: u32,
}

/// A subgraph of the quotient graph. The weight of a node is its index there.
#[derive(Default)]
struct AnnotatedGraph {
    graph: DiGraph<u32, Annotation>,
    /// Permutations of the indices of the constraints. The first is the identity.
    permutations: IndexSet<Vec<u32>, FxBuildHasher>,
    /// For each label, the constraints whose actions it takes.
    taken_members: Vec<Vec<usize>>,

    reservations: Vec<Reservation>,
}

impl AnnotatedGraph {
    /// Returns the nodes of `component` that may be on a fair cycle. If it returns them all, the
    /// component is fair.
    ///
    /// The *frame* of a node is the index of a permutation that maps its constraints to those of
    /// the first node, along some path. `frames` is `None` for every node before and after the call.
    fn filter_component(
        &mut self,
        family: &ConstraintFamily,
        component: &[NodeIndex],
        frames: &mut [Option<usize>],
        budget: &Budget,
    ) -> EngineResult<Vec<NodeIndex>> {
        let Self { graph, permutations, taken_members, .. } = self;
        if matches!(*component, [node] if !graph.contains_edge(node, node)) {
            return Ok(Vec::new());
        }
        let members = &family.members;
        let is_disabled = |member: &QuotientConstraint, node| {
            family.graph.contains_node(&member.constraint.disabled_states, graph[node])
        };
        let is_inside: FxHashSet<_> = component.iter().copied().collect();
        let (mut classes, mut is_satisfied) =
            (UnionFind::new(members.len()), vec![false; members.len()]);
        // The frame that each pair of a frame and a permutation gives the target of an edge.
        let (mut products, mut merged_frames) = (FxHashMap::default(), FxHashSet::default());
        let mut stack = vec![component[0]];
        frames[component[0].index()] = Some(0);
        for visited_count in 0_usize.. {
            let Some(node) = stack.pop() else { break };
            if visited_count % BATCH_SIZE == 0 {
                budget.check()?;
            }
            let frame = frames[node.index()].expect("a node on the stack has a frame");
            for (index, member) in members.iter().enumerate() {
                is_satisfied[permutations[frame][index] as usize] |=
                    !member.constraint.is_strong && is_disabled(member, node);
            }
            for edge in graph.edges(node).filter(|edge| is_inside.contains(&edge.target())) {
                let Annotation { permutation, label } = *edge.weight();
                for &index in &taken_members[label as usize] {
                    is_satisfied[permutations[frame][index] as usize] = true;
                }
                let product = *products.entry((frame, permutation)).or_insert_with(|| {
                    let inverse = invert_permutation(&permutations[permutation as usize]);
                    permutations.insert_full(compose_permutations(&inverse, &permutations[frame])).0
                });
                let target_frame = *frames[edge.target().index()].get_or_insert_with(|| {
                    stack.push(edge.target());
                    product
                });
                if merged_frames.insert((product, target_frame)) {
                    for (&a, &b) in permutations[product].iter().zip(&permutations[target_frame]) {
                        classes.union(a, b);
                    }
                }
            }
        }
        let satisfied_classes: FxHashSet<_> = is_satisfied
            .iter()
            .positions(|&flag| flag)
            .map(|index| classes.find(index as u32))
            .collect();
        // A violated constraint must be disabled throughout. A weak one is disabled nowhere.
        let kept = component.iter().copied().filter(|&node| {
            let frame = frames[node.index()].take().expect("the component is strongly connected");
            permutations[frame].iter().zip(members).all(|(&index, member)| {
                is_disabled(member, node) || satisfied_classes.contains(&classes.find(index))
            })
        });
        Ok(kept.collect())
    }
}
