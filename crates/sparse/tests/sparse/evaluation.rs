//! Compares bytecode, tables and joint steps with the interpreter.

use fastrand::Rng;
use itertools::Itertools;
use stabcheck_engine::{Budget, Engine, SearchResult, SimdLevel};
use stabcheck_explicit::PackedLayout;
use stabcheck_explicit::table::{EvaluationScratch, StateFilter, TabulatedFunction, Term};
use stabcheck_model::{Expr, Model, Op, State, VarId};
use stabcheck_sparse::{SparseEngine, SuccessorGenerator};

use crate::ground_spec;

/// A state of three words, with narrow and wide variables.
const VARIABLES_SPEC: &str = "program Variables
    process i { public on: bool  public small: 0..5  public medium: 0..299  public large: 0..1999999999 }";

/// Returns integers and truth values that share subexpressions, and use every operator.
fn generate_expressions(model: &Model, random: &mut Rng, max_size: u32) -> [Vec<Expr>; 2] {
    let variables = model.variable_ids().filter(|&id| model.get_domain_size(id) <= max_size);
    let mut integers = variables.map(|id| model.build_variable_expr(id)).collect_vec();
    let mut conditions = vec![integers[0].clone()];
    integers.extend([-3, 0, 1, 4].map(Expr::constant));
    for _ in 0..120 {
        let [a, b] = [(); 2].map(|()| integers[random.usize(..integers.len())].clone());
        let [p, q, r] = [(); 3].map(|()| conditions[random.usize(..conditions.len())].clone());
        let operators = [Op::Sum, Op::Product, Op::Div, Op::Mod, Op::Min, Op::Max];
        let integer = match random.usize(..11) {
            0..=2 => p.select(&a, &b),
            3 => Expr::lookup(a.clone(), [5, -2, 0, 7].into()),
            4 => Expr::sum([p.clone(), q.clone(), a.clone(), Expr::constant(-2)]),
            index => a.apply_binary(operators[index - 5].clone(), &b),
        };
        integers.extend((!integer.may_overflow()).then_some(integer));
        conditions.push(match random.usize(..7) {
            0 => a.equals(&b),
            1 | 2 => a.less_than(&b),
            3 => Expr::all([p, q.not(), r]),
            4 => p.or(&q),
            5 => p.equals(&q),
            _ => p.select(&q, &r),
        });
    }
    [integers, conditions]
}

#[test]
fn functions_and_filters_match_the_interpreter() {
    let (model, _) = ground_spec(VARIABLES_SPEC, "path:3");
    for seed in 0..18 {
        let (mut random, layout) =
            (Rng::with_seed(seed), PackedLayout::new(&model, SimdLevel::ALL[seed as usize % 3]));
        let [integers, conditions] =
            generate_expressions(&model, &mut random, [6, 300, u32::MAX][seed as usize / 6]);
        let outputs = integers.iter().rev().take(8).chain(conditions.last()).collect_vec();
        let terms = outputs
            .iter()
            .enumerate()
            .map(|(output_index, &expr)| Term { output_index, ..Term::new(expr.clone(), 3) });
        // The last output is the change of a conditionally assigned variable.
        let (variable, old) = (VarId(2), model.build_variable_expr(VarId(2)));
        let new = conditions[100].select(
            &integers[integers.len() - 9].apply_binary(Op::Mod, &Expr::constant(300)),
            &old,
        );
        let change = Term {
            output_index: outputs.len(),
            replaced_variable: Some(variable),
            ..Term::new(new.clone(), 1)
        };
        let mut function =
            TabulatedFunction::new(&layout, outputs.len() + 1, terms.chain([change]));
        let disjuncts = conditions.iter().rev().take(90).tuple_windows().map(|(a, b, c, d)| {
            Expr::all(
                [a, b, c, d]
                    .map(Expr::clone)
                    .into_iter()
                    .chain([old.less_than(&Expr::constant(150))]),
            )
        });
        let predicate = Expr::any(disjuncts.take(if seed % 2 == 0 { 90 } else { 5 }));
        let (mut filter, mut scratch) =
            (StateFilter::new(&layout, &predicate), EvaluationScratch::default());

        let mut generate_code = |id| random.u32(..model.get_domain_size(id)) >> random.u32(..2);
        let pool =
            (0..150).map(|_| model.variable_ids().map(&mut generate_code).collect::<State>());
        let pool = pool.map(|state| {
            let mut expected = outputs
                .iter()
                .map(|expr| expr.evaluate(&state).wrapping_mul(3) as u64)
                .collect_vec();
            expected.push((new.evaluate(&state) ^ old.evaluate(&state)) as u64);
            (layout.pack_state(&state), expected, predicate.holds_in(&state))
        });
        let pool = pool.collect_vec();
        // Repeated states take the evaluation through bytecode, cold tables and warm tables.
        for row_count in [1, 3, 64, 65, 9, 500, 2].into_iter().cycle().take(210) {
            let rows = (0..row_count).map(|_| &pool[random.usize(..pool.len())]).collect_vec();
            let states = rows.iter().flat_map(|row| row.0.iter().copied()).collect_vec();
            let mut values = vec![0; row_count * (outputs.len() + 1)];
            function.evaluate_batch(&states, &mut values, &mut scratch);
            let expected =
                (0..=outputs.len()).flat_map(|output| rows.iter().map(move |row| row.1[output]));
            assert!(values.into_iter().eq(expected), "seed {seed}");
            let expected = rows.iter().positions(|row| row.2).map(|row| row as u32).collect_vec();
            assert_eq!(filter.find_matching_rows(&states, &mut scratch), expected, "seed {seed}");
        }
    }
}

