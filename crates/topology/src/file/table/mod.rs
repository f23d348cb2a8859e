//! Files of rows without a signature: edge lists and adjacency lists.

mod adjacency_list;
mod ambiguity;
mod edge_list;
mod endpoint_columns;
mod header;
mod names;
mod python;
mod rows;
mod separator;

use self::header::TableLayout;
use self::rows::Table;
use super::builder::GraphBuilder;
use super::error::ReadResult;

pub(super) fn read_graph(text: &str, extension: &str, builder: &mut GraphBuilder) -> ReadResult {
    let table = Table::new(text, builder.meter.create_scope())?;
    let sample = table.read_sample()?;
    let layout = TableLayout::detect_from_sample(&sample, &table);
    let has_networkx_header = adjacency_list::has_networkx_header(text);
    if has_networkx_header || !layout.has_named_endpoints() {
        ambiguity::reject_multiline_adjacency_list(&sample, has_networkx_header)?;
        let has_dictionaries = sample.iter().any(|row| row.dictionary.is_some());
        if has_networkx_header && !has_dictionaries {
            return adjacency_list::read_networkx_graph(&table, builder);
        }
        ambiguity::reject_matrix(&sample, &layout)?;
        if matches!(extension, "adjlist" | "adj") && !has_dictionaries {
            return adjacency_list::read_graph(&table, builder);
        }
        ambiguity::reject_counted_formats(&table, &sample[layout.title_row_count..])?;
        if adjacency_list::is_adjacency_list(&table, &sample)? {
            builder.add_note("the file is read as an adjacency list");
            return adjacency_list::read_graph(&table, builder);
        }
        ambiguity::reject_relation_column(&sample[layout.title_row_count..], &layout, extension)?;
    }
    match &layout.header {
        Some(header) => endpoint_columns::check_header(header, &sample)?,
        None => endpoint_columns::check_commented_header(text, table.separator, &sample)?,
    }
    edge_list::read_graph(&table, &sample, &layout, builder)
}
