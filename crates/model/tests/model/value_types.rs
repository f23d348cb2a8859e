//! The layouts of structured types, against counts in closed form.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Constructor, Domain, Expr, State, Value, ValueType, VarId};

fn build_range(size: u32) -> Arc<ValueType> {
    Arc::new(ValueType::Scalar(Domain::Range { low: 1, size }))
}

fn build_constructor(name: &str, types: &[Arc<ValueType>]) -> Constructor {
    let fields =
        types.iter().enumerate().map(|(index, ty)| (format!("f{index}").into(), ty.clone()));
    Constructor { name: name.into(), fields: fields.collect() }
}

/// Returns types with their numbers of values.
fn list_types() -> Vec<(Arc<ValueType>, usize)> {
    let set = Arc::new(ValueType::Set([Value::Int(1), Value::Int(3)].into()));
    let record =
        Arc::new(ValueType::Record(build_constructor("Entry", &[build_range(2), build_range(3)])));
    let optional = Arc::new(ValueType::Optional(record.clone()));
    let sequence = Arc::new(ValueType::Sequence { capacity: 2, element: build_range(2) });
    let kinds = vec![
        build_constructor("Ack", &[]),
        build_constructor("Token", &[sequence.clone(), set.clone()]),
        build_constructor("Ping", &[build_range(2)]),
    ];
    let keys = [Value::Symbol("red".into()), Value::Symbol("blue".into())].into();
    vec![
        (set, 4),
        (record.clone(), 6),
        (optional.clone(), 7),
        (sequence.clone(), 1 + 2 + 4),
        (Arc::new(ValueType::Message(kinds)), 1 + 7 * 4 + 2),
        (Arc::new(ValueType::Array { keys, element: sequence.clone() }), 7 * 7),
        (Arc::new(ValueType::Sequence { capacity: 2, element: optional }), 1 + 7 + 49),
        (Arc::new(ValueType::Bag { capacity: 3, element: record }), 1 + 6 + 21 + 56),
        (Arc::new(ValueType::Bag { capacity: 2, element: sequence }), 1 + 7 + 28),
    ]
}

#[test]
fn well_formed_codes_correspond_to_values() {
    for (ty, value_count) in list_types() {
        let scalars = ty.list_scalars();
        assert!(scalars.iter().map(|(path, _)| path).all_unique(), "{ty}");
        let sizes = scalars.iter().map(|(_, domain)| domain.size()).collect_vec();
        let codes =
            sizes.iter().enumerate().map(|(index, &size)| Expr::variable(VarId::new(index), size));
        let predicate = ty.build_well_formedness(&codes.collect_vec());
        let well_formed: BTreeSet<_> =
            (sizes.iter().map(|&size| 0..size).multi_cartesian_product())
                .filter(|codes| predicate.holds_in(&State::from_iter(codes.clone())))
                .collect();
        assert_eq!(well_formed.len(), value_count, "{ty}");
        assert_eq!(ty.compute_value_bits().exp2().round() as usize, value_count, "{ty}");
        assert_eq!(
            ty.list_codes().into_iter().sorted().collect_vec(),
            Vec::from_iter(well_formed.clone())
        );
        assert_eq!(ty.list_codes()[0], vec![0; ty.count_scalars()]);
        for codes in well_formed {
            let text = ty.decode_value(&codes).to_string();
            assert_eq!(
                ty.encode_value(&Value::parse_literal(&text).unwrap()),
                Some(codes),
                "{text}"
            );
        }
    }
}

#[test]
fn samples_values_uniformly() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for (ty, value_count) in list_types() {
        let mut counts: BTreeMap<_, _> =
            ty.list_codes().into_iter().map(|codes| (codes, 0)).collect();
        for _ in 0..200 * value_count {
            *counts.get_mut(&ty.sample_codes(rng)).expect("the sample is well-formed") += 1;
        }
        // Pearson's statistic has the mean k and the variance 2 k, for k degrees of freedom.
        let statistic: f64 =
            counts.values().map(|&count| f64::from(count - 200).powi(2) / 200.0).sum();
        let degree_count = (value_count - 1) as f64;
        assert!(statistic < degree_count + 4.0 * (2.0 * degree_count).sqrt(), "{ty}: {counts:?}");
    }
}

#[test]
fn rejects_text_outside_the_type() {
    let types = list_types();
    let deep_text = "[".repeat(10_000) + &"]".repeat(10_000);
    for (index, text) in [
        (0, "{2}"),
        (0, "[1]"),
        (1, "Entry(1)"),
        (1, "Other(1, 1)"),
        (1, "nil"),
        (3, "[1, 1, 1]"),
        (3, &deep_text),
        (5, "[red: [], red: []]"),
        (8, "{[], [], []}"),
    ] {
        let codes =
            Value::parse_literal(text).and_then(|value| types[index].0.encode_value(&value));
        assert_eq!(codes, None, "{text}");
    }
}
