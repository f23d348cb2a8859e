//! The manual and the editor grammar agree with the language.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::chain;
use stabcheck_lang::{BUILT_IN_NAMES, CONTEXTUAL, RESERVED, format_source, is_word_character};

use crate::load_valid_program;

fn read_project_file(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

fn read_manual() -> String {
    read_project_file("docs/language.md") + &read_project_file("docs/data.md")
}

fn extract_code_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").filter_map(|part| part.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn manual_examples_load_and_are_formatted() {
    let page = read_manual();
    assert!(!extract_code_blocks(&page, "gc").is_empty());
    for example in extract_code_blocks(&page, "gc") {
        load_valid_program(example);
        assert_eq!(format_source(&mut Default::default(), "", example).unwrap(), example);
    }
}

#[test]
fn manual_lists_every_keyword() {
    let page = read_manual();
    assert_eq!(
        extract_code_blocks(&page, "text")[0].split_whitespace().collect::<Vec<_>>(),
        RESERVED
    );
    let code = page.split('`').skip(1).step_by(2);
    let words: BTreeSet<_> =
        code.flat_map(|code| code.split(|c: char| !is_word_character(c))).collect();
    for word in chain(CONTEXTUAL, BUILT_IN_NAMES.iter().map(|(name, _)| name)) {
        assert!(words.contains(word), "`{word}`");
    }
}

#[test]
fn editor_grammar_highlights_exactly_the_keywords() {
    let grammar = read_project_file("editors/stabcheck.tmLanguage.json");
    let lists = grammar.split(r#""\\b("#).skip(1).map(|rest| rest.split_once(')').unwrap().0);
    let highlighted_words: BTreeSet<_> = lists.flat_map(|list| list.split('|')).collect();
    let words = chain!(RESERVED, CONTEXTUAL, BUILT_IN_NAMES.iter().map(|(name, _)| name));
    assert_eq!(highlighted_words, words.copied().collect());
}
