//! Encoding, decoding, formatting and parsing of values.

use std::sync::Arc;

use itertools::Itertools;
use stabcheck_model::{Channel, Domain, MessageKind, Value};

fn build_message_domain(kinds: &[(&str, &[Domain])]) -> Domain {
    let build_kind = |&(name, domains): &(&str, &[Domain])| {
        let field_names = (0..).map(|index| Arc::from(format!("field{index}")));
        MessageKind { name: name.into(), fields: field_names.zip(domains.to_vec()).collect() }
    };
    Domain::Message(kinds.iter().map(build_kind).collect())
}

fn build_channel_domain(capacity: u32, element: Domain) -> Domain {
    Domain::Channel(Channel { capacity, element }.into())
}

#[test]
fn channel_codes_map_to_distinct_contents() {
    let message = build_message_domain(&[("stop", &[]), ("go", &[Domain::Bool])]);
    let domain = build_channel_domain(2, message);
    let contents = (0..domain.size()).map(|code| domain.format_value(code)).collect_vec();
    assert_eq!(contents.iter().unique().count(), 1 + 3 + 9);
    assert_eq!(
        contents[..6],
        ["[]", "[stop]", "[go(false)]", "[go(true)]", "[stop, stop]", "[go(false), stop]"]
    );
}

#[test]
fn every_code_round_trips_through_its_value_and_text() {
    let pointer = Domain::Pointer([2, 5].into());
    let range = Domain::Range { low: -2, size: 4 };
    let inner = build_message_domain(&[("stop", &[]), ("go", &[range.clone(), pointer.clone()])]);
    let outer = build_message_domain(&[("relay", &[inner.clone(), Domain::Bool]), ("ack", &[])]);
    let scalar_domains = [
        Domain::Bool,
        range,
        pointer,
        Domain::Pointer([].into()),
        Domain::IntSet([-3, 0, 7].into()),
        Domain::Enum(["idle".into(), "busy".into()].into()),
        Domain::Singleton(Value::Bool(true)),
        Domain::Singleton(Value::Int(4)),
        Domain::Singleton(Value::Nil),
        Domain::Singleton(Value::Symbol("busy".into())),
    ];
    for element in scalar_domains.into_iter().chain([inner, outer]) {
        for domain in [element.clone(), build_channel_domain(2, element)] {
            for (code, value) in (0..).zip(domain.iter_values()) {
                assert_eq!(domain.encode_value(&value), Some(code), "{value}");
                assert_eq!(domain.parse_value(&value.to_string()), Some(code), "{value}");
            }
        }
    }
}

#[test]
fn only_pointer_domains_decode_to_nil() {
    let list_values = |domain: Domain| domain.iter_values().collect_vec();
    assert_eq!(list_values(Domain::Pointer([2].into())), [Value::Nil, Value::Int(2)]);
    assert_eq!(list_values(Domain::IntSet([0, 2].into())), [Value::Int(0), Value::Int(2)]);
}

#[test]
fn rejects_malformed_text_and_values_outside_the_domain() {
    let range = Domain::Range { low: 1, size: 3 };
    let message = build_message_domain(&[("stop", &[]), ("go", std::slice::from_ref(&range))]);
    let cases: [(Domain, &[&str]); 7] = [
        (Domain::Bool, &["1", "", "nil"]),
        (range, &["0", "4", "nil", "-9223372036854775808", "4294967297"]),
        (Domain::Pointer([2].into()), &["0", "1"]),
        (Domain::Enum(["idle".into()].into()), &["busy", "0"]),
        (Domain::Singleton(Value::Bool(true)), &["false"]),
        (message.clone(), &["go", "go()", "go(4)", "go(1, 1)", "go(1", "stop(1)", "halt"]),
        (build_channel_domain(2, message), &["stop", "[", "[stop,]", "[,]", "[stop, stop, stop]"]),
    ];
    for (domain, texts) in cases {
        for text in texts {
            assert_eq!(domain.parse_value(text), None, "{text}");
        }
    }
}
