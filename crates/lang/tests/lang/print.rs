//! A printed spec loads as the same spec, and every expression of a checked spec has a type.

use std::path::Path;

use stabcheck_lang::meaning::describe_property;
use stabcheck_lang::print::{Comments, print_spec};
use stabcheck_lang::tree::{Claim, Expr, ExprKind, Spec, Ty};
use stabcheck_lang::visit::{Visitor, walk_expr, walk_spec};
use stabcheck_lang::{load_program, read_file};
use stabcheck_source::Sources;

use crate::{EVERY_DATA_FORM, EVERY_FORM, load_valid_program};

/// The specs with every form, and the specs of the library.
fn load_specs() -> Vec<Spec> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../specs");
    let mut specs =
        Vec::from([EVERY_FORM, EVERY_DATA_FORM].map(|text| load_valid_program(text).spec));
    for entry in std::fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "gc") {
            let loaded = load_program(
                &mut Sources::default(),
                &path,
                &read_file(&path).unwrap(),
                &read_file,
            );
            specs.push(loaded.program.unwrap().spec);
        }
    }
    specs
}

#[test]
fn printed_specs_load_with_the_same_properties() {
    for spec in load_specs() {
        let text = print_spec(&spec, &Comments::default());
        let reloaded = load_valid_program(&text).spec;
        assert_eq!(reloaded.properties.len(), spec.properties.len());
        for index in 0..spec.properties.len() {
            assert_eq!(describe_property(&reloaded, index), describe_property(&spec, index));
        }
    }
}

#[test]
fn printed_expressions_keep_their_structure() {
    for formula in [
        "1 - (2 - 3) == 1 - 2 - 3",
        "(1 + 2) * 3 mod (4 div 2) == -(-1)",
        "(true => false) => (false => true)",
        "(true or false) and not (true and false)",
        "(not true) == (1 < 2)",
        "size(({1} union {2}) intersect (1..2 minus {1})) == (if true then 1 else 2) + 1",
        "true in {(1 in procs), false}",
        "(always true) => next ((1 + 2) * 3 == 9)",
        "((true until false) since true) leadsto (eventually not true)",
    ] {
        let get_formula = |spec: &Spec| match &spec.properties[0].claim {
            Claim::From { formula, .. } => formula.clone(),
            _ => unreachable!("the claim starts with `from`"),
        };
        let spec = load_valid_program(&format!("program P property p: from true: {formula}")).spec;
        let reloaded = load_valid_program(&print_spec(&spec, &Comments::default())).spec;
        assert_eq!(get_formula(&reloaded), get_formula(&spec), "{formula}");
    }
}

#[test]
fn every_checked_expression_has_a_type() {
    struct TypeAsserter;
    impl Visitor for TypeAsserter {
        fn visit_expr(&mut self, expr: &Expr) {
            assert_ne!(expr.ty, Ty::Unknown, "{expr:?}");
            if let ExprKind::Not(operand) = &expr.kind {
                assert_eq!((&expr.ty, &operand.ty), (&Ty::Bool, &Ty::Bool));
            }
            walk_expr(self, expr);
        }
    }
    load_specs().iter().for_each(|spec| walk_spec(&mut TypeAsserter, spec));
}
