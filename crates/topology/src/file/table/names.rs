//! Validates node names. A table declares no nodes, so a misspelled cell would add one.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizer;
use rustc_hash::FxHashMap;

use super::edge_list::{ARROWS, SEPARATORS};
use super::python::strip_brackets;
use super::rows::{Row, Table};
use crate::file::builder::{GraphBuilder, NodeIndex};
use crate::file::error::{ReadError, ReadResult, quote_text};
use crate::file::number::{is_integer, is_number, normalize_number};

/// What spreadsheets, pandas and R write for a missing number, in lower case.
const MISSING_VALUES: [&str; 9] =
    ["nan", "na", "n/a", "<na>", "null", "none", "inf", "infinity", "?"];
/// Shorter names, such as `a` and `A`, may differ only in case.
const MIN_FOLDED_LETTERS: usize = 3;

/// Adds the node that the cell `name` of `row` names, unless the cell suggests a wrong split.
pub(super) fn add_node(row: &Row, name: &str, builder: &mut GraphBuilder) -> ReadResult<NodeIndex> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let problem = if is_plain {
        None
    } else if name.contains(['\n', '\t']) {
        Some("a name has no line break or tab; check the quotes and the separator")
    } else if name.contains(' ')
        && name.split(SEPARATORS).all(|part| part.is_empty() || is_number(part))
    {
        Some("these are several numbers; use one separator in the whole file")
    } else if ARROWS.iter().any(|arrow| {
        name.contains(arrow) && (name.contains(' ') || name.split(arrow).all(is_integer))
    }) {
        Some("write one edge in each row, with one separator")
    } else if !name.contains(char::is_alphanumeric)
        && name.is_ascii()
        && name.contains(['-', '=', '>', '<', ':'])
    {
        Some("it has no letter or digit")
    } else if name.ends_with(':') && name.matches(':').count() == 1 {
        Some("YAML and adjacency lists with colons are not supported")
    } else if strip_brackets(name).is_none()
        && name.matches(['(', '[', '{']).count() != name.matches([')', ']', '}']).count()
    {
        Some("its brackets do not match")
    } else {
        None
    };
    match problem {
        Some(problem) => {
            Err(row.create_error(format!("{} is not a node's name: {problem}", quote_text(name))))
        }
        None => builder.add_node(&normalize_name(name)),
    }
}

/// The plain spelling of `name` if it is an integer, even in full-width digits.
fn normalize_name(name: &str) -> Cow<'_, str> {
    let has_wide_digit = !name.is_ascii() && name.contains(|c| ('０'..='９').contains(&c));
    match has_wide_digit.then(|| ComposingNormalizer::new_nfkc().normalize(name)) {
        Some(number) if is_integer(&number) => normalize_number(&number).into_owned().into(),
        _ => normalize_number(name),
    }
}

/// Fails if two names differ only in spelling, or if a name among numbers is a damaged number.
pub(super) fn check_names(table: &Table, builder: &GraphBuilder) -> ReadResult {
    let mut meter = table.meter.create_scope();
    let mut spellings = FxHashMap::default();
    let (mut damaged, mut has_integers, mut has_words) = (None, false, false);
    for name in builder.iterate_node_names() {
        meter.count_steps(1)?;
        if is_integer(name) {
            has_integers = true;
            continue;
        }
        let folded = fold_name(name);
        if MISSING_VALUES.contains(&folded.as_str())
            || name.contains(' ') && name.split(' ').any(is_integer) && damaged.is_none()
        {
            damaged.get_or_insert(name);
        } else {
            has_words = true;
        }
        if folded == name
            || name.is_ascii()
                && name.bytes().filter(u8::is_ascii_alphabetic).count() < MIN_FOLDED_LETTERS
        {
            continue;
        }
        meter.reserve_bytes(96 + folded.len())?;
        let other = if builder.has_node(&folded) {
            Some(&*folded)
        } else {
            spellings.get(&folded).copied()
        };
        if let Some(other) = other {
            return Err(create_name_error(
                table,
                name,
                &format!(
                    "differs from {} only in case, a final period or Unicode form; \
                 use one spelling, or DOT or GraphML if these are two nodes",
                    quote_text(other)
                ),
            ));
        }
        spellings.insert(folded, name);
    }
    match damaged {
        Some(name) if has_integers && !has_words => Err(create_name_error(
            table,
            name,
            "is not a number, as all other nodes are; correct or remove the row",
        )),
        _ => Ok(()),
    }
}

fn fold_name(name: &str) -> String {
    ComposingNormalizer::new_nfkc().normalize(name).trim_end_matches('.').to_lowercase()
}

/// An error at the first row that contains `name`.
fn create_name_error(table: &Table, name: &str, problem: &str) -> ReadError {
    let mut rows = table.read_rows().map_while(Result::ok);
    let row = rows.find(|row| row.cells.iter().any(|cell| cell.contains(name)));
    ReadError::at_line(row.map_or(1, |row| row.line), format!("{} {problem}", quote_text(name)))
}
