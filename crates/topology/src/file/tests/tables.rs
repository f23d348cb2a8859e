//! Edge lists, adjacency lists, and the formats that resemble them.

use super::assert_descriptions;

const NETWORKX_HEADER: &str = "#write.py\n# GMT Mon Jan  5 10:00:00 2026\n# \n";

#[test]
fn splits_file_with_one_separator() {
    assert_descriptions(
        "g",
        &[
            ("source,target,note\na,b,x; y\nb,c,z", "3: 1-2,2-3 1-2.note=x; y 2-3.note=z"),
            ("a,b,x; y\nb,c,z; w", "3: 1-2,2-3 1-2.weight=x; y 2-3.weight=z; w"),
            ("a;b;1,5\nb;c;2,0", "3: 1-2,2-3 1-2.weight=1,5 2-3.weight=2"),
            ("Doe, J;Roe, A\nRoe, A;Poe, E", "3: 1-3,2-3"),
            ("a,b,x;y\nb,c,z;w", "g:1: the separator may be `;` or `,`"),
            ("sep=,\na,b,x;y", "2: 1-2 1-2.weight=x;y"),
            ("from\tto\tnote\tw\n1\t2\t\t3\n2\t3\tx\t2", "3: 1-2,2-3 2-3.note=x 1-2.w=3 2-3.w=2"),
            ("from\tto\tw\n1\t\t2\t\t3", "2: 1-2 1-2.w=3"),
            ("New York\tBoston\nBoston\t\tLos Angeles", "3: 1-2,1-3"),
            ("a,\tb\nb,\tc", "3: 1-2,2-3"),
            ("a|b\nb|c", "3: 1-2,2-3"),
            (";\n1;2", "2: 1-2"),
            ("1 2 # cable: copper", "2: 1-2"),
            ("1 2\n2,3\n3;4\n4\t5\n5, 6\n6-7", "7: 1-2,2-3,3-4,4-5,5-6,6-7"),
            ("a,b\nb,c\nc d", "4: 1-2,2-3,3-4"),
            ("a,b\nb,c\nNew York", "g:3: `New York` is not an edge"),
            ("1 2 1,5\n2 3 2,5", "g:1: `1 2 1` is not a node's name"),
            (",a,b\n,b,c", "3: 1-2,2-3"),
            ("New York -- Boston\nBoston -- Los Angeles", "3: 1-2,1-3"),
            ("a->b, b->c", "3: 1-2,2-3"),
            ("1-2-3", "g:1: `1-2-3` can be split in several ways"),
            ("1-2-3\n2-4", "g:1: `1-2-3` can be split in several ways"),
            ("1-2 5\n2-3 4", "g:1: `1-2 5` can be split in several ways"),
            ("1 -- 2 -- 3", "g:1:"),
            ("-1 -2\n-2 0", "3: 1-2,1-3"),
        ],
    );
}

#[test]
fn distinguishes_quoted_cells_from_comments() {
    assert_descriptions(
        "g",
        &[
            ("hub,\"Room #1\"\nhub, \"Room #2\" # wired", "3: 1-2,1-3"),
            ("hub,Room #1\nhub,Room #2", "g:1: `#` may start a comment or belong to the cell"),
            ("1,2 #first\n2,3// second; third", "3: 1-2,2-3"),
            ("C#,F#\nF#,http://x", "3: 1-2,2-3"),
            ("a a'\na' a''", "3: 1-2,2-3"),
            ("\"# wired, not wireless\",\n1,2", "2: 1-2"),
            ("from,to,note\n1,2,\"x\n# \"\"y\"\"\"\n2,3", "3: 1-2,2-3 1-2.note=x\n# \"y\""),
            ("from,to,note\n1,2,\"x\ny\"\n\n# z\n3", "g:6: `3` is not an edge"),
            ("from,to,note\n1,2,\"x\n2,3,y", "g:2: a cell's opening"),
            ("from,to,note\n1,2,\"x\n2,3,\"y\"", "g:2: a cell's opening"),
        ],
    );
}

#[test]
fn detects_header_and_endpoint_columns() {
    assert_descriptions(
        "g",
        &[
            ("source_id,target_id\nx,y\ny,z", "3: 1-2,2-3"),
            ("FromNodeId\tToNodeId\nx\ty", "2: 1-2"),
            ("Node A,Node B\nx,y", "2: 1-2"),
            ("node1,node2\nx,y", "2: 1-2"),
            ("node1,node2\nnode3,node4", "4: 1-2,3-4"),
            ("start a\na end", "3: 1-2,1-3"),
            (",source,target\n0,a,b\n1,b,c", "3: 1-2,2-3"),
            ("start,end,source,target\n5,6,a,b", "2: 1-2 1-2.end=6 1-2.start=5"),
            ("to,from,w\na,b,1\nb,a,2", "2: 1-2 1-2.w=2 2-1.w=1"),
            ("source,target,w\nsource,a,3\na,target,4", "3: 1-2,1-3 1-2.w=3 1-3.w=4"),
            ("router,peer,cost\nx,y,3", "2: 1-2 1-2.cost=3"),
            ("router,peer\nx,y\ny,z", "g:1: `router` and `peer` are in no other row"),
            ("id,a,b\n1,5,6\n2,6,7", "g:1: the column `id` may not hold an endpoint"),
            ("from -> to\n1 -> 2", "2: 1-2"),
            ("Edge\n1 2", "2: 1-2"),
            ("Report 2026\nsource target\n1 2", "2: 1-2"),
            ("a b\nb c\n1 2", "5: 1-2,3-4,4-5"),
            ("1-2\n2-3\n3-4", "4: 1-2,2-3,3-4"),
        ],
    );
}

