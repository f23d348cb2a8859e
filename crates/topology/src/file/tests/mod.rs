mod directions;
mod formats;
mod limits;
mod tables;

use itertools::Itertools;

use super::parse_text;
use crate::{GraphFamily, ProcessId};

const PAW: &str = "1-2,1-3,2-3,3-4";

fn read_named(name: &str, text: &str) -> Result<GraphFamily, String> {
    let mut family = GraphFamily::default();
    parse_text(&mut family, name, text.into()).map(|()| family).map_err(|error| error.message)
}

fn read_text(text: &str) -> Result<GraphFamily, String> {
    read_named("g", text)
}

/// The size, the edges and the attributes of the only graph in `text`, or the error message.
fn describe_graph(name: &str, text: &str) -> String {
    let graph = match read_named(name, text) {
        Ok(family) => family.into_single_graph().unwrap(),
        Err(message) => return message,
    };
    let nodes =
        graph.process_attributes.iter().map(|(u, name, value)| format!(" {u}.{name}={value}"));
    // A value that both directions share is listed once.
    let links = &graph.link_attributes;
    let links = links
        .iter()
        .filter(|&((u, v), name, value)| u < v || links.get((v, u), name) != Some(value));
    let links = links.map(|((u, v), name, value)| format!(" {u}-{v}.{name}={value}"));
    format!(
        "{}: {}{}",
        graph.process_count(),
        graph.format_edge_list(),
        nodes.chain(links).join("")
    )
}

