//! Converts between byte offsets and the protocol's positions, whose columns count UTF-16 code units.

use gen_lsp_types::{Position, Range};
use line_index::WideEncoding::Utf16;
use line_index::{LineIndex, TextSize, WideLineCol};

pub struct LineMap(LineIndex);

impl LineMap {
    pub fn new(text: &str) -> Self {
        // The protocol also ends a line at a lone `\r`, and `LineIndex` only at `\n`.
        let segments: Vec<_> =
            text.split("\r\n").map(|segment| segment.replace('\r', "\n")).collect();
        Self(LineIndex::new(&segments.join("\r\n")))
    }

    pub fn to_range(&self, offsets: std::ops::Range<usize>) -> Range {
        Range { start: self.to_position(offsets.start), end: self.to_position(offsets.end) }
    }

    fn to_position(&self, offset: usize) -> Position {
        let offset = TextSize::try_from(offset).expect("`LineIndex` has 32-bit offsets");
        let position = self.0.to_wide(Utf16, self.0.line_col(offset));
        let WideLineCol { line, col } = position.expect("`offset` is on a character boundary");
        Position { line, character: col }
    }

    /// The offset of `position` in `text`, clamped to the end of its line as the protocol requires.
    pub fn to_offset(&self, text: &str, position: Position) -> usize {
        let Some(line_range) = self.0.line(position.line) else { return text.len() };
        let line = text[line_range].trim_end_matches(['\r', '\n']);
        let column =
            self.0.to_utf8(Utf16, WideLineCol { line: position.line, col: position.character });
        let column = column.map_or(line.len(), |column| column.col as usize);
        usize::from(line_range.start()) + line.floor_char_boundary(column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_utf16_columns_and_all_line_terminators() {
        let text = "é𝑥a\r\nb\rc\n";
        let line_map = LineMap::new(text);
        for (letter, line, character) in [('𝑥', 0, 1), ('a', 0, 3), ('b', 1, 0), ('c', 2, 0)] {
            let (offset, position) = (text.find(letter).unwrap(), Position { line, character });
            assert_eq!(line_map.to_position(offset), position);
            assert_eq!(line_map.to_offset(text, position), offset);
        }
        let offsets = [(0, 2), (0, 99), (0, u32::MAX), (99, 0)]
            .map(|(line, character)| line_map.to_offset(text, Position { line, character }));
        assert_eq!(offsets, [2, 7, 7, text.len()]);
    }
}
