//! nauty's graph6 format: one graph per line, as its vertex count followed by the upper triangle of
//! its adjacency matrix, with six bits per byte.

use super::builder::GraphBuilder;
use super::error::{ReadError, ReadResult};

const HEADER: &str = ">>graph6<<";

/// Whether the text begins with a graph in graph6.
pub(super) fn is_graph6(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let Some(first) = lines.next() else { return false };
    // A title such as `Edge` is valid graph6 too, but the rows below it have separators.
    first.starts_with(HEADER)
        || split_line(first).is_ok()
            && !lines.take(20).any(|line| line.contains([' ', '\t', ',', ';', '-']))
}

pub(super) fn is_graph6_character(character: char) -> bool {
    ('?'..='~').contains(&character)
}

pub(super) fn read_graphs(text: &str, builder: &mut GraphBuilder) -> ReadResult {
    for (line_number, line) in (1..).zip(text.lines()) {
        let line = line.trim().trim_start_matches(HEADER);
        builder.meter.count_steps(1)?;
        if line.is_empty() {
            continue;
        }
        let (size, triangle) =
            split_line(line).map_err(|message| ReadError::at_line(line_number, message))?;
        builder.set_node_count(size.into())?;
        let edge_count = triangle.iter().map(|byte| (byte - 63).count_ones() as usize).sum();
        builder.check_capacity(edge_count, 0)?;
        let mut bits = triangle
            .iter()
            .flat_map(|byte| (0..6).rev().map(move |bit| (byte - 63) >> bit & 1 == 1));
        for v in 1..size {
            builder.meter.count_steps(v as usize / 64)?;
            for (u, _) in (0..v).zip(&mut bits).filter(|&(_, is_edge)| is_edge) {
                builder.add_edge(u, v, None)?;
            }
        }
        builder.finish_graph()?;
    }
    Ok(())
}

/// The number of vertices, and the bytes of the triangle.
fn split_line(line: &str) -> Result<(u32, &[u8]), String> {
    if line.starts_with([':', ';', '&', '>']) {
        return Err("this is sparse6 or digraph6; `copyg -g` of nauty converts sparse6".into());
    } else if let Some(invalid) = line.chars().find(|&c| !is_graph6_character(c)) {
        return Err(format!("graph6 has no {invalid:?}"));
    }
    let parts = match line.as_bytes() {
        [126, 126, rest @ ..] => rest.split_at_checked(6),
        [126, rest @ ..] => rest.split_at_checked(3),
        rest => rest.split_at_checked(1),
    };
    let (size, triangle) = parts.ok_or("the line ends inside its size")?;
    let size = size.iter().fold(0, |size, byte| size << 6 | u128::from(byte - 63));
    let byte_count = (size * size.saturating_sub(1) / 2).div_ceil(6);
    if byte_count != triangle.len() as u128 {
        return Err(format!("{size} vertices take {byte_count} bytes, not {}", triangle.len()));
    }
    Ok((size as u32, triangle))
}