/// Asserts the description of each `(text, expected)`. For an error, `expected` is a prefix.
fn assert_descriptions(name: &str, cases: &[(&str, &str)]) {
    let mismatches = cases.iter().filter_map(|(text, expected)| {
        let actual = describe_graph(name, text);
        let is_match =
            actual == *expected || expected.starts_with(name) && actual.starts_with(expected);
        (!is_match).then(|| format!("{text:?}\n  expected {expected}\n  actual   {actual}"))
    });
    let mismatches = mismatches.collect_vec();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn equivalent_notations_give_same_graph() {
    for text in [
        "1 2\n1 3\n2 3\n3 4",
        "  1   2 \r\n\r\n1\t3\r\n2 3 # why\r\n// more\r\n3 4\r\n",
        "1 2\r1 3\r2 3\r3 4\r",
        "Source,Target\n1,2\n1,3\n,\n2,3\n3,4,\n",
        "sep=;\n\"a\";\"b\"\n\"1\";\"2\"\n1.0;03\n2;3\n3;4\n",
        "% from 0, twice\n0 1\n1 0\n0 2\n2 0\n1 2\n2 1\n2 3\n3 2\n",
        "from,to\nCéline,Dov\n\"Ada, Jr\",Bo B\nBo B,Céline\nCéline,\"Ada, Jr\"\n",
        "p10 p11\np8 p9\np8 p10\np9 p10\n",
        "node-1,node-2\nnode-1,node-3\nnode-2,node-3\nnode-3,node-4\n",
        "1-2,1-3\n2-3 3-4\n",
        "Office report,\n,\nsource,target\n1,2\n1,3\n2,3\n3,4\n",
        "Office\nas of May\nweight,from,to\n1,a,b\n1,a,c\n1,b,c\n1,c,d\n",
        "Office\n1 2\n1 3\n2 3\n3 4\n",
        "source,target\n1,2\n1,3\nsource,target\n2,3\n3,4\n",
        "1E+00,2\n1.0e+00,3\n2,3\n3,4\n",
        "1 -- 2\n1 -> 3\n2--3\n(3, 4),\n",
        "0 1 {}\n0 2 {'weight': 3, 'w': 1}\n1 2 {}\n2 3 {}\n",
        "Cx\n",
        ">>graph6<<Cx\r\n",
        "graph{1--2--3--1;3--4}",
        "graph { subgraph s { a -- b }; c -- subgraph s {}; c -- µ }",
        "/* c */ strict GRAPH \"a b\" {\n# 1 \"x\"\nrankdir=LR; {a b} -- c:n; a -- b // c\n subgraph s { c -- \"\" + \"d\" } }",
        "graph {\n\tgraph [bb=\"0,0,1,1\"];\n\tnode [label=\"\\N\"];\n\t0\t[pos=\"1,\\\n2\",\n label=<<b>x</b>>];\n0 -- 1, 2; 1 -- 2 -- 3 [len=.5];\n}\n",
        "digraph ring {\n graph [k=3]\n root [algo=\"root.ml\" init=\"v=1\"]\n p2 [algo=\"p.ml\"]\n root -> p2 -> p3 -> root\n p3 -> p4\n}",
    ] {
        assert_eq!(
            read_text(text).expect(text).into_single_graph().unwrap().format_edge_list(),
            PAW,
            "{text}"
        );
    }
}

#[test]
fn ignores_attributes_after_standalone_subgraph() {
    let family = read_text("graph { a -- b; {a b} [root=true] }").unwrap();
    assert!(family.into_single_graph().unwrap().process_attributes.is_empty());
}

#[test]
fn rejects_spreadsheet_error_cells() {
    for text in ["1,2\n#DIV/0!,3", "1;2\n2;#N/A"] {
        let error = read_text(text).unwrap_err();
        assert!(
            error.starts_with("g:2: `#") && error.ends_with("an error of a spreadsheet"),
            "{error}"
        );
    }
}

#[test]
fn reports_assumptions_in_notes() {
    let notes = |text| read_text(text).unwrap().notes;
    assert!(notes("2 1\n2 3\n3 4").is_empty());
    assert_eq!(notes("0 1\n1 7"), ["g: the processes are 1 = 0, 2 = 1, 3 = 7"]);
    assert_eq!(notes("u v\n1 2\n3 4"), ["g: line 1 is taken for a header", "g is not connected"]);
    assert_eq!(notes("1 2\n2 2"), ["g: the self-loop at `2` is dropped"]);
    assert_eq!(
        notes("graph { 2 -- 2 -- 1 -- 1 }"),
        ["g: 2 self-loops are dropped, the first at `2`"]
    );
    assert_eq!(
        notes("p sp 2 1\na 1 2 3"),
        ["g: the direction of edges affects only `in_nbrs` and `out_nbrs`"]
    );
}

#[test]
fn assigns_attributes_to_processes_and_both_link_directions() {
    let key = |u, v| (ProcessId(u), ProcessId(v));
    for text in [
        "graph { edge [w=1]; b -- a; { edge [w=5]; c -- b } }",
        "from,to,w\nb,a,1\nc,b,5",
        "strict graph { a -- b [w=9]; a -- b [w=1]; b -- c [w=5] }",
        "graph { subgraph s { edge [w=5] }; a -- b [w=1]; subgraph s { b -- c } }",
        "id;W;Source;Target\n7;1.0;b;a\n8;5,0;c;b",
        "b a {'w': 1}\nc b {'w': 5}",
    ] {
        let links = read_text(text).unwrap().into_single_graph().unwrap().link_attributes;
        assert_eq!(
            [key(1, 2), key(2, 1), key(2, 3), key(3, 2)].map(|key| links.get(key, "w").unwrap()),
            ["1", "1", "5", "5"]
        );
    }
    let graph = read_text("graph { c; node [root=false]; b [root=\"true\"]; a -- b -- c }")
        .unwrap()
        .into_single_graph()
        .unwrap();
    let roots = graph.process_attributes.iter().map(|(u, _, value)| (u.0, value));
    assert_eq!(roots.collect_vec(), [(1, "false"), (2, "true")]);
}

#[test]
fn reads_multiple_graphs_from_one_file() {
    let graphs = read_text("A_\nDQc\n").unwrap().graphs;
    let graphs = graphs.iter().map(|graph| format!("{} {}", graph.name, graph.format_edge_list()));
    assert_eq!(graphs.collect_vec(), ["g#1 1-2", "g#2 1-3,1-5,2-4,4-5"]);
    let large = format!("~??~{}", "~".repeat(326));
    assert_eq!(
        read_text(&large).unwrap().into_single_graph().unwrap().edges().count(),
        63 * 62 / 2
    );
}

#[test]
fn errors_name_line_and_cause() {
    let deep = format!("graph {}", "{".repeat(100_000));
    for (text, message) in [
        ("", "g has no processes"),
        ("source,target\n", "g has no processes"),
        ("1 2\n3\n", "g:2: `3` is not an edge"),
        ("4 3\n1 2\n1 3\n1 4", "g:1: this row may be an edge, or the counts"),
        ("1 2 3\n2 3\n", "g:2: 2 columns here, and 3 on line 1"),
        ("0 1 1 0\n1 0 0 1\n", "g:1: this row has a column that no header names"),
        ("graph {\n a -- ;\n}", "g:2: expected a name, found `;`"),
        ("graph { a -- b", "g:1: expected a name, but the file ends"),
        (&deep, "g:1: the limit is 64 nested subgraphs"),
        ("Cx\nDQ\n", "g:2: 5 vertices take 2 bytes, not 1"),
        (":Fa@x^\n", "g:1: this is sparse6"),
    ] {
        let found = read_text(text).unwrap_err();
        assert!(found.starts_with(message), "{found}");
    }
}
