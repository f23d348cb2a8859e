//! Shortest-path distances and the diameter of the graph, computed on demand.

use rustc_hash::FxHashMap;
use stabcheck_source::Span;
use stabcheck_topology::ProcessId;

use super::StepCounter;
use crate::environment::Environment;
use crate::{Result, create_error};

/// The number of processes and links that a breadth-first search visits per evaluation step.
const BFS_NODES_PER_STEP: usize = 8;

/// Memoizes breadth-first searches.
pub struct DistanceCache<'w> {
    environment: &'w Environment<'w>,
    /// For each source that was searched, its distance to each process.
    distances: FxHashMap<ProcessId, Vec<Option<u32>>>,
}

impl<'w> DistanceCache<'w> {
    pub fn new(environment: &'w Environment<'w>) -> Self {
        Self { environment, distances: FxHashMap::default() }
    }

    /// Returns the distance between `u` and `v`, or `None` if no path connects them.
    pub fn compute_distance(
        &mut self,
        u: ProcessId,
        v: ProcessId,
        step_counter: &mut StepCounter,
        span: Span,
    ) -> Result<Option<u32>> {
        if u == v || self.environment.graph.are_adjacent(u, v) {
            return Ok(Some((u != v).into()));
        }
        // One endpoint is usually the same in every call. Which one is unknown, so both are
        // searched.
        if !self.distances.contains_key(&u) && !self.distances.contains_key(&v) {
            for end in [u, v] {
                let row = self.run_bfs(end, step_counter, span)?;
                self.distances.insert(end, row);
            }
        }
        Ok(match self.distances.get(&u) {
            Some(row) => row[v.index()],
            None => self.distances[&v][u.index()],
        })
    }

    fn run_bfs(
        &self,
        source: ProcessId,
        step_counter: &mut StepCounter,
        span: Span,
    ) -> Result<Vec<Option<u32>>> {
        step_counter
            .charge_steps(self.environment.compute_graph_size() / BFS_NODES_PER_STEP, span)?;
        Ok(self.environment.graph.compute_distances(source))
    }

    /// Returns the diameter. Each search bounds the eccentricity of every process, so few processes
    /// need their own search (Takes and Kosters, "Determining the diameter of small world
    /// networks", 2011).
    pub fn compute_diameter(&self, step_counter: &mut StepCounter, span: Span) -> Result<i64> {
        let environment = self.environment;
        if let Some(&cached) = environment.diameter.get() {
            return Ok(cached);
        }
        let process_count = environment.graph.process_count();
        // In a ring or a complete graph, all eccentricities are equal: the bounds prune nothing,
        // and one search suffices.
        let is_regular = |degree| environment.neighbours.iter().all(|list| list.len() == degree);
        let has_uniform_eccentricity = is_regular(2) || is_regular(process_count - 1);
        let (mut bounds, mut diameter) = (vec![(0, u32::MAX); process_count], 0);
        for is_central in [true, false].into_iter().cycle() {
            let candidates =
                environment.graph.processes().filter(|u| bounds[u.index()].1 > diameter);
            let next = match is_central {
                true => candidates.min_by_key(|u| bounds[u.index()].0),
                false => candidates.max_by_key(|u| bounds[u.index()].1),
            };
            let Some(source) = next else { break };
            let Some(row) =
                self.run_bfs(source, step_counter, span)?.into_iter().collect::<Option<Vec<_>>>()
            else {
                let message =
                    format!("`{}` is not connected, so it has no diameter", environment.graph.name);
                return Err(create_error(message, span).into());
            };
            let eccentricity = row.iter().copied().max().unwrap_or(0);
            diameter = diameter.max(eccentricity);
            if has_uniform_eccentricity {
                break;
            }
            for ((low, high), distance) in bounds.iter_mut().zip(row) {
                *low = distance.max(eccentricity - distance).max(*low);
                *high = (eccentricity + distance).min(*high);
            }
        }
        Ok(*environment.diameter.get_or_init(|| diameter.into()))
    }
}