#[test]
fn rejects_endpoints_that_may_be_in_other_columns() {
    let comment_error = "g:1: this comment may be a header";
    assert_descriptions(
        "g",
        &[
            ("Unnamed: 0,a,b\n0,5,6\n1,6,7", "g:1: the column `Unnamed: 0` may not"),
            ("No.,a,b\n1,5,6\n2,6,7", "g:1: the column `No.` may not"),
            ("X,V1,V2\n1,5,6\n2,6,7", "g:1: the column `X` may not"),
            ("site_a,km,site_b\n5,1,6\n6,2,7", "g:1: the column `km` may not"),
            ("switch,port,peer\n5,1,6\n6,2,7", "g:1: the column `port` may not"),
            ("switch,slot,peer,mtu\nx,1,y,9\ny,2,z,9", "g:1: the column `slot` may not"),
            ("# id,source,target\n1,5,6\n2,6,7", comment_error),
            ("% weight from to\n1 5 6\n1 6 7", comment_error),
            ("# id,a,b\n1,5,6\n2,6,7", comment_error),
            ("#,Router A,Router B\n1,5,6\n2,6,7", comment_error),
            ("row,col,value\n5,6,1", "2: 1-2 1-2.value=1"),
            ("id1,id2,w1\n5,6,1", "2: 1-2 1-2.w1=1"),
            ("router,peer,w1,w2\nx,y,1,2", "2: 1-2 1-2.w1=1 1-2.w2=2"),
            ("# from,to,cost\n5,6,1", "2: 1-2 1-2.weight=1"),
            ("#\tfrom\tto\tcost\n5\t6\t1", "2: 1-2 1-2.weight=1"),
            ("# link costs only\n5 6 1", "2: 1-2 1-2.weight=1"),
        ],
    );
}

#[test]
fn rejects_misspelled_and_missing_names() {
    assert_descriptions(
        "g",
        &[
            ("hub,gate\nHub,door", "g:2: `Hub` differs from `hub` only in"),
            ("Hub,gate\nHub.,door", "g:2: `Hub.` differs from `Hub` only in"),
            ("é,a\ne\u{301},b", "g:2: `e\u{301}` differs from `é` only in"),
            ("a,A\nA,b", "3: 1-2,1-3"),
            ("1,2\n２,3", "3: 1-2,2-3"),
            ("1,2\nNaN,3\n2,3", "g:2: `NaN` is not a number"),
            ("1,2\nabout 2,3\n2,3", "g:2: `about 2` is not a number"),
            ("EU,NA\nNA,1", "3: 1-3,2-3"),
            ("root,1\n1,2", "3: 1-2,2-3"),
            ("a,b,weight", "g has no processes"),
        ],
    );
}

#[test]
fn reads_networkx_edge_lists() {
    assert_descriptions(
        "g",
        &[
            ("(0, 0) (0, 1) {}\n(0, 1) ('a b', 1) {}", "3: 1-3,2-3"),
            ("(0, 0) (0, 1)\n(0, 1) (1, 1)", "3: 1-2,2-3"),
            ("(0, 0),(0, 1),{'w': 2.0, 'x': None}", "2: 1-2 1-2.w=2"),
            (
                "a b {'s': \"a, b: 'c' #1\", 'd': {'w': 1}, 'w': np.int64(3)}",
                "2: 1-2 1-2.d={'w': 1} 1-2.s=a, b: 'c' #1 1-2.w=3",
            ),
            ("New York,Boston,{'w': 1, 'ok': True}", "2: 1-2 1-2.ok=True 1-2.w=1"),
            ("1,2 {'w': 1}", "2: 1-2 1-2.w=1"),
            ("(1, 2, {'w': 1})\n(2, 3, {})", "3: 1-2,2-3 1-2.w=1"),
            ("1 2 2.0\n2 3 1.000000000000000000e+00", "3: 1-2,2-3 1-2.weight=2 2-3.weight=1"),
            ("a b heavy\nb c light", "3: 1-2,2-3 1-2.weight=heavy 2-3.weight=light"),
            ("1 2 3\n2 3 1\n3 1 2", "3: 1-2,1-3,2-3 1-2.weight=3 1-3.weight=2 2-3.weight=1"),
            ("1 2\n3 3", "3: 1-2"),
            ("1 2 {'w': 1", "g:1: `{` has no matching"),
        ],
    );
}

