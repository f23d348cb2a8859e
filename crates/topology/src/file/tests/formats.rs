//! The formats with a signature: DOT, GraphML, GML, node-link JSON, DIMACS and Matrix Market.

use super::{assert_descriptions, read_text};

pub(super) const GRAPHML: &str = r#"<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d0" for="node" attr.name="root"><default>false</default></key>
  <key id="d1" for="edge" attr.name="w" attr.type="double"/>
  <key id="d2" for="node" yfiles.type="nodegraphics"/>
  <graph edgedefault="undirected">
    <edge source="b&amp;" target="a"><data key="d1"> 2.0 </data></edge>
    <node id="a"><data key="d0"><![CDATA[tr]]>&#117;e</data></node>
    <node id="b&#38;"><data key="d2"><y:Shape>x</y:Shape></data></node>
    <!-- <node id="d"/> -->
    <node id="c"/>
  </graph>
</graphml>"#;

pub(super) const GML: &str = r#"Creator "x"
graph
[
  # a comment
  node [ id 0 label "b" graphics [ id 7 x 1.0 ] ]
  edge [ source 0 target 1 w 2.0 ]
  node [ id 1 label "&#97;" root 1 ]
  node [ id 2 label "c [#]" ]
]"#;

pub(super) const NODE_LINK: &str = r#"{"directed": false, "graph": {},
"edges": [{"source": [0, 1], "target": [0, 0], "w": 2.0, "x": null}],
"nodes": [{"id": [0, 1]} , {"id": [0, 0], "root": true}, {"id": [5, 5]}]}"#;

pub(super) const DIMACS: &str = "c path\np edge 4 2\nn 1 7\ne 1 2\nc more\ne 2 3 5\n";

pub(super) const MATRIX_MARKET: &str =
    "%%MatrixMarket matrix coordinate real general\n% c\n4 4 4\n2 1 7.0\n1 2 6\n3 2 4e+00\n3 3 1\n";

#[test]
fn repeated_strict_edge_keeps_its_attributes() {
    assert_descriptions(
        "g",
        &[
            ("strict graph { edge [w=1]; 1 -- 2 [w=5]; 2 -- 1 }", "2: 1-2 1-2.w=5"),
            ("strict graph { 1 -- 2 [w=5]; 2 -- 1 [w=3] }", "2: 1-2 1-2.w=3"),
            ("strict graph { 1 -- 2 [w=5]; 2 -- 1 [w=\"\"] }", "2: 1-2"),
            ("strict digraph { 1 -> 2 [w=5]; 2 -> 1 [w=3] }", "2: 1-2 1-2.w=5 2-1.w=3"),
            ("graph { node [r=1]; 1 [r=\"\"]; 2 }", "2:  2.r=1"),
        ],
    );
}

#[test]
fn reads_graphml() {
    let wrap = |body| format!("<graphml><graph>\n{body}</graph></graphml>");
    assert_descriptions(
        "g",
        &[
            (GRAPHML, "3: 1-2 1.root=true 2.root=false 3.root=false 1-2.w=2"),
            (&wrap("<node id='a'/><edge source='a' target='b'/>"), "g:2: an edge refers to `b`"),
            (&wrap("<node id='a'/><node id='a'/>"), "g:2: the node `a` is declared twice"),
            (&wrap("<node/>"), "g:2: this `<node>` has no `id`"),
            (&wrap("<node id='a'><graph/></node>"), "g:2: nested graphs"),
            (&wrap("<node id='a'><data key='k'/></node>"), "g:2: no `<key>` has the id `k`"),
            (&wrap("<hyperedge/>"), "g:2: hyperedges"),
            (&wrap("<egde/>"), "g:2: `egde` is not a GraphML element"),
            ("<graphml><graph>\n<node id='a'/>", "g:2: the file ends inside an element"),
        ],
    );
    let two_graphs = wrap("<node id='a'/></graph><graph><node id='a'/><node id='b'/>");
    let graphs = read_text(&two_graphs).unwrap().graphs;
    assert!(
        graphs
            .iter()
            .map(|graph| (&*graph.name, graph.process_count()))
            .eq([("g#1", 1), ("g#2", 2)])
    );
}

#[test]
fn reads_gml() {
    assert_descriptions(
        "g",
        &[
            (GML, "3: 1-2 1.label=a 2.label=b 3.label=c [#] 1.root=1 1-2.w=2"),
            (
                "graph [ node [ id 9 label \"x\" r 1 ] node [ id 3 label \"x\" ] ]",
                "2:  1.label=x 2.label=x 2.r=1",
            ),
            ("graph [\nedge [ source 0 ] ]", "g:2: this `edge` must have exactly one `target`"),
            ("graph [ node [ id 0 ]\nedge [ source 0 target 1 ] ]", "g:2: an edge refers to `1`"),
            ("graph [\nnode [ id 0 isGroup 1 ] ]", "g:2: yEd's groups are not supported"),
            ("graph [ node [ id 0 ]", "g:1: expected a key or `]`, but the file ends"),
            ("graph [ node [ id 0 ] ]\nnode [ id 1 ]", "g:2: `node` is outside"),
        ],
    );
}

#[test]
fn reads_node_link_json() {
    assert_descriptions(
        "g",
        &[
            (NODE_LINK, "3: 1-2 1.root=true 1-2.w=2"),
            (r#"{"nodes": [{}, {}, {}], "links": [{"source": 0, "target": 2}]}"#, "3: 1-3"),
            (
                r#"{"nodes": [{"id": "a"}], "links": [{"source": 0, "target": "a"}]}"#,
                "g:1: an edge refers to `0`",
            ),
            ("{\"nodes\": [{\"id\": 1},\n{}], \"links\": []}", "g:2: expected `id`"),
            (r#"{"nodes": [], "links": [], "edges": []}"#, "g:1: there are both"),
            ("{\"nodes\": [\n{\"id\": 1}", "g:2: invalid JSON"),
        ],
    );
}

#[test]
fn reads_dimacs_and_pace() {
    assert_descriptions(
        "g",
        &[
            (DIMACS, "4: 1-2,2-3 1.weight=7 2-3.weight=5"),
            ("p tw 4 2\n1 2\n2 3", "4: 1-2,2-3"),
            ("p edge 2 1\ne 0 1", "g:2: `0` is not a node: the nodes are 1 to 2"),
            ("c\np edge 3 2\ne 1 2", "g:2: this line declares 2 edges, but the file lists 1"),
            ("p cnf 2 1\n1 2 0", "g:1: expected a DIMACS line"),
            ("c d\np c", "3: 1-2,1-3"),
        ],
    );
}

#[test]
fn reads_matrix_market() {
    let add_banner = |kind, body| format!("%%MatrixMarket matrix coordinate {kind}\n{body}");
    assert_descriptions(
        "g",
        &[
            (MATRIX_MARKET, "4: 1-2,2-3 1-2.weight=6 2-1.weight=7 2-3.weight=4"),
            (&add_banner("pattern symmetric", "3 3 1\n2 1"), "3: 1-2"),
            (
                &add_banner("integer skew-symmetric", "2 2 1\n2 1 3"),
                "2: 1-2 1-2.weight=-3 2-1.weight=3",
            ),
            (
                &add_banner("pattern general", "2 3 1\n1 3"),
                "g:2: expected the size of a square matrix",
            ),
            (&add_banner("real general", "2 2 1\n1 2"), "g:3: expected `ROW COLUMN VALUE`"),
            (&add_banner("pattern general", "2 2 2\n1 2"), "g:2: this line declares 2 edges"),
        ],
    );
}
