//! Steps, probes and fault injection, compared with the interpreter.

use std::collections::HashSet;

use itertools::Itertools;
use stabcheck_certify::Trace;
use stabcheck_engine::Budget;
use stabcheck_model::{Expr, Model, Op, VarId, Visibility};
use stabcheck_simulate::{CompiledModel, Execution, StepError};
use stabcheck_testkit::{DAEMONS, ModelGenerator, enumerate_states, get_test_seeds};
use stabcheck_topology::ProcessId;

use crate::generate_model;

fn compile_model<'a>(model: &'a Model, probes: &[Expr]) -> CompiledModel<'a> {
    CompiledModel::new(model, probes, &Budget::default()).unwrap()
}

/// An expression with many operands and many levels, so that it needs accumulators and several cells.
fn generate_wide_expr(random: &mut ModelGenerator, model: &Model, depth: u32) -> Expr {
    if depth == 0 {
        return random.generate_predicate(model);
    }
    let count = random.pick_item(&[2, 3, 12]);
    let operands = (0..count).map(|_| generate_wide_expr(random, model, depth - 1)).collect_vec();
    match random.rng.u32(..4) {
        0 => Expr::all(operands),
        1 => Expr::any(operands).not(),
        2 => Expr::sum(operands).less_than(&Expr::constant(count / 2)),
        _ => Expr::sum(operands).apply_binary(Op::Mod, &Expr::constant(2)),
    }
}

#[test]
fn steps_and_probes_match_the_interpreter() {
    let mut step_count = 0;
    for seed in get_test_seeds(400) {
        let random = &mut ModelGenerator::new(seed);
        let max_state_count = random.pick_item(&[200, 1 << 20, 1 << 50]);
        let mut model = generate_model(random, max_state_count);
        for index in 0..model.actions.len() {
            if random.sample_one_in(4) {
                model.actions[index].guard = generate_wide_expr(random, &model, 2);
            }
        }
        let probes = [0, 1, 2].map(|depth| generate_wide_expr(random, &model, depth));
        let compiled_model = compile_model(&model, &probes);
        let mut execution = Execution::new(&compiled_model, &random.generate_state(&model));
        for _ in 0..3 {
            let rounds_before = execution.get_round_count();
            let mut trace =
                Trace { states: vec![execution.to_state()], steps: vec![], loop_start: None };
            let mut round_starts = Vec::new();
            for index in 0..30 {
                let state = trace.last();
                let enabled = model.action_ids().filter(|&id| model[id].guard.holds_in(state));
                assert_eq!(
                    execution.iter_enabled_actions().sorted().collect_vec(),
                    enabled.collect_vec(),
                    "{seed}"
                );
                assert_eq!(
                    execution.is_deadlock(),
                    model.build_deadlock_predicate().holds_in(state),
                    "{seed}"
                );
                for (probe, expr) in probes.iter().enumerate() {
                    assert_eq!(execution.get_probe_value(probe), expr.evaluate(state), "{seed}");
                }
                if execution.take_step(&mut random.rng).is_err() {
                    assert_eq!(model.enumerate_steps(state), [], "{seed}");
                    break;
                }
                if execution.get_round_count() - rounds_before > round_starts.len() as u64 {
                    round_starts.push(index);
                }
                trace.steps.push(execution.get_last_step());
                trace.states.push(execution.to_state());
            }
            assert_eq!(trace.validate_steps(&model), Ok(()), "{seed}");
            assert_eq!(trace.compute_round_starts(&model), round_starts, "{seed}");
            step_count += trace.steps.len();
            execution.inject_faults(2, &mut random.rng);
        }
    }
    assert!(step_count > 1000);
}

