//! Size limits, the budget, and malformed input.

use std::time::Duration;

use itertools::Itertools;
use stabcheck_budget::{Budget, Limits};
use stabcheck_source::{Diagnostic, Severity};

use super::formats::{DIMACS, GML, GRAPHML, MATRIX_MARKET, NODE_LINK};
use super::{parse_text, read_text};
use crate::GraphFamily;
use crate::meter::BudgetMeter;

fn read_within_limits(text: &str, limits: Limits) -> Result<GraphFamily, Diagnostic> {
    let mut family =
        GraphFamily { meter: BudgetMeter::new(&Budget::new(limits)), ..GraphFamily::default() };
    parse_text(&mut family, "g", text.into()).map(|()| family)
}

/// A path of `edge_count` edges in each format.
fn create_paths(edge_count: usize) -> [String; 8] {
    let format_edges =
        |format: fn(usize, usize) -> String| (1..=edge_count).map(|u| format(u, u + 1)).join("\n");
    let n = edge_count + 1;
    let format_nodes = |format: fn(usize) -> String, separator| (1..=n).map(format).join(separator);
    [
        format!("from,to,w\n{}", format_edges(|u, v| format!("{u},{v},1"))),
        format!("# GMT 0:0:0\n{}\n{n}", format_edges(|u, v| format!("{u} {v}"))),
        format!("graph {{ {} }}", format_edges(|u, v| format!("{u} -- {v}"))),
        format!("p tw {n} {edge_count}\n{}", format_edges(|u, v| format!("{u} {v}"))),
        format!(
            "%%MatrixMarket matrix coordinate pattern general\n{n} {n} {edge_count}\n{}",
            format_edges(|u, v| format!("{u} {v}"))
        ),
        format!(
            "graph [ {} {} ]",
            format_nodes(|u| format!("node [ id {u} ]"), " "),
            format_edges(|u, v| format!("edge [ source {u} target {v} ]"))
        ),
        format!(
            "<graphml><graph>{}{}</graph></graphml>",
            format_nodes(|u| format!("<node id='{u}'/>"), ""),
            format_edges(|u, v| format!("<edge source='{u}' target='{v}'/>"))
        ),
        format!(
            r#"{{"nodes": [{}], "links": [{}]}}"#,
            format_nodes(|u| format!(r#"{{"id": {u}}}"#), ","),
            format_edges(|u, v| format!(r#"{{"source": {u}, "target": {v}}}"#)).replace('\n', ",")
        ),
    ]
}

#[test]
fn every_reader_observes_budget() {
    let expected = "path:20001".parse::<crate::Graph>().unwrap().format_edge_list();
    for text in create_paths(20_000) {
        for (limits, cause) in [
            (Limits { timeout: Some(Duration::ZERO), memory: None }, "time"),
            (Limits { timeout: None, memory: Some(200 << 10) }, "memory"),
        ] {
            let error = read_within_limits(&text, limits).unwrap_err();
            assert_eq!(error.severity, Severity::Undecided, "{}", &text[..20]);
            assert!(error.message.contains(cause), "{}", error.message);
        }
        let family = read_within_limits(&text, Limits { timeout: None, memory: Some(8 << 20) });
        assert!(
            family.unwrap().into_single_graph().unwrap().format_edge_list() == expected,
            "{}",
            &text[..20]
        );
    }
}

#[test]
fn subgraph_product_is_refused_before_expansion() {
    let limits = Limits { timeout: None, memory: Some(4 << 20) };
    for (node_count, attributes, cause) in [
        (4000, "[w=1]", "the limit is 10000000 attribute values"),
        (5000, "", "the limit is 20000000 edges"),
        (4000, "", "memory"),
    ] {
        let [sources, targets] = ["a", "b"]
            .map(|prefix| (0..node_count).map(|index| format!("{prefix}{index}")).join(" "));
        let text = format!("graph {{ {{{sources}}} -- {{{targets}}} {attributes} }}");
        let message = read_within_limits(&text, limits).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn refuses_input_above_limits() {
    for (text, cause) in [
        ("p edge 4000001 0".to_owned(), "the limit is 4000000 processes"),
        (
            "%%MatrixMarket matrix coordinate real general\n9999999999 9999999999 0".into(),
            "4000000 processes",
        ),
        (format!("graph [ {}", "a [ ".repeat(100_000)), "the limit is 64 nested lists"),
        (format!("<graphml><desc>{}", "<a>".repeat(100_000)), "the limit is 64 nested elements"),
        (format!("{{\"nodes\": {}", "[".repeat(100_000)), "invalid JSON"),
    ] {
        let message = read_text(&text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn mutated_files_give_simple_graph_or_error() {
    let samples = [
        GRAPHML,
        GML,
        NODE_LINK,
        DIMACS,
        MATRIX_MARKET,
        "strict graph { node [r=1]; subgraph s { a b } -- c [w=\"1\"]; a -- a }",
        "Title\n\"from\",to,w\né,\"b #1\",1.0 # c\nb,c,2\n",
        "(0, 0) (0, 1) {'w': 1, 's': 'é'}\n(0, 1) (1, 1) {}\n",
        "# GMT 1:2:3\n1 2 3\n2 3\n3\n",
        "3 2 1\n2 1\t3\n1-2, 2 -> 3\n#\n0 1 0\n",
        "Cx\nDQc\n",
    ];
    let insertions = "\n \t,;|\"'#%/\\(){}[]<>&:=-.019aé→\u{a0}".chars().collect_vec();
    let mut rng = fastrand::Rng::with_seed(1);
    for sample in samples {
        for _ in 0..300 {
            let mut characters = sample.chars().collect_vec();
            for _ in 0..rng.usize(1..5) {
                let start = rng.usize(..=characters.len());
                let max_length = if rng.u8(..8) == 0 { 40 } else { 2 };
                let end = characters.len().min(start + rng.usize(..max_length));
                let replacement = rng.choice(&insertions).copied().filter(|_| rng.bool());
                characters.splice(start..end, replacement);
            }
            let text = String::from_iter(characters);
            let result = std::panic::catch_unwind(|| read_text(&text)).expect(&text);
            for graph in result.iter().flat_map(|family| &family.graphs) {
                assert!(graph.process_count() > 0, "{text:?}");
                assert!(graph.links().all(|(u, v)| u != v && graph.are_adjacent(v, u)), "{text:?}");
                assert!(graph.link_attributes.iter().all(|((u, v), ..)| graph.are_adjacent(u, v)));
            }
        }
    }
}