#[test]
fn reads_adjacency_lists() {
    let ring = "1 2 5\n2 1 3\n3 2 4\n4 3 5\n5 4 1\n";
    assert_descriptions(
        "g.adjlist",
        &[
            (ring, "5: 1-2,1-5,2-3,3-4,4-5"),
            ("a b c\nd", "4: 1-2,1-3"),
            ("source target weight\n1 2 5", "2: 1-2 1-2.weight=5"),
        ],
    );
    assert_descriptions(
        "g",
        &[
            (ring, "g:1: the third column may be a weight or a neighbour"),
            ("a b c\nb c d", "g:1: `c` may be a weight or a neighbour"),
            ("1 2 3\n2 3\n3\n4", "4: 1-2,1-3,2-3"),
            ("a b c\nb a\nc a", "3: 1-2,1-3"),
            (&format!("{NETWORKX_HEADER}a,b\nb\nc"), "3: 1-2"),
            (&format!("{NETWORKX_HEADER}0 1\n1\n2"), "3: 1-2"),
            (&format!("{NETWORKX_HEADER}(0, 0) (0, 1)\n(0, 1)\n(5, 5)"), "3: 1-2"),
            (&format!("{NETWORKX_HEADER}source target\ntarget"), "2: 1-2"),
            (&format!("{NETWORKX_HEADER}New York,Boston\nBoston"), "2: 1-2"),
            (&format!("{NETWORKX_HEADER}Boston New York\nNew York"), "g:4: `York` has no row"),
        ],
    );
}

#[test]
fn refuses_other_formats_by_name() {
    for (text, format) in [
        ("0 1 0\n1 0 1\n0 1 0", "adjacency matrix"),
        ("0,2.5,0\n2.5,0,4\n0,4,0", "adjacency matrix"),
        ("1 -1 0\n-1 2 -1\n0 -1 1", "adjacency matrix"),
        (",a,b\na,0,1\nb,1,0", "adjacency matrix"),
        (",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0", "adjacency matrix"),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0", "adjacency matrix"),
        ("0,1,2\n0,5,0\n5,0,7\n0,7,0", "adjacency matrix"),
        ("010\n101\n010", "adjacency matrix"),
        ("a link b\nb link c", "SIF"),
        ("1\tpp\t2\n2\tpd\t3", "SIF"),
        ("hub binds a\nhub binds b c", "SIF"),
        ("1 a\n2 b\n#\n1 2", "TGF"),
        ("1 1\n2 2\n#\n1 2 label", "TGF"),
        ("4 4\n2 4\n1 3\n2 4\n1 3", "METIS"),
        ("% path\n3 2\n2\n1 3\n2", "METIS"),
        ("3 2 001\n2 5\n1 5 3 7\n2 7", "METIS"),
        ("3 3 2\n2 1 7\n3 2 4", "Matrix Market"),
        ("% bip unweighted\n1 1\n1 2\n2 2", "bipartite KONECT"),
        ("e 1 2\ne 2 3", "DIMACS"),
        ("5 3\n1 2\n2 3\n3 4", "counts of nodes and edges"),
        ("a 1\nb {}\nb 0", "multiline adjacency list"),
        (&format!("{NETWORKX_HEADER}1 0\n2 0"), "multiline adjacency list"),
        ("# a\nb 2\nc 1\n# b\nc 3", "LGL"),
        ("% c\n*Vertices 2\n*Edges\n1 2", "Pajek"),
        ("LEDA.GRAPH\nstring\nint\n-2", "LEDA"),
        ("DL N=2\ndata:\n1 2", "UCINET"),
        ("nodedef>name VARCHAR\na", "GDF"),
        ("graph TD\n  a --> b{x}", "Mermaid"),
        ("flowchart LR\na --- b", "Mermaid"),
        ("edges:\n  - [1, 2]", "YAML"),
        ("1: 2\n2: 3", "YAML"),
        ("NAME : x\nTYPE : HCP\nDIMENSION : 2\n1 2", "TSPLIB"),
        ("&B?o", "digraph6"),
        (">>sparse6<<:Fa@x^", "sparse6"),
        ("[[1, 2], [2, 3]]", "JSON array"),
        ("{1: [2], 2: [1]}", "Python dictionary"),
        ("{\"elements\": {}}", "Cytoscape JSON"),
        ("{\"nodes\": [], \"adjacency\": []}", "adjacency JSON"),
        ("<?xml version=\"1.0\"?>\n<gexf/>", "GEXF"),
        ("| a | b |\n|---|---|\n| 1 | 2 |", "Markdown"),
        ("%%MatrixMarket matrix array real general\n1 1\n0", "dense Matrix Market"),
    ] {
        for name in ["g", "g.csv"] {
            let description = super::describe_graph(name, text);
            assert!(description.contains(format), "{text:?}: {description}");
        }
    }
    assert_descriptions("g", &[("1 2\n2 3\n3 4\n4 1\n#\n1 3", "4: 1-2,1-3,1-4,2-3,3-4")]);
}
