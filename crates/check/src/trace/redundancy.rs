//! Removes the inner cycles of a lasso that only repeat its other transitions.

use std::hash::Hash;

use itertools::Itertools;
use stabcheck_model::Step;

/// Returns the indices of the lasso (`states`, `steps`, `loop_start`) that remain after removing
/// each inner cycle whose transitions all occur elsewhere in the loop.
///
/// The loop keeps its first state and its set of transitions. This preserves its fairness, and its
/// acceptance by an automaton whose state is a component of `S`.
pub fn find_irredundant_indices<S: Eq + Hash>(
    states: &[S],
    steps: &[Step],
    loop_start: Option<usize>,
) -> Vec<usize> {
    let Some(loop_start) = loop_start else { return (0..states.len()).collect() };
    let get_target = |index: usize| states.get(index + 1).unwrap_or(&states[loop_start]);
    let get_transition = |index: usize| (&states[index], &steps[index].0, get_target(index));
    let mut counts = (loop_start..states.len()).map(get_transition).counts();
    let mut kept = Vec::from_iter(0..loop_start);
    for index in loop_start..states.len() {
        kept.push(index);
        // Extends a cycle backwards while its transitions also occur in the rest of the loop.
        let (mut first_position, mut is_closed) = (kept.len(), false);
        while !is_closed && first_position > loop_start {
            let transition = get_transition(kept[first_position - 1]);
            let count = counts.get_mut(&transition).expect("every transition is counted");
            if *count == 1 {
                break;
            }
            *count -= 1;
            first_position -= 1;
            is_closed = transition.0 == get_target(index);
        }
        if is_closed {
            kept.truncate(first_position);
        }
        for &restored in &kept[first_position..] {
            *counts.entry(get_transition(restored)).or_default() += 1;
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removes_only_cycles_whose_transitions_occur_elsewhere() {
        for (lasso, loop_start, expected) in [
            ("aaaaa", 0, "a"),
            ("xababab", 1, "xab"),
            ("aaabab", 2, "aaab"),
            ("abacab", 0, "acab"),
            ("abac", 0, "abac"),
            ("abcb", 0, "abcb"),
        ] {
            let (states, steps) = (lasso.as_bytes(), vec![Step::default(); lasso.len()]);
            let indices = find_irredundant_indices(states, &steps, Some(loop_start));
            let kept: String = indices.iter().map(|&index| char::from(states[index])).collect();
            assert_eq!(kept, expected, "{lasso}");
        }
    }
}