/// Each process has a move without effect, two with the same effect, and one on a shared variable.
fn create_joint_spec(daemon: &str) -> String {
    format!(
        "program Joint daemon {daemon} atomicity none
        global flag: bool
        process i {{
            public x: 0..1
            action keep: x == 0 -> {{ x := x }}
            action flip[k in 1..2]: i <= 4 or k == 1 -> {{ x := 1 - x }}
            action raise: i <= 2 -> {{ flag := true }}
        }}
        init zero"
    )
}

#[test]
fn joint_steps_beyond_one_block_match_the_interpreter() {
    for daemon in ["distributed", "local", "synchronous"] {
        let (model, _) = ground_spec(
            &create_joint_spec(daemon),
            if daemon == "local" { "ring:9" } else { "ring:7" },
        );
        let (layout, state) =
            (PackedLayout::new(&model, SimdLevel::Avx2), model.variable_ids().map(|_| 0).collect());
        let mut generator = SuccessorGenerator::new(&model, &layout, &Budget::default()).unwrap();
        let mut transitions = Vec::new();
        let count = generator.generate_successors(&layout.pack_state(&state), &mut |successors| {
            transitions.extend(successors.states.iter().copied().zip(successors.labels.clone()));
            Ok(())
        });
        let actual = transitions.iter().map(|&(target, label)| {
            (
                layout.unpack_state(&[target]),
                generator.labels().iter_actions(label).sorted().collect_vec(),
            )
        });
        let expected = model.enumerate_steps(&state).into_iter().map(|step| {
            (
                model.apply_step(&state, &step),
                step.0.iter().map(|choice| choice.action).collect_vec(),
            )
        });
        assert!(transitions.len() > 1000 && count == Ok(transitions.len() as u64), "{daemon}");
        assert!(actual.sorted().eq(expected.sorted()), "{daemon}");
    }
}

#[test]
fn search_counts_the_steps_that_it_omits() {
    for daemon in ["central", "distributed", "local", "synchronous"] {
        let (model, _) = ground_spec(&create_joint_spec(daemon), "ring:4");
        let engine = SparseEngine::new(model.clone(), Budget::default(), SimdLevel::Avx2);
        let reference =
            stabcheck_testkit::create_reference_engine(model.clone(), Budget::default()).unwrap();
        for from in [model.init.expr(), &Expr::from_bool(true)] {
            let stats = engine.compute_stats(from, &Expr::from_bool(false));
            assert!(matches!(stats, Ok(SearchResult::Exhausted(_))));
            assert_eq!(stats, reference.compute_stats(from, &Expr::from_bool(false)), "{daemon}");
        }
    }
}
