//! The directions of edges in each format.

use super::read_text;

#[test]
fn formats_keep_directions() {
    let graphml = |default, attribute| {
        format!(
            "<graphml><graph edgedefault='{default}'><node id='1'/><node id='2'/><node id='3'/>\
             <edge source='1' target='2'/><edge source='3' target='2' {attribute}/></graph></graphml>"
        )
    };
    let gml = |directed| {
        format!(
            "graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] edge [ source 1 target 2 ] \
             edge [ source 3 target 2 ] directed {directed} ]"
        )
    };
    let node_link = |directed| {
        format!(
            r#"{{"nodes": [{{}}, {{}}, {{}}], "directed": {directed},
            "links": [{{"source": 0, "target": 1}}, {{"source": 2, "target": 1}}]}}"#
        )
    };
    let matrix =
        |symmetry| format!("%%MatrixMarket matrix coordinate pattern {symmetry}\n3 3 2\n2 1\n3 2");
    for (text, expected) in [
        ("digraph { {1 3} -> 2 }", "1->2,3->2"),
        ("digraph { 1 -> 2 -> 3 -> 2 }", "1->2"),
        ("digraph { 1 -> 2 [dir=none]; edge [dir=back]; 2 -> 3 }", "3->2"),
        ("strict graph { 1 -- 2; 3 -- 2 [dir=forward] }", "3->2"),
        ("graph { 1 -- 2 -- 3 }", ""),
        (&graphml("directed", ""), "1->2,3->2"),
        (&graphml("directed", "directed='false'"), "1->2"),
        (&graphml("undirected", "directed='true'"), "3->2"),
        (&gml(1), "1->2,3->2"),
        (&gml(0), ""),
        (&node_link(true), "1->2,3->2"),
        (&node_link(false), ""),
        (&matrix("general"), "2->1,3->2"),
        (&matrix("symmetric"), ""),
        ("p sp 3 2\na 1 2 5\ne 3 2", "1->2"),
        ("1 -> 2\n3 -- 2", "1->2"),
        ("1<->2,3→2", "3->2"),
        ("a b --> c d\ne f -> c d", "1->2,3->2"),
        ("1 2\n3 2", ""),
        ("to,from\n1,2\n3,2", "2->1,2->3"),
        ("Source,Target,Type\n1,2,Undirected\n3,2,Directed", "3->2"),
        ("node1,node2\n1,2\n3,2", ""),
        ("u,v\n1,2\n3,2", ""),
    ] {
        let graph = read_text(text).expect(text).into_single_graph().unwrap();
        assert_eq!(graph.format_edge_list(), "1-2,2-3", "{text}");
        assert_eq!(graph.format_directed_edges(), expected, "{text}");
    }
}

#[test]
fn each_graph_of_file_has_its_own_directions() {
    let graphs = read_text("digraph { 2 -> 1 } graph { 2 -- 1 }").unwrap().graphs;
    assert!(graphs.iter().map(|graph| graph.format_directed_edges()).eq(["2->1", ""]));
}
