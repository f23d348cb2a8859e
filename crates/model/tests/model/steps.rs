//! The steps of each daemon, and fairness obligations.

use itertools::Itertools;
use stabcheck_model::{
    Action, ActionId, Choice, Daemon, Expr, Fairness, FairnessKind, FairnessStrength, Model, Move,
    RuntimeError, State, Step, TransitionFilter, VarId, VariableWrite,
};
use stabcheck_topology::ProcessId;
use strum::VariantArray;

use crate::{build_model, enumerate_states};

fn build_action(
    process: u32,
    fairness_kind: FairnessKind,
    guard: Expr,
    variable: u32,
    value: Expr,
) -> Action {
    let write = VariableWrite {
        variable: VarId(variable),
        value,
        assignment_condition: Expr::from_bool(true),
    };
    Action {
        name: "a".into(),
        indices: Vec::new(),
        process: Some(ProcessId(process)),
        fairness_kind,
        guard,
        moves: vec![Move { condition: Expr::from_bool(true), writes: vec![write] }],
        error_conditions: Vec::new(),
        span: Default::default(),
    }
}

/// Processes 1 and 2 copy each other, 2 may also clear itself, and 3 may flip.
fn build_copy_model(daemon: Daemon) -> Model {
    let x = |index| Expr::variable(VarId(index), 2);
    let differ = x(0).equals(&x(1)).not();
    let actions = vec![
        build_action(1, FairnessKind::Default, differ.clone(), 0, x(1)),
        build_action(2, FairnessKind::Default, differ, 1, x(0)),
        build_action(2, FairnessKind::Strong, x(1), 1, Expr::from_bool(false)),
        build_action(3, FairnessKind::Optional, Expr::from_bool(true), 2, x(2).not()),
    ];
    Model { daemon, ..build_model("path:3", &[2, 2, 2], actions) }
}

fn format_step(step: &Step) -> String {
    step.0.iter().map(|choice| choice.action.0).join("")
}

#[test]
fn enumerates_steps_of_each_daemon() {
    for (daemon, expected) in [
        (Daemon::Central, "0 1 2 3"),
        (Daemon::Local, "0 03 1 2 3"),
        (Daemon::Synchronous, "01 013 02 023"),
        (Daemon::Distributed, "0 01 013 02 023 03 1 13 2 23 3"),
    ] {
        let model = build_copy_model(daemon);
        let steps = model.enumerate_steps(&State::from_iter([0, 1, 0]));
        assert_eq!(steps.iter().map(format_step).sorted().join(" "), expected);

        for state in enumerate_states(&[2, 2, 2]) {
            let steps = model.enumerate_steps(&state);
            for step in model
                .action_ids()
                .map(|action| Choice { action, move_index: 0 })
                .powerset()
                .map(Step)
            {
                assert_eq!(
                    model.allows_step(&state, &step),
                    steps.contains(&step),
                    "{daemon} {step:?}"
                );
            }
            for (next, action) in
                enumerate_states(&[2, 2, 2]).iter().cartesian_product(model.action_ids())
            {
                let action_set = [action].into_iter().collect();
                for filter in [
                    TransitionFilter::all().with_required(&action_set),
                    TransitionFilter::all().with_forbidden(&action_set),
                ] {
                    let is_match = |step: &Step| {
                        filter.admits_step(step) && model.apply_step(&state, step) == *next
                    };
                    let found = model.find_step_between(&state, next, &filter);
                    assert_eq!(found.is_some(), steps.iter().any(is_match));
                    assert!(found.is_none_or(|step| steps.contains(&step) && is_match(&step)));
                }
            }
        }
    }
}

#[test]
fn simultaneous_moves_read_old_state() {
    let joint_step =
        Step([0, 1].map(|index| Choice { action: ActionId(index), move_index: 0 }).into());
    let next =
        build_copy_model(Daemon::Distributed).apply_step(&State::from_iter([0, 1, 0]), &joint_step);
    assert_eq!(next, State::from_iter([1, 0, 0]));
}

#[test]
fn write_conflict_requires_simultaneous_distinct_values() {
    let detect_conflicts = |daemon| {
        let build_writer = |process, value| {
            build_action(process, FairnessKind::Default, Expr::from_bool(true), 0, value)
        };
        let actions = vec![
            build_writer(1, Expr::from_bool(true)),
            build_writer(2, Expr::variable(VarId(0), 2)),
        ];
        let errors =
            Model { daemon, ..build_model("path:2", &[2], actions) }.collect_error_conditions();
        enumerate_states(&[2])
            .iter()
            .map(|state| RuntimeError::find_first_raised(&errors, state).is_some())
            .collect_vec()
    };
    assert_eq!(detect_conflicts(Daemon::Distributed), [true, false]);
    assert_eq!(detect_conflicts(Daemon::Local), [false, false]);
}

#[test]
fn builds_obligations_for_each_fairness() {
    for (strength, per_process, expected) in [
        (FairnessStrength::Weak, false, "0 1 2!"),
        (FairnessStrength::Strong, false, "0! 1! 2!"),
        (FairnessStrength::None, false, "2!"),
        (FairnessStrength::Weak, true, "0 12 2!"),
    ] {
        let model = Model {
            fairness: Fairness { strength, per_process },
            ..build_copy_model(Daemon::Central)
        };
        let mut descriptions = model.build_fairness_obligations().into_iter().map(|obligation| {
            obligation.actions.iter().map(|action| action.0).join("")
                + if obligation.is_strong { "!" } else { "" }
        });
        assert_eq!(descriptions.join(" "), expected);
    }
}

#[test]
fn required_movers_never_conflict() {
    for &daemon in Daemon::VARIANTS {
        let rules = build_copy_model(daemon).get_scheduling_rules();
        let has_conflicts = rules.is_interleaving() || rules.has_neighbour_conflicts();
        assert!(!(has_conflicts && rules.has_required_movers()), "{daemon}");
    }
}

#[test]
fn action_of_no_process_steps_alone_under_every_daemon() {
    for daemon in [Daemon::Central, Daemon::Distributed, Daemon::Local, Daemon::Synchronous] {
        let (mut model, state) = (build_copy_model(daemon), [1, 0, 0].into_iter().collect());
        let process_step_count = model.enumerate_steps(&state).len();
        let action =
            build_action(1, FairnessKind::Default, Expr::from_bool(true), 0, Expr::constant(1));
        model.actions.insert(0, Action { process: None, ..action });
        let steps = model.enumerate_steps(&state);
        assert_eq!((steps[0].0.len(), steps.len()), (1, process_step_count + 1));
        assert_eq!(model[steps[0].0[0].action].to_string(), "a");
        assert!(steps.iter().all(|step| model.allows_step(&state, step)));
        assert!(!model.allows_step(&state, &Step([&steps[0].0[..], &steps[1].0].concat())));
        assert!(model.collect_error_conditions().is_empty());
        assert!(model.build_deadlock_predicate().is_false());
    }
}
