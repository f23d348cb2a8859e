//! Clauses, formulas, views and mappings.

use itertools::Itertools;
use stabcheck_model::{Claim, Formula, Operator, RuntimeError};

use crate::{assert_rejected, find_state, get_closure_predicate, ground_spec};

#[test]
fn a_clause_names_the_def_and_the_link_that_fail() {
    let spec = "process i { public x: 0..2 }
        def Small = forall u in procs: u.x < 2
        def Apart = not exists (u, v) in links: u.x == v.x
        property p: closed Small and Apart";
    let grounded = ground_spec(spec, "path:3");
    let culprits = get_closure_predicate(&grounded, "p")
        .clause
        .find_false_conjunct_path(&find_state(&grounded.model, "0 1 1"));
    assert_eq!(
        culprits.iter().filter_map(|clause| clause.name.as_deref()).collect_vec(),
        ["Apart"]
    );
    let binding = &culprits.last().unwrap().bindings[0];
    assert_eq!(
        (&*binding.pattern, &*binding.value, binding.processes.len()),
        ("(u, v)", "(2, 3)", 2)
    );
}

/// Formats the operators of `formula`, with `!` after a predicate that has runtime errors.
fn format_structure(formula: &Formula) -> String {
    let operands =
        formula.operands().into_iter().map(|operand| format_structure(operand)).join(" ");
    match &formula.operator {
        Operator::State(predicate) => {
            if predicate.error_conditions.is_empty() { "p" } else { "p!" }.into()
        }
        Operator::Taken(actions) => format!("taken{}", actions.iter().count()),
        Operator::Knows(_, views, _) => {
            let seen = views
                .iter()
                .map(|view| format!("{}+{}", view.variables.len(), view.observed.len()));
            format!("knows[{}]({operands})", seen.format(" "))
        }
        other => format!(
            "{}({operands})",
            format!("{other:?}").split('(').next().unwrap().to_lowercase()
        ),
    }
}

#[test]
fn grounds_formulas_to_expected_structure() {
    for (text, expected) in [
        (
            "forall u in procs: u.x == 0 leadsto taken(u.a)",
            "and(always(or(p eventually(taken1))) always(or(p eventually(taken1))))",
        ),
        ("1.x > 0 and next true and 2.x > 0", "and(p next(p))"),
        ("forall u in procs: u > 1 => always (u - 1).x == 0", "always(p)"),
        ("1.x > 0 => (taken(1) and 2 div 1.x == 1)", "or(p and(p taken1))"),
        ("1.x > 0 => next 2 div 1.x == 1", "or(p next(p!))"),
        ("soon(1.busy, 1.x == 0)", "until(eventually(taken1) p)"),
        ("first(1.x == 0, always 2.x == 0)", "p"),
        ("taken((1.x).a)", "or(p! and(p taken1) and(p taken1))"),
        ("common knows(procs, 1.x == 0)", "knows[1+1 1+1](p)"),
    ] {
        let spec = format!(
            "process i {{
                 public x: 0..2  channel c[j in nbrs]: fifo(1) of bool  observes j.x for j in nbrs
                 def busy = eventually taken(i)
                 action a[j in nbrs]: true -> {{ skip }}  optional action b: true -> {{ skip }}
             }}
             def soon(f, g) = f until g  def first(f: bool, g: bool) = f
             property p: from true: {text}"
        );
        let grounded = ground_spec(&spec, "path:2");
        let Claim::Temporal { formula, .. } = &grounded.get_property("p").claim else { panic!() };
        assert_eq!(format_structure(formula), expected, "{text}");
    }
}

#[test]
fn premises_include_those_of_called_defs() {
    let spec = "process i { public x: bool }  def D = 1.x => 2.x
        property p: from true: always (2.x => D) and forall u in procs: (u.x leadsto not u.x)";
    let grounded = ground_spec(spec, "path:2");
    let texts = grounded
        .get_property("p")
        .premises
        .iter()
        .map(|premise| grounded.sources.get_slice(premise.span));
    assert_eq!(texts.collect_vec(), ["2.x", "1.x", "u.x", "u.x"]);
}

#[test]
fn a_mapping_gives_each_abstract_variable_a_code() {
    let spec = |mapping: &str| {
        format!(
            "process i {{ public x: bool  public y: 0..3 }}
             abstraction H {{ program H const K = 9 process i {{ public x: bool  public z: 1..K }} }}
             mapping {{ const K = 3; {mapping} }}
             property p: from true: refines H steps"
        )
    };
    let grounded = ground_spec(&spec("u.z = u.y for u in procs"), "path:1");
    let Claim::Refines { abstraction, .. } = &grounded.get_property("p").claim else { panic!() };
    let image = find_state(&grounded.model, "true 3");
    assert_eq!(abstraction.mapping.iter().map(|code| code.evaluate(&image)).collect_vec(), [1, 2]);
    assert!(RuntimeError::find_first_raised(&abstraction.error_conditions, &image).is_none());
    assert!(
        RuntimeError::find_first_raised(
            &abstraction.error_conditions,
            &find_state(&grounded.model, "true 0")
        )
        .is_some()
    );
    assert_rejected(&spec("1.z = 1"), "path:2", "nothing gives a value to `2.z`");
    assert_rejected(&spec("1.z = 1; 1.z = 2"), "path:1", "mapped twice");
}