#[test]
fn steps_and_faults_stay_within_the_constraint() {
    let (mut redrawn_count, mut dead_end_count) = (0, 0);
    for seed in get_test_seeds(200) {
        let random = &mut ModelGenerator::new(seed);
        let model = random.generate_constrained_model(200);
        let compiled_model = compile_model(&model, &[]);
        let start =
            enumerate_states(&model).into_iter().find(|state| model.init.expr().holds_in(state));
        let mut execution = Execution::new(&compiled_model, &start.unwrap());
        for _ in 0..20 {
            let state = execution.to_state();
            assert!(model.constraint.expr().holds_in(&state), "{seed}");
            let enabled = model.action_ids().filter(|&id| model[id].guard.holds_in(&state));
            assert!(execution.iter_enabled_actions().sorted().eq(enabled), "{seed}");
            match execution.take_step(&mut random.rng) {
                Ok(()) => {
                    let step = execution.get_last_step();
                    assert!(model.allows_step(&state, &step), "{seed}");
                    assert_eq!(model.apply_step(&state, &step), execution.to_state(), "{seed}");
                    redrawn_count += usize::from(execution.has_cut_step());
                }
                Err(error) => {
                    if model.get_scheduling_rules().is_interleaving() {
                        assert_eq!(model.enumerate_steps(&state), [], "{seed}");
                    }
                    dead_end_count += usize::from(matches!(error, StepError::Cut));
                    execution.inject_faults(2, &mut random.rng);
                }
            }
        }
    }
    assert!(redrawn_count > 0 && dead_end_count > 0);
}

#[test]
fn takes_every_step_of_the_interpreter() {
    for seed in get_test_seeds(150) {
        let random = &mut ModelGenerator::new(seed);
        let model = generate_model(random, 500);
        let (compiled_model, state) = (compile_model(&model, &[]), random.generate_state(&model));
        let mut missing: HashSet<_> = model.enumerate_steps(&state).into_iter().collect();
        for _ in 0..200_000 {
            if missing.is_empty() {
                break;
            }
            let mut execution = Execution::new(&compiled_model, &state);
            execution.take_step(&mut random.rng).unwrap();
            missing.remove(&execution.get_last_step());
        }
        assert_eq!(missing, HashSet::new(), "{seed}");
    }
}

#[test]
fn write_conflicts_match_the_model() {
    let mut conflict_count = 0;
    for seed in get_test_seeds(1500) {
        let random = &mut ModelGenerator::new(seed);
        let model =
            Model { daemon: random.pick_item(&DAEMONS[1..]), ..random.generate_model(2000) };
        let (compiled_model, state) = (compile_model(&model, &[]), random.generate_state(&model));
        let mut execution = Execution::new(&compiled_model, &state);
        match execution.take_step(&mut random.rng) {
            Ok(()) => {
                let writes = execution
                    .get_last_step()
                    .0
                    .into_iter()
                    .flat_map(|choice| &model.get_move(choice).writes);
                for write in writes.filter(|write| write.assignment_condition.holds_in(&state)) {
                    assert_eq!(
                        execution.to_state()[write.variable],
                        write.evaluate_code(&state),
                        "{seed}"
                    );
                }
            }
            Err(StepError::WriteConflict(conflict)) => {
                assert!(conflict.condition.holds_in(&state), "{seed}");
                assert!(
                    model
                        .collect_error_conditions()
                        .iter()
                        .any(|error| error.message == conflict.message),
                    "{seed}"
                );
                conflict_count += 1;
            }
            Err(StepError::NoEnabledAction | StepError::Cut) => {
                assert_eq!(model.enumerate_steps(&state), [], "{seed}")
            }
        }
    }
    assert!(conflict_count > 0);
}

#[test]
fn burst_corrupts_the_requested_process_count_and_no_input() {
    for seed in get_test_seeds(100) {
        let random = &mut ModelGenerator::new(seed);
        let mut model = generate_model(random, 1 << 40);
        model.variables[0].visibility = Visibility::Input;
        let (compiled_model, count) = (compile_model(&model, &[]), random.rng.usize(1..=5));
        let mut execution = Execution::new(&compiled_model, &random.generate_state(&model));
        let count_corrupted_processes = |_| {
            let before = execution.to_state();
            execution.inject_faults(count, &mut random.rng);
            let after = execution.to_state();
            assert_eq!(before[VarId(0)], after[VarId(0)]);
            let changed = model.variable_ids().filter(|&id| before[id] != after[id]);
            changed.map(|id| model[id].owner).collect::<HashSet<Option<ProcessId>>>().len()
        };
        assert_eq!(
            (0..100).map(count_corrupted_processes).max(),
            Some(count.min(model.graph.process_count())),
            "{seed}"
        );
    }
}
